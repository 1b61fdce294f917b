"""What users pickled with a release opens whole, and new pickles outlive any later move."""

import gzip
import io
import pickle
import subprocess
import sys
from pathlib import Path

import pytest
from stored.make import TABLES, answers, objects

import ppmsdr

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
FORMAT_0 = pickle.loads(gzip.decompress(Path(__file__).with_name("format0.pickle.gz").read_bytes()))


def assert_includes(found, expected):
    """A later release may add fields, but every earlier one keeps its value."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_includes(found[key], value)
    elif isinstance(expected, list):
        for pair in zip(found, expected, strict=True):
            assert_includes(*pair)
    elif isinstance(expected, float):
        assert found == pytest.approx(expected, rel=1e-12, abs=1e-14, nan_ok=True)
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


class PublicOnly(pickle.Unpickler):
    def find_class(self, module, name):
        assert not (module.startswith("ppmsdr") and "._" in f"{module}.{name}")
        return super().find_class(module, name)


def test_new_pickles_hold_a_format_and_name_only_public_paths():
    for _, result in objects(TABLES["named"]):
        assert result.__getstate__()["_format"] == ppmsdr.storage.FORMAT
        loaded = PublicOnly(io.BytesIO(pickle.dumps(result))).load()
        assert_includes(answers(loaded, TABLES["named"]), answers(result, TABLES["named"]))


def test_a_pickle_from_a_later_release_is_refused(monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(ppmsdr.storage, "FORMAT", 99)
        stored = pickle.dumps(next(objects(TABLES["named"]))[1])
    with pytest.raises(pickle.UnpicklingError, match=r"format 99.*Upgrade"):
        pickle.loads(stored)
