"""The `formulas` model: X and Y as formulas in independent draws and named parameters."""

import keyword
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, model_validator

from corrpower_schema.errors import InputError, Problem
from corrpower_schema.measures import row_columns
from corrpower_schema.spec.fields import Number, canonical_keys, describe, shown
from corrpower_schema.spec.phrases import figure
from corrpower_worker.arrays import Floats
from corrpower_worker.data.randomness import Randomness, Shape, WeightedRandomness
from corrpower_worker.scenarios import prose
from corrpower_worker.scenarios.formula import check_names, evaluate, has_bare_e, names_in, tidied
from corrpower_worker.scenarios.margins import NORMAL, Margin
from corrpower_worker.scenarios.scenario import Scenario
from corrpower_worker.scenarios.tails import has_variance

_MAX_NAMES = 12
_PROBE_SIZE, _PROBE_SPREAD, _PROBE_REACH = 2**18, 3.0, 6.5
_NEGLIGIBLE = 1e-10
_OF_DISTRIBUTIONS = {"count", "mean", "sd", "positive", "range", "histogram"}


def _named(given: object) -> dict[str, Any]:
    named = canonical_keys(given)
    if len(named) > _MAX_NAMES:
        raise InputError(f"at most {_MAX_NAMES} names are allowed")
    for name in named:
        if name in ("x", "y") or keyword.iskeyword(name):
            raise InputError(f"the name {name} has a meaning of its own; choose another")
        if not (name.isascii() and name.isidentifier() and len(name) <= 40):
            cause = f"{shown(name)} is no name: use up to 40 letters, digits and _, a letter first"
            raise InputError(cause)
    return named


Formula = Annotated[str, AfterValidator(tidied)]


