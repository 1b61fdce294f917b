# Only other kernels can call this one: see square.pxd.
