import re
from html import unescape

import numpy as np
import pandas as pd
import pytest
from oracles import sample

import ppmsdr

VALUES, NUMBERS = sample(150, 4)
X = pd.DataFrame(VALUES, columns=["<b>", "$a$ & $c$", "<script>", "d"])
Y, LABELS = pd.Series(NUMBERS, name="<i>"), np.where(NUMBERS > 0, "<u>", "</p>")
FITS = {
    "PPMResult": lambda: ppmsdr.ppm(X, Y, solver="exact", penalty_factor={"<b>": 0}),
    "PPMSummary": lambda: ppmsdr.ppm(X, Y).summary(),
    "PPMTuneResult": lambda: ppmsdr.ppm_tune(X, Y, solver="exact", random_state=1),
    "PPMPath": lambda: ppmsdr.ppm_path(X, Y, nlambda=5),
    "PPMAuto": lambda: ppmsdr.ppm_auto(X, Y, n_fold=2),
    "PPMDimension": lambda: ppmsdr.ppm_dimension(X, Y, n_resamples=4, random_state=1),
    "PPMStability": lambda: ppmsdr.ppm_stability(X, Y, n_resamples=4, random_state=1),
    "PPMKernel": lambda: ppmsdr.ppm_kernel(X, Y),
    "PPMStream": lambda: ppmsdr.ppm_stream([(X, Y)], lambda_=0.1),
    "CODAResult": lambda: ppmsdr.coda(X, LABELS, 0.05),
    "CODASummary": lambda: ppmsdr.coda(X, LABELS, 0.05).summary(),
    "CODATuneResult": lambda: ppmsdr.coda_tune(X, LABELS, nlambda=5, random_state=1),
}
OUR_TAGS = {"div", "p", "table", "thead", "tbody", "tr", "th", "td"}


@pytest.mark.parametrize("name", [n for n in ppmsdr.__all__ if n.startswith(("PPM", "CODA"))])
def test_a_notebook_shows_the_words_of_the_printout_and_names_stay_text(name):
    result = FITS[name]()
    html = result._repr_html_()
    assert type(result).__name__ == name
    assert repr(result).isascii()  # so that any code page can write it
    assert set(re.findall(r"</?(\w+)", html)) <= OUR_TAGS
    assert html.startswith('<div class="tex2jax_ignore mathjax_ignore">')
    assert unescape(re.sub("<[^>]*>", " ", html)).split() == repr(result).split()


def test_a_printout_says_what_its_numbers_are_and_announces_none_that_it_lacks():
    assert "normal scores" in str(ppmsdr.ppm_auto(X, Y, margins="rank", n_fold=0).summary())
    noise = np.cos(np.arange(len(X)) ** 2)
    stability = ppmsdr.ppm_stability(X, noise, auto=True, n_resamples=2, random_state=1)
    assert "has no direction" in str(stability)
    with pytest.warns(ppmsdr.EmptyModelWarning):
        assert "nan" not in str(ppmsdr.ppm_kernel(X, noise))
