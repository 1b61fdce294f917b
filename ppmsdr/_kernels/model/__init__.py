"""What both solvers share: the design, the losses, the penalties, Q and its directions."""
