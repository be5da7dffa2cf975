"""Builds an ordinary spec from a few options, for questions that need no file."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Literal

from corrpower.inputs.sources import SpecSource
from corrpower_schema.errors import InputError, Problem
from corrpower_schema.spec.fields import as_list, match_name

_OF_STUDY = ("n", "alpha")
_OF_TESTS = ("alternative", "against", "within")
_OF_SCENARIO = ("r", "distribution", "items", "reliability", "likert", "covariates")
OPTIONS = (*_OF_SCENARIO, *_OF_STUDY, "tests", *_OF_TESTS)


def unknown_of(spec: SpecSource | None, options: Mapping[str, Any]) -> Literal["n", "r"]:
    given = _given(options)
    return "r" if spec is None and "n" in given and "r" not in given else "n"


@contextmanager
def briefed(
    spec: SpecSource | None, options: Mapping[str, Any], unknown: str = "", **overrides: Any
) -> Iterator[tuple[SpecSource, dict[str, Any]]]:
    """The spec and its overrides. If options have built it, a mistake is placed at its option."""
    given = _given(options)
    if unknown in given:
        instead = "for the smallest r at this n, use --for r; " * (unknown == "n")
        cause = f"this is what is to be found; {instead}for the power at r and n, use run"
        raise InputError(cause, unknown)
    if spec is not None:
        for name in given.keys() - _OF_STUDY:
            raise InputError("with a spec, write this in the spec", name)
        yield spec, overrides | given
        return
    if unknown != "r" and not {"r", "within"} & given.keys():
        raise InputError("give a spec, or at least the correlation `r`")
    try:
        yield spec_from(given), overrides
    except InputError as error:
        raise type(error)(dict.fromkeys(map(_at_its_option, error.problems))) from None


def _given(options: Mapping[str, Any]) -> dict[str, Any]:
    return {match_name(k, OPTIONS, "option"): v for k, v in options.items() if v is not None}


def _at_its_option(problem: Problem) -> Problem:
    named = [step for step in problem.place if step in OPTIONS]
    inner = named[1:] if named[:1] == ["tests"] else named
    return Problem(problem.message, tuple((inner or named)[:1]) or problem.place)


def spec_from(given: Mapping[str, Any]) -> dict[str, Any]:
    def among(names: tuple[str, ...]) -> dict[str, Any]:
        return {name: given[name] for name in names if name in given}

    tests = as_list(given.get("tests", "pearson"))
    if shared := among(_OF_TESTS):
        tests = [(dict(t) if isinstance(t, Mapping) else {"name": t}) | shared for t in tests]
    # An equivalence test is usually planned for no correlation at all.
    block = {"model": "bivariate", **({"r": 0} if "within" in given else {}), **among(_OF_SCENARIO)}
    return among(_OF_STUDY) | {"tests": tests, "scenarios": [block]}
