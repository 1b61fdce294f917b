# Only other kernels can call this one: see increments.pxd.
