"""Every public name documents just the parameters that it has, with their real defaults, and its example runs."""

import doctest
import inspect
import re
from functools import cached_property
from pathlib import Path
from typing import Any, NoReturn

import pytest
import yaml

import yanagi as yg
from yanagi.core.docstrings import PLACEHOLDER
from yanagi.models.base import Model

ROOT = Path(__file__).parents[2]
MANUAL = yaml.safe_load((ROOT / "mkdocs.yml").read_text("utf-8"))
API_OPTIONS = MANUAL["plugins"][-1]["mkdocstrings"]["handlers"]["python"]["options"]
HIDDEN = [re.compile(pattern.removeprefix("!")) for pattern in API_OPTIONS["filters"]]
API_PAGE = (ROOT / "docs" / "api.md").read_text("utf-8")
CHOSEN_MEMBERS = {
    name: members.split(", ") for name, members in re.findall(r"(\w+)\n +options:\n +members: \[(.*)\]", API_PAGE)
}

NAMES = {name: getattr(yg, name) for name in yg.__all__ if not inspect.ismodule(getattr(yg, name))}
NAMES |= {f"kernels.{name}": getattr(yg.kernels, name) for name in yg.kernels.__all__}
NAMES |= {"datasets.diamonds": yg.datasets.diamonds, "Model": Model}

# The library makes these, so their constructors are not for users.
RESULTS = {
    *("Analysis", "Comparison", "Exploration", "Importance", "Interactions", "LocalEffects", "ManyFits"),
    *("PartialDependence", "Plot", "Resampled", "Schema", "Search", "ShapValues", "Surrogate"),
    *("Check", "Decision", "Forecast", "Forecaster", "Reasons", "SavedComparison", "WhatIf"),
}


def members_of(cls):
    """What the API page shows of a class, by the name of the class that defines it."""
    for name in dir(cls):
        owner = next(base for base in cls.__mro__ if name in vars(base))
        shown_under = "Model" if owner in Model.__mro__ else owner.__name__
        if shown_under in CHOSEN_MEMBERS:
            is_hidden = name not in CHOSEN_MEMBERS[shown_under]
        else:
            is_hidden = any(pattern.search(name) for pattern in HIDDEN)
        is_generated = re.fullmatch(r"set_\w+_request", name)  # by scikit-learn
        if owner.__module__.startswith("yanagi") and not is_hidden and not is_generated:
            yield f"{shown_under}.{name}", vars(owner)[name]


MEMBERS = {name: member for cls in NAMES.values() if inspect.isclass(cls) for name, member in members_of(cls)}
METHODS = {name: inspect.unwrap(member) for name, member in MEMBERS.items() if inspect.isroutine(member)}
METHODS = {name: method for name, method in METHODS.items() if not isinstance(method, cached_property)}


def sections_of(target):
    """The entries of each numpydoc section, as pairs of a heading line and its description."""
    parts = re.split(r"^(\w+)\n-{3,}\n", inspect.cleandoc(target.__doc__ or ""), flags=re.MULTILINE)
    entry = re.compile(r"^(\S.*)\n?((?: {4}.*\n?)*)", re.MULTILINE)
    return {title: entry.findall(body) for title, body in zip(parts[1::2], parts[2::2], strict=True)}


def parameters_of(name, target):
    if name in RESULTS or (inspect.isclass(target) and not inspect.isfunction(target.__init__)):
        return {}
    found = inspect.signature(target).parameters
    return {key: each for key, each in found.items() if key not in ("self", "cls") and not key.startswith("_")}


@pytest.mark.parametrize("name", [*NAMES, *METHODS])
def test_the_parameters_and_the_result_are_documented_as_they_are(name):
    target = (NAMES | METHODS)[name]
    assert target.__doc__
    assert not PLACEHOLDER.search(target.__doc__), "shared text needs @documented"
    sections = sections_of(target)
    parameters = parameters_of(name, target)
    documented = {}
    for heading, description in sections.get("Parameters", []):
        names, _, kind = heading.partition(" : ")
        assert description.strip(), heading
        documented |= {each.lstrip("*"): kind for each in names.split(", ")}
    assert list(documented) == list(parameters)
    for key, parameter in parameters.items():
        kind = documented[key]
        if parameter.default is None:
            assert kind.endswith(", optional"), key
        elif parameter.default is parameter.empty:
            assert "default=" not in kind and "optional" not in kind, key
        else:
            assert kind.replace('"', "'").endswith(f", default={parameter.default!r}"), key
    if not inspect.isclass(target):
        returns = inspect.signature(target).return_annotation not in (None, NoReturn)
        assert ("Returns" in sections) == returns


@pytest.mark.parametrize("name", NAMES)
def test_the_example_runs(name, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    target = NAMES[name]
    assert "Examples" in sections_of(target)
    example = doctest.DocTestParser().get_doctest(target.__doc__, {"__name__": "__main__"}, name, None, None)
    report = []
    results = doctest.DocTestRunner(verbose=False).run(example, out=report.append)
    assert results.attempted
    assert not results.failed, "".join(report)


@pytest.mark.parametrize("name", [*NAMES, *METHODS])
def test_a_signature_says_what_is_accepted(name):
    parameters = parameters_of(name, (NAMES | METHODS)[name]).values()
    named = [each for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
    untyped = [each.name for each in named if each.annotation in (Any, each.empty)]
    assert untyped == (["state"] if name == "Step.transform" else [])  # it is whatever the user's `fit` returned
