"""Standard errors of the directions of a forward fit, given its predictors."""

import numpy as np
import pandas as pd

from ..._input.arrays import group_sums
from ..._input.scaling import whitener
from ..._input.units import SamplingUnits
from ..._types import Floats
from .forward import ForwardModel, IndexFit

# The scores are formed for so many units at a time, which bounds the memory.
UNITS_AT_ONCE = 2000


def standard_errors(model: ForwardModel, fit: IndexFit, units: SamplingUnits) -> Floats:
    """Return those of B: the larger of the model's own and the sandwich's.

    With the profile information H and the scatter S of the units' scores, the two covariances are
    H⁻¹ and H⁻¹·S·H⁻¹. Only the second holds under clusters, weights or a wrong likelihood. The rows
    of each cluster must lie together.
    """
    sensitivity = model.links.sensitivity(fit.link)
    _, information, link_shifts = model.profile_score(fit, fit.columns, sensitivity)
    scatter = _scatter_of_scores(model, fit, units, sensitivity.score, link_shifts)

    # No score depends on the sum of a factor's slopes, which only the prior holds. So the errors
    # are those of B's projection on what the columns span.
    gram = model.x.gram(fit.columns, model.links.shares)
    whitening = whitener(gram)
    projection = np.kron(whitening @ whitening.T @ gram, np.eye(fit.d))
    bread = np.linalg.solve(information, projection).T

    model_variances = (bread * projection).sum(axis=1)
    sandwich_variances = (bread @ scatter * bread).sum(axis=1).clip(min=0)
    if units.is_clustered:  # A few clusters have leverage, and they have Student's tails.
        sandwich_variances *= (units.count / max(units.count - 2, 1)) ** 2
    variances = np.maximum(sandwich_variances, model_variances)

    # As in least squares, the variance is raised for the degrees of freedom that the fit has used.
    n = units.n_rows if units.is_clustered else model.links.n
    df = fit.B.size + sum(smooth.df for smooth in fit.link.smooths)
    return np.sqrt(variances * n / max(n - df, 1)).reshape(fit.B.shape)


def _scatter_of_scores(
    model: ForwardModel,
    fit: IndexFit,
    units: SamplingUnits,
    score_of_z: Floats,
    link_shifts: list[Floats],
) -> Floats:
    """Sum the outer products of each unit's profile score for B.

    A row's profile score is its score for B, less the `link_shifts` times its score for the link.
    """
    scores_of_eta = [score * model.links.weights for score, _ in model.links.derivatives(fit.link)]
    first_rows = np.flatnonzero(np.diff(units.clusters, prepend=-1))
    starts = first_rows[::UNITS_AT_ONCE]
    stops = [*starts[1:], units.n_rows]

    scatter = np.zeros((fit.B.size, fit.B.size))
    for rows in map(slice, starts, stops):
        x = model.x.column_vectors(fit.columns, rows)
        scores = (x[:, None] * score_of_z[:, rows]).reshape(fit.B.size, -1)
        for shift, score_of_eta in zip(link_shifts, scores_of_eta, strict=True):
            of_link = fit.link.basis.terms[:, None, rows] * score_of_eta[:, rows]
            scores -= shift @ of_link.reshape(shift.shape[1], -1)
        if units.is_clustered:
            scores = group_sums(scores, pd.factorize(units.clusters[rows])[0])
        scatter += scores @ scores.T
    return scatter
