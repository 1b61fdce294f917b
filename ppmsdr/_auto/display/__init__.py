"""The printout and the figures of ppm_auto."""
