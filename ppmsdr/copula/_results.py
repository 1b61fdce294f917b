"""What coda and coda_tune return, and how it prints."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from .._display.report import Printed, Report, Table
from .._display.text import grid_line, selection_lines
from .._help import documented
from .._input.arguments import choice
from .._input.columns import Columns
from .._types import Axes, Floats, Indices
from ..storage import Stored
from ._model import Rules

ERROR_NAMES = {"brier": "Brier score", "misclassification": "misclassification error"}


@dataclass(frozen=True, eq=False, repr=False)
class CODAResult(Stored, Printed, home="ppmsdr"):
    """A fitted copula discriminant, as `coda` returns it.

    Attributes
    ----------
    selected_names : list of str
        The names of the predictors in use.
    coef : array of length p
        The direction β, which multiplies the mapped features.
    classes : array of length 2
        The labels. Positive log-odds favour the second.
    priors : array of length 2
        Their probabilities in prediction.
    log_odds : array of length n
        Those of the training rows.
    y : array of int
        The class of each training row, as 0 or 1.
    unit : array of length p
        The standard deviation of each mapped feature.
    nu : float
        The weight ν.
    correlation : str
        The correlation that was used.
    projection : str
        How its matrix was made semidefinite.
    rule : object
        The fitted maps and weights.
    selected : array of int
        The positions of the predictors in use, counted from 0.
    lambda_ : float
        The strength of the penalty.
    margins : str
        How the columns were mapped before the fit.
    n : int
        The number of rows that were used.
    p : int
        The number of predictors. A factor counts once here, but has a column for each of its
        levels.
    call : str
        The call, as it might be typed.
    feature_names : list of str
        The names of the predictors.
    named : bool
        Whether x had names. If not, they are x1, x2, and so on.

    Examples
    --------
    >>> from ppmsdr import coda, load_wdbc
    >>> x = load_wdbc()
    >>> y = x.pop("diagnosis")
    >>> fit = coda(x, y, lambda_=0.2)
    >>> fit.classes.tolist(), fit.predict_proba(x.tail(2)).round().tolist()
    (['B', 'M'], [[0.0, 1.0], [1.0, 0.0]])
    """

    coef: Floats
    selected: Indices
    classes: np.ndarray
    priors: Floats
    lambda_: float
    nu: float
    margins: str
    correlation: str
    projection: str
    n: int
    p: int
    call: str
    feature_names: list[str]
    named: bool
    unit: Floats
    y: Indices
    log_odds: Floats
    rule: Rules

    @property
    def selected_names(self) -> list[str]:
        return [self.feature_names[j] for j in self.selected]

    def _report(self) -> Report:
        sizes = np.bincount(self.y)
        classes = [
            f"{label} ({size} rows, prior {prior:.3g})"
            for label, size, prior in zip(self.classes, sizes, self.priors, strict=True)
        ]
        return [
            "Copula Discriminant Analysis (CODA)",
            "",
            "Call:",
            f"  {self.call}",
            "",
            _method_line(self),
            f"lambda = {self.lambda_:g}   nu = {self.nu:g}",
            f"Data: n = {self.n}, p = {self.p}",
            f"Classes: {', '.join(classes)}",
            *selection_lines(self.selected_names, self.p),
        ]

    def decision_function(self, x_new: Any) -> Floats:
        """Give the log-odds of the second class.

        Parameters
        ----------
        x_new : array or DataFrame
            New rows. A table is matched by column name, and an array by position.

        Returns
        -------
        array
            A number for each row. A positive one favours the second class.
        """
        values = Columns(self.feature_names, self.named, levels={}).code(x_new)
        return self.rule(values)[:, 0]

    def predict(self, x_new: Any) -> np.ndarray:
        """Classify new rows.

        Parameters
        ----------
        x_new : array or DataFrame
            New rows. A table is matched by column name, and an array by position.

        Returns
        -------
        array
            The most probable class of each row.
        """
        return self.classes[_predicted_labels(self.decision_function(x_new))]

    def predict_proba(self, x_new: Any) -> Floats:
        """Give the probability of each of `classes`.

        Parameters
        ----------
        x_new : array or DataFrame
            New rows. A table is matched by column name, and an array by position.

        Returns
        -------
        array, rows × classes
            Each row sums to 1.
        """
        log_odds = self.decision_function(x_new)
        return expit(np.column_stack([-log_odds, log_odds]))

    def summary(self) -> CODASummary:
        """List the selected features, strongest first.

        Returns
        -------
        CODASummary
            Their coefficients, and the errors on the training rows.
        """
        table = pd.DataFrame(
            {
                "coef": self.coef[self.selected],
                "per_sd": self.rule.weights[0] * self.unit[self.selected],
            },
            index=self.selected_names,
        )
        n_wrong = np.count_nonzero(_predicted_labels(self.log_odds) != self.y)
        return CODASummary(
            coefficients=table.sort_values("per_sd", key=abs, ascending=False, kind="stable"),
            selected=self.selected,
            selected_names=self.selected_names,
            training_error=n_wrong / self.n,
            heading=[
                "Copula Discriminant Analysis (CODA) summary",
                _method_line(self),
                f"lambda = {self.lambda_:g}   Selected: {len(table)} of {self.p}",
                f"Misclassified training rows: {n_wrong} of {self.n} ({n_wrong / self.n:.1%})",
            ],
            legend=f"per_sd: change in the log-odds of {self.classes[1]} per standard deviation",
        )

    def plot(self, kind: str = "scores", *, ax: Axes | None = None) -> Axes:
        """Draw the training log-odds by class, or the coefficients.

        Parameters
        ----------
        kind : {"scores", "coefficients"}, default="scores"
            What to draw.
        ax : matplotlib Axes, optional
            Where to draw. Without it a new figure is made.

        Returns
        -------
        matplotlib Axes
            Those that were drawn on.
        """
        from .._display.figures import predictors, rows, style

        label = f"Log-odds of {style.plain(self.classes[1])}"
        if choice("kind", kind, ("scores", "coefficients")) == "coefficients":
            effects = self.summary().coefficients["per_sd"]
            return predictors.bars(effects, f"{label} per standard deviation", ax)
        ax = style.axes(ax)
        rows.histograms_by_class(ax, self.log_odds, self.y, list(self.classes))
        ax.axvline(0, color=style.GREY, linestyle="--")
        ax.set_xlabel(label)
        return ax


def _predicted_labels(log_odds: Floats) -> Indices:
    """Return the more probable class of each row, as 0 or 1."""
    return np.where(log_odds > 0, 1, 0)


def _method_line(fit: CODAResult) -> str:
    """Name the options of a fit in one line. Pearson's correlations need no projection."""
    projection = "" if fit.correlation == "pearson" else f"   Projection: {fit.projection}"
    return f"Margins: {fit.margins}   Correlation: {fit.correlation}{projection}"


