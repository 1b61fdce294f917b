"""Figures. Only the results' ``plot`` methods import this package, and with it matplotlib."""

from importlib.util import find_spec

if find_spec("matplotlib") is None:
    raise ImportError(
        "Plots need matplotlib, which is the extra ppmsdr[plot]. Run 'pip install matplotlib'."
    )
