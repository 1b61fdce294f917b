"""The hot loops of the forward model."""
