"""The limits on rows, classes and columns that several stages share.

They bound the work, and none is part of the model. A limit of one stage stands beside its use.
"""

# The search starts on a sample of the first size, and looks for further directions on one of the
# second. The third serves for the final predictors and directions, the link and the effects.
SEARCH_ROWS = 4000
DEEPENING_ROWS = 20_000
FINISHING_ROWS = 100_000
# A mean or a curve over the rows that only describes a fit is taken over so many of them.
SUMMARY_ROWS = 500
# A line passes through two rows, so fewer than this show nothing. Twice as many can be validated.
FEWEST_ROWS_TO_FIT = 2.5

# The forward model's time grows with the cube of the classes. It searches with at most the first
# number, and gives the link for at most the second. More than the third are refused.
SEARCH_CLASSES = 10
LINK_CLASSES = 30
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
# The effects of so many predictors are adjusted for the bends that the folds have found.
ADJUSTED = 100
