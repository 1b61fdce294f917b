import io
import itertools

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.text import Text
from numpy.testing import assert_allclose
from oracles import sample

from ppmsdr import (
    Surv,
    coda,
    coda_tune,
    ppm,
    ppm_auto,
    ppm_dimension,
    ppm_path,
    ppm_stability,
    ppm_tune,
)

X, Y = sample(300, 30)
# As a formula, each name would stop matplotlib with a syntax error.
NAMES = [rf"_a long name for column {j}, in $\oops^^$" for j in range(30)]
FRAME = pd.DataFrame(X, columns=NAMES)
LABELS = np.where(Y > 0, r"$\yes^^$", "_no")


def dense(y=Y, loss="logit"):
    return ppm(FRAME, y, loss, lambda_=1e-6)


def stability():
    return ppm_stability(FRAME, Y, lambda_=1e-6, n_resamples=10)


PER_PREDICTOR = {
    "loadings": lambda **ax: dense().plot("Loadings", **ax),
    "path": lambda **ax: ppm_path(FRAME, Y, nlambda=8).plot(**ax),
    "frequency": lambda **ax: stability().plot(**ax),
    "intervals": lambda **ax: stability().plot("loadings", **ax),
    "coefficients": lambda **ax: coda(FRAME, LABELS, 1e-6).plot("coefficients", **ax),
}
BY_CLASS = {
    "scatter": lambda **ax: dense(LABELS, "wlogit").plot(**ax),
    "histograms": lambda **ax: dense(LABELS, "wlogit").plot(d=1, **ax),
    "log-odds": lambda **ax: coda(FRAME, LABELS).plot(**ax),
}
PLOTS = {
    "scores": lambda **ax: dense().plot(**ax),
    "coloured": lambda **ax: dense().plot(d=2, **ax),
    "eigenvalues": lambda **ax: dense().plot("eigenvalues", **ax),
    "objective": lambda **ax: dense().plot("objective", **ax),
    "tuning": lambda **ax: ppm_tune(X, Y).plot(**ax),
    "coda tuning": lambda **ax: coda_tune(X, LABELS).plot(**ax),
    "dimension": lambda **ax: ppm_dimension(X, Y, n_resamples=5).plot(**ax),
    **PER_PREDICTOR,
    **BY_CLASS,
}


@pytest.mark.parametrize("name", PLOTS)
def test_a_plot_draws_on_the_given_axes(name):
    figure, ax = pyplot.subplots()
    assert PLOTS[name](ax=ax) is ax
    figure.savefig(io.BytesIO())
    assert ax.has_data()
    assert ax.get_xlabel()
    assert len(pyplot.get_fignums()) == 1


@pytest.mark.parametrize("name", PER_PREDICTOR)
def test_thirty_long_names_are_inside_the_figure_and_apart(name):
    ax = PER_PREDICTOR[name]()
    ax.figure.draw_without_rendering()
    texts = [text for text in [*ax.texts, *ax.get_yticklabels()] if "column" in text.get_text()]
    boxes = [Text.get_window_extent(text) for text in texts]
    assert len(boxes) == 30
    assert all(ax.figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))


@pytest.mark.parametrize("name", BY_CLASS)
def test_the_legend_names_both_classes(name):
    texts = BY_CLASS[name]().get_legend().get_texts()
    assert [text.get_text() for text in texts] == [r"\$\yes^^\$", "_no"]


def test_the_plots_hold_the_results_numbers():
    fit, cv = dense(), ppm_tune(X, Y)
    assert_allclose(fit.plot().collections[0].get_offsets(), np.c_[fit.transform(X, 1), Y])
    assert_allclose(fit.plot("objective").lines[0].get_ydata(), fit.objective)
    marks = [line.get_xdata()[0] for line in cv.plot().lines[-2:]]
    assert marks == [cv.opt_lambda, cv.lambda_1se]


def test_too_many_names_are_cut_with_a_note():
    x, y = sample(300, 60)
    assert "40 of 60" in ppm(x, y, lambda_=1e-6).plot("loadings").get_ylabel()
    assert "40 of 60" in ppm_path(x, y, nlambda=5).plot().get_title()


