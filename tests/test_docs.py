"""Runs every example in the docstrings, the README, the docs and the vignettes."""

import doctest
import pkgutil
import re
import runpy
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from recorded import FOLDER, require_recorded_signs, without_call

import ppmsdr
from ppmsdr import estimators, r

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
MODULES = [
    module.name
    for module in pkgutil.walk_packages(ppmsdr.__path__, "ppmsdr.")
    if not module.name.startswith(("ppmsdr._kernels", "ppmsdr.data."))
]
FENCE = re.compile(r"^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_docstrings():
    """Each example starts with no names, as a user's prompt does."""
    results = [doctest.testmod(import_module(name), globs={}, verbose=False) for name in MODULES]
    failed, attempted = np.sum(results, axis=0)
    assert failed == 0 < attempted


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_examples_print_what_it_shows_and_its_links_lead_somewhere(page, capsys):
    text, names, printed = page.read_text(encoding="utf-8"), {"__name__": "__main__"}, None
    for language, code in FENCE.findall(text):
        if language == "python":
            exec(code, names)
            printed = capsys.readouterr().out
        elif language == "text":
            assert printed == code
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors_of(target)


def anchors_of(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


def test_the_reference_lists_every_public_name():
    lines = (ROOT / "docs" / "reference.rst").read_text(encoding="utf-8").split()
    for prefix, module in (("", ppmsdr), ("estimators.", estimators), ("r.", r)):
        assert {prefix + name for name in module.__all__} <= set(lines)


@pytest.mark.parametrize(
    ("name", "figures"), [("full_analysis", 4), ("coda_wdbc", 1), ("pbc_survival", 1)]
)
def test_a_vignette_draws_its_figures(name, figures):
    runpy.run_path(str(ROOT / "vignettes" / f"{name}.py"))
    assert len(list(Path("figures").iterdir())) == figures


def r_transcript():
    """Each call in R's session with the lines that it printed."""
    text = (FOLDER / "examples.txt").read_text(encoding="utf-8")
    calls = (part.splitlines() for part in re.split(r"^> ", text, flags=re.MULTILINE)[1:])
    return [(call, lines) for call, *lines in calls if call and not call.startswith("#")]


def test_the_walk_through_has_every_r_line_and_prints_rs_text(capsys):
    path = ROOT / "vignettes" / "r_examples.py"
    names = runpy.run_path(str(path))
    ours = "\n" + "\n".join(without_call(capsys.readouterr().out.splitlines())) + "\n"
    source, position, compared = path.read_text(encoding="utf-8"), 0, 0
    for call, lines in r_transcript():
        assert f"# {call}\n" in source
        if call.startswith(("print(", "summary(")):
            position = ours.index("\n" + "\n".join(without_call(lines)) + "\n", position) + 1
            compared += 1
    assert compared == 15
    assert (names["fit_ar"].iter, names["fit_ar_ls"].iter) == (88, 56)
    expected = [np.nan, 0.6952510, 0.7555534, 0.7532245, 0.7520900]
    assert_allclose(names["cv_lr"].dcor, expected, atol=1e-7)
    assert len(list(Path("figures").iterdir())) == 2


def test_the_simulation_study_prints_rs_table(capsys):
    require_recorded_signs()
    runpy.run_path(str(ROOT / "vignettes" / "simulation.py"))
    assert capsys.readouterr().out == (FOLDER / "simulation.txt").read_text(encoding="utf-8")
