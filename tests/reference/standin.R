# ppm() and ppm_tune() where ppmSDR is not installed: the formulas of docs/method.md in plain R, for
# the unweighted losses under SCAD. R itself supplies eigen(), sample() and energy::dcor().
# "Rscript standin.R" checks them against the fits and tuning runs recorded from ppmSDR 3.0.1.

ppm <- function(x, y, loss = "lssvm", H = 10, C = 1, lambda = 0.01, gamma = 3.7, max.iter = 100) {
  n <- nrow(x)
  X <- cbind(1, scale(x, scale = FALSE))
  S <- rbind(0, cbind(0, cov(x)))
  tau <- seq(1 / H, 1 - 1 / H, by = 1 / H)
  level <- matrix(tau, n, H - 1, byrow = TRUE)
  target <- if (loss %in% c("asls", "qr")) y + 0 * level else 2 * outer(y, quantile(y, tau), "<") - 1
  kappa <- if (loss == "asls") 2 else 3
  Q <- function(theta) {
    margin <- target * X %*% theta
    size <- pmin(sqrt(rowSums(theta[-1, , drop = FALSE]^2)), gamma * lambda)
    sum(theta * S %*% theta) + sum(lambda * size - pmax(size - lambda, 0)^2 / (2 * (gamma - 1))) +
      C / n * sum(if (loss == "logit") log1p(exp(-margin)) else pmax(1 - margin, 0)^2)
  }
  shrunk <- function(z) {
    if (z <= lambda * (kappa + 1)) max(z - lambda, 0) / kappa
    else if (z <= gamma * lambda * kappa) (z - gamma * lambda / (gamma - 1)) / (kappa - 1 / (gamma - 1))
    else z / kappa
  }
  theta <- matrix(0, ncol(X), H - 1)
  for (iter in seq_len(max.iter)) {
    f <- X %*% theta
    q <- 1 / (1 + exp(target * f))
    a <- pmax(abs(target - f), if (loss == "qr") 0.05 * sd(y) else 1e-6)
    model <- switch(loss,
      lssvm = list(v = 1 + 0 * f, u = C * target, s = n / C),
      logit = list(v = q * (1 - q), u = f + target / (1 - q), s = 1),
      l2svm = list(v = 1 * (target * f < 1), u = target, s = 0.5),
      svm = list(v = 1 / (4 * a), u = (1 + a) * target, s = 1),
      qr = list(v = 1 / (4 * a), u = target + (2 * level - 1) * a, s = 1),
      asls = list(v = ifelse(target > f, level, 1 - level), u = target, s = n / C))
    A <- lapply(seq_along(tau), function(k) model$s * S + crossprod(X, model$v[, k] * X))
    t <- crossprod(X, model$v * model$u)
    if (!loss %in% c("l2svm", "asls")) for (k in seq_along(tau)) {
      A[[k]] <- A[[k]] + diag(1e-10, ncol(X))
      e <- eigen(A[[k]], symmetric = TRUE)
      t[, k] <- e$vectors %*% (crossprod(e$vectors, t[, k]) / sqrt(e$values))
    }
    swept <- theta
    for (j in seq_len(ncol(X))) {
      pushed <- vapply(seq_along(tau), function(k) sum(A[[k]][j, ] * swept[, k]), 0)
      z <- C / n * (t[j, ] - pushed) + (if (loss == "asls") 2 else 1) * swept[j, ]
      size <- sqrt(sum(z^2))
      swept[j, ] <- if (size < 1e-12) 0 else shrunk(size) * z / size
    }
    step <- swept - theta
    if (loss %in% c("logit", "l2svm")) {
      bound <- Q(theta) + 1e-10 * (1 + abs(Q(theta)))
      step <- step * Find(function(share) Q(theta + share * step) <= bound, 2^-(0:10), nomatch = 0)
    }
    done <- max(abs(step)) / (1 + max(abs(theta))) < 1e-5
    theta <- theta + step
    if (done) break
  }
  list(theta = theta, evectors = eigen(tcrossprod(theta[-1, , drop = FALSE]), symmetric = TRUE)$vectors)
}

ppm_tune <- function(x, y, loss = "lssvm", d = 2, n.fold = 5, nlambda = 20, lambda.max = 0.1,
                     lambda.min.ratio = 1e-3, ...) {
  grid <- lambda.max * lambda.min.ratio^seq(0, 1, length.out = nlambda)
  folds <- sample(rep_len(seq_len(n.fold), nrow(x)))
  dcor <- sapply(grid, function(lambda) mean(sapply(seq_len(n.fold), function(k) {
    fit <- ppm(x[folds != k, ], y[folds != k], loss, lambda = lambda, ...)
    energy::dcor(y[folds == k], x[folds == k, ] %*% fit$evectors[, seq_len(d)])
  })))
  best <- grid[which.max(dcor)]
  list(opt.lambda = best, lambda = grid, dcor = dcor, fit = ppm(x, y, loss, lambda = best, ...))
}

if (sys.nframe() == 0) {
  for (line in c(readLines("fits.jsonl"), readLines("tunes.jsonl"))) {
    case <- jsonlite::fromJSON(line)
    args <- setNames(case$args, sub("\\.$", "", gsub("_", ".", names(case$args))))
    if (identical(args$penalty, "grSCAD")) args$penalty <- NULL
    run <- if (is.null(case$seed)) ppm else ppm_tune
    if (!case$data %in% c("iid", "correlated", "ties") || case$response != "y" ||
        isTRUE(startsWith(args$loss, "w")) || !all(names(args) %in% names(formals(run)))) next
    table <- read.csv(file.path("inputs", paste0(case$data, ".csv")))
    set.seed(case$seed)
    ours <- do.call(run, c(list(as.matrix(table[startsWith(names(table), "x")]), table$y), args))
    field <- if (is.null(case$seed)) "theta" else "dcor"
    cat(case$id, field, max(abs(ours[[field]] - case$r[[field]])) / max(abs(case$r[[field]]), 1e-300), "\n")
  }
}
