"""Sparse sufficient dimension reduction by penalized principal machines: R's ppmSDR in Python."""

from ._dimension import PPMDimension, ppm_dimension
from ._fit import ppm
from ._path import PPMPath, ppm_path
from ._results import PPMResult, PPMSummary, PPMTuneResult, summary
from ._stability import PPMStability, ppm_stability
from ._tune import ppm_tune
from .copula import (
    CODAResult,
    CODASummary,
    CODATuneResult,
    coda,
    coda_tune,
    npn,
    rank_correlation,
)
from .datasets import load_boston, load_wdbc
from .exceptions import ConvergenceWarning, DivergenceError, EmptyModelWarning, RDepartureWarning

__version__ = "0.1.0"

__all__ = [
    "CODAResult",
    "CODASummary",
    "CODATuneResult",
    "ConvergenceWarning",
    "DivergenceError",
    "EmptyModelWarning",
    "PPMDimension",
    "PPMPath",
    "PPMResult",
    "PPMStability",
    "PPMSummary",
    "PPMTuneResult",
    "RDepartureWarning",
    "coda",
    "coda_tune",
    "load_boston",
    "load_wdbc",
    "npn",
    "ppm",
    "ppm_dimension",
    "ppm_path",
    "ppm_stability",
    "ppm_tune",
    "rank_correlation",
    "summary",
]
