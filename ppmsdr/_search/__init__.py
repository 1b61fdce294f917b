"""Grids, folds, jobs, and the one search that scores and chooses. It knows no model."""
