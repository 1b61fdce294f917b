# %% [markdown]
# # From a raw table to a figure
#
# One call first, and then step by step with the exact solver: choose the dimension, tune λ, see
# what holds on half of the rows, and check the result on rows that the fit never saw. Figures are
# saved in `figures/`.

# %%
from pathlib import Path

from matplotlib import pyplot
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline

from ppmsdr import (
    load_boston,
    load_wdbc,
    ppm_auto,
    ppm_dimension,
    ppm_path,
    ppm_stability,
    ppm_tune,
)
from ppmsdr.estimators import PrincipalMachineCV, PrincipalMachineRegressor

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
# ### In one call

# %%
auto = ppm_auto(x, price)
print(auto)

figure, axes = pyplot.subplots(1, 3, figsize=(11, 4), layout="constrained")
auto.plot(ax=axes[0]).set(ylabel="Median price ($1000)")
auto.plot("loadings", ax=axes[1])
auto.plot("criterion", ax=axes[2])
figure.savefig(figures / "boston.png")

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
# ### Does it predict?
#
# In a pipeline the raw table goes in, and scaling and tuning are redone for each training set.

# %%
folds = KFold(5, shuffle=True, random_state=0)
models = {
    "two directions and neighbours": make_pipeline(PrincipalMachineCV(2), KNeighborsRegressor(10)),
    "ppm_auto": PrincipalMachineRegressor(),
}
for name, model in models.items():
    print(f"Held-out R², {name}: {cross_val_score(model, x, price, cv=folds).mean():.2f}")

# %% [markdown]
# ## Breast cancer in Wisconsin
#
# We use a weighted loss, which is made for two classes. Many of the 30 columns nearly repeat one
# another: radius, perimeter and area, for instance. SCAD does not shrink large slopes, so it lets
# such columns cancel each other. We use the lasso here.

# %%
x = load_wdbc()
diagnosis = x.pop("diagnosis")
print(ppm_dimension(x, diagnosis, "wlogit", random_state=1))

# %% [markdown]
# One direction carries the diagnosis.

# %%
settings = {"loss": "wlogit", "penalty": "grLasso", "solver": "exact"}
cv = ppm_tune(x, diagnosis, d=1, random_state=1, **settings)
fit = cv.fit_1se
stability = ppm_stability(x, diagnosis, d=1, lambda_=fit.lambda_, random_state=1, **settings)
print(f"{fit.summary(d=1).n_selected} of the 30 columns are selected")

figure, axes = pyplot.subplots(1, 2, figsize=(11, 5), layout="constrained")
fit.plot("scores", d=1, ax=axes[0])
stability.plot("frequency", ax=axes[1])
figure.savefig(figures / "wdbc_analysis.png")

# %%
pipeline = make_pipeline(PrincipalMachineCV(1, penalty="grLasso"), LogisticRegression())
print(f"Held-out accuracy: {cross_val_score(pipeline, x, diagnosis).mean():.1%}")
