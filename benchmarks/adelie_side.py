"""adelie's half of against_adelie.py, for an interpreter that has it. Usage: task.npz answer.npz"""

import sys
import time

import adelie
import numpy as np

task = np.load(sys.argv[1])
x = np.asfortranarray(task["x"])
glm = adelie.glm.multigaussian(np.ascontiguousarray(task["targets"]))
options = {
    "min_ratio": float(task["ratio"]),
    "lmda_path_size": 50,
    "early_exit": False,
    "progress_bar": False,
}
options["tol"] = float(task["tol"])
seconds = []
while sum(seconds) < 2 and len(seconds) < 5:
    start = time.perf_counter()
    result = (
        adelie.cv_grpnet(x, glm, seed=0, **options)
        if task["tunes"]
        else adelie.grpnet(x, glm, **options)
    )
    seconds.append(time.perf_counter() - start)
if task["tunes"]:  # the refit is not in its time
    betas = adelie.grpnet(
        x, glm, lmda_path=result.lmdas[: result.best_idx + 1], early_exit=False, progress_bar=False
    ).betas[-1]
else:
    betas = result.betas
np.savez(
    sys.argv[2],
    seconds=min(seconds),
    slopes=betas.toarray().reshape(-1, x.shape[1], task["targets"].shape[1]),
)
