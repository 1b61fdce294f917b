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
    for opened in (loaded, pickle.loads(pickle.dumps(loaded))):
        assert_includes(answers(opened, TABLES[case[1]]), expected)
