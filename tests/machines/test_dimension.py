import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import sample

from ppmsdr import ppm_dimension

X, Y = sample(1000, 10)
NOISE = np.random.default_rng(1).standard_normal(1000)


@pytest.mark.parametrize("solver", ["exact", "r"])
@pytest.mark.parametrize(
    ("y", "d"), [(NOISE, 0), (np.exp(X[:, :2].mean(1)) + NOISE / 5, 1), (Y, 2)]
)
def test_finds_the_dimension(y, d, solver):
    result = ppm_dimension(X, y, solver=solver, n_resamples=60)
    assert result.d == result.criterion.idxmin() == d
    assert str(result).endswith(f"d = {d}")


def test_units_and_redundant_columns_do_not_matter():
    plain = ppm_dimension(X, Y, n_resamples=20, random_state=1)
    x = np.c_[X * 10.0 ** np.arange(10), X[:, 0], np.ones(1000)]
    assert_allclose(
        ppm_dimension(x, Y, n_resamples=20, random_state=1).criterion, plain.criterion, atol=1e-5
    )


def test_two_classes():
    assert (
        ppm_dimension(X, np.where(X[:, 0] + NOISE > 0, "a", "b"), "wlogit", n_resamples=40).d == 1
    )


def test_refuses_where_there_is_nothing_to_estimate():
    with pytest.raises(ValueError, match="twice as many rows"):
        ppm_dimension(X[:19], Y[:19])
    with pytest.raises(ValueError, match="two columns"):
        ppm_dimension(X[:, [0, 0]], Y)


@pytest.mark.parametrize("place", [(0, 0), (0, 5)])
def test_one_outlier_does_not_erase_the_dimension(place):
    x = X.copy()
    x[place] = 999
    assert ppm_dimension(x, Y, n_resamples=60).d == 2


@pytest.mark.parametrize(("y", "d"), [(NOISE, 0), (X[:, 0] + NOISE, 1), (Y, 2)])
def test_d_can_be_anything_up_to_p(y, d):
    assert ppm_dimension(X[:, :2], y, n_resamples=60).d == d
