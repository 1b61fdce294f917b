"""The iteration of ppmSDR 3.0.1."""
