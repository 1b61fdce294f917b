"""The choice of predictors and directions.

Start at `procedure`, which searches one set of rows, and `vote`, which hears the folds. Below them,
`growth` adds directions and `refinement` changes the predictors, both to raise the `criterion` G.
`dense` does the same for signals that are spread over many columns.
"""
