"""R's iteration, and the quadratic models that it sweeps over."""
