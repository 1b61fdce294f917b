"""The solver that minimises Q. From the outside in, its parts are:

- `method` prepares the data, in the `coordinates` in which the solver works.
- `solver` chooses working sets of predictors, and judges optimality.
- `smooth` is Q without its penalty, with `formula` for a user's own loss.
- `proximal_newton` minimises Q over one working set.
- `model` minimises the quadratic model of one Newton step.

Throughout, `theta` is machines × columns of X, of which the first is the intercept. The `scores`
are machines × rows, and leave the intercepts out. A row's `pull` is −L′ and its `curvature` is L″,
where the loss L is a function of the machine's value f.
"""
