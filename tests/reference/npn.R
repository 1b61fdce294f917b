# Records rank correlations and huge.npn for the x of npn.json, in place.  Usage: Rscript npn.R
r <- jsonlite::fromJSON("npn.json")["x"]
for (method in c("spearman", "kendall")) r[[paste0("cor_", method)]] <- cor(r$x, method = method)
for (method in c("shrinkage", "truncation", "skeptic"))
  r[[paste0("npn_", method)]] <- huge::huge.npn(r$x, method, verbose = FALSE)
writeLines(jsonlite::toJSON(r, digits = I(17)), "npn.json")
