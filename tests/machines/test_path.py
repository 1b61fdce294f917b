import tracemalloc

import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import LOSSES, sample

from ppmsdr import ppm, ppm_path


@pytest.mark.parametrize("solver", ["exact", "r"])
@pytest.mark.parametrize("loss", LOSSES)
def test_the_grid_starts_at_the_smallest_lambda_that_selects_nothing(loss, solver):
    x, y = sample(150, 6, loss)
    first = ppm_path(x, y, loss, nlambda=1, solver=solver)
    below = ppm_path(x, y, loss, lambda_=0.99 * first.lambda_, solver=solver, max_iter=1000)
    assert first.n_selected[0] == 0 < below.n_selected[0]


@pytest.mark.parametrize(
    ("loss", "solver"), [("lssvm", "exact"), ("wlogit", "exact"), ("qr", "exact"), ("logit", "r")]
)
def test_a_point_of_the_path_is_the_single_fit(loss, solver):
    x, y = sample(150, 8, loss)
    path = ppm_path(x, y, loss, nlambda=8, solver=solver)
    fit = ppm(x, y, loss, lambda_=path.lambda_[4], solver=solver)
    assert path.theta.shape == (8, 9, 9)
    assert_allclose(path.theta[4, 1:], fit.theta[1:], atol=1e-5)
    assert path.n_selected[4] == fit.theta[1:].any(axis=1).sum()
    assert_allclose(path.directions(path.lambda_[4]), fit.summary().basis, atol=1e-3)


def test_a_given_grid_is_sorted_and_made_distinct():
    assert_array_equal(ppm_path(*sample(50, 3), lambda_=[0.1, 1, 0.1]).lambda_, [1, 0.1])


def test_directions_refuse_what_the_path_does_not_hold():
    path = ppm_path(*sample(50, 3), lambda_=[10, 0.1])
    with pytest.raises(ValueError, match=r"not on the path.*0\.1"):
        path.directions(0.2)
    with pytest.raises(ValueError, match="rank"):
        path.directions(10)


def test_the_printout_lists_each_change_in_size():
    lines = str(ppm_path(*sample(200, 3), lambda_=[20, 10, 1e-4])).splitlines()
    assert [line.split() for line in lines[-2:]] == [["0", "20", "0"], ["2", "0.0001", "3"]]


def test_a_wide_path_forms_no_square_matrix():
    x, y = sample(40, 12_000)
    tracemalloc.start()
    path = ppm_path(x, y, nlambda=4, lambda_min_ratio=0.5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert path.n_selected[-1] > 0
    assert peak < 12_000**2  # an eighth of one such matrix
