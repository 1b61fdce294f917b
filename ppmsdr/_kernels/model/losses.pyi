# Only other kernels can call this one: see losses.pxd.
