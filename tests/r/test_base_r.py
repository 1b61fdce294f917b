import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from recorded import read

from ppmsdr._machines.model.losses import levels
from ppmsdr.r import matrix, rnorm, runif, sample, scale, set_seed
from ppmsdr.r._arrays import quantile
from ppmsdr.r._printing import format_matrix, format_numbers

RECORDED = read("base.json")


@pytest.mark.parametrize("r", RECORDED["streams"], ids=lambda r: str(r["seed"]))
def test_random_streams(r):
    set_seed(r["seed"])
    assert_array_equal(runif(3), r["runif_3"])
    assert_allclose(rnorm(4), r["then_rnorm_4"], rtol=1e-14)
    assert_array_equal(sample(10), r["then_sample_10"])
    assert_array_equal(sample(70_000)[:5], r["then_sample_70000_head"])
    assert_allclose(rnorm(2), r["then_rnorm_2"], rtol=1e-14)


@pytest.mark.parametrize("r", RECORDED["quantiles"], ids=lambda r: str(r["H"]))
def test_levels_and_cutoffs(r, boston):
    y = np.sort(boston[1])
    assert levels(r["H"]) == r["levels"]
    assert_array_equal(y.searchsorted(quantile(y, r["levels"])), r["boston_below_cutoff"])


def test_sample_permutes_an_array_as_it_does_its_positions():
    letters = np.array(list("abcdef"))
    set_seed(5)
    positions = sample(6)
    set_seed(5)
    assert_array_equal(sample(letters), letters[positions - 1])


def test_matrix_recycles_only_data_that_divide_it():
    assert matrix([1, 2], 2, 2, byrow=True).tolist() == [[1, 2], [1, 2]]
    with pytest.raises(ValueError, match="do not fill"):
        matrix([1, 2, 3], 2, 2)


def test_scale_keeps_labels_and_refuses_a_constant(boston):
    x, y = (part[::2] for part in boston)
    pd.testing.assert_frame_equal(scale(x), (x - x.mean()) / x.std())
    pd.testing.assert_series_equal(scale(y), (y - y.mean()) / y.std())
    with pytest.raises(ValueError, match="'zn'"):
        scale(x.assign(zn=0.1))


def test_fixed_notation_wins_a_tie():
    assert format_numbers([0.001]) == ["0.001"]
    assert format_numbers([0.0001, -0.0]) == ["1e-04", "0e+00"]


def test_a_wide_table_wraps_into_blocks():
    lines = format_matrix(np.full((12, 1), -0.1234), ["x1"], [f"Dir{k}" for k in range(12)])
    assert [len(line.split()) for line in lines] == [9, 10, 3, 4]
