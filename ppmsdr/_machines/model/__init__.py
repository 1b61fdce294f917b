"""The mathematics that both solvers share: losses, penalties, settings and the problem."""
