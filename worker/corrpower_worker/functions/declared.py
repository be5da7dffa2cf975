"""The test or the model that a function stands for."""

from abc import abstractmethod
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Annotated, Any, ClassVar, Literal, cast

import numpy as np
from pydantic import BeforeValidator, JsonValue, create_model

from corrpower_schema.errors import InputError
from corrpower_schema.spec.declarations import Level
from corrpower_schema.spec.fields import Section, canonical, describe, shown
from corrpower_schema.truth import Hypothesis, Population, Truth
from corrpower_worker.arrays import Floats
from corrpower_worker.association.kinds import AssociationTest, Findings
from corrpower_worker.association.plain import (
    PlainPermutationTest,
    PlainTest,
    read_number,
    read_outcome,
)
from corrpower_worker.data.batch import Batch
from corrpower_worker.data.evidence import Evidence
from corrpower_worker.data.randomness import Randomness, Shape
from corrpower_worker.functions.calling import Function, Role
from corrpower_worker.scenarios.scenario import Scenario
from corrpower_worker.scenarios.tails import has_variance

_Option = Annotated[JsonValue, BeforeValidator(lambda v: v.tolist() if hasattr(v, "tolist") else v)]
_LARGE = 2**14


class _OfFunction(Section):
    source: ClassVar[Function]
    function: str
    """The first line of its docstring. Being stored, it also tells a function from a plug-in."""

    def _options(self) -> dict[str, Any]:
        given = {key: getattr(self, key) for key in sorted(self.source.options)}
        return {key: value for key, value in given.items() if value is not None}

    def _bound(self, read: Callable[[Any], Any]) -> Callable[..., Any]:
        return _binding(self, read)

    def _in_words(self) -> str:
        summary = f" ({self.function})" if self.function else ""
        return f"the Python function “{self.source.name}”{summary}"


@lru_cache(maxsize=256)
def _binding(declared: _OfFunction, read: Callable[[Any], Any]) -> Callable[..., Any]:
    return partial(declared.source.call, read, **declared.source.keywords(declared._options()))


class _FunctionTest(_OfFunction, AssociationTest):
    """It is taken to test the study's hypothesis, on the side that `alternative` names."""

    @property
    def correlation_tested(self) -> Literal["values"]:
        return "values"

    def truth(self, population: Population, hypothesis: Hypothesis) -> Truth:
        if population.independent:
            return super().truth(population, hypothesis)
        if hypothesis == "zero_correlation" and population.r is None:
            raise InputError("zero_correlation cannot be tested where no correlation exists")
        side = {"greater": 1, "less": -1}.get(canonical(self._options().get("alternative")), 0)
        on_edge = hypothesis == "zero_correlation" and not (population.direction or population.r)
        opposed = side * (population.direction or population.r or 0) < 0
        return Truth(on_edge or opposed, on_edge, 0, population.measured)

    def full_name(self) -> str:
        return self._in_words()

    def procedure(self) -> list[str]:
        return [f"{k} = {describe(v)}" for k, v in self._options().items()] + self._permuting()

    @abstractmethod
    def _applied(self, x: Floats, y: Floats) -> Any: ...

    def _call_seconds(self, n: int) -> float:
        def trial() -> None:
            self._applied(*np.random.default_rng(0).standard_normal((2, n)))

        return self.source.seconds(trial, n, self._options())

    def evidence(self, batch: Batch, known: Findings) -> Evidence:
        x, y = self._first(batch)
        if not np.allclose(self._applied(x, y), self._applied(x, y), 1e-9, 0, equal_nan=True):
            raise self.source.failure(
                "gave two results for the same data, so its counts could not be repeated; "
                "seed any random numbers inside it, as in np.random.default_rng(1)"
            )
        return super().evidence(batch, known)  # type: ignore[safe-super]

    @abstractmethod
    def _first(self, batch: Batch) -> tuple[Floats, Floats]:
        """The batch's first data set, as the function gets it."""


