"""The choice of predictors and directions. Start at procedure.py."""
