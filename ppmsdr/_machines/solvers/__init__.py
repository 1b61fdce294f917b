"""The two solvers, each of which turns a problem and a λ into Θ, and what they share."""
