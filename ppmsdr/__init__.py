"""Sparse sufficient dimension reduction by penalized principal machines: R's ppmSDR in Python."""

from ._machines.dimension import PPMDimension, ppm_dimension
from ._machines.fit import ppm
from ._machines.model.formula import Loss
from ._machines.path import PPMPath, ppm_path
from ._machines.result import PPMResult, PPMSummary, summary
from ._machines.stability import PPMStability, ppm_stability
from ._machines.tune import PPMTuneResult, ppm_tune
from ._search.measures import dcor, subspace_distance
from .copula import CODAResult, CODASummary, CODATuneResult, coda, coda_tune, npn, rank_correlation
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
    "Loss",
    "PPMDimension",
    "PPMPath",
    "PPMResult",
    "PPMStability",
    "PPMSummary",
    "PPMTuneResult",
    "RDepartureWarning",
    "coda",
    "coda_tune",
    "dcor",
    "load_boston",
    "load_wdbc",
    "npn",
    "ppm",
    "ppm_dimension",
    "ppm_path",
    "ppm_stability",
    "ppm_tune",
    "rank_correlation",
    "subspace_distance",
    "summary",
]
