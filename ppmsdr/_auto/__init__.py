"""ppm_auto. Start at `fit`, which calls the steps in the order of the manual.

`pipeline` has the recipe that the folds and the final fit share: prepare, search, vote and link.
`families` hold all that differs by the kind of y, `model` fits given predictors, and `search`
chooses them. Once there is a model come `prediction`, `validation`, `inference` and `display`.
"""
