"""One fit of the forward model, at given predictors.

`likelihoods` says how y depends on smooth outputs η, and `spline` what those are made of.
`link_fit` fits η as a function of given scores, and `forward` moves the directions behind the
scores. `links` has the functions that a result stores.
"""
