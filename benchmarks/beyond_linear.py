"""Kernel machines, streams and a user's loss: accuracy and time.

python benchmarks/beyond_linear.py
"""

import itertools
import tracemalloc

import numpy as np
from common import best_time, manual_data, manual_response, replicates, show, timed
from scipy.linalg.blas import dsyrk
from scipy.special import expit
from scipy.stats import spearmanr

from ppmsdr import Loss, ppm, ppm_kernel, ppm_stream, subspace_distance


def radius(x):
    return x[:, 0] ** 2 + x[:, 1] ** 2


# The size, the spread of x, the function of x that carries y, and y without its noise.
KERNEL_DESIGNS = {
    "psvmSDR's example": (200, 5, 2, radius, lambda q: np.sqrt(q) * np.log(q) / 2),
    "x₁²": (500, 10, 1, lambda x: x[:, 0] ** 2, np.array),
    "x₁²,  wide": (300, 200, 1, lambda x: x[:, 0] ** 2, np.array),
    "x₁x₂": (500, 10, 1, lambda x: x[:, 0] * x[:, 1], np.array),
    "sin 2x₁ + x₂x₃": (1000, 20, 1, lambda x: np.sin(2 * x[:, 0]) + x[:, 1] * x[:, 2], np.array),
    "x₁², tall": (100_000, 10, 1, lambda x: x[:, 0] ** 2, np.array),
}


def kernel(seed, name, loss="lssvm"):
    (n, p, spread, index, link), rng = KERNEL_DESIGNS[name], np.random.default_rng(seed)
    x, new = np.split(spread * rng.standard_normal((n + 2000, p)), [n])
    seconds, fit = timed(ppm_kernel, x, link(index(x)) + 0.2 * rng.standard_normal(n), loss)
    found = spearmanr(fit.transform(new, 1)[:, 0], index(new))[0] if fit.rank else 0
    return found, len(fit.selected), seconds


def kernel_row(name, loss="lssvm"):
    n, p = KERNEL_DESIGNS[name][:2]
    means = np.mean(replicates(kernel, 2 if n > 10_000 else 50, name, loss), axis=0)
    return {"design": name, "loss": loss, "n": n, "p": p} | dict(
        zip(["rank correlation", "kept", "seconds"], means, strict=True)
    )


def stream_rate(rows, size=100_000):
    """Ten batches take turns, so that no time goes on drawing them and none stays in the cache."""
    rng = np.random.default_rng(0)
    stock = [(x := rng.standard_normal((size, 20)), manual_response(x, rng)) for _ in range(10)]

    def batches():
        return itertools.islice(itertools.cycle(stock), rows // size)

    blas = timed(lambda: [dsyrk(1.0, x.T) is None for x, _ in batches()])[0]
    ours = timed(ppm_stream, batches())[0]
    tracemalloc.start()
    ppm_stream(batches())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return {
        "rows": rows,
        "seconds": ours,
        "dsyrk s": blas,
        "share of its rate": blas / ours,
        "peak MB": peak / 1e6,
    }


def sorted_stream(n, size):
    x, y, _ = manual_data(n, 10)
    pieces = np.array_split(np.argsort(y), n // size)
    whole = ppm(x, y, lambda_=1e-3, solver="exact").summary().basis
    ways = {"sorted by y": pieces, "as drawn": np.array_split(np.arange(n), n // size)}
    fits = {
        name: ppm_stream(((x[k], y[k]) for k in parts), lambda_=1e-3)
        for name, parts in ways.items()
    }
    return {"n": n, "batch": size} | {
        name: subspace_distance(fit.summary().basis, whole) for name, fit in fits.items()
    }


def own_loss(n, p, curvature):
    x, y, _ = manual_data(n, p)
    bend = (lambda u: (q := expit(u)) * (1 - q)) if curvature else None
    losses = ["logit", Loss(lambda u: np.logaddexp(0, -u), lambda u: -expit(-u), bend)]
    built_in, own = (best_time(ppm, x, y, loss, solver="exact") for loss in losses)
    gap = np.abs(np.subtract(*(ppm(x, y, loss, solver="exact").theta for loss in losses))).max()
    return {
        "n": n,
        "p": p,
        "curvature": curvature,
        "logit ms": 1e3 * built_in,
        "ratio": own / built_in,
        "gap": gap,
    }


if __name__ == "__main__":
    others = [kernel_row(name, loss) for name in ("x₁²", "x₁², tall") for loss in ("logit", "svm")]
    show("ppm_kernel on new rows", [*map(kernel_row, KERNEL_DESIGNS), *others])
    show("ppm_stream with 20 columns", [stream_rate(10**power) for power in (7, 8)])
    show(
        "Distance of a stream from the fit to all rows",
        [sorted_stream(*size) for size in [(2000, 100), (5000, 1000), (100_000, 1000)]],
    )
    show(
        "A user's logistic loss",
        [
            own_loss(*shape, given)
            for shape in [(200, 10), (1000, 50), (10_000, 50), (200, 1000)]
            for given in (True, False)
        ],
    )
