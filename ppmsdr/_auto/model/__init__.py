"""One fit of the forward model at given predictors: its likelihood, spline and design."""
