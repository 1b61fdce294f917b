# %% [markdown]
# # A simulation study, in R and in Python
#
# Four losses are tuned on correlated predictors, and judged by their distance from the true
# subspace and on held-out rows. Each R line of [simulation.R](simulation.R) stands above
# its Python line. Both draw the same numbers, and print the same table.

# %%
import numpy as np
from joblib import Parallel, delayed
from scipy.linalg import toeplitz

# library(ppmSDR)
from ppmsdr import dcor, ppm_tune, subspace_distance

# library(MASS)
from ppmsdr.r import matrix, mvrnorm, rnorm, sample, scale, scaling, set_seed

# n <- 200; p <- 8; reps <- 5
n, p, reps = 200, 8, 5
# losses <- c("lssvm", "logit", "svm", "qr")
losses = ["lssvm", "logit", "svm", "qr"]
# Sigma <- toeplitz(c(1, 0.4, rep(0, p - 2))) + diag((1:p) / 20)
Sigma = toeplitz(np.r_[1, 0.4, np.zeros(p - 2)]) + np.diag(np.arange(1, p + 1) / 20)
# truth <- diag(p)[, 1:2]
truth = np.eye(p)[:, :2]

# %% [markdown]
# Sigma is tridiagonal because, for a full one, R's own `mvrnorm` gives other rows under another
# BLAS. On ARM even this one gives other rows, and so another table. `sample` counts from 1, as in
# R, so subtract 1 before you index with it. R's negative index is `np.delete`.

# %%
# set.seed(2)
set_seed(2)
# distance <- held_out <- matrix(0, reps, length(losses))
distance, held_out = matrix(0, reps, len(losses)), matrix(0, reps, len(losses))
# for (i in 1:reps) {
for i in range(reps):
    # x <- mvrnorm(n, rep(0, p), Sigma)
    x = mvrnorm(n, np.zeros(p), Sigma)
    # y <- rnorm(n, x[, 1] / (0.5 + (x[, 2] + 1)^2), 0.2)
    y = rnorm(n, x[:, 0] / (0.5 + (x[:, 1] + 1) ** 2), 0.2)
    # train <- sample(n, 150)
    train = sample(n, 150) - 1
    # z <- scale(x[train, ])
    z = scale(x[train])
    # new <- scale(x[-train, ], attr(z, "scaled:center"), attr(z, "scaled:scale"))
    new = scale(np.delete(x, train, axis=0), *scaling(x[train]))
    # for (k in seq_along(losses)) {
    for k, loss in enumerate(losses):
        # B <- ppm_tune(z, y[train], losses[k], nlambda = 10, lambda.max = 0.2)$fit$evectors[, 1:2]
        B = ppm_tune(z, y[train], loss, nlambda=10, lambda_max=0.2).fit.evectors[:, :2]
        # distance[i, k] <- subspace_distance(B, truth)
        distance[i, k] = subspace_distance(B, truth)
        # held_out[i, k] <- energy::dcor(y[-train], new %*% B)
        held_out[i, k] = dcor(np.delete(y, train), new @ B)

# %%
for row in zip(losses, distance.mean(axis=0), held_out.mean(axis=0), strict=True):
    print("{:6} distance {:.4f}  held-out dCor {:.4f}".format(*row))

# %% [markdown]
# ## Replicates in parallel
#
# Set the seed inside each replicate. Its numbers then do not depend on where it runs: in order, in
# threads or in processes. Without that, workers draw other numbers in every run, as in `mclapply`.


# %%
# one <- function(i) {
def one(i):
    # set.seed(i)
    set_seed(i)
    # x <- matrix(rnorm(n * p), n, p)
    x = matrix(rnorm(n * p), n, p)
    # y <- rnorm(n, x[, 1] / (0.5 + (x[, 2] + 1)^2), 0.2)
    y = rnorm(n, x[:, 0] / (0.5 + (x[:, 1] + 1) ** 2), 0.2)
    # subspace_distance(ppm_tune(x, y)$fit$evectors[, 1:2], truth)
    return subspace_distance(ppm_tune(x, y).fit.evectors[:, :2], truth)


# distances <- parallel::mclapply(1:reps, one, mc.cores = 2)
distances = Parallel(n_jobs=2, prefer="threads")(delayed(one)(i) for i in range(1, reps + 1))
assert distances == [one(i) for i in range(1, reps + 1)]
