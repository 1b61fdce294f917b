"""A quadratic plus a group penalty: the inner problem of the exact solver, and CODA's lasso."""
