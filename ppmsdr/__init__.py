"""Sparse sufficient dimension reduction by penalized principal machines: R's ppmSDR in Python."""

from ._fit import ppm
from ._path import PPMPath, ppm_path
from ._results import PPMResult, PPMSummary, PPMTuneResult, summary
from ._tune import ppm_tune
from .datasets import load_boston, load_wdbc
from .exceptions import ConvergenceWarning, DivergenceError, EmptyModelWarning, RDepartureWarning

__version__ = "0.1.0"