class _PValueFunction(_FunctionTest, PlainTest):
    def test(self, x: Floats, y: Floats) -> Any:
        return self._bound(read_outcome)(x, y)

    def _applied(self, x: Floats, y: Floats) -> Any:
        return self.test(x.copy(), y.copy())

    def _first(self, batch: Batch) -> tuple[Floats, Floats]:
        return batch.x.values[0], batch.y.values[0]

    def seconds(self, n: int, level: Level) -> float:
        return self._call_seconds(n)


def _read_statistic(result: Any) -> float:
    return read_number(getattr(result, "statistic", result), "a statistic")


class _StatisticFunction(_FunctionTest, PlainPermutationTest):
    permute: Literal[True]

    def measure(self, x: Floats, y: Floats) -> float:
        return self._applied(x, y)

    def _applied(self, x: Floats, y: Floats) -> float:
        return float(self._bound(_read_statistic)(x.copy(), y.copy()))

    def _first(self, batch: Batch) -> tuple[Floats, Floats]:
        return batch.x.standardized[0], batch.y.standardized[0][batch.pairing[0]]

    def permutation_seconds(self, n: int) -> float:
        return self._call_seconds(n)


def _read_pair(n: int, result: Any) -> Floats:
    try:
        pair = np.array(result, np.float64)
    except (TypeError, ValueError):
        pair = np.empty(0)
    if pair.shape != (2, n):
        got = f"values of shape {pair.shape}" if pair.ndim and pair.size else shown(result)
        raise ValueError(f"must return x and y, each with n = {n} numbers, but returned {got}")
    if not np.isfinite(pair).all():
        raise ValueError("returned a value that is not a finite number")
    return pair


class _ModelFunction(_OfFunction, Scenario):
    @property
    def independent(self) -> bool:
        return False

    def structure(self, x_range: tuple[float, float] | None) -> tuple[None, None]:
        return None, None

    @property
    def finite_variances(self) -> tuple[bool, bool]:
        return _finite_variances(self)

    def check(self) -> None:
        (x, y), again = (self.draw(Randomness(0), (2, _LARGE)) for _ in range(2))
        if not np.array_equal((x, y), again):
            raise self.source.failure(
                "drew other data from the same generator, so its counts could not be repeated; "
                "draw only from its first argument, as in random.normal(size=n)"
            )
        if np.array_equal(*x) and np.array_equal(*y):
            raise self.source.failure("draws the same data every time; use its first argument")

    def identity(self) -> dict[str, Any]:
        return {key: value for key, value in super().identity().items() if key != "function"}

    def factors(self) -> dict[str, Any]:
        return {key: value for key, value in super().factors().items() if key != "function"}

    def explanation(self) -> list[str]:
        return [f"Each data set was drawn by {self._in_words()}."]

    def seconds(self, n: int) -> float:
        trial = partial(self.draw, Randomness(0), (4, n))
        return super().seconds(n) + self.source.seconds(trial, n) / 4

    def draw(self, random: Randomness, shape: Shape) -> tuple[Floats, Floats]:
        # A plain generator, because those that measure a population expect whole blocks.
        plain = np.random.Generator(random.bit_generator)
        read, keywords = partial(_read_pair, shape[1]), self.source.keywords(self._options())
        rows = [self.source.call(read, plain, shape[1], **keywords) for _ in range(shape[0])]
        x, y = np.stack(rows, axis=1)
        return x, y


@lru_cache(maxsize=2048)
def _finite_variances(model: _ModelFunction) -> tuple[bool, bool]:
    sample = model.draw(Randomness(3), (64, _LARGE))
    x, y = (has_variance(values.ravel(), np.ones(values.size)) for values in sample)
    return x, y


BASES: dict[Role, type[_OfFunction]] = {
    "p_value": _PValueFunction,
    "statistic": _StatisticFunction,
    "model": _ModelFunction,
}


def declaration_of(function: Function) -> Any:
    """A class with a field for each option that the spec passes on."""
    fields: dict[str, Any] = dict.fromkeys(sorted(function.options), (_Option, None))
    base = BASES[function.role]
    kind = cast(Any, create_model(function.name, __base__=base, **fields))
    kind.source = function
    setattr(kind, "model" if function.role == "model" else "name", function.name)
    return kind
