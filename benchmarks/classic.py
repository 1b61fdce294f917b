"""ppm_auto on models like those of the literature, from sparse to dense, and on noise.

    python benchmarks/classic.py [samples] [first seed]

The models were not checked against the papers that they are named after, so cite none as exact.
"""

import sys
import zlib

import numpy as np
import pandas as pd
from common import replicates, show, timed
from designs import basis, ratio

from ppmsdr import ppm_auto, subspace_distance

# Mean errors of the R package MAVE 1.3.11 (meanMAVE and mave.dim), recorded on the seeds 0 to 14.
MAVE = {"Sparse": 0.56, "Partly dense": 0.76, "Dense": 0.55}


def unit_basis(p, *columns):
    B = basis(p, *columns)
    return B / np.linalg.norm(B, axis=0)


def first_columns(p, d=2):
    return np.eye(p)[:, :d]


def equal_loadings(p, d=2):
    """All loadings are equal in the first direction, and alternate in sign in the second."""
    return unit_basis(p, np.ones(p), (-1.0) ** np.arange(p))[:, :d]


def decaying_loadings(p):
    falling = 1 / np.arange(1, p + 1)
    return np.linalg.qr(np.c_[falling, (-1.0) ** np.arange(p) * falling[::-1]])[0]


def random_loadings(p, d):
    return np.linalg.qr(np.random.default_rng(p).standard_normal((p, d)))[0]


def normal(rng, n, p):
    return rng.standard_normal((n, p))


def correlated(rng, n, p):
    lags = np.abs(np.subtract.outer(range(p), range(p)))
    return normal(rng, n, p) @ np.linalg.cholesky(0.5**lags).T


def uniform(rng, n, p):
    return rng.uniform(-np.sqrt(3), np.sqrt(3), (n, p))


def skewed(rng, n, p):
    return rng.exponential(size=(n, p)) - 1


def tangled(rng, n, p):
    """Columns whose means and variances are far from linear and constant given the others."""
    x = correlated(rng, n, p)
    size = np.abs(x[:, 0] + x[:, 1])
    x[:, 2] = size + np.abs(x[:, 0]) * rng.standard_normal(n)
    x[:, 3] = size**2 + np.abs(x[:, 1]) * rng.standard_normal(n)
    x[:, 4] = rng.random(n) < 1 / (1 + np.exp(-x[:, 1]))
    x[:, 5] = rng.standard_normal(n) < x[:, 1]
    return x


# A link takes the scores z, one direction a row, and two rows e of standard normal noise.
LINKS = {
    "linear": lambda z, e: z[0] + e[0],
    "square": lambda z, e: z[0] ** 2 + 0.5 * e[0],
    "precise square": lambda z, e: z[0] ** 2 + 0.2 * e[0],
    "squares": lambda z, e: z[0] ** 2 + z[1] ** 2 + 0.5 * e[0],
    "quadratic": lambda z, e: z[0] * (z[0] + z[1] + 1) + 0.5 * e[0],
    "rational": lambda z, e: z[0] / (0.5 + (z[1] + 1.5) ** 2) + 0.5 * e[0],
    "ratio": lambda z, e: ratio(z[0], z[1], e[0]),
    "radial": lambda z, e: np.hypot(*z) * np.log(np.hypot(*z)) + 0.2 * e[0],
    "sign and log": lambda z, e: np.sign(2 * z[0] + e[0]) * np.log(np.abs(2 * z[1] + 4 + e[1])),
    "spread": lambda z, e: np.exp(z[0]) * e[0],
    "line and spread": lambda z, e: 2 * z[0] + 2 * np.exp(z[1]) * e[0],
    "cubic": lambda z, e: (z[0] + 0.5) * (z[1] - 0.5) ** 2 + 0.2 * e[0],
    "sign of cubic": lambda z, e: np.sign(LINKS["cubic"](z, e)),
    "two products": lambda z, e: z[0] * z[1] ** 2 + z[2] * z[3] + 0.5 * e[0],
    "rational and quadratic": lambda z, e: (
        z[0] / (0.5 + (1.5 + z[1]) ** 2) + z[2] * (z[2] + z[3] + 1) + 0.1 * e[0]
    ),
    "square and sine": lambda z, e: 0.4 * z[0] ** 2 + 3 * np.sin(z[1] / 4) + 0.2 * e[0],
    "two sines": lambda z, e: 3 * np.sin(z[0] / 4) + 3 * np.sin(z[1] / 4) + 0.2 * e[0],
    "square and root": lambda z, e: 0.4 * z[0] ** 2 + np.sqrt(np.abs(z[1])) + 0.2 * e[0],
    "sine and spread": lambda z, e: 3 * np.sin(z[1] / 4) + (1 + z[0] ** 2) * 0.2 * e[0],
    "cosine": lambda z, e: np.cos(1.5 * z[0]) + 0.3 * e[0],
    "product": lambda z, e: z[0] * z[1] + 0.4 * e[0],
    "band": lambda z, e: np.abs(z[0]) + 0.2 * e[0] > 0.7,
    "binary": lambda z, e: z[0] + 0.5 * e[0] > 0,
    "three": lambda z, e: z[0] + np.abs(z[1]) * np.tanh(2 * z[2]) + 0.2 * e[0],
}
XIA_2002 = unit_basis(
    10,
    [1, 2, 3, 4],
    [-2, 1, -4, 3, 1, 2],
    [0, 0, 0, 0, 2, -1, 2, 1, 2, 1],
    [0, 0, 0, 0, 0, 0, -1, -1, 1, 1],
)
LI_WANG = basis(6, [1, 1, 1], [1, 0, 0, 0, 1, 3])
MA_ZHU = unit_basis(12, [1] * 6, [1, -1] * 3)

