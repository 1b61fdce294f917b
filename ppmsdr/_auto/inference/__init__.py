"""What a fit says of y and its predictors: effects, shapes, and checks of its assumptions."""
