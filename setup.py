"""Builds the Cython kernels. All other packaging settings are in pyproject.toml."""

import os
from importlib.resources import files
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

KERNELS = Path("ppmsdr/_kernels")
# The checked build tests every index, and runs the code that CPUs without dispatch get.
CHECKED = os.environ.get("PPMSDR_BOUNDSCHECK") == "1"
BUILD = "build/checked" if CHECKED else "build/fast"
# Cython's support for memory views is compiled once, into this module, and not into each kernel.
SHARED = "ppmsdr._kernels._shared"

# Neither "-fno" flag changes a result. They let loops with a square root or a branch vectorise.
UNIX_FLAGS = ["-O3", "-g0", "-fno-math-errno", "-fno-trapping-math"]


class BuildKernels(build_ext):
    def build_extensions(self) -> None:
        if self.compiler.compiler_type != "msvc":
            for extension in self.extensions:
                extension.extra_compile_args = UNIX_FLAGS
        super().build_extensions()

    def run(self) -> None:
        super().run()
        # In a checkout the source folder hides the installed copy, so it needs the kernels too.
        if not self.inplace:
            self.force = True  # even over a newer file, which may be the other kind of build
            self.copy_extensions_to_source()


def define_blas_int() -> None:
    """SciPy names the integer of its BLAS from 1.18 on. Before that it is always a C int."""
    is_named = b"blas_int" in (files("scipy") / "linalg" / "cython_blas.pxd").read_bytes()
    text = f"ctypedef {'blas.blas_int' if is_named else 'int'} blas_int\n"
    path = Path(BUILD, "blas_int.pxi")
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.exists() or path.read_text() != text:  # a newer file would rebuild every kernel
        path.write_text(text)


def extension(name: str, *sources: Path) -> Extension:
    return Extension(
        name,
        [source.as_posix() for source in sources],
        include_dirs=[KERNELS.as_posix()],
        define_macros=[("PPMSDR_NO_DISPATCH", None)] if CHECKED else [],
        depends=[(KERNELS / "vectorised.h").as_posix()],
    )


if __name__ == "__main__":  # Cython's worker processes may import this file
    kernels = sorted(KERNELS.rglob("*.pyx"), key=os.path.getsize, reverse=True)
    define_blas_int()
    setup(
        cmdclass={"build_ext": BuildKernels},
        options={"build": {"build_base": BUILD}, "build_ext": {"parallel": os.cpu_count()}},
        ext_modules=cythonize(
            [
                extension(SHARED),
                *(extension(".".join(path.with_suffix("").parts), path) for path in kernels),
            ],
            build_dir=BUILD,
            include_path=[".", BUILD],
            nthreads=os.cpu_count(),
            shared_utility_qualified_name=SHARED,
            compiler_directives={
                "language_level": 3,
                "boundscheck": CHECKED,
                "initializedcheck": CHECKED,
                "wraparound": False,
                "cdivision": True,
                "auto_pickle": False,
                "binding": False,
            },
        ),
    )
