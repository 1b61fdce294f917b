"""Every argument of a public function reaches a check, however it gets to its option."""

import inspect

import pytest
from oracles import sample

import ppmsdr

X, Y = sample(60, 3)
FUNCTIONS = [name for name in ppmsdr.__all__ if name.startswith(("ppm", "coda"))]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", FUNCTIONS)
def test_no_argument_is_ignored(name):
    function = getattr(ppmsdr, name)
    data = ([(X, Y)], None) if name == "ppm_stream" else (X, Y > 0 if "coda" in name else Y)
    for argument in list(inspect.signature(function).parameters)[2:]:
        with pytest.raises((TypeError, ValueError), match=argument):
            function(*data, **{argument: 1j})
