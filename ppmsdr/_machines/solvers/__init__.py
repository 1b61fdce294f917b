"""Problem in, Θ out."""
