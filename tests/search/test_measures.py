import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles import distance_correlation
from recorded import read

from ppmsdr import dcor, subspace_distance


def test_dcor_is_that_of_energy():
    r = read("scripts.json")
    swiss = np.c_[r["tunes"]["swiss"]["y"], r["tunes"]["swiss"]["x"]]
    assert dcor(swiss[:, :2], swiss[:, 2:]) == pytest.approx(r["dcor"], rel=1e-12)


@given(
    st.integers(3, 40),
    st.integers(1, 4),
    st.integers(1, 4),
    st.integers(-40, 40),
    st.integers(0, 99),
)
def test_dcor_follows_its_definition_in_any_units(n, p, q, power, seed):
    x, y = np.split(np.random.default_rng(seed).standard_normal((n, p + q)), [p], axis=1)
    assert dcor(x * 10.0**power, y + 5) == pytest.approx(distance_correlation(x, y))


def test_dcor_with_a_constant_is_0_and_lengths_must_match():
    assert dcor([1, 2, 3], [0.1, 0.1, 0.1]) == dcor([2, 2, 2], [1, 2, 3]) == 0
    with pytest.raises(ValueError, match="3 rows but y has 2"):
        dcor([1, 2, 3], [1, 2])


@given(st.integers(1, 3), st.integers(0, 3), st.integers(0, 99))
def test_subspace_distance_is_that_between_projections(d, e, seed):
    a, b = np.split(np.random.default_rng(seed).standard_normal((6, d + e)), [d], axis=1)
    expected = np.linalg.norm(a @ np.linalg.pinv(a) - b @ np.linalg.pinv(b))
    assert subspace_distance(np.c_[a, 1e9 * a[:, 0]], b) == pytest.approx(expected)
    assert subspace_distance(a, -3 * a) < 1e-13


def test_labelled_bases_are_matched_by_name():
    basis = pd.DataFrame([1.0, 2, 0], list("abc"))
    assert subspace_distance(basis, basis[::-1]) < 1e-14
