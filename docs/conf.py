"""Sphinx's settings. The sources are the whole repository, so a link works there and here alike."""

import inspect
import shutil

import ppmsdr

project, release = "ppmsdr", ppmsdr.__version__
extensions = ["myst_nb", "numpydoc", "sphinx.ext.autodoc", "sphinx.ext.autosummary"]
root_doc = "README"
include_patterns = [
    "README.md",
    "CHANGELOG.md",
    "docs/**",
    "vignettes/*.py",
    "tests/reference/*.md",
]
exclude_patterns = ["docs/conf.py", "docs/_templates"]
templates_path = ["docs/_templates"]  # autosummary looks from the root

html_theme, html_title = "furo", f"ppmsdr {release}"
html_show_copyright = html_copy_source = smartquotes = False
html_static_path, html_css_files = ["_static"], ["site.css"]

myst_enable_extensions, myst_heading_anchors = ["dollarmath"], 3
nb_custom_formats = {".py": ["jupytext.reads", {"fmt": "py:percent"}]}
nb_execution_in_temp = nb_execution_raise_on_error = nb_merge_streams = True
nb_execution_timeout, nb_output_stderr = 300, "warn"

default_role, autodoc_typehints, numpydoc_show_class_members = "py:obj", "none", False
toc_object_entries_show_parents = "hide"

CONTENTS = {
    "Manual": "docs/install docs/auto docs/auto-model docs/auto-evidence docs/data "
    "docs/coming-from-r docs/method docs/analysis docs/extensions docs/coda docs/performance",
    "Vignettes": "vignettes/full_analysis vignettes/pbc_survival vignettes/coda_wdbc "
    "vignettes/r_examples vignettes/simulation",
    "Reference": "docs/api docs/reference CHANGELOG docs/development tests/reference/README",
}


def add_contents(app, name, source):
    """They are not in the README itself, where the repository would show them as code."""
    for caption, pages in CONTENTS.items() if name == root_doc else ():
        source[0] += "\n".join(
            ["\n```{toctree}", ":hidden:", f":caption: {caption}", *pages.split(), "```"]
        )


def skip_scikit_learns(app, what, name, member, skip, options):
    """A class lists its own methods. Its docstring has the attributes."""
    return skip or not (inspect.isfunction(member) and member.__module__.startswith("ppmsdr"))


def hide_constructor(app, what, name, member, options, signature, returns):
    """Users read results, and do not construct them."""
    return ("", None) if what == "class" and hasattr(member, "_report") else None


def copy_front_page(app, error):
    if not error:
        shutil.copy(app.outdir / f"{root_doc}.html", app.outdir / "index.html")


def setup(app):
    app.connect("source-read", add_contents)
    app.connect("autodoc-skip-member", skip_scikit_learns)
    app.connect("autodoc-process-signature", hide_constructor, priority=100)
    app.connect("build-finished", copy_front_page)
