"""ppm_dimension and ppm_stability, which refit on resampled rows."""
