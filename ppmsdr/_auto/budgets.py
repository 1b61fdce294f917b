"""The limits on rows, classes and columns that several stages share.

They bound the work, and none is part of the model. A limit of one stage stands beside its use.
"""

# The search starts on a sample of so many rows.
SEARCH_ROWS = 4000
# So many rows are searched for further directions. Validation, the ridge and the intervals use as
# many.
DEEPENING_ROWS = 20_000
# So many rows give the final predictors and directions, the link and the effects.
FINISHING_ROWS = 100_000
# A mean or a curve over the rows that only describes a fit is taken over so many of them.
SUMMARY_ROWS = 500
# A line passes through two rows, so fewer than this show nothing. Twice as many can be validated.
FEWEST_ROWS_TO_FIT = 2.5

# The forward model's time grows with the cube of the classes, so it searches with at most so many.
SEARCH_CLASSES = 10
# With more classes than this, the link is Fisher's linear rule.
LINK_CLASSES = 30
# More classes than this are refused.
MOST_CLASSES = 100

# The forward model tries no more directions than this.
MAX_DIRECTIONS = 6
# Slopes cost the square of their number for each row. With more than this, only the best start
# climbs, it is refined only if it is then ahead, and there are no standard errors.
MANY_SLOPES = 500

# No square matrix is formed of more columns than this, and wide factors may have no more in all.
MAX_GRAM_COLUMNS = 3000
# The ridge sees a sample of at most so many predictors, whose distances stand for those of all.
RIDGE_COLUMNS = 10_000
# Filling compares at most so many pairs of columns.
FILLING_PAIRS = 30_000_000
