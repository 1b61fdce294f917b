"""Sparse sufficient dimension reduction by penalized principal machines: R's ppmSDR in Python.

To analyse a table, call `ppm_auto`. For R's numbers and R's text, call `ppm` or `ppm_tune`.
`ppmsdr.r` has R's random numbers, and `ppmsdr.estimators` the classes for scikit-learn.
"""

import typing

from . import _legacy  # noqa: F401
from ._analysis.dimension import PPMDimension, ppm_dimension
from ._analysis.stability import ppm_stability
from ._analysis.stability_result import PPMStability
from ._auto.fit import ppm_auto
from ._auto.result import PPMAuto
from ._input.survival import Surv
from ._machines.fit import ppm
from ._machines.model.formula import Loss
from ._machines.path import PPMPath, ppm_path
from ._machines.result import PPMResult
from ._machines.tune import PPMTuneResult, ppm_tune
from ._nonlinear.fit import ppm_kernel
from ._nonlinear.result import PPMKernel
from ._search.measures import dcor
from ._stream.fit import PPMStream, ppm_stream
from ._subspace.distance import subspace_distance
from ._subspace.summary import PPMSummary, summary
from .copula import CODAResult, CODASummary, CODATuneResult, coda, coda_tune, npn, rank_correlation
from .datasets import load_boston, load_wdbc
from .exceptions import ConvergenceWarning, DivergenceError, EmptyModelWarning, RDepartureWarning

__version__ = "0.5.0"

__all__ = [
    "CODAResult",
    "CODASummary",
    "CODATuneResult",
    "ConvergenceWarning",
    "DivergenceError",
    "EmptyModelWarning",
    "Loss",
    "PPMAuto",
    "PPMDimension",
    "PPMKernel",
    "PPMPath",
    "PPMResult",
    "PPMStability",
    "PPMStream",
    "PPMSummary",
    "PPMTuneResult",
    "RDepartureWarning",
    "Surv",
    "coda",
    "coda_tune",
    "dcor",
    "load_boston",
    "load_wdbc",
    "npn",
    "ppm",
    "ppm_auto",
    "ppm_dimension",
    "ppm_kernel",
    "ppm_path",
    "ppm_stability",
    "ppm_stream",
    "ppm_tune",
    "rank_correlation",
    "subspace_distance",
    "summary",
]

if not typing.TYPE_CHECKING:  # a type checker would take every name to exist
    from ._input.names import refuse_name as __getattr__  # noqa: F401
