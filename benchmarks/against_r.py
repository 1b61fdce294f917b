"""Times the 35 workloads of tests/reference/timing.R beside R.

python benchmarks/against_r.py
"""

import io
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
from common import best_time, manual_data, show, timed
from scipy.linalg.blas import dsyrk

from ppmsdr import ppm, ppm_tune

REFERENCE = Path(__file__).parents[1] / "tests" / "reference"
RECORDED_DSYRK_MS = 0.93  # on the machine that recorded timing.csv


def r_has_ppmsdr():
    probe = ["Rscript", "-e", "library(ppmSDR)"]
    return shutil.which("Rscript") and subprocess.run(probe, capture_output=True).returncode == 0


def r_times():
    if r_has_ppmsdr():
        one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
        output = subprocess.check_output(["Rscript", REFERENCE / "timing.R"], env=one_thread)
        return pd.read_csv(io.BytesIO(output)), "R was run on this machine"
    a = np.asfortranarray(np.random.default_rng(0).standard_normal((10000, 51)))
    factor = 1000 * min(timed(dsyrk, 1.0, a, trans=1)[0] for _ in range(200)) / RECORDED_DSYRK_MS
    times = pd.read_csv(REFERENCE / "timing.csv")
    times["ms"] *= factor
    return times, f"R's times are recorded ones, scaled by {factor:.2f} for this machine's dsyrk"


def measure(call, loss, n, p, lambda_):
    x, y, binary = manual_data(n, p)
    y = binary if loss.startswith("w") else y
    if call == "ppm":
        return best_time(ppm, x, y, loss, lambda_=lambda_)
    return best_time(ppm_tune, x, y, loss, random_state=1)


def main():
    times, source = r_times()
    rows = []
    for call, loss, n, p, lambda_, _, r_ms in times.itertuples(index=False):
        ours = 1000 * measure(call, loss, n, p, lambda_)
        rows.append((call, loss, n, p, r_ms, ours, r_ms / ours))
    columns = ["call", "loss", "n", "p", "R ms", "ours ms", "ratio"]
    table = pd.DataFrame(rows, columns=columns)
    show(source, table)
    ratios = table["ratio"]
    print(f"Geometric mean {np.exp(np.log(ratios).mean()):.1f}, least {ratios.min():.1f}")


if __name__ == "__main__":
    main()
