"""The entries that several docstrings share, in numpydoc's form and without their defaults.

A name with several meanings has variants, such as ``d.two``. A line that starts with "R's solver"
is left out where there is no choice of solver.
"""

PARAMETERS = """
x : array or DataFrame, n × p
    The predictors, in any units. Categorical and text columns of a table are factors.
    R's solver takes only standardised numbers.
y : vector of length n
    The response: numbers or classes. A weighted loss needs two classes.
    R's solver takes labels only under a weighted loss.
loss : str or Loss
    "lssvm", "logit", "l2svm" and "svm" cut y at its quantiles. "asls" and "qr" fit its expectiles
    and quantiles. "wlssvm", "wlogit", "wl2svm" and "wsvm" weigh two classes. The exact solver also
    takes a `Loss` of your own.
H : int
    The number of slices of y, from 2 to 1000. There are H − 1 machines.
C : float
    The weight of the loss, against the variance of a machine's scores.
lambda_ : float
    The strength λ of the penalty. A larger one selects fewer predictors. It does not carry over
    from one solver to the other.
gamma : float
    The multiple of λ at which SCAD and MCP level off.
penalty : {"grSCAD", "grMCP", "grLasso"}
    The penalty on the length of each predictor's slopes.
max_iter : int
    The most iterations of one fit.
line_search : bool
    Whether R's solver halves a step until the objective falls. As in R, that is the default for
    the logistic and squared hinge losses.
max_halving : int
    The most halvings of one step.
ridge : float
    The ridge on the quadratic model of R's solver. The default is R's, and depends on the loss.
eps : float
    The floor that R's solver puts on residuals under "svm", "wsvm" and "qr". The default is R's.
solver : {"r", "exact"}
    "r" gives R's numbers, which do not minimise the objective. "exact" minimises it.
tol : float
    The distance from stationarity at which the exact solver stops, or 1e-6 if it is left out.
standardize : bool
    Whether the objective is that of standardised data. Results are in your own units either way.
    R's solver never standardises, and the exact one does unless this is False.
group : a label for each column, or a mapping from some names
    Columns with the same label enter or leave together.
    R's solver does not take it.
penalty_factor : a number for each column, or a mapping from some names
    Multiplies λ, after rescaling to a mean of 1 as in glmnet. 0 keeps a predictor in, and an
    omitted name gets 1.
    R's solver does not take it.
weights : vector of length n
    How many rows each one stands for.
    R's solver does not take them.
l1_ratio : float
    Below 1 an elastic net, in which the penalty gets this share of λ and a ridge the rest. Use it
    for collinear data.
    R's solver takes only 1.
response : {"auto", "classes", "continuous"}
    What y holds. "auto" reads labels and up to three repeated numbers as classes. It reads more
    numbers as numbers, unless x clearly follows them as classes.
clusters : vector of length n
    A label for each row, such as its patient. Without it, rows are taken to be independent.
margins : {"none", "rank"}
    "rank" fits on normal scores, so that no increasing transform of a column matters.
n_fold : int
    The number of folds.
folds : vector of length n
    Each row's fold, in place of `n_fold` random ones.
nlambda : int
    How many values of λ are tried if none is given. They are evenly spaced in log λ.
lambda_min_ratio : float
    The last of those over the first: 0.001 if it is left out, or 0.01 if p ≥ n.
random_state : int or NumPy generator
    An integer acts as R's ``set.seed``, for this call alone. None continues the stream of
    `ppmsdr.r`, or in an estimator that of NumPy.
n_jobs : int
    How many folds or resamples run at once, as in joblib. The result does not depend on it.
verbose : bool
    Whether progress bars are shown.
x_new : array or DataFrame
    New rows. A table is matched by column name, and an array by position.
ax : matplotlib Axes
    Where to draw. Without it a new figure is made.
times : vector
    The times at which the survival curves are read.
X : array or DataFrame, n × p
    The features, in any units.
sample_weight : vector of length n
    How many rows each one stands for.
groups : vector of length n
    The labels that a splitter such as ``GroupKFold`` needs.
**params : dict
    Anything else that the splitter takes, if metadata routing is on.
alphas : int or vector
    The candidates for λ, or how many to space down from the smallest that selects nothing.
alpha_min_ratio : float
    The last of those over the first: 0.001 if it is left out, or 0.01 if p ≥ n.
cv : int, splitter or iterable of (train, test) indices
    A number gives shuffled folds, stratified for classes, and fewer if rows are scarce.
rule : {"best", "1se"}
    Whether λ is the tuning function's ``opt_lambda``, or its sparser ``lambda_1se``.
weights.ratios : vector of length n
    The weight of each row. Only their ratios count.
sample_weight.ratios : vector of length n
    The weight of each row. Only their ratios count.
d.all : int
    The number of directions. If it is left out, you get all of them.
d.two : int
    The number of directions. If it is left out there are two, or one if the fit has no more.
d.tuned : int
    The number of directions. If it is left out, it is the one that was tuned for.
level.interval : float
    The share of new values of y that the intervals should hold.
n_components.most : int
    The number of directions. If the fit has fewer, so has the output.
n_components.known : int
    The number of directions, if you know it.
y.any : vector of length n
    Numbers or class labels.
y.two : vector of length n
    Any two labels.
y.numbers : vector of length n
    Numbers, or ``Surv(time, event)``. Rows with none are left out.
y.batches : column name, or Dask series or array
    The response, unless each batch is a pair.
groups.clusters : vector of length n
    The cluster of each row, such as its patient.
tol.selection : float
    A predictor is selected if its row of the basis is longer than this.
n.draws : int
    How many to draw.
"""

