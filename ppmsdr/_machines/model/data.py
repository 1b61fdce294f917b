"""What each loss asks of the data."""

import numpy as np

from ..._input.arrays import listing
from ..._input.data import Data, Inputs, checked, read_rows
from ..._input.rows import labelled
from ..._input.scaling import standardised
from ..._input.table import MIN_SPAN
from ..._input.target import Target, name_of, read_target
from ..._input.units import SamplingUnits
from .losses import WEIGHTED, LossEntry


def check_data(inputs: Inputs, loss: LossEntry, any_table: bool) -> Data:
    """`any_table` admits factors and classes."""
    rows = read_rows(inputs, any_table)
    if loss.needs_two_classes:
        target = _two_classes(rows.y, rows.units, loss)
    else:
        judge = rows.x if any_table and not loss.fits_y else None
        target = read_target(rows.y, inputs.response, judge, rows.units)
    data = checked(inputs, rows.x, target)
    if not loss.needs_two_classes:
        _require_suited(target, loss, any_table)
    return data


def _two_classes(y: np.ndarray, units: SamplingUnits, loss: LossEntry) -> Target:
    codes, classes = labelled("y", y)
    if len(classes) != 2:
        raise ValueError(
            f'loss="{loss.name}" needs exactly two classes, but y has {len(classes)}: '
            f'{listing(classes.tolist())}. Use an unweighted loss, with solver="exact" for '
            "three classes or more."
        )
    return Target(codes.astype(float), units, "classes", classes, name_of(y)).as_signs()


def _require_suited(target: Target, loss: LossEntry, any_table: bool) -> None:
    low, high = target.range
    if target.classes is None:
        if loss.fits_y and high - low < MIN_SPAN:
            raise ValueError(
                f"y is too small: it spans {high - low:g}, below {MIN_SPAN:g}. Rescale it."
            )
    elif not any_table:
        raise TypeError(
            f"y holds {len(target.classes)} classes, but R's solver needs numbers for "
            f'loss="{loss.name}". Use solver="exact", or for two classes a weighted loss: '
            f"{', '.join(WEIGHTED)}."
        )
    elif loss.fits_y and target.one_against_rest:
        raise ValueError(
            f'loss="{loss.name}" needs a numeric y, but y has {len(target.classes)} classes. '
            "Use lssvm, logit, l2svm or svm."
        )


def with_robust_y(data: Data, loss: LossEntry) -> Data:
    """The data with y winsorised, and also standardised for the losses that see its units."""
    y = data.target.winsorised
    return data.with_y(
        standardised(y[:, None], data.units.weights_or_none)[0][:, 0] if loss.fits_y else y
    )
