"""Normal scores and rank correlations, on arrays with one row per feature."""
