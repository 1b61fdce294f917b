# %% [markdown]
# # From a raw table to a paper
#
# First principal machines, step by step: choose the dimension, tune λ, and see what holds on half
# of the rows. Then `ppm_auto`, which makes those choices itself, and ends in a table of effects and
# a figure. Figures are saved in `figures/`.

# %%
from pathlib import Path

from matplotlib import pyplot

from ppmsdr import (
    load_boston,
    ppm_auto,
    ppm_dimension,
    ppm_path,
    ppm_stability,
    ppm_tune,
)

figures = Path("figures")
figures.mkdir(exist_ok=True)

# %% [markdown]
# ## House prices in Boston
#
# We leave out `b`, which encodes a racist assumption of the 1978 study. The columns stay in their
# own units.

# %%
x = load_boston().drop(columns="b")
price = x.pop("medv")

# %% [markdown]
# ### How many directions?
#
# The ladle counts the directions that linear machines can see: their eigenvalues fall until then,
# and their eigenvectors wander after it. The weaker ones need the smooth link of `ppm_auto`.

# %%
dimension = ppm_dimension(x, price, random_state=1)
print(dimension)

# %% [markdown]
# ### Which predictors?
#
# The path shows the order in which they enter. Cross-validation says where to stop. We take the
# largest λ within one standard error of the best. Even that keeps every predictor here, some with
# tiny loadings: tuning aims at good directions, and `ppm_auto` at a short list.

# %%
cv = ppm_tune(x, price, d=dimension.ladle, solver="exact", random_state=1)
fit = cv.fit_1se
print(cv, fit.summary(dimension.ladle), sep="\n\n")

figure, axes = pyplot.subplots(1, 3, figsize=(14, 4), layout="constrained")
dimension.plot(ax=axes[0])
cv.plot(ax=axes[1])
ppm_path(x, price).plot(ax=axes[2])
figure.savefig(figures / "boston_choices.png")

# %% [markdown]
# ### How much of it is stable?

# %%
stability = ppm_stability(
    x, price, d=dimension.ladle, lambda_=fit.lambda_, solver="exact", random_state=1
)
print(stability)

figure, axes = pyplot.subplots(1, 3, figsize=(11, 3.4), layout="constrained")
fit.plot("scores", ax=axes[0]).set(ylabel="Median price ($1000)", title="Price along Dir1")
stability.plot("loadings", ax=axes[1])
stability.plot("frequency", ax=axes[2]).set(title="Stability")
figure.savefig(figures / "boston_stability.png")

# %% [markdown]
# ## In one call
#
# The question for the paper is whether air pollution, `nox`, lowers prices. `keep` holds it in the
# model whatever the evidence. The tracts of a town are alike, but this table does not name the
# towns. With their names as `clusters`, the intervals below would be wider.

# %%
auto = ppm_auto(x, price, keep="nox")
print(auto)

# %% [markdown]
# ### Check it
#
# The second panel has each tract's prediction from the fold that did not see it. The third shows
# that the first direction is well determined, and the second much less so.

# %%
figure, axes = pyplot.subplots(1, 3, figsize=(11, 4), layout="constrained")
auto.plot(ax=axes[0]).set(ylabel="Median price ($1000)")
auto.plot("check", ax=axes[1])
auto.plot("loadings", ax=axes[2])
figure.savefig(figures / "boston.png")

# %% [markdown]
# ### The table
#
# Every predictor has an effect, selected or not. We scale each to its interquartile range, so that
# they can be compared. These are adjusted associations: the study was not an experiment.

# %%
steps = (x.quantile(0.75) - x.quantile(0.25)).replace(0, 1)
table = auto.effects[["estimate", "lower", "upper"]].mul(steps, axis=0)
table = table.assign(p=auto.effects["p_value"].map("{:.1g}".format), step=steps).sort_values(
    "estimate"
)
table["shape"] = [auto.shapes.get(name, "") for name in table.index]
print("Change in the median price ($1000) for one step, with 95% intervals")
print(table.round(2))

# %% [markdown]
# ### The figure
#
# A slope says little of an effect that is bent, so the curves go beside the table.

# %%
auto.plot("effects", x).figure.savefig(figures / "boston_effects.png")
