"""Figures. Only the results' ``plot`` methods import this package, and with it matplotlib."""

from importlib.util import find_spec

if find_spec("matplotlib") is None:
    raise ImportError("Plots need matplotlib. Run 'pip install matplotlib'.")
