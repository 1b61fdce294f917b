import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from recorded import read, require_recorded_signs
from scipy.linalg import toeplitz

from ppmsdr._machines.model.losses import levels
from ppmsdr.r import cut, matrix, mvrnorm, rnorm, runif, sample, scale, scaling, set_seed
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
    assert_array_equal(y.searchsorted(quantile(y[::-1], r["levels"])), r["boston_below_cutoff"])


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


SCRIPTS = read("scripts.json")
TIED = np.resize([1, 3, 2, 3, 0, 1, 1], 400)
SWISS = ["Fertility", "Agriculture", "Examination", "Education", "Catholic", "Infant.Mortality"]


def banded(p, correlation):
    return toeplitz(np.r_[1, correlation, np.zeros(p - 2)]) + np.diag(np.arange(1, p + 1) / 20)


DRAWS = {
    "mvrnorm_identity": lambda: mvrnorm(3, [1, 2, 3, 4], np.eye(4)),
    "mvrnorm_banded": lambda: mvrnorm(3, np.zeros(10), banded(10, 0.5)),
    "mvrnorm_banded_wide": lambda: mvrnorm(2, np.zeros(50), banded(50, 0.3)),
    "mvrnorm_one": lambda: mvrnorm(1, [1, 2], [[10, 3], [3, 2]]),
    "rnorm": lambda: rnorm(7, [1, 2, 3], [1, 0]),
    "runif": lambda: runif(5, [0, 1], [1, 1, 4]),
    "size": lambda: sample(100, 10),
    "replace": lambda: sample(5, 12, True),
    "huge": lambda: sample(2e7, 5),
    "prob": lambda: sample(20, 10, prob=TIED[:20]),
    "prob_replace": lambda: sample(20, 30, True, TIED[:20]),
    "prob_one": lambda: sample(400, 1, prob=TIED),
    "walker": lambda: sample(400, 50, True, TIED),
}


@pytest.mark.parametrize("name", DRAWS)
def test_a_draw_is_rs_and_leaves_the_stream_where_r_does(name):
    if "banded" in name:
        require_recorded_signs()
    assert_allclose(DRAWS[name](), SCRIPTS["draws"][name]["value"], rtol=0, atol=1e-10)
    assert runif(1) == pytest.approx(SCRIPTS["draws"][name]["then"])


def test_mvrnorm_is_rs_up_to_the_signs_that_rs_own_blas_decides():
    Sigma = toeplitz(0.5 ** np.arange(6))
    vectors, theirs = np.linalg.eigh(Sigma)[1], SCRIPTS["draws"]["mvrnorm_full"]["value"]
    assert_allclose(np.abs(mvrnorm(3, np.zeros(6), Sigma) @ vectors), np.abs(theirs @ vectors))


def test_sample_draws_the_columns_of_a_data_frame():
    assert (
        list(sample(pd.DataFrame(np.eye(6), columns=SWISS), 3))
        == SCRIPTS["draws"]["columns"]["value"]
    )


def test_cut():
    r = SCRIPTS["cuts"]
    assert cut(range(1, 24), 5, False).tolist() == r["folds"]
    assert list(cut([1, 2.5, 1000], 3)) == r["named"]
    assert list(cut([2, 2], 2)) == r["constant"]
    assert list(cut(range(5), [0, 1, 3], include_lowest=True, right=False)) == [
        *r["left"][:4],
        np.nan,
    ]


def test_scale_with_a_centre_and_a_scale(boston):
    x = matrix([1, 4, 2, 8, 5, 7], 3)
    assert_allclose(scale(x, False), SCRIPTS["uncentred"])
    assert_allclose(scale(x, [1, 2]), SCRIPTS["shifted"])
    train = boston[0]
    new = scale(train.iloc[:1, ::-1], *scaling(train))
    pd.testing.assert_frame_equal(new, scale(train).iloc[:1, ::-1])


def test_a_matrix_of_numbers_holds_fractions():
    assert matrix(0, 2, 2).dtype == matrix(None, 2, 2).dtype == float


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sample(3, 4), "replace=True"),
        (lambda: sample(3, 3, prob=[1, 1, 0]), "Only 2"),
        (lambda: sample(3, prob=[1, -1, 1]), "none negative"),
        (lambda: rnorm(2, sd=[1, -1]), "sd must"),
        (lambda: mvrnorm(2, [0, 0], [[1, 2], [2, 1]]), "not positive definite"),
        (lambda: mvrnorm(2, [0], np.eye(2)), "1 × 1"),
        (lambda: scale(np.eye(3), [0, 0]), "center has 2 values"),
        (lambda: cut([1, 2], [0, 1, 1]), "distinct"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_what_r_takes_beyond_plain_numbers():
    assert cut([1, 5, 9], [-np.inf, 3, np.inf], labels=False).tolist() == [1, 2, 2]
    assert list(cut([1, 5], [-np.inf, 3, np.inf])) == ["(-Inf,3]", "(3, Inf]"]
    assert list(cut([1, 2, 3, 4], [0, 1, 2, 4], labels=list("aba"))) == list("abaa")
    assert_allclose(cut([-1, None, 1], 2, labels=False), [1, np.nan, 2])
    assert_allclose(scale([1, np.nan, 3]), [-(0.5**0.5), np.nan, 0.5**0.5])
    set_seed(3)
    drawn = sample(506, 0.7 * 506)
    assert (len(drawn), drawn[:5].tolist()) == (354, [261, 186, 140, 487, 36])


def test_fractional_counts_are_cut_off_as_in_r():
    """The values are those of R 4.6.1."""
    calls = [(rnorm, 3.7), (runif, 2.5), (sample, 10.5, 3), (sample, 2.5, 5, True)]
    expected = [[-0.6265, 0.1836, -0.8356], [0.2655, 0.3721], [9, 4, 7], [1, 2, 1, 1, 2]]
    for (function, *arguments), values in zip(calls, expected, strict=True):
        set_seed(1)
        assert function(*arguments).round(4).tolist() == values
    assert list(cut(range(1, 8), 2.5).categories) == ["(0.994,4]", "(4,7.01]"]
    assert matrix(range(6), 2.5).shape == (2, 3)


def test_cut_pads_an_infinite_break_only_beside_the_other():
    assert list(cut([10, 70], [0, 18, 65, np.inf])) == ["(0,18]", "(65,Inf]"]
    assert list(cut([10, 70], [-np.inf, 18, 65, np.inf])) == ["(-Inf,18]", "(65, Inf]"]
