"""Turns the planner's fields into the spec that the command line's options would make."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import urlencode

from corrpower.inputs.brief import spec_from
from corrpower.solving.goal import Goal
from corrpower.web.planner_fields import Field, fields, offered_tests
from corrpower_schema.errors import InputError, Problem
from corrpower_schema.spec.fields import match_name, number
from corrpower_worker.catalog import catalog

_MEASURES = ("likert", "items", "reliability")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}([.,]\d{3})+")


def defaults() -> dict[str, str]:
    return {name: str(field.default) for name, field in fields().items()} | {"tests": "pearson"}


@dataclass(frozen=True)
class Asked:
    typed: Mapping[str, str]
    """Beside the fields: `tests`, and `x_column` and `x_values` for a pilot margin."""

    def text(self, name: str) -> str:
        return self.typed.get(name, "")

    def shows(self, field: Field) -> bool:
        return all(self.text(other) in values for other, values in field.when.items())

    @property
    def pilots(self) -> list[str]:
        return [v for v in "xy" if self.text(f"{v}_kind") == "pilot"]

    @property
    def tests(self) -> list[str]:
        return list(dict.fromkeys(filter(None, self.text("tests").split(","))))

    def address(self, answer_id: str | None) -> str:
        """A pilot's values stay out of it, and so out of logs: it names the answer with them."""
        kept = {
            name: self.text(name)
            for name, field in fields().items()
            if self.shows(field) and not (field.rare and self.text(name) == str(field.default))
        }
        kept |= {name: self.text(name) for name in ["tests", *(f"{v}_column" for v in self.pilots)]}
        kept |= {"margins": answer_id} if answer_id and self.pilots else {}
        return f"/?{urlencode(kept, safe=',')}"

    @cached_property
    def values(self) -> dict[str, Any]:
        """Of the fields that are shown."""
        found, problems = {}, []
        for name, field in fields().items():
            try:
                if self.shows(field):
                    found[name] = _read(field, self.text(name))
            except InputError as error:
                problems += error.within(name).problems
        if problems:
            raise InputError(problems)
        return found

    @property
    def name(self) -> str:
        """Enough to tell one question from the next in the list of studies."""
        own = self.values
        question = "which test" if own["question"] == "test" else "power"
        effect = f"r = {own['r']:g}" if "r" in own else f"{own['shape']} ({own['strength']})"
        kinds = f"X {own['x_kind']}, Y {own['y_kind']}"
        return f"Planner: {question} at n = {own['n']:,}, {effect}, {kinds}"

    def _among(self, *names: str) -> dict[str, Any]:
        return {name: self.values[name] for name in names if name in self.values}

    def _changed(self, *names: str) -> dict[str, Any]:
        return {k: v for k, v in self._among(*names).items() if v != fields()[k].default}

    @property
    def goal(self) -> Goal | None:
        """None where the question is answered by a study, not by a search."""
        if (find := self.values["question"]) not in ("n", "r"):
            return None
        return Goal.parse(
            {"find": find, **self._changed("power", "dropout", "comparisons", "max_n")}
        )

    @property
    def block(self) -> dict[str, Any]:
        given = self._among("r") | self._changed("covariates")
        for v in "xy":
            own = {key: self.values.get(f"{v}_{key}") for key in _MEASURES}
            for key, value in (own | {"distribution": self._margin(v)}).items():
                if value is not None:
                    given.setdefault(key, {})[v] = value
        block: dict[str, Any] = spec_from(given)["scenarios"][0] | self._changed("outliers")
        if (shape := self.values.get("shape", "linear")) == "linear":
            return block
        for v in block.get("distribution", ()):
            cause = "a curved shape sets the distributions itself, so choose another kind"
            raise InputError(cause, f"{v}_kind")
        if "covariates" in block:
            raise InputError("a curved shape can have none", "covariates")
        return block | {"model": "signal_noise", "relationship": shape, **self._among("strength")}

    def _margin(self, v: str) -> dict[str, Any] | None:
        if self.values[f"{v}_kind"] == "skewed":
            return {"name": "lognormal", "skewness": self.values[f"{v}_skewness"]}
        if v not in self.pilots:
            return None
        if not (values := self.text(f"{v}_values").split()):
            raise InputError("choose a pilot file and one of its columns", f"{v}_kind")
        return {"label": self.text(f"{v}_column") or v, "values": list(map(number, values))}

    @property
    def spec(self) -> dict[str, Any]:
        if len(self.tests) < 1 + (self.values["question"] == "test"):
            raise InputError(f"tick at least {'two' if self.tests else 'one'}", "tests")
        for name in (match_name(name, offered_tests(), "test", "tests") for name in self.tests):
            sided = "alternative" in catalog().tests[name].model_fields
            if self._changed("alternative") and not sided:
                raise InputError(f"{name} has no direction, so it must be two-sided", "alternative")
        given = self._among("n", "alpha") | self._changed("alternative") | {"tests": self.tests}
        return spec_from(given) | self._changed("replicates", "seed") | {"scenarios": [self.block]}


def _read(field: Field, text: str) -> Any:
    if field.choices:
        if text not in field.choices:
            raise InputError(f"choose one of {', '.join(field.choices)}")
        return text
    if not (text := text.strip()):
        raise InputError("enter a number")
    if isinstance(field.default, int) and _THOUSANDS.fullmatch(text):
        raise InputError(f"write {text} without a separator, as {re.sub('[.,]', '', text)}")
    text = text.replace(",", ".").replace("\N{MINUS SIGN}", "-")
    return int(text) if text.isdecimal() and len(text) < 30 else number(text)


def at_its_field(problem: Problem) -> tuple[str, str]:
    """The field, or nothing if it belongs to none, and the message."""
    steps = [str(step) for step in problem.place]
    names = [f"{v}_{step}" for v in "xy" if v in steps for step in (*steps, "kind")]
    known = (name for name in (*names, *steps[::-1]) if name in (*fields(), "tests"))
    return next(known, ""), problem.message
