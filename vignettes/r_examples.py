# %% [markdown]
# # ppmSDR's examples in Python
#
# Every call in the manual and the vignette of ppmSDR 3.0.1, with the R line in a comment above its
# Python line. The output is R's. Run this file as a script, or open it as a notebook with Jupytext
# or an editor that reads `# %%` cells. Figures are saved in `figures/`.

# %%
from pathlib import Path

import numpy as np
import pandas as pd

# library(ppmSDR)
from ppmsdr import load_boston, load_wdbc, ppm, ppm_tune, summary
from ppmsdr.r import matrix, rnorm, scale, set_seed

figures = Path("figures")
figures.mkdir(exist_ok=True)

# %% [markdown]
# ## A continuous response
#
# y depends on the first two of ten predictors. `set_seed` and `rnorm` give R's numbers.

# %%
# set.seed(1)
set_seed(1)
# x <- matrix(rnorm(1000 * 10), 1000, 10)
x = matrix(rnorm(1000 * 10), 1000, 10)
# y <- x[, 1] / (0.5 + (x[, 2] + 1)^2) + 0.2 * rnorm(1000)
y = x[:, 0] / (0.5 + (x[:, 1] + 1) ** 2) + 0.2 * rnorm(1000)
# fit <- ppm(x, y, loss = "lssvm", penalty = "grSCAD", lambda = 0.01)
fit = ppm(x, y, loss="lssvm", penalty="grSCAD", lambda_=0.01)
# round(fit$evectors[, 1:2], 3)
print(fit.evectors[:, :2].round(3))

# %%
# print(fit)
print(fit)

# %%
# summary(fit)
print(summary(fit))

# %% [markdown]
# ## The line search
#
# For the logistic loss, a step is halved until it lowers the objective. Here none needs it.

# %%
# fit_lr <- ppm(x, y, loss = "logit", penalty = "grSCAD", lambda = 0.01)
fit_lr = ppm(x, y, loss="logit", penalty="grSCAD", lambda_=0.01)
# print(fit_lr)
print(fit_lr)

# %%
# fit_lr$status
print(fit_lr.status)
# fit_lr$n.halving
print(fit_lr.n_halving)
# all(diff(fit_lr$objective) <= 0)
print(all(np.diff(fit_lr.objective) <= 0))
# fit_lr0 <- ppm(x, y, loss = "logit", penalty = "grSCAD", lambda = 0.01, line.search = FALSE)
fit_lr0 = ppm(x, y, loss="logit", penalty="grSCAD", lambda_=0.01, line_search=False)
# all.equal(fit_lr$M, fit_lr0$M)
print(np.allclose(fit_lr.M, fit_lr0.M, rtol=1.5e-8, atol=0))
# plot(fit_lr$objective, type = "b")
fit_lr.plot("objective").figure.savefig(figures / "objective.png")

# %% [markdown]
# For asymmetric least squares the search is off by default. One halved step saves a third of the
# iterations.

# %%
# fit_ar <- ppm(x, y, loss = "asls", penalty = "grSCAD", lambda = 0.05)
fit_ar = ppm(x, y, loss="asls", penalty="grSCAD", lambda_=0.05)
# round(fit_ar$evectors[, 1:2], 3)
print(fit_ar.evectors[:, :2].round(3))

# %%
# fit_ar_ls <- ppm(x, y, loss = "asls", penalty = "grSCAD", lambda = 0.05, line.search = TRUE)
fit_ar_ls = ppm(x, y, loss="asls", penalty="grSCAD", lambda_=0.05, line_search=True)
# c(fit_ar$iter, fit_ar_ls$iter)
print(fit_ar.iter, fit_ar_ls.iter)
# table(fit_ar_ls$n.halving)
print(pd.Series(fit_ar_ls.n_halving).value_counts())

# %%
# round(fit_ar_ls$evectors[, 1:2], 3)
print(fit_ar_ls.evectors[:, :2].round(3))

# %% [markdown]
# ## A binary response

# %%
# yb <- sign(x[, 1] + x[, 2]^3 / 3 + 0.2 * rnorm(1000))
yb = np.sign(x[:, 0] + x[:, 1] ** 3 / 3 + 0.2 * rnorm(1000))
# fitw <- ppm(x, yb, loss = "asls", penalty = "grSCAD", lambda = 0.2)
fitw = ppm(x, yb, loss="asls", penalty="grSCAD", lambda_=0.2)
# round(fitw$evectors[, 1:2], 3)
print(fitw.evectors[:, :2].round(3))

# %%
# print(fitw)
print(fitw)

# %%
# summary(fitw)
print(summary(fitw))

# %%
# summary(ppm(x, yb, loss = "wlogit", penalty = "grSCAD", lambda = 0.005))
print(summary(ppm(x, yb, loss="wlogit", penalty="grSCAD", lambda_=0.005)))

