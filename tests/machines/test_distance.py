import io

import numpy as np
import pandas as pd
import pytest
from oracles import sample

from ppmsdr import ppm, ppm_auto, ppm_path, ppm_tune, subspace_distance

X, Y = sample(200, 6)
FIT = ppm(X, Y)


def test_fits_and_summaries_stand_for_their_leading_directions():
    for result in (FIT, FIT.summary(), ppm_tune(X, Y, lambda_=[0.01])):
        assert subspace_distance(result, FIT.evectors[:, :2]) < 1e-12
    with pytest.warns(UserWarning, match="a has 1 directions and b has 2"):
        assert subspace_distance(FIT.summary(1), FIT) == pytest.approx(1)
    with pytest.warns(UserWarning, match="matched by position"):
        subspace_distance(FIT, FIT.summary().basis.rename({"x6": "X6"}))
    assert subspace_distance(ppm_auto(X, Y, n_fold=0), np.eye(6)[:, :2]) < 0.1
    with pytest.raises(TypeError, match="PPMPath, which has no basis"):
        subspace_distance(FIT, ppm_path(X, Y, nlambda=2))


def test_two_complete_bases_are_no_agreement():
    with pytest.warns(UserWarning, match="both span all 6"):
        subspace_distance(FIT.evectors, ppm(X[:, ::-1], Y).evectors)


def test_rs_row_numbers_are_no_direction():
    text = pd.DataFrame(FIT.evectors[:, :2], range(1, 7)).to_csv()
    table = pd.read_csv(io.StringIO(text))
    with pytest.warns(UserWarning, match="names of its rows"):
        assert subspace_distance(FIT, table) < 1e-12
    with pytest.warns(UserWarning, match="R's row numbers"):
        subspace_distance(FIT.evectors[:, :2], table.to_numpy())
