"""ppm_auto: the predictors, the dimension and predictions, from a raw table."""
