"""ppm_auto. Start at `fit`, which calls the steps in the order of the manual.

`pipeline` has the recipe that the folds and the final fit share: prepare, search, vote and link.
`families` hold all that differs by the kind of y, `model` fits given predictors, and `search`
chooses them. Once there is a model come `prediction`, `validation`, `inference`, `effects` and
`display`.

The field uses "score" in three senses, and so does this code:

- "The scores", or z, are the projections Bᵀx of the rows, as in principal components.
- "The score of" something, or a "score test", is the derivative of a log-likelihood by that thing.
- A "normal score" is Φ⁻¹ of a rank.

A "unit" in the singular is what a column is divided by. `units` are the sampling units of the rows.
"""
