"""The parts of base R that ppmSDR's examples use, with R's numbers.

Examples
--------
>>> from ppmsdr.r import rnorm, set_seed
>>> set_seed(1)
>>> [round(float(value), 4) for value in rnorm(3)]
[-0.6265, 0.1836, -0.8356]
"""

from ._arrays import cut, matrix, scale, scaling
from ._dput import dput
from ._random import mvrnorm, rnorm, runif, sample, set_seed

__all__ = [
    "cut",
    "dput",
    "matrix",
    "mvrnorm",
    "rnorm",
    "runif",
    "sample",
    "scale",
    "scaling",
    "set_seed",
]
