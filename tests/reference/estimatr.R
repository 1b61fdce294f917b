# Records lm_robust's errors and degrees of freedom for robust.csv.  Usage: Rscript estimatr.R
library(estimatr)
rows <- read.csv("inputs/robust.csv")
fits <- list(
  plain = lm_robust(y ~ a + b + treated, rows, se_type = "HC2"),
  weights = lm_robust(y ~ a + b + treated, rows, weights = weight, se_type = "HC2"),
  alone = lm_robust(y ~ a + b + treated, rows, clusters = seq_along(y), se_type = "CR2"),
  clusters = lm_robust(y ~ a + b + treated, rows, clusters = cluster, se_type = "CR2"),
  pairs = lm_robust(y ~ a + b + treated + factor(pair), rows, clusters = cluster, se_type = "CR2"),
  crossed = lm_robust(y ~ a + b + treated + factor(person), rows, clusters = cluster, se_type = "CR2")
)
tables <- lapply(names(fits), function(case)
  cbind(case, tidy(fits[[case]])[2:4, c("term", "estimate", "std.error", "df")]))
write.csv(do.call(rbind, tables), "estimatr.csv", row.names = FALSE, quote = FALSE)
