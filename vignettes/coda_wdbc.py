# %% [markdown]
# # Copula discriminant analysis of the Wisconsin breast cancer data
#
# Many of these measurements are skewed, which sparse LDA does not expect. CODA assumes only that
# some increasing transform of each is normal. Figures are saved in `figures/`.

# %%
from pathlib import Path

import numpy as np
from matplotlib import pyplot

from ppmsdr import coda_tune, load_wdbc

figures = Path("figures")
figures.mkdir(exist_ok=True)

wdbc = load_wdbc()
diagnosis = wdbc.pop("diagnosis")
print(wdbc.skew().nlargest(3))

# %% [markdown]
# ## Fit
#
# Every third row is held out. Nothing needs scaling.

# %%
test = wdbc.index % 3 == 0
cv = coda_tune(wdbc[~test], diagnosis[~test], random_state=1)
print(cv, cv.fit.summary(), sep="\n\n")

figure, axes = pyplot.subplots(1, 3, figsize=(14, 4), layout="constrained")
cv.plot(ax=axes[0])
cv.fit.plot("scores", ax=axes[1])
cv.fit.plot("coefficients", ax=axes[2])
figure.savefig(figures / "coda.png")

# %% [markdown]
# ## Predict
#
# `margins="none"` with Pearson's correlation is sparse LDA on the raw columns. One split is too
# few to rank the two; [the manual](../docs/coda.md#error-rates) compares them on fifty.

# %%
linear = coda_tune(
    wdbc[~test], diagnosis[~test], margins="none", correlation="pearson", random_state=1
)
for name, fit in [("CODA", cv.fit), ("Sparse LDA", linear.fit)]:
    wrong = np.count_nonzero(fit.predict(wdbc[test]) != diagnosis[test])
    print(f"{name}: {wrong} of {test.sum()} held-out rows are misclassified")
print(cv.fit.classes, cv.fit.predict_proba(wdbc[test])[:3].round(3), sep="\n")

# %% [markdown]
# ## Units do not matter
#
# The fit uses ranks alone, so cubing every measurement changes no digit of it.

# %%
cubed = coda_tune(wdbc[~test] ** 3, diagnosis[~test], random_state=1).fit
print(
    np.array_equal(cubed.decision_function(wdbc[test] ** 3), cv.fit.decision_function(wdbc[test]))
)
