# The study of simulation.py in R. Its output is tests/reference/simulation.txt.
library(ppmSDR)
library(MASS)

n <- 200; p <- 8; reps <- 5
losses <- c("lssvm", "logit", "svm", "qr")
Sigma <- toeplitz(c(1, 0.4, rep(0, p - 2))) + diag((1:p) / 20)
truth <- diag(p)[, 1:2]
subspace_distance <- function(a, b) norm(tcrossprod(qr.Q(qr(a))) - tcrossprod(qr.Q(qr(b))), "F")

set.seed(2)
distance <- held_out <- matrix(0, reps, length(losses))
for (i in 1:reps) {
  x <- mvrnorm(n, rep(0, p), Sigma)
  y <- rnorm(n, x[, 1] / (0.5 + (x[, 2] + 1)^2), 0.2)
  train <- sample(n, 150)
  z <- scale(x[train, ])
  new <- scale(x[-train, ], attr(z, "scaled:center"), attr(z, "scaled:scale"))
  for (k in seq_along(losses)) {
    B <- ppm_tune(z, y[train], losses[k], nlambda = 10, lambda.max = 0.2)$fit$evectors[, 1:2]
    distance[i, k] <- subspace_distance(B, truth)
    held_out[i, k] <- energy::dcor(y[-train], new %*% B)
  }
}
cat(sprintf("%-6s distance %.4f  held-out dCor %.4f\n", losses, colMeans(distance), colMeans(held_out)), sep = "")
