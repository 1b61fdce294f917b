import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from recorded import read
from scipy.stats import rankdata

from ppmsdr import npn, rank_correlation
from ppmsdr._kernels.ranks import kendall
from ppmsdr._kernels.ranks.ranks import midranks

R = read("npn.json")
X = np.array(R["x"])


@pytest.mark.parametrize("method", ["spearman", "kendall"])
def test_correlations_are_those_of_r(method):
    assert_allclose(rank_correlation(X, method), R[f"cor_{method}"], rtol=0, atol=1e-14)


@pytest.mark.parametrize("method", ["shrinkage", "truncation", "skeptic"])
def test_npn_is_that_of_r(method):
    assert_allclose(npn(X, method), R[f"npn_{method}"], rtol=0, atol=1e-14)


def test_the_sine_correction_of_tau():
    expected = np.sin(np.pi / 2 * np.array(R["cor_kendall"]))
    assert_allclose(rank_correlation(X, "Kendall", sine=True), expected)


@given(st.integers(2, 300), st.integers(1, 4), st.integers(1, 400), st.integers(0, 99))
def test_both_ways_to_kendall_count_every_pair(n, d, distinct, seed):
    features = np.random.default_rng(seed).integers(distinct, size=(d, n)).astype(float)
    ranks = midranks(features)
    assert_array_equal(ranks, rankdata(features, axis=1))
    signs = np.sign(features[:, :, None] - features[:, None]).reshape(d, -1)
    assert_array_equal(kendall.by_bit_sets(ranks), np.tril(signs @ signs.T / 2))
    assert_array_equal(kendall.by_counting(ranks), np.tril(signs @ signs.T / 2))


def test_kendall_on_more_pairs_than_32_bits_can_count():
    x = pd.DataFrame(np.random.default_rng(0).integers(500, size=(100_000, 2)).cumsum(axis=1))
    pd.testing.assert_frame_equal(rank_correlation(x, "kendall"), x.corr("kendall"))


@pytest.mark.parametrize("method", ["shrinkage", "truncation"])
def test_new_rows_are_scored_among_the_reference(method):
    frame = pd.DataFrame(X, columns=list("abcde"))
    scores = npn(frame, method)
    pd.testing.assert_frame_equal(npn(frame.iloc[5:9, ::-1], method, reference=frame), scores[5:9])
    ends = npn([[-1e9] * 5, [1e9] * 5], method, reference=frame)
    assert_array_equal(ends, [scores.min(), scores.max()])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rank_correlation(np.c_[X, np.ones(40)]), "constant column.*'x6'"),
        (lambda: rank_correlation(np.zeros((2, 10_001))), "limit is 10,000"),
        (lambda: npn(X[:, :2], reference=X), "2 columns"),
        (lambda: npn(X, "skeptic", reference=X), "correlations"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_constant_column_changes_no_other_score():
    assert_array_equal(npn(np.c_[np.ones(40), X]), np.c_[np.zeros(40), npn(X)])
