"""Smooth functions of x and of y, for the models above."""
