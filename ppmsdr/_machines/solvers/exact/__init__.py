"""The solver that minimises Q."""
