"""Every limit on rows, classes and trials. They bound the work, and none is part of the model."""

# Rows. The search starts on a sample, looks for further directions on a larger one, and is
# finished, with the link, on a third.
SEARCH_ROWS, DEEPENING_ROWS, FINISHING_ROWS = 4000, 20_000, 100_000
# A factor with many levels would overfit a smaller first sample than this allows, and slowly.
ROWS_PER_LEVEL = 25
# With more rows than this there are two folds, which share at most DEEPENING_ROWS.
MANY_ROWS = 10_000
# The smoother is tuned on the first number of rows, and solved exactly up to the second.
TUNING_ROWS, EXACT_ROWS = 500, 2500
# A line passes through two rows, so fewer than this show nothing. Twice as many can be validated.
FEWEST_ROWS = 2.5

# Classes. The forward model's time grows with their cube. It searches with at most the first
# number and gives the link for at most the second. More than the third are refused.
SEARCH_CLASSES, LINK_CLASSES, MAX_CLASSES = 10, 30, 100
# Directions. With more than the first number among classes, inverse regression proposes them all.
FEW_DIRECTIONS, MAX_DIRECTIONS = 3, 6

# Trials. So many starts are fitted for each d, and the better half of them climb a little.
STARTS = 6
# So many blocks are candidates in a round of selection. Twice as many columns are tried in pairs.
POOL = 20

# Columns. No square matrix is formed of more than these, and wide factors may have no more.
MAX_SQUARE = 3000
# Slopes cost the square of their number for each row. With more than this, only the best start
# climbs, it is refined only if it is then ahead, and there are no standard errors.
MANY_SLOPES = 500
# Up to so many, one start uses them all, and a gap in any column of a new row is filled from the
# others. Beyond it, columns that are not selected and had no gap in training take their means.
FEW_COLUMNS = 300
# The ridge sees a sample of at most so many predictors, whose distances stand for those of all.
RIDGE_COLUMNS = 10_000
# Filling compares at most so many pairs of columns, or FEW_COLUMNS of them with all the others.
FILLING_PAIRS = 30_000_000
# The effects of so many predictors are adjusted for the bends that the folds have found.
ADJUSTED = 100
