"""What help() shows for every public name."""

import dataclasses
import inspect
import pkgutil
import re
import subprocess
import sys
from ast import literal_eval

import pytest
from numpydoc.docscrape import NumpyDocString
from numpydoc.validate import validate
from oracles import sample

import ppmsdr
from ppmsdr import estimators, r

PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in (ppmsdr, estimators, r)
    for name in module.__all__
    if not name.endswith(("Error", "Warning"))
}
METHODS = [
    f"{path}.{name}"
    for path, public in PUBLIC.items()
    if inspect.isclass(public)
    for name, method in inspect.getmembers(public, inspect.isfunction)
    if not name.startswith("_") and method.__module__.startswith("ppmsdr")
]
# A summary starts on the line of its quotes, and needs no paragraph or "See Also" after it.
NOT_OUR_STYLE = {"GL01", "ES01", "SA01"}


def attributes(public):
    return {entry.name for entry in NumpyDocString(inspect.getdoc(public))["Attributes"]}


@pytest.mark.parametrize("path", [*PUBLIC, *METHODS])
def test_numpydoc_finds_nothing_missing(path):
    # A method's example is that of its class. A result has attributes in place of parameters.
    waived = (
        {"EX01"} if path in METHODS else {"PR01"} if hasattr(PUBLIC[path], "_report") else set()
    )
    assert [e for e in validate(path)["errors"] if e[0] not in NOT_OUR_STYLE | waived] == []


@pytest.mark.parametrize("path", [path for path in PUBLIC if hasattr(PUBLIC[path], "_report")])
def test_a_results_attributes_are_its_fields_and_properties(path):
    result = PUBLIC[path]
    properties = inspect.getmembers(result, lambda member: isinstance(member, property))
    names = {field.name for field in dataclasses.fields(result)} | dict(properties).keys()
    documented = set().union(
        *(attributes(base) for base in result.__mro__ if base in PUBLIC.values())
    )
    assert documented == {name for name in names if not name.startswith("_")}


@pytest.mark.filterwarnings("ignore:n_components is 2")
@pytest.mark.parametrize("name", estimators.__all__)
def test_an_estimators_attributes_are_those_that_fit_sets(name):
    x, y = sample(100, 4)
    fitted = getattr(estimators, name)().fit(x, 1 * (y > 0))
    names = {each for each in dir(fitted) if each.endswith("_") and not each.startswith("_")}
    assert attributes(type(fitted)) == names | {"feature_names_in_"}


@pytest.mark.parametrize("path", [*PUBLIC, *METHODS])
def test_each_default_is_the_signatures_and_no_placeholder_is_left(path):
    public = pkgutil.resolve_name(path)
    assert not re.search(r"\{[\w.]+\}", public.__doc__)
    for entry in NumpyDocString(inspect.getdoc(public))["Parameters"]:
        parameter = inspect.signature(public).parameters[entry.name.strip("*")]
        stated = re.search(r"default=(.*)|optional$", entry.type)
        assert (
            literal_eval(stated[1] or "None") if stated else parameter.empty
        ) == parameter.default


@pytest.mark.parametrize("name", ["ppm", "ppm_tune", "ppm_auto", "coda", "PPMResult", "PPMAuto"])
def test_the_first_names_that_users_meet_are_whole_in_the_source(name):
    public = getattr(ppmsdr, name)
    assert all(line.strip() in inspect.getsource(public) for line in public.__doc__.splitlines())


def test_the_package_imports_without_docstrings():
    assert subprocess.run([sys.executable, "-OO", "-c", "import ppmsdr"]).returncode == 0


def test_rs_solver_is_mentioned_only_where_it_can_be_chosen():
    assert "R's solver does not take" in ppmsdr.ppm_path.__doc__
    assert "R's solver" not in ppmsdr.ppm_stream.__doc__ + ppmsdr.ppm_kernel.__doc__
