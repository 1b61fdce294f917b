"""Midranks, Kendall's tau and quantiles of a normal mixture."""