@pytest.mark.filterwarnings("ignore::ppmsdr.EmptyModelWarning")
@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: dense().plot("pie"), "kind must be one of"),
        (lambda: dense().plot(d=3), "at most 2"),
        (lambda: ppm(X, Y).plot("objective"), "no objective path"),
        (lambda: ppm(X, Y, lambda_=9).plot(), "nothing to draw"),
        (lambda: coda(X, LABELS, 9).plot("coefficients"), "nothing to draw"),
    ],
)
def test_what_cannot_be_drawn_leaves_no_figure(draw, message):
    with pytest.raises(ValueError, match=message):
        draw()
    assert not pyplot.get_fignums()


def test_each_bar_is_beside_its_own_name():
    result = ppm_stability(X[:, :8], Y, lambda_=0.01, n_resamples=20)
    ax = result.plot()
    names = {
        tick: label.get_text()
        for tick, label in zip(ax.get_yticks(), ax.get_yticklabels(), strict=True)
    }
    drawn = {names[round(bar.get_center()[1])]: bar.get_width() for bar in ax.patches}
    assert len(set(drawn.values())) > 2
    assert drawn == result.frequency[result.frequency > 0].to_dict()


def test_lambda_falls_to_the_right_and_no_legend_covers_the_data():
    for name in ("path", "tuning", "coda tuning"):
        assert PLOTS[name]().xaxis_inverted()
    for name in ("tuning", "dimension", "scatter", "histograms", "loadings"):
        ax = PLOTS[name]()
        ax.figure.draw_without_rendering()
        assert not ax.get_legend().get_window_extent().overlaps(ax.bbox)


def test_a_rare_class_shows_and_y_has_its_name():
    ax = coda(X, X[:, 0] > 2).plot()
    assert [patch.get_data().values.sum() for patch in ax.patches] == pytest.approx([1, 1])
    assert ppm(X, pd.Series(Y, name="$price$")).plot().get_ylabel() == r"\$price\$"


def test_a_wide_path_labels_only_the_first_few():
    assert len(ppm_path(*sample(100, 400), nlambda=10).plot().texts) == 12


def test_pairs_hold_each_score_against_the_later_ones_and_y():
    fit = dense()
    scores = fit.transform(X, 3)
    figure = fit.plot("pairs").figure
    figure.savefig(io.BytesIO())
    grid = np.reshape(figure.axes, (3, 3))
    for row, up in enumerate([scores[:, 1], scores[:, 2], Y]):
        for column in range(row + 1):
            across, drawn = grid[row, column].collections[0].get_offsets().T
            assert np.corrcoef(across, scores[:, column])[0, 1] == pytest.approx(1)
            assert np.corrcoef(drawn, up)[0, 1] == pytest.approx(1)
    assert [ax.get_xlabel() for ax in grid[-1]] == ["Dir1", "Dir2", "Dir3"]
    assert not grid[0, 1].axison


@pytest.mark.parametrize("kind", ["numbers", "classes", "times"])
def test_pairs_show_every_direction_of_ppm_auto_on_the_given_axes(kind):
    x = X[:, :4]
    y = x[:, 0] + x[:, 1] * x[:, 2]
    responses = {
        "numbers": y,
        "classes": np.array([r"$\a^^$", "_b", "c", "d"])[np.digitize(y, [-1, 0, 1])],
        "times": Surv(np.exp(y), X[:, 5] < 1),
    }
    fit = ppm_auto(x, responses[kind], d=3, n_fold=0)
    figure, grid = pyplot.subplots(3, 3)
    assert fit.plot("pairs", ax=grid) is grid[0, 0]
    figure.savefig(io.BytesIO())
    assert sum(ax.has_data() for ax in grid.flat) == 6
    assert (grid[0, 2].get_legend() is None) == (kind == "numbers")
    with pytest.raises(ValueError, match="ax must hold 2 × 2 Axes"):
        fit.plot("pairs", d=2, ax=grid)