@documented
@dataclass(frozen=True, eq=False, repr=False)
class CODASummary(Stored, Printed, home="ppmsdr"):
    """The selected features of a `CODAResult`, and their effects.

    Attributes
    ----------
    coefficients : DataFrame
        For each of them, its β as "coef", and as "per_sd" the change in the log-odds for one
        standard deviation of the mapped feature.
    selected : array of int
        Their positions, counted from 0. A summary that was stored before release 0.5.0 has None.
    selected_names : list of str
        Their names, in the same order.
    training_error : float
        The share of the training rows that are misclassified.
    legend : str
        The line that is printed below the table.
    {fit.heading}

    Examples
    --------
    >>> from ppmsdr import coda, load_wdbc
    >>> x = load_wdbc()
    >>> y = x.pop("diagnosis")
    >>> coda(x, y, lambda_=0.2).summary().coefficients.shape
    (3, 2)
    """

    coefficients: pd.DataFrame
    selected: Indices | None
    selected_names: list[str]
    training_error: float
    heading: list[str]
    legend: str

    def _report(self) -> Report:
        if self.coefficients.empty:
            return [*self.heading]
        return [*self.heading, "", Table(self.coefficients), "", self.legend]


@documented
@dataclass(frozen=True, eq=False, repr=False)
class CODATuneResult(Stored, Printed, home="ppmsdr"):
    """The cross-validated errors of a grid of λ, as `coda_tune` returns them.

    Attributes
    ----------
    opt_lambda : float
        The chosen λ.
    fit : CODAResult
        The fit to all rows at that λ.
    lambda_1se : float
        The largest λ whose score is within a standard error of the best.
    fit_1se : CODAResult
        The fit at that λ.
    lambda_ : array
        The candidates, largest first.
    error : array
        The mean held-out error of each.
    error_se : array
        Its standard error over the folds.
    fold_error : array, candidates × folds
        The errors in each fold.
    measure : str
        What error that is.
    n_fold : int
        The number of folds that were held out.
    folds : array of length n
        Each row's fold.
    {fit.call}

    Examples
    --------
    >>> from ppmsdr import coda_tune, load_wdbc
    >>> x = load_wdbc()
    >>> y = x.pop("diagnosis")
    >>> cv = coda_tune(x, y, nlambda=10, random_state=1)
    >>> len(cv.fit_1se.selected) <= len(cv.fit.selected)
    True
    """

    opt_lambda: float
    lambda_: Floats
    error: Floats
    error_se: Floats
    lambda_1se: float
    fit: CODAResult
    fit_1se: CODAResult | None  # None only in an old pickle
    measure: str
    n_fold: int
    folds: np.ndarray
    fold_error: Floats
    call: str

    def _report(self) -> Report:
        return [
            "Cross-validation for copula discriminant analysis",
            f"{_method_line(self.fit)}   folds = {self.n_fold}",
            grid_line(self.lambda_),
            f"Selected lambda = {self.opt_lambda:.5g}  "
            f"(mean {ERROR_NAMES[self.measure]} = {self.error.min():.4f})",
        ]

    def summary(self) -> CODASummary:
        """List the selected features of the chosen fit, strongest first.

        Returns
        -------
        CODASummary
            Their coefficients, and the errors on the training rows.
        """
        return self.fit.summary()

    def plot(self, *, ax: Axes | None = None) -> Axes:
        """Draw the mean error and its standard error against λ, and mark the chosen λ.

        Parameters
        ----------
        {ax}

        Returns
        -------
        matplotlib Axes
            Those that were drawn on.
        """
        from .._display.figures.curves import tuning

        return tuning(self, self.error, self.error_se, f"Mean {ERROR_NAMES[self.measure]}", ax)
