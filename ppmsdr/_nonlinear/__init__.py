"""ppm_kernel: nonlinear directions, from machines on Gaussian features."""
