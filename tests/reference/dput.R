# Checks that R reads dput.txt, which ppmsdr.r.dput wrote, as the very same values.
# Usage: Rscript dput.R
set.seed(1)
table <- data.frame(c(0.1, NA, -Inf), c(1L, NA, -3L), c("a'b", NA, "NA"),
                    factor(c("low", NA, "high"), c("low", "high"), ordered = TRUE),
                    c(TRUE, FALSE, TRUE), row.names = c("r1", "r2", "r3"))
names(table) <- c("say \"hi\" \\ `x`\n", "gr\u00f6\u00dfe \U1f600", "\"); stop(\"", "grade", "flag")
expected <- list(x = matrix(runif(6), 3), edges = c(2^-1074, 2^-1022, .Machine$double.xmax, 1e15, -0),
                 large = c(2^31, 1), none = matrix(0, 0, 2), named = c(a = 1.5), table = table,
                 plain = data.frame(v = c(1, 2)))
print(mapply(identical, dget("dput.txt"), expected))
