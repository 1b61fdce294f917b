"""How time and memory grow with n and p, and what a second thread gains. Needs Linux or macOS.

python benchmarks/growth.py
"""

import resource
import sys
import tracemalloc
from functools import partial
from multiprocessing import get_context

import numpy as np
from common import LOSSES, best_time, manual_data, manual_response, show, timed

from ppmsdr import ppm, ppm_auto, ppm_tune
from ppmsdr.estimators import PrincipalMachineCV

# λ at n = 1000, as in R's timing script. That of the other losses falls as 1/√n.
FIXED_LAMBDA = {"l2svm": 0.3, "asls": 0.1, "wl2svm": 0.15, "wlssvm": 0.15}
FALLING_LAMBDA = {"qr": 0.003, "wlogit": 0.003}


def workload(loss, n, p):
    rng = np.random.default_rng(1)
    x = rng.standard_normal((n, p))
    if loss.startswith("w"):
        y = np.sign(x[:, 0] + x[:, 1] ** 3 / 3 + 0.2 * rng.standard_normal(n))
    else:
        y = manual_response(x, rng)
    lambda_ = FIXED_LAMBDA.get(loss) or FALLING_LAMBDA.get(loss, 0.01) * (1000 / n) ** 0.5
    return x, lambda: ppm(x, y, loss, lambda_=lambda_)


def cost(loss, n):
    """Seconds, bytes allocated by the fit, and the process's peak over the size of x."""
    x, fit = workload(loss, n, 50)
    seconds = best_time(fit)
    tracemalloc.start()
    fit()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak *= 1 if sys.platform == "darwin" else 1024
    return seconds, tracemalloc.get_traced_memory()[1], peak / x.nbytes


def growth_in_n(loss):
    with get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        small, medium, large = (pool.apply(cost, (loss, n)) for n in (10**4, 10**5, 10**6))
    return {
        "loss": loss,
        "s at 10⁶": large[0],
        "time 10⁵/10⁴": medium[0] / small[0],
        "time 10⁶/10⁵": large[0] / medium[0],
        "memory 10⁵/10⁴": medium[1] / small[1],
        "memory 10⁶/10⁵": large[1] / medium[1],
        "process peak / x": large[2],
    }


def growth_in_p(loss):
    times = {f"s at p = {p}": best_time(workload(loss, 200, p)[1]) for p in (50, 500, 5000)}
    return {"loss": loss, **times}


def tuning_growth(name, call):
    seconds = []
    for n in (10**4, 10**5):
        rng = np.random.default_rng(1)
        x = rng.standard_normal((n, 50))
        seconds.append(best_time(call, x, manual_response(x, rng)))
    return {
        "call": name,
        "s at 10⁴": seconds[0],
        "s at 10⁵": seconds[1],
        "ratio": seconds[1] / seconds[0],
    }


def two_threads():
    x, y, _ = manual_data(10_000, 50)
    runs = {1: [], 2: []}
    for n_jobs in (1, 2) * 3:
        runs[n_jobs].append(timed(ppm_tune, x, y, "logit", random_state=1, n_jobs=n_jobs))
    one, two = (min(seconds for seconds, _ in runs[n_jobs]) for n_jobs in runs)
    same = np.array_equal(runs[1][0][1].fold_dcor, runs[2][0][1].fold_dcor, equal_nan=True)
    return {"n_jobs=1 s": one, "n_jobs=2 s": two, "ratio": one / two, "same scores": same}


if __name__ == "__main__":
    calls = {
        f"ppm_tune, {solver} {loss}": partial(ppm_tune, loss=loss, solver=solver, random_state=1)
        for solver in ("r", "exact")
        for loss in ("lssvm", "logit", "qr")
    } | {"PrincipalMachineCV": PrincipalMachineCV().fit, "ppm_auto": ppm_auto}
    show("Tuning at p = 50", [tuning_growth(*item) for item in calls.items()])
    show("Growth in n at p = 50", [growth_in_n(loss) for loss in LOSSES])
    show("Growth in p at n = 200", [growth_in_p(loss) for loss in LOSSES])
    show("Tuning logit at 10,000 × 50", [two_threads()])
