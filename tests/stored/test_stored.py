"""What users pickled with a release opens whole, and new pickles outlive any later move."""

import copy
import gzip
import inspect
import io
import json
import pickle
import subprocess
import sys
import typing
from pathlib import Path

import pandas as pd
import pytest
from stored.make import TABLES, Y, answers, layout, objects

import ppmsdr
from ppmsdr import estimators, storage

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
HERE = Path(__file__).parent
FORMAT_0, FORMAT_1, FORMAT_2, FORMAT_3 = (
    pickle.loads(gzip.decompress((HERE / f"format{k}.pickle.gz").read_bytes())) for k in range(4)
)


@pytest.fixture(scope="module")
def todays():
    tables = [TABLES[name] for name in ("named", "factors", "gaps")]
    return [(x, result) for x in tables for _, result in objects(x)]


def assert_includes(found, expected, tolerance=1e-12):
    """A later release may add fields, but every earlier one keeps its value."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_includes(found[key], value, tolerance)
    elif isinstance(expected, list):
        for pair in zip(found, expected, strict=True):
            assert_includes(*pair, tolerance)
    elif isinstance(expected, float):
        assert found == pytest.approx(expected, rel=tolerance, abs=tolerance / 100, nan_ok=True)
    else:
        assert found == expected


@pytest.mark.parametrize("case", FORMAT_0, ids=", ".join)
def test_release_0_1_0_opens_whole_and_can_be_stored_again(case):
    stored, expected = FORMAT_0[case]
    loaded = pickle.loads(stored)
    if "CopulaDiscriminant" in case[0]:  # scikit-learn prints what differs from today's defaults
        text = (
            expected["text"][:-1]
            + ", " * ("=" in expected["text"])
            + "measure='misclassification')"
        )
        expected = expected | {"text": text}
    for opened in (loaded, pickle.loads(pickle.dumps(loaded))):
        assert_includes(answers(opened, TABLES[case[1]]), expected)


@pytest.mark.parametrize("name", ["ppm exact", "coda tune rank", "CopulaDiscriminant moment"])
def test_an_old_pickle_needs_no_import_first(name):
    code = "import pickle, sys; print(type(pickle.load(sys.stdin.buffer)).__module__)"
    stored = FORMAT_0[name, "named"][0]
    assert subprocess.check_output([sys.executable, "-c", code], input=stored).startswith(b"ppmsdr")


@pytest.mark.parametrize("case", FORMAT_1, ids=", ".join)
def test_release_0_2_0_opens_whole_and_can_be_stored_again(case):
    stored, expected = FORMAT_1[case]
    loaded = pickle.loads(stored)
    if any(word in case[0] for word in ("auto", "stability", "regressor", "classifier")):
        expected = {key: value for key, value in expected.items() if "text" not in key}  # reworded
    expected = dict(expected)
    updated = expected.pop("updated", None)
    for opened in (loaded, pickle.loads(pickle.dumps(loaded))):
        # Kernels and links sum large terms of both signs, whose last digits depend on the BLAS.
        # An incremental machine stores only moments, and is solved anew to the solver's tolerance.
        tolerance = 1e-6 if "incremental" in case[0] else 1e-8
        assert_includes(found := answers(opened, TABLES[case[1]]), expected, tolerance)
        # So is an update. One of those now resists its outlier.
        if updated is not None and case != ("stream, cutoffs", "factors"):
            assert_includes(found["updated"], updated, 1e-6)


@pytest.mark.parametrize("case", FORMAT_2, ids=", ".join)
def test_release_0_3_0_opens_whole_and_can_be_stored_again(case):
    stored, expected = FORMAT_2[case]
    loaded, expected = pickle.loads(stored), dict(expected)
    if (case[0].startswith("auto") and "summary" not in case[0]) or case[0] == "stability, auto":
        expected = {key: value for key, value in expected.items() if "text" not in key}  # reworded
    updated = expected.pop("updated", None)
    for opened in (loaded, pickle.loads(pickle.dumps(loaded))):
        tolerance = 1e-6 if "incremental" in case[0] else 1e-8
        assert_includes(found := answers(opened, TABLES[case[1]]), expected, tolerance)
        assert_includes(found.get("updated"), updated, 1e-6)


@pytest.mark.parametrize("case", FORMAT_3, ids=", ".join)
def test_release_0_4_0_opens_whole(case):
    stored, expected = FORMAT_3[case]
    found, expected = answers(pickle.loads(stored), TABLES[case[1]]), dict(expected)
    assert_includes(found.get("updated"), expected.pop("updated", None), 1e-6)
    if case[0].startswith("auto") and "summary text" in expected:
        # Some sentences are reworded, and the summary has one more table. The rest is as it was.
        del expected["text"]
        earlier = expected.pop("summary text").split("\n\n")
        for paragraph in earlier:
            if "Held-out" in paragraph or "Selected variables" in paragraph:
                paragraph = paragraph.splitlines()[0]
            assert paragraph in found["summary text"]
    assert_includes(found, expected, 1e-6 if "incremental" in case[0] else 1e-8)


def test_the_fixture_of_0_3_0_borrows_for_each_kind_of_y():
    for kind in ("numbers", "positive", "two", "three", "times"):
        assert FORMAT_2[f"auto, {kind}, clusters", "gaps"][1]["borrowed"] > 0


def test_the_fixture_of_0_4_0_has_effects_borrowing_flagged_gaps_and_a_wide_factor():
    fit = pickle.loads(FORMAT_3["auto, numbers", "panel"][0])
    assert "marker is missing" in fit.basis.index
    assert fit.estimates.absorbed == ["site"]
    assert fit.borrowed > 0
    assert "dose" in fit.effects.index


def test_a_fit_of_0_4_0_draws_its_effects_from_its_table():
    fit = pickle.loads(FORMAT_3["auto, numbers", "panel"][0])
    panels = {ax.get_xlabel(): ax for ax in fit.plot("effects", TABLES["panel"]).figure.axes}
    across, up = panels["dose (its slope alone)"].lines[0].get_data()
    assert (up[-1] - up[0]) / (across[-1] - across[0]) == pytest.approx(fit.effects.estimate.dose)
    with pytest.raises(ValueError, match="pass its rows"):
        fit.plot("effects")


def test_each_migration_runs_only_on_the_formats_before_it(monkeypatch):
    seen = []
    monkeypatch.setattr(storage, "STEPS", [*storage.STEPS, lambda name, *_: seen.append(name)])
    monkeypatch.setattr(storage, "FORMAT", storage.FORMAT + 1)
    stored, expected = FORMAT_1["machine, rank", "factors"]
    assert_includes(answers(pickle.loads(stored), TABLES["factors"]), expected)
    assert {"PrincipalMachine", "Preparation", "Knots"} <= set(seen)


def test_a_stored_class_does_not_change_without_a_new_format(todays):
    """Add a migration, unless the format is unreleased. Then run ``make.py layout.json``."""
    found = layout(result for _, result in todays)
    assert {*found} == {"format", *storage._classes} - {
        name for name, kind in storage._classes.items() if kind.__module__ == "ppmsdr._legacy"
    }
    assert found == json.loads((HERE / "layout.json").read_text())
    # Migrated objects have the attributes of new ones, no more and no fewer.
    for name, attributes in layout(pickle.loads(old[0]) for old in FORMAT_1.values()).items():
        assert attributes == found.get(name, attributes)


class PlainOnly(pickle.Unpickler):
    def find_class(self, module, name):
        assert module == "ppmsdr.storage" or module.split(".")[0] in ("numpy", "builtins")
        return super().find_class(module, name)


def test_new_pickles_hold_a_format_and_need_nothing_but_numpy(todays):
    for x, result in todays:
        assert result.__getstate__()["_format"] == storage.FORMAT
        loaded = PlainOnly(io.BytesIO(pickle.dumps(result))).load()
        assert_includes(answers(loaded, x), answers(result, x))


@pytest.mark.parametrize("copier", [copy.copy, copy.deepcopy])
def test_a_copy_answers_as_its_original_does(todays, copier):
    for x, result in todays[::3]:
        assert_includes(answers(copier(result), x), answers(result, x))


def test_settings_given_as_pandas_objects_are_stored_plainly():
    factors = pd.Series({"a": 2.0, "b": 0.5}, name="factor")
    machine = estimators.PrincipalMachine(penalty_factor=factors).fit(TABLES["named"], Y)
    loaded = PlainOnly(io.BytesIO(pickle.dumps(machine))).load()
    pd.testing.assert_series_equal(loaded.penalty_factor, factors)


class Mine(estimators.PrincipalMachine):
    pass


def test_a_users_subclass_keeps_its_class():
    assert type(pickle.loads(pickle.dumps(Mine().fit(TABLES["named"], Y)))) is Mine


@pytest.mark.parametrize("module", [ppmsdr, estimators])
def test_the_source_and_the_types_of_public_classes_can_be_inspected(module):
    for name in module.__all__:
        if isinstance(public := getattr(module, name), type):
            assert f"class {name}(" in inspect.getsource(public)
            assert set(getattr(public, "__dataclass_fields__", ())) <= {
                *typing.get_type_hints(public)
            }


def test_a_pickle_from_a_later_release_is_refused(monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(ppmsdr.storage, "FORMAT", 99)
        stored = pickle.dumps(next(objects(TABLES["named"]))[1])
    with pytest.raises(pickle.UnpicklingError, match=r"format 99.*Upgrade"):
        pickle.loads(stored)