# A design has its rows, its basis, its predictors and its link. Its name is part of its seed.
SETS = {
    "Sparse": {
        "li91_quadratic": (400, first_columns(10), normal, "quadratic"),
        "li91_rational": (400, first_columns(10), normal, "rational"),
        "cook_weisberg91": (120, unit_basis(6, [1, 1]), normal, "precise square"),
        "lal11_rational": (100, first_columns(10), normal, "ratio"),
        "lal11_radial": (100, first_columns(10), normal, "radial"),
        "sheng_yin_signlog": (100, first_columns(6), normal, "sign and log"),
        "sheng_yin_spread": (100, basis(6, [1, 0.5, 1]), normal, "spread"),
        "ppmsdr_cubic": (300, first_columns(20), normal, "cubic"),
        "ppmsdr_cubic_sign": (400, first_columns(10), normal, "sign of cubic"),
        "xia07_four": (400, first_columns(10, 4), normal, "rational and quadratic"),
    },
    "Partly dense": {
        "xia02_n200": (200, XIA_2002, normal, "two products"),
        "xia02_n400": (400, XIA_2002, normal, "two products"),
        "xia07_signlog": (200, unit_basis(10, [1] * 4, [1, -1] * 2), normal, "sign and log"),
        "xia07_spread": (
            200,
            unit_basis(10, [1, 2, 0, 0, 0, 0, 0, 0, 0, 2], [0, 0, 3, 4]),
            uniform,
            "line and spread",
        ),
        "li_wang_1": (100, LI_WANG, normal, "square and sine"),
        "li_wang_2": (100, LI_WANG, normal, "two sines"),
        "li_wang_3": (100, LI_WANG, normal, "square and root"),
        "li_wang_4": (100, LI_WANG, normal, "sine and spread"),
        "ma_zhu_rational": (200, MA_ZHU, correlated, "rational"),
        "ma_zhu_squares": (200, MA_ZHU, correlated, "squares"),
        "ma_zhu_tangled": (200, MA_ZHU, tangled, "rational"),
    },
    "Dense": {
        "dense_rational_p10": (200, equal_loadings(10), normal, "rational"),
        "dense_quadratic_p20": (200, equal_loadings(20), normal, "quadratic"),
        "dense_manual_p20": (300, equal_loadings(20), normal, "ratio"),
        "dense_decaying_p20": (300, decaying_loadings(20), normal, "ratio"),
        "dense_linear_p20": (100, equal_loadings(20, 1), normal, "linear"),
        "dense_square_p20": (200, equal_loadings(20, 1), normal, "square"),
    },
    # No choice in the method was made with these in view.
    "Other dense": {
        "cosine, 300 × 15": (300, random_loadings(15, 1), uniform, "cosine"),
        "product, 400 × 25": (400, random_loadings(25, 2), normal, "product"),
        "band, 400 × 16": (400, random_loadings(16, 1), correlated, "band"),
        "binary, 300 × 30": (300, random_loadings(30, 1), skewed, "binary"),
        "three, 500 × 12": (500, random_loadings(12, 3), normal, "three"),
        "squares, 600 × 40": (600, random_loadings(40, 2), correlated, "squares"),
        "line and spread, 400 × 14": (400, random_loadings(14, 2), uniform, "line and spread"),
        "square, 800 × 80": (800, random_loadings(80, 1), normal, "square"),
    },
}
# Noise has its rows, its columns, and some arguments.
NOISE = {
    "100 × 10": (100, 10, {}),
    "100 × 30": (100, 30, {}),
    "200 × 20": (200, 20, {}),
    "200 × 60": (200, 60, {}),
    "1000 × 60": (1000, 60, {}),
    "500 × 30 in one group": (500, 30, {"group": [0] * 30}),
    "300 × 60 in four groups": (300, 60, {"group": np.arange(60) // 15}),
    "200 × 30 with 20 kept": (200, 30, {"keep": list(range(20))}),
}


def run(seed, first_seed, name, design):
    n, B, predictors, link = design
    rng = np.random.default_rng([zlib.crc32(name.encode()), first_seed + seed])
    x = predictors(rng, n, len(B))
    y = LINKS[link]((x @ B).T, rng.standard_normal((2, n)))
    seconds, fit = timed(ppm_auto, x, y, n_fold=0)
    return subspace_distance(fit.basis, B), fit.d == B.shape[1], seconds


def finds_something(seed, n, p, options):
    rng = np.random.default_rng([n, p, seed])
    return ppm_auto(normal(rng, n, p), rng.standard_normal(n), n_fold=0, **options).d > 0


def main(count=15, first_seed=0):
    for title, designs in SETS.items():
        means = {
            name: np.mean(replicates(run, count, first_seed, name, design), axis=0)
            for name, design in designs.items()
        }
        table = pd.DataFrame(means, ["error", "d right", "seconds"]).T
        table.loc["mean"] = table.mean()
        if title in MAVE:
            table.loc["MAVE's mean", "error"] = MAVE[title]
        show(f"{title}, {count} samples", table.reset_index(names="design"))
    rates = [
        {"noise": name, "d > 0": np.mean(replicates(finds_something, 20 * count, *noise))}
        for name, noise in NOISE.items()
    ]
    show(f"Pure noise, {20 * count} samples", rates)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
