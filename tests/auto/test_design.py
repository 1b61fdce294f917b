"""The compiled products of the forward model, against the plain formulas."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.random import default_rng
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from ppmsdr._input.matrix import CodedMatrix
from ppmsdr._kernels.forward.radial import radial_sums
from ppmsdr._kernels.forward.smooth import ROUGHNESS, best_roughness, normal_equations
from ppmsdr._kernels.forward.sweep import set_statistics, sweep

SEEDS = st.integers(0, 10**6)
quick = settings(max_examples=15, deadline=None, derandomize=True)


@quick
@given(SEEDS, st.integers(2, 600), st.integers(0, 3))
def test_sparse_levels_give_the_products_of_dense_ones(seed, n, numeric):
    rng = default_rng(seed)
    factors = [np.eye(k)[rng.geometric(share, n) % k] for k, share in ((30, 0.1), (15, 0.9))]
    x = np.c_[factors[0], rng.standard_normal((n, numeric)), factors[1]]
    x -= x.mean(axis=0)
    sparse = CodedMatrix(x).for_products(np.r_[np.ones(30), np.zeros(numeric), np.ones(15)] > 0)
    assert sparse.levels is not None
    columns, w, others = rng.permutation(x.shape[1])[:33], rng.random(n), rng.random((4, n))
    clusters, X = np.arange(n) // 3, x.T[columns]
    for design in (sparse, CodedMatrix(x)):
        pairs = [
            (design.gram(columns, w), X * w @ X.T),
            (design.products(columns, w, others), X * w @ others.T),
            (design.scores(columns, X[:, :2]), X[:, :2].T @ X),
            (design.centred(w / w.sum()).squared.cross(w), w @ (x - w @ x / w.sum()) ** 2),
            (design.column_vectors(columns, slice(1, 9)), X[:, 1:9]),
            (
                design.cluster_squares(w, clusters),
                np.square(np.add.reduceat(x * w[:, None], np.arange(0, n, 3))).sum(axis=0),
            ),
        ]
        for found, expected in pairs:
            assert_allclose(found, expected, atol=1e-9)


@quick
@given(SEEDS, st.integers(1, 110), st.booleans())
def test_sweeping_solves_and_sweeping_back_restores(seed, width, is_definite):
    rng, size = default_rng(seed), width + 7
    noise = rng.standard_normal((size + 2, size + 2))
    T = noise + noise.T + np.diag(4.0 * size * rng.choice([1, 1 if is_definite else -1], size + 2))
    swept, part, statistics = T.copy(), slice(3, 3 + width), np.zeros(3)
    slopes, ends = np.linalg.solve(T[part, part], T[part, size:]), np.array([0, 3, 3 + width, size])
    for leaving in (False, True):
        set_statistics(swept, ends, np.array([1]), statistics)
        assert statistics[1] == pytest.approx(abs(np.vdot(slopes, T[part, size:])))
        sweep(swept, 3, 3 + width, leaving)
        assert_allclose(swept[part, size:], T[part, size:] if leaving else slopes, atol=1e-9)
    assert_allclose(np.triu(swept), np.triu(T), atol=1e-9)


@quick
@given(SEEDS, st.integers(1, 40), st.integers(1, 4))
def test_the_best_roughness_is_that_of_the_eigendecomposition(seed, size, linear):
    rng, ridges = default_rng(seed), ROUGHNESS[:, None]
    root = (
        rng.standard_normal((linear + size, size + 9)) * np.logspace(1, -2, linear + size)[:, None]
    )
    gram, moments = root @ root.T, root @ rng.standard_normal(size + 9) * 3
    shifts = np.linalg.solve(gram[:linear, :linear], gram[:linear, linear:])
    values, axes = np.linalg.eigh(gram[linear:, linear:] - gram[linear:, :linear] @ shifts)
    b = moments[linear:] - moments[:linear] @ shifts
    terms = (b @ axes) ** 2 / (values + ridges) - np.log1p(values / ridges)
    assert best_roughness(gram, moments, linear) == ROUGHNESS[terms.sum(axis=1).argmax()]


@quick
@given(SEEDS, st.integers(1, 4), st.integers(1, 600))
def test_normal_equations_sum_each_rows_information_along_the_axes(seed, outputs, n):
    rng = default_rng(seed)
    terms, axes = rng.standard_normal((7, n)), rng.standard_normal((5, outputs))
    information, (score, eta) = rng.standard_normal((5, n)).clip(min=0), rng.random((2, outputs, n))
    each = np.einsum("ti,ta,tb->abi", information, axes, axes)
    gram, moments = normal_equations(terms, axes, information, score, eta)
    expected = np.einsum("ji,ki,abi->jakb", terms, terms, each).reshape(gram.shape)
    assert_allclose(gram, expected, atol=1e-9)
    working = score + np.einsum("abi,bi->ai", each, eta)
    assert_allclose(moments, (terms @ working.T).ravel(), atol=1e-9)


@pytest.mark.parametrize("power", [1, 3])
def test_radial_sums(power):
    rng, out = default_rng(0), np.empty((2, 700))
    points, knots, heights = rng.random((3, 700)), rng.random((3, 9)), rng.random((2, 9))
    radial_sums(points, knots, heights, power == 3, out)
    assert_allclose(out, heights @ cdist(knots.T, points.T) ** power)
