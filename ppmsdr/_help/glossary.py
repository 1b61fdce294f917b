"""The entries that several docstrings share, in numpydoc's form."""

PARAMETERS = """
counts : vector of length n, optional
    How often each row was observed. The fit is that to the rows repeated so often.
X : array or DataFrame, n × p
    The features, in any units.
verbose : bool, default=False
    Whether progress bars are shown.
n_jobs : int, optional
    How many folds or resamples run at once, as in joblib. The result does not depend on it.
H : int, default=10
    The number of slices of y, from 2 to 1000. There are H − 1 machines.
C : float, default=1
    The weight of the loss, against the variance of a machine's scores.
response : {"auto", "classes", "continuous"}, default="auto"
    What y holds. "auto" reads labels, two numbers and three whole numbers as classes. More whole
    numbers are classes only if x clearly follows them so. Past two numbers it warns.
max_iter : int, default=100
    The most iterations of one fit.
ax : matplotlib Axes, optional
    Where to draw. Without it a new figure is made.
random_state : int or NumPy generator, default=0
    An integer acts as R's ``set.seed``, for this call alone. None continues the stream of
    `ppmsdr.r`, or in an estimator that of NumPy.
penalty : {"grSCAD", "grMCP", "grLasso"}, default="grSCAD"
    The penalty on the length of each predictor's slopes.
gamma : float, default=3.7
    The multiple of λ at which SCAD and MCP level off.
loss : str or Loss, default="lssvm"
    "lssvm", "logit", "l2svm" and "svm" cut y at its quantiles. "asls" and "qr" fit its expectiles
    and quantiles. "wlssvm", "wlogit", "wl2svm" and "wsvm" weigh two classes. The exact solver also
    takes a `Loss` of your own.
y : vector of length n
    Numbers or class labels.
tol : float, optional
    The distance from stationarity at which the exact solver stops, or 1e-6 if it is left out.
group : a label for each column, or a mapping from some names, optional
    Columns with the same label enter or leave together.
margins : {"none", "rank"}, default="none"
    "rank" fits on normal scores, so that no increasing transform of a column matters.
solver : {"r", "exact"}, default="exact"
    "r" gives R's numbers, which do not minimise the objective. "exact" minimises it.
penalty_factor : a number for each column, or a mapping from some names, optional
    Multiplies λ, after rescaling to a mean of 1 as in glmnet. 0 keeps a predictor in, and an
    omitted name gets 1.
    R's solver does not take it.
l1_ratio : float, default=1
    Below 1 an elastic net, in which the penalty gets this share of λ and a ridge the rest. Use it
    for collinear data.
    R's solver takes only 1.
sample_weight : vector of length n, optional
    The weight of each row. Only their ratios count.
weights : vector of length n, optional
    How many rows each one stands for.
    R's solver does not take them.
correlation : {"spearman", "kendall", "pearson"}, default="spearman"
    The correlation within each class. Only Pearson's takes more than 10,000 features.
projection : {"clip", "maxnorm"}, default="clip"
    How a matrix of rank correlations is made semidefinite.
nu : float, optional
    The weight ν. If it is left out it is the product of the two classes' shares. Infinity gives
    ROAD, where βᵀΔ = 1.
priors : pair or mapping, optional
    The class probabilities in prediction. If they are left out they are the shares in y.
lambda_min_ratio : float, optional
    The last of those over the first: 0.001 if it is left out, or 0.01 if p ≥ n.
measure : {"brier", "misclassification"}, default="brier"
    The error to minimise. The Brier score is the mean squared error of the probabilities.
d : int, optional
    The number of directions. If it is left out there are two, or one if the fit has no more.
bandwidth : float, optional
    The kernel's width, relative to the spread of the rows. If it is left out, leave-one-out
    error chooses it.
select : bool, default=True
    Whether the predictors that do not help are dropped.
n_components : int, default=2
    The number of directions. If the fit has fewer, so has the output.
cutoffs : vector, optional
    Where the machines cut y. Without them it is cut at the quantiles of its histogram.
level : float, default=0.05
    How readily predictors enter. It is about the chance of finding something in pure noise.
keep : names or positions of columns, optional
    Predictors that must stay, such as confounders.
n_fold : int, default=5
    The number of folds for validation, or two if there are over 10,000 rows. They vote on d, give
    the accuracy and the effects, and check the directions against a kernel ridge on all columns. 0
    skips all that, and is several times faster.
borrow : bool, default=True
    Whether predictions borrow from that ridge, as far as the folds support it. A fit that
    borrows needs every column, and stores up to 2500 rows of x. One that does not stores none.
groups : vector of length n, optional
    The cluster of each row, such as its patient.
alpha_min_ratio : float, optional
    The last of those over the first: 0.001 if it is left out, or 0.01 if p ≥ n.
rule : {"best", "1se"}, default="best"
    Whether λ is the tuning function's ``opt_lambda``, or its sparser ``lambda_1se``.
**params : dict
    Anything else that the splitter takes, if metadata routing is on.
x : array or DataFrame, n × p
    The predictors, in any units. Categorical and text columns of a table are factors.
    R's solver takes only standardised numbers.
line_search : bool, optional
    Whether R's solver halves a step until the objective falls. As in R, that is the default for
    the logistic and squared hinge losses.
max_halving : int, default=10
    The most halvings of one step.
ridge : float, optional
    The ridge on the quadratic model of R's solver. The default is R's, and depends on the loss.
eps : float, optional
    The floor that R's solver puts on residuals under "svm", "wsvm" and "qr". The default is R's.
standardize : bool, optional
    Whether the objective is that of standardised data. Results are in your own units either way.
    R's solver never standardises, and the exact one does unless this is False.
center : bool, or a number for each column, default=True
    What to subtract. True stands for the mean. A Series is matched by name.
scale : bool, or a number for each column, default=True
    What to divide by. True stands for the root mean square after centring, with divisor n − 1.
n : int
    How many to draw.
"""

