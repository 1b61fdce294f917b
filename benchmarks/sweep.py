"""Times every public function, estimator and method, on each kind of table and in each library.

    python benchmarks/sweep.py [--pandas] [table ...]

--pandas leaves out the other libraries. A blank means that the call does not take that table.
dcor is quadratic in the rows, so it gets only the first 30,000.
"""

import io
import pickle
import subprocess
import sys
from functools import partial

import matplotlib
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from common import autoregressive, show, tables, timed
from matplotlib import pyplot

import ppmsdr
from ppmsdr import estimators, r

matplotlib.use("agg")


def simulated(n, p):
    rng = np.random.default_rng(7)
    x = autoregressive(rng, n, p, 0.6)
    y = np.sinh(x[:, 1] - x[:, 4]) + x[:, 2] * (x[:, 1] > 0) + 0.3 * rng.standard_normal(n)
    return pd.DataFrame(x).add_prefix("v"), y


EXACT = {"solver": "exact"}
NUMERIC = {
    "ppm": partial(ppmsdr.ppm, loss="logit", lambda_=0.003),
    "ppm, exact": partial(ppmsdr.ppm, lambda_=0.2, **EXACT),
    "ppm_tune": partial(ppmsdr.ppm_tune, loss="logit", nlambda=5),
    "ppm_tune, exact": partial(ppmsdr.ppm_tune, **EXACT),
    "ppm_tune, exact qr": partial(ppmsdr.ppm_tune, loss="qr", **EXACT),
    "ppm_tune, elastic net": partial(ppmsdr.ppm_tune, l1_ratio=0.5, **EXACT),
    "ppm_path": ppmsdr.ppm_path,
    "ppm_dimension": ppmsdr.ppm_dimension,
    "ppm_stability, exact": partial(ppmsdr.ppm_stability, **EXACT),
    "ppm_auto": ppmsdr.ppm_auto,
    "ppm_kernel": ppmsdr.ppm_kernel,
    "ppm_stream": lambda x, y: ppmsdr.ppm_stream([(x, y)]),
    "PrincipalMachine": estimators.PrincipalMachine().fit,
    "PrincipalMachine, ranks": estimators.PrincipalMachine(alpha=0.5, margins="rank").fit,
    "PrincipalMachineCV": estimators.PrincipalMachineCV().fit,
    "PrincipalMachineCV, asls": estimators.PrincipalMachineCV(loss="asls").fit,
    "PrincipalMachineRegressor": estimators.PrincipalMachineRegressor().fit,
    "KernelPrincipalMachine": estimators.KernelPrincipalMachine().fit,
    "IncrementalPrincipalMachine": estimators.IncrementalPrincipalMachine().fit,
    "dcor": lambda x, y: ppmsdr.dcor(x[:30_000], y[:30_000]),
    "npn": lambda x, y: ppmsdr.npn(x),
    "rank_correlation": lambda x, y: ppmsdr.rank_correlation(x),
    "scale": lambda x, y: r.scale(x),
}
TWO_CLASSES = {
    "coda": ppmsdr.coda,
    "coda_tune": ppmsdr.coda_tune,
    "CopulaDiscriminant": estimators.CopulaDiscriminant().fit,
    "PrincipalMachineClassifier": estimators.PrincipalMachineClassifier().fit,
    "PrincipalMachineCV, classes": estimators.PrincipalMachineCV(1).fit,
}


def with_gaps(frame):
    """3% of the cells are missing."""
    return frame.mask(np.random.default_rng(1).random(frame.shape) < 0.03)


def censored(y):
    times, ends = np.exp((y - y.mean()) / y.std()), np.random.default_rng(1).exponential(3, len(y))
    return ppmsdr.Surv(np.minimum(times, ends), times <= ends)


def clustered(function, x, y):
    return function(x, y, clusters=np.arange(len(y)) // 4)


def draw(result):
    result.plot().figure.savefig(io.BytesIO())
    pyplot.close()


def uses(result, x):
    """The seconds of each thing that a user does with a result."""
    is_empty = getattr(getattr(result, "fit", result), "rank", 1) == 0
    if is_empty or isinstance(result, float | np.ndarray | pd.DataFrame | pl.DataFrame | pa.Table):
        return {}
    calls = {
        name: partial(getattr(result, name), x)
        for name in ("transform", "predict")
        if hasattr(result, name)
    }
    calls |= {"one row": partial(result.predict, x[:1])} if "predict" in calls else {}
    if getattr(getattr(result, "result_", result), "errors", None):
        calls["interval"] = partial(result.predict_interval, x)
    calls |= {"print": partial(str, result), "pickle": partial(pickle.dumps, result)}
    calls |= {"plot": partial(draw, result)} if hasattr(result, "plot") else {}
    return {name: timed(call)[0] for name, call in calls.items()}


def row(name, call, frame, y):
    numeric = all(dtype.kind != "O" for dtype in frame.dtypes)
    forms = {"pandas": frame, "polars": pl.from_pandas(frame), "pyarrow": pa.table(frame)}
    found, slowest = {"call": name}, {}
    forms |= {"array": frame.to_numpy(float)} if numeric else {}
    for form, x in ({"pandas": frame} if "--pandas" in sys.argv else forms).items():
        try:
            found[form], result = timed(call, x, y)
        except (TypeError, ValueError, ppmsdr.DivergenceError):
            return found
        slowest = {
            use: max(seconds, slowest.get(use, 0)) for use, seconds in uses(result, x).items()
        }
    return found | slowest


if __name__ == "__main__":
    real = tables()
    inputs = {
        "small": simulated(100, 8),
        "tall": simulated(30_000, 30),
        "wide": simulated(120, 3000),
    }
    inputs |= {"taller": simulated(300_000, 30), "wider": simulated(120, 30_000)}
    inputs |= {"square": simulated(3000, 300)}
    inputs |= {name: real[name] for name in ("meats", "ames")}
    for table in [name for name in sys.argv[1:] if name != "--pandas"] or inputs:
        frame, y = inputs[table]
        rows = [row(name, call, frame, y) for name, call in NUMERIC.items()]
        rows += [row(name, call, frame, y > np.median(y)) for name, call in TWO_CLASSES.items()]
        rows += [
            row("ppm_auto, gaps", ppmsdr.ppm_auto, with_gaps(frame), y),
            row("ppm_auto, censored", ppmsdr.ppm_auto, frame, censored(y)),
            row("ppm_auto, clusters", partial(clustered, ppmsdr.ppm_auto), frame, y),
            row("ppm_stability, clusters", partial(clustered, ppmsdr.ppm_stability), frame, y),
        ]
        show(
            f"{table}, {len(frame)} × {frame.shape[1]}: seconds to fit, then the slowest use",
            rows,
        )
    start = partial(subprocess.run, check=True)
    modules = ("numpy, pandas, scipy.linalg", "ppmsdr")
    show(
        "Import",
        [
            {
                "of": name,
                "seconds": min(
                    timed(start, [sys.executable, "-c", f"import {name}"])[0] for _ in range(5)
                ),
            }
            for name in modules
        ],
    )