class Formulas(Scenario):
    """We drew independent random variables, and computed X and Y from them."""

    model_config = ConfigDict(serialize_by_alias=True)
    model = "formulas"
    pointwise = True
    key_hints: ClassVar[dict[str, str]] = {
        "noise rho r strength noise_sd": "put it under `parameters`, and use it in a formula",
        "covariates": "only `model: bivariate` has covariates",
    }
    terms = prose.FORMULAS
    example: ClassVar[dict[str, Any]] = {
        "draw": {"u": "uniform", "a": "normal"},
        "parameters": {"noise": 0.5},
        "x": "u",
        "y": "x**2 + noise * a",
    }
    draws: Annotated[dict[str, Margin], BeforeValidator(_named)] = Field(alias="draw")
    """Independent random variables, each with its name and its margin."""
    parameters: Annotated[dict[str, Number], BeforeValidator(_named)] = Field({})
    """Numbers by name. Each is a factor, and a column of the results."""
    x: Formula
    """A formula in the draws and the parameters."""
    y: Formula
    """It may also use x."""

    @model_validator(mode="after")
    def _names_are_known(self) -> Self:
        problems = [
            Problem(f"{name} is also the name of a draw", ("parameters",))
            for name in self.parameters
            if name in self.draws
        ]
        names = [*self.draws, *self.parameters]
        for key, formula, known in (("x", self.x, names), ("y", self.y, [*names, "x"])):
            try:
                check_names(formula, known)
                if "e" not in known and has_bare_e(formula):
                    raise InputError("e is not drawn: add it to `draw`, or write exp(1) for 2.718")
            except InputError as error:
                problems += error.within(key).problems
        if problems:
            raise InputError(problems)
        return self

    def check(self) -> None:
        super().check()
        taken = {*row_columns({"tests": []}), *Scenario.model_fields, "model", "draw", "scenario"}
        taken |= _OF_DISTRIBUTIONS
        for name in sorted(taken & self.parameters.keys()):
            cause = f"the results have a column {name} of their own; choose another name"
            raise InputError(cause, "parameters")
        for key, sources in zip("xy", self._sources, strict=True):
            if not sources:
                raise InputError("this uses no draw, so it would be constant", key)
        _probed(self)

    @property
    def _sources(self) -> tuple[frozenset[str], frozenset[str]]:
        """The draws that X depends on, and those that Y does."""
        x, y = names_in(self.x), names_in(self.y)
        return x.intersection(self.draws), (y | x if "x" in y else y).intersection(self.draws)

    def _used(self, named: Mapping[str, Any]) -> dict[str, Any]:
        """A block may cross formulas with draws and parameters that only some of them use."""
        return {n: v for n, v in named.items() if n in names_in(self.x) or n in names_in(self.y)}

    @property
    def _margins(self) -> dict[str, Margin]:
        """By name, so that the order in which they were written changes no data."""
        return dict(sorted(self._used(self.draws).items()))

    @property
    def independent(self) -> bool:
        return not frozenset.intersection(*self._sources)

    def structure(self, x_range: tuple[float, float] | None) -> tuple[bool | None, None]:
        return self.independent or None, None

    @property
    def finite_variances(self) -> tuple[bool, bool]:
        return _probed(self)

    @property
    def normal_margins(self) -> tuple[bool, bool]:
        return self.draws.get(self.x) == NORMAL, self.draws.get(self.y) == NORMAL

    def pilot_margin(self, variable: int) -> bool:
        return bool(self.draws.get((self.x, self.y)[variable], NORMAL).values)

    def seconds(self, n: int) -> float:
        return super().seconds(n) * (1 + (len(self.draws) + len(self.x + self.y) / 10) / 3)

    def identity(self) -> dict[str, Any]:
        whole = super().identity()
        return whole | {key: self._used(whole.get(key, {})) for key in ("draw", "parameters")}

    def factors(self) -> dict[str, Any]:
        margins = (f"{n} ~ {describe(m.model_dump(mode='json'))}" for n, m in self._margins.items())
        own = {"draw": ", ".join(margins), "x": self.x, "y": self.y, **self._used(self.parameters)}
        return own | {k: v for k, v in super().factors().items() if k in Scenario.model_fields}

    def subject(self, option: str) -> str:
        return super().subject(option) if option in self.terms else f"the parameter {option}"

    def setting(self, option: str) -> str:
        if option in self.terms:
            return prose.draws_text(self._margins) if option == "draw" else super().setting(option)
        return figure(self.parameters[option]) if option in self.factors() else "unused"

    def meaning(self, option: str) -> Iterable[str]:
        return prose.draws_meaning(self._margins) if option == "draw" else super().meaning(option)

    def draw(self, random: Randomness, shape: Shape) -> tuple[Floats, Floats]:
        drawn, normals = {}, {}
        for name, margin in self._margins.items():
            if margin.name == "uniform":  # quicker than by way of a normal value
                drawn[name] = margin.from_uniform(random.random(shape))
            else:
                normals[name] = random.normals(shape)
                drawn[name] = margin.from_normal(normals[name])
        pair = self._evaluated(drawn)
        for variable, name in enumerate((self.x, self.y)):
            if self.reliability and self.pilot_margin(variable):
                measured = self.as_measured(normals[name], variable, random)
                pair[variable] = self.draws[name].from_normal(measured)
        if isinstance(random, WeightedRandomness):  # so far out that the weights are all but 0
            pair = [np.where(np.isfinite(values), values, 0) for values in pair]
        return pair[0], pair[1]

    def _evaluated(self, drawn: dict[str, Floats]) -> list[Floats]:
        x = evaluate(self.x, known := {**self.parameters, **drawn})
        return [x, evaluate(self.y, known | {"x": x})]


@lru_cache(maxsize=2048)
def _probed(model: Formulas) -> tuple[bool, bool]:
    """Whether X and Y have finite variances. Refuses a formula that is not always a number."""
    normals, weights = _far_reaching(len(margins := model._margins))
    drawn = {name: m.from_normal(z) for (name, m), z in zip(margins.items(), normals, strict=True)}
    finite = []
    for key, values in zip("xy", model._evaluated(drawn), strict=True):
        defined = np.isfinite(values)
        if weights[~defined].sum() > _NEGLIGIBLE:
            likeliest = np.argmax(weights * ~defined)
            where = ", ".join(f"{name} = {own[likeliest]:.3g}" for name, own in drawn.items())
            raise InputError(f"this is not a finite number at {where}", key)
        finite.append(has_variance(values[defined], weights[defined]))
    return finite[0], finite[1]


@lru_cache(maxsize=2)
def _far_reaching(count: int) -> tuple[Floats, Floats]:
    """Normal values of which some are spread far wider, and the weights that undo that."""
    random, wide = Randomness(3), 1 / max(2, count)
    z = random.normals((count, _PROBE_SIZE))
    z[random.random(z.shape) < wide] *= _PROBE_SPREAD
    z = np.ascontiguousarray(z[:, (np.abs(z) < _PROBE_REACH).all(axis=0)])
    ratios = 1 - wide + wide / _PROBE_SPREAD * np.exp(z * z * (1 - _PROBE_SPREAD**-2) / 2)
    weights = 1 / ratios.prod(axis=0)
    return z, weights / weights.sum()