ATTRIBUTES = """
n_features_in_ : int
    The number of features seen in ``fit``.
feature_names_in_ : array of str
    Their names, if X had any.
n_components_ : int
    The number of directions that were found.
support_ : array of bool, length p
    Whether each feature is in use.
call : str
    The call, as it might be typed.
mean_ : array
    The mean of each of those columns.
components_ : array, directions × columns
    The directions in the units of X, so that the output is ``(X - mean_) @ components_.T``. With
    rank margins, X stands for its normal scores. A factor has a column for each level.
feature_importances_ : array of length p
    Each feature's share of the squared standardised loadings, weighted by ``eigenvalues_``.
scale_ : array
    The standard deviation of each of those columns.
knots_ : array or None
    With rank margins, up to 1000 values of each selected feature.
loss : str
    The loss.
alpha_ : float
    The λ of the fit.
heading : list of str
    The lines that are printed above the table.
selected_names : list of str
    The names of the predictors in use.
preparation : object
    How x was coded, ranked, capped and scaled. New rows go through the same.
feature_names : list of str
    The names of the predictors.
named : bool
    Whether x had names. If not, they are x1, x2, and so on.
levels : dict
    The levels of each factor, by its position. A basis has a row for each level.
selected : array of int
    The positions of the predictors in use, counted from 0.
p : int
    The number of predictors. A factor counts once here, but has a column for each of its levels.
result_ : PPMAuto
    The whole result. Print it to see what was chosen.
eigenvalues_ : array
    The share of the fit that each direction adds.
classes_ : array
    The sorted labels.
loss_ : str
    The loss that was used.
response_ : str
    How y was read.
n_iter_ : int
    The solver's iterations.
alphas_ : array
    The candidates that were tried.
cv_results_ : dict
    The scores as in ``GridSearchCV``, with their standard errors in ``sem_test_score``. Higher is
    better.
unit : array or None
    The standard deviation by which each column was divided. It is None under R's solver.
solver : str
    The solver, "r" or "exact".
d : int
    The number of directions.
n_resamples : int
    The number of refits.
"""
