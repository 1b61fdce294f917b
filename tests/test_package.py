import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import load_breast_cancer

import ppmsdr
from ppmsdr import load_boston, load_wdbc


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)


def test_importing_loads_no_extra_and_nothing_slow():
    unwanted = {"matplotlib", "sklearn", "joblib", "tqdm", "scipy.optimize", "scipy.stats"}
    run = python(f"import sys, ppmsdr; print({unwanted} & set(sys.modules))")
    assert run.stdout == "set()\n"


@pytest.mark.parametrize(
    ("module", "user", "extra"),
    [
        ("matplotlib", "_auto.display.figures", "plot"),
        ("matplotlib", "_machines.figures", "plot"),
        ("sklearn", "estimators", "sklearn"),
    ],
)
def test_a_missing_extra_is_named(module, user, extra):
    run = python(f"import sys; sys.modules['{module}'] = None; import ppmsdr.{user}")
    assert f"ppmsdr[{extra}]" in run.stderr


def test_boston_is_new_each_time():
    edited = load_boston()
    edited.iloc[0] = 0
    boston = load_boston()
    assert boston.shape == (506, 13)
    assert boston.loc[0, ["crim", "b", "medv"]].tolist() == [0.00632, 396.9, 24]


def test_wdbc_is_scikit_learns_table():
    x, target = load_breast_cancer(return_X_y=True)
    wdbc = load_wdbc()
    assert wdbc["diagnosis"].cat.categories.tolist() == ["B", "M"]
    assert_array_equal(wdbc["diagnosis"] == "M", target == 0)
    assert_array_equal(wdbc.iloc[:, 1:], x)


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_a_fast_math_build_is_stopped():
    header = Path(__file__).parents[1] / "ppmsdr" / "_kernels" / "vectorised.h"
    if not header.exists():
        pytest.skip("needs the source")
    runs = [
        subprocess.run(["cc", "-fsyntax-only", flag, header], capture_output=True)
        for flag in ("-O3", "-Ofast")
    ]
    assert [b"under fast-math" in run.stderr for run in runs] == [False, True]


def test_a_function_with_cpu_dispatch_is_defined_before_its_first_use():
    """Otherwise clang 14 compiles it to nothing."""
    sources = [
        path.read_text(encoding="utf-8")
        for path in Path(__file__).parents[1].glob("ppmsdr/**/*.pyx")
    ]
    if not sources:
        pytest.skip("A wheel has no Cython sources.")
    for source in sources:
        code = re.sub(r'(?s:""".*?""")|#.*', "", source)
        for definition in re.finditer(r"cdef vectorised (\w+)", code):
            assert not re.search(rf"\b{definition[1]}\b", code[: definition.start()])


@pytest.mark.parametrize("pattern", [r"^(?:cdef )?class (\w+)", r"^([A-Z][A-Z_0-9]+) = "])
def test_the_name_of_each_class_and_constant_has_one_meaning(pattern):
    sources = Path(ppmsdr.__file__).parent.rglob("*.py*")
    texts = (path.read_text(encoding="utf-8") for path in sources if path.suffix in (".py", ".pyx"))
    names = Counter(re.findall(pattern, "\n".join(texts), re.MULTILINE))
    assert [name for name, count in names.items() if count > 1] == []
