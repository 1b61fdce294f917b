"""What every estimate of a subspace shares: its basis, its summary and its distance."""
