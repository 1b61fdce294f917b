"""What each loss asks of the data."""

import numpy as np

from ..._input.arrays import listing
from ..._input.data import Data, Inputs, checked, read_rows
from ..._input.rows import labelled
from ..._input.scaling import standardised
from ..._input.table import MIN_SPAN
from ..._input.target import Target, name_of, read_target
from ..._input.units import SamplingUnits
from .losses import WEIGHTED_LOSSES, LossEntry


def check_data(inputs: Inputs, loss: LossEntry, any_table: bool) -> Data:
    """Read x and y, and check that y suits the loss.

    `any_table` admits factors in x, and classes in y under an unweighted loss.
    """
    rows = read_rows(inputs, any_table)
    if loss.needs_two_classes:
        return checked(inputs, rows.x, _two_classes(rows.y, rows.units, loss))

    # Whole numbers in y are read as classes only if x is given, and follows them so.
    may_be_classes = any_table and not loss.fits_y
    x = rows.x if may_be_classes else None
    target = read_target(rows.y, inputs.response, x, rows.units)
    data = checked(inputs, rows.x, target)
    _require_suited(target, loss, any_table)
    return data


def _two_classes(y: np.ndarray, units: SamplingUnits, loss: LossEntry) -> Target:
    """Read y as exactly two classes, and code them as −1 and +1."""
    codes, classes = labelled("y", y)
    if len(classes) != 2:
        raise ValueError(
            f'loss="{loss.name}" needs exactly two classes, but y has {len(classes)}: '
            f'{listing(classes.tolist())}. Use an unweighted loss, with solver="exact" for '
            "three classes or more."
        )
    return Target(codes.astype(float), units, "classes", classes, name_of(y)).as_signs()


def _require_suited(target: Target, loss: LossEntry, any_table: bool) -> None:
    """Raise an error if an unweighted loss cannot be fitted to this y.

    `any_table` is False for R's solver, which takes no classes under such a loss.
    """
    if target.classes is None:
        low, high = target.range
        if loss.fits_y and high - low < MIN_SPAN:
            raise ValueError(
                f"y is too small: it spans {high - low:g}, below {MIN_SPAN:g}. Rescale it."
            )
    elif not any_table:
        raise TypeError(
            f"y holds {len(target.classes)} classes, but R's solver needs numbers for "
            f'loss="{loss.name}". Use solver="exact", or for two classes a weighted loss: '
            f"{', '.join(WEIGHTED_LOSSES)}."
        )
    elif loss.fits_y and target.one_against_rest:
        raise ValueError(
            f'loss="{loss.name}" needs a numeric y, but y has {len(target.classes)} classes. '
            "Use lssvm, logit, l2svm or svm."
        )


def with_robust_y(data: Data, loss: LossEntry) -> Data:
    """Return the data with y winsorised, and also standardised if the loss sees its units."""
    y = data.target.winsorised
    if not loss.fits_y:
        return data.with_y(y)
    scaled, _, _ = standardised(y[:, None], data.units.weights_or_none)
    return data.with_y(scaled[:, 0])
