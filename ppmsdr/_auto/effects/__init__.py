"""The effects of ppm_auto: its table, its curves and its shapes, all from one regression.

`variables` chooses what gets an effect, and `design` builds the columns that it is adjusted for.
`least_squares` fits them, and `robust` gives the errors and tests. Start at `estimate`.
"""