ATTRIBUTES = """
n : int
    The number of rows that were used.
p : int
    The number of predictors. A factor counts once here, but has a column for each of its levels.
y : array of length n
    The response as floats. Classes are numbered.
y_name : str
    The name of the response.
classes : array or None
    The labels of y, if it has any.
feature_names : list of str
    The names of the predictors.
named : bool
    Whether x had names. If not, they are x1, x2, and so on.
levels : dict
    The levels of each factor, by its position. A basis has a row for each level.
unit : array or None
    The standard deviation by which each column was divided. It is None under R's solver.
selected : array of int
    The positions of the predictors in use, counted from 0.
selected_names : list of str
    The names of the predictors in use.
preparation : object
    How x was coded, ranked, capped and scaled. New rows go through the same.
call : str
    The call, as it might be typed.
loss : str
    The loss.
penalty : str
    The penalty.
solver : str
    The solver, "r" or "exact".
lambda_ : float
    The strength of the penalty.
H : int
    The number of slices of y.
C : float
    The weight of the loss.
line_search : bool
    Whether R's solver halved its steps.
max_halving : int
    The most halvings of one step.
margins : str
    How the columns were mapped before the fit.
n_fold : int
    The number of folds that were held out.
n_resamples : int
    The number of refits.
opt_lambda : float
    The chosen λ.
lambda_1se : float
    The largest λ whose score is within a standard error of the best.
folds : array of length n
    Each row's fold.
may_differ_from_r : bool
    Whether one of the rules by which we depart from R may have changed this result. It is
    False under the exact solver, which R does not have.
departures : dict
    Each such rule, from "D1" to "D6", with its reason. They are printed after R's text.
heading : list of str
    The lines that are printed above the table.
components_ : array, directions × columns
    The directions in the units of X, so that the output is ``(X - mean_) @ components_.T``. With
    rank margins, X stands for its normal scores. A factor has a column for each level.
mean_ : array
    The mean of each of those columns.
scale_ : array
    The standard deviation of each of those columns.
support_ : array of bool, length p
    Whether each feature is in use.
feature_importances_ : array of length p
    Each feature's share of the squared standardised loadings, weighted by ``eigenvalues_``.
knots_ : array or None
    With rank margins, up to 1000 values of each selected feature.
n_components_ : int
    The number of directions that were found.
classes_ : array
    The sorted labels.
alpha_ : float
    The λ of the fit.
alphas_ : array
    The candidates that were tried.
cv_results_ : dict
    The scores as in ``GridSearchCV``, with their standard errors in ``sem_test_score``. Higher is
    better.
n_features_in_ : int
    The number of features seen in ``fit``.
feature_names_in_ : array of str
    Their names, if X had any.
unit.always : array
    The standard deviation of each column.
lambda_.candidates : array
    The candidates, largest first.
rank : int
    How many directions the fit has.
d : int
    The number of directions.
result_.auto : PPMAuto
    The whole result. Print it to see what was chosen.
eigenvalues_.shares : array
    The share of the fit that each direction adds.
"""

RETURNS = """
ax : matplotlib Axes
    Those that were drawn on.
self : object
    The fitted estimator.
scores : array or DataFrame
    A row for each new row and a column for each direction. A table gives a table.
summary : PPMSummary
    The basis, and the predictors that it selects.
labels : array
    The most probable class of each row.
probabilities : array, rows × classes
    Each row sums to 1.
log_odds : array
    A number for each row. A positive one favours the second class.
curves : array, rows × times
    The chance of outliving each time.
bounds : array, rows × 2
    The lower and the upper bound.
"""

REFERENCES = """
psvm
    Li, Artemiou and Li (2011). Principal support vector machines. doi:10.1214/11-AOS932.
penalised
    Shin and Artemiou (2017). Penalised principal machines. doi:10.1016/j.csda.2016.12.003.
weighted
    Shin, Wu, Zhang and Liu (2017). Weighted principal machines. doi:10.1093/biomet/asw057.
dcor
    Székely, Rizzo and Bakirov (2007). Distance correlation. doi:10.1214/009053607000000505.
ladle
    Luo and Li (2016). The ladle estimator. Biometrika 103, 875–887.
stagewise
    Benjamini and Gavrilov (2009). Forward selection that controls the false discovery rate.
    Annals of Applied Statistics 3, 179–198.
coda
    Han, Zhao and Liu (2013). Copula discriminant analysis. JMLR 14, 629–671.
npn
    Liu, Lafferty and Wasserman (2009). The nonparanormal. JMLR 10, 2295–2328.
"""
