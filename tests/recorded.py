"""Reads the outputs recorded from R."""

import json
import platform
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ppmsdr import load_boston, load_wdbc
from ppmsdr.r import scale

FOLDER = Path(__file__).parent / "reference"


def read(name):
    text = (FOLDER / name).read_text(encoding="utf-8")
    return list(map(json.loads, text.splitlines())) if name.endswith("l") else json.loads(text)


def require_recorded_signs():
    """mvrnorm follows LAPACK's signs of eigenvectors, which another processor rounds otherwise."""
    if platform.machine() not in ("x86_64", "AMD64") or platform.system() == "Darwin":
        pytest.skip("R's draws were recorded on x86-64, without Accelerate.")


@cache
def _table(name):
    if name == "boston":
        boston = load_boston()
        responses = {"y": scale(boston["medv"]), "yb": np.where(boston["medv"] > 25, 1, -1)}
        return scale(boston.drop(columns="medv")), responses
    if name == "wdbc":
        wdbc = load_wdbc()
        return scale(wdbc.iloc[:, 1:]), {"yb": np.where(wdbc["diagnosis"] == "M", 1, -1)}
    table = pd.read_csv(FOLDER / "inputs" / f"{name}.csv", dtype=str).map(float)
    return table.filter(regex="^x"), table


def inputs(case):
    x, responses = _table(case["data"])
    return x, responses[case["response"]]


def without_call(lines):
    """Drop the lines between "Call:" and the next empty one."""
    lines = list(lines)
    while "Call:" in lines:
        start = lines.index("Call:")
        del lines[start : lines.index("", start)]
    return lines
