# Records what simulation scripts use.  Usage: Rscript scripts.R > scripts.json
if (requireNamespace("ppmSDR", quietly = TRUE)) library(ppmSDR) else source("standin.R")
draw <- function(expr) { set.seed(1); list(value = I(expr), then = runif(1)) }
# Tridiagonal, because for a full Sigma the signs of R's eigenvectors depend on its BLAS.
banded <- function(p, rho) toeplitz(c(1, rho, rep(0, p - 2))) + diag((1:p) / 20)
tied <- rep(c(1, 3, 2, 3, 0, 1, 1), length.out = 400)
draws <- list(
  mvrnorm_identity = draw(MASS::mvrnorm(3, 1:4, diag(4))),
  mvrnorm_banded = draw(MASS::mvrnorm(3, rep(0, 10), banded(10, 0.5))),
  mvrnorm_banded_wide = draw(MASS::mvrnorm(2, rep(0, 50), banded(50, 0.3))),
  mvrnorm_full = draw(MASS::mvrnorm(3, rep(0, 6), toeplitz(0.5^(0:5)))),
  mvrnorm_one = draw(MASS::mvrnorm(1, c(1, 2), matrix(c(10, 3, 3, 2), 2))),
  rnorm = draw(rnorm(7, 1:3, c(1, 0))), runif = draw(runif(5, 0:1, c(1, 1, 4))),
  size = draw(sample(100, 10)), replace = draw(sample(5, 12, TRUE)), huge = draw(sample(2e7, 5)),
  prob = draw(sample(20, 10, prob = tied[1:20])), prob_replace = draw(sample(20, 30, TRUE, tied[1:20])),
  prob_one = draw(sample(400, 1, prob = tied)), walker = draw(sample(400, 50, TRUE, tied)),
  columns = draw(names(sample(swiss, 3))))
x <- matrix(c(1, 4, 2, 8, 5, 7), 3)
cuts <- list(folds = cut(1:23, 5, FALSE), named = as.character(cut(c(1, 2.5, 1000), 3)),
             left = as.character(cut(0:4, c(0, 1, 3), include.lowest = TRUE, right = FALSE)),
             constant = as.character(cut(c(2, 2), 2)))
tables <- list(
  state.x77 = list(state.x77, "Life Exp"), swiss = list(swiss, "Fertility"),
  mtcars = list(mtcars, "mpg"), LifeCycleSavings = list(LifeCycleSavings, "sr"))
tunes <- lapply(tables, function(table) {
  values <- as.matrix(table[[1]])
  y <- as.numeric(scale(values[, table[[2]]]))
  x <- scale(values[, colnames(values) != table[[2]]])
  runs <- sapply(c("lssvm", "logit", "svm", "qr"), simplify = FALSE, function(loss) {
    set.seed(1)
    ppm_tune(x, y, loss)[c("opt.lambda", "dcor")]
  })
  list(x = values[, colnames(values) != table[[2]]], y = values[, table[[2]]], runs = runs)
})
cat(jsonlite::toJSON(auto_unbox = TRUE, digits = I(15), list(
  draws = draws, cuts = cuts, uncentred = scale(x, FALSE), shifted = scale(x, c(1, 2)),
  dcor = energy::dcor(swiss[1:2], swiss[3:6]), tunes = tunes)), "\n")