# %% [markdown]
# ## Tuning λ
#
# The folds come from R's random stream, so the scores are R's. One kind differs: a candidate whose
# fit is empty in a fold scores NaN, where R scores arbitrary directions.

# %%
# set.seed(1)
set_seed(1)
# cv <- ppm_tune(x, y, loss = "lssvm", d = 2, n.fold = 5, nlambda = 10, lambda.max = 0.02)
cv = ppm_tune(x, y, loss="lssvm", d=2, n_fold=5, nlambda=10, lambda_max=0.02)
# cv$opt.lambda
print(cv.opt_lambda)
# cv$dcor
print(pd.Series(cv.dcor, cv.lambda_))

# %%
# summary(cv$fit, d = 2)
print(summary(cv.fit, d=2))

# %% [markdown]
# In the manual, the folds continue the stream that drew the data.

# %%
# set.seed(1)
set_seed(1)
# x <- matrix(rnorm(1000 * 10), 1000, 10)
x = matrix(rnorm(1000 * 10), 1000, 10)
# y <- x[, 1] / (0.5 + (x[, 2] + 1)^2) + 0.2 * rnorm(1000)
y = x[:, 0] / (0.5 + (x[:, 1] + 1) ** 2) + 0.2 * rnorm(1000)
# cv <- ppm_tune(x, y, loss = "lssvm", d = 2, n.fold = 5, nlambda = 10, lambda.max = 0.02)
cv = ppm_tune(x, y, loss="lssvm", d=2, n_fold=5, nlambda=10, lambda_max=0.02)
# print(cv)
print(cv)

# %%
# cv$opt.lambda
print(cv.opt_lambda)
# cv$dcor
print(pd.Series(cv.dcor, cv.lambda_))

# %%
# summary(cv$fit, d = 2)
print(summary(cv.fit, d=2))

# %%
# cv_lr <- ppm_tune(x, y, loss = "logit", d = 2, n.fold = 5, nlambda = 5)
cv_lr = ppm_tune(x, y, loss="logit", d=2, n_fold=5, nlambda=5)
# print(cv_lr)
print(cv_lr)

# %%
# cv_lr$dcor
print(pd.Series(cv_lr.dcor, cv_lr.lambda_))

# %%
# cv_lr$fit$status
print(cv_lr.fit.status)

# %% [markdown]
# ## A smaller example

# %%
# set.seed(1)
set_seed(1)
# x <- matrix(rnorm(200 * 6), 200, 6)
x = matrix(rnorm(200 * 6), 200, 6)
# y <- x[, 1] / (0.5 + (x[, 2] + 1)^2) + 0.2 * rnorm(200)
y = x[:, 0] / (0.5 + (x[:, 1] + 1) ** 2) + 0.2 * rnorm(200)
# fit <- ppm(x, y, loss = "lssvm", lambda = 0.01)
fit = ppm(x, y, loss="lssvm", lambda_=0.01)
# print(fit)
print(fit)

# %%
# summary(fit, d = 2)
print(summary(fit, d=2))

# %% [markdown]
# ## House prices in Boston
#
# R's iteration diverges unless the predictors are standardised. The column `b` encodes a racist
# assumption of the 1978 study, and is here only so that the result is R's.

# %%
boston = load_boston()
# x <- scale(as.matrix(boston[, setdiff(names(boston), "medv")]))
x = scale(boston.drop(columns="medv"))
# y <- as.numeric(scale(boston$medv))
y = scale(boston["medv"])
# summary(ppm(x, y, loss = "lssvm", penalty = "grSCAD", lambda = 8e-3), d = 2)
print(summary(ppm(x, y, loss="lssvm", penalty="grSCAD", lambda_=8e-3), d=2))

# %% [markdown]
# ## Breast cancer in Wisconsin

# %%
wdbc = load_wdbc()
# x <- scale(as.matrix(wdbc[, -1]))
x = scale(wdbc.iloc[:, 1:])
# y <- ifelse(wdbc$diagnosis == "M", 1, -1)
y = np.where(wdbc["diagnosis"] == "M", 1, -1)
# fit <- ppm(x, y, loss = "wl2svm", penalty = "grSCAD", lambda = 0.3)
fit = ppm(x, y, loss="wl2svm", penalty="grSCAD", lambda_=0.3)
# print(fit)
print(fit)

# %%
# summary(fit, d = 2)
print(summary(fit, d=2))

# %%
# head(x %*% fit$evectors[, 1:2])
print(fit.transform(x, d=2).head(6))
# plot(x %*% fit$evectors[, 1:2], col = factor(y))
fit.plot("scores").figure.savefig(figures / "wdbc.png")
