"""The distribution of one variable, as a function of a standard normal value."""

import math
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field, SerializerFunctionWrapHandler, StrictBool, model_serializer
from scipy.special import ndtr, ndtri

from corrpower_schema.errors import InputError
from corrpower_schema.settings import MAX_PILOT_VALUES
from corrpower_schema.spec.fields import (
    Number,
    Section,
    Text,
    canonical,
    canonical_keys,
    match_name,
    number,
)
from corrpower_worker.arrays import Floats
from corrpower_worker.data.normal import Tabulated
from corrpower_worker.scenarios.fleishman import fleishman_cubic

_SCIPY_NAMES = {
    "exponential": "expon",
    "chi_square": "chi2",
    "binomial": "binom",
    "weibull": "weibull_min",
}
_OWN = {"normal": (), "t": ("df",), "lognormal": ("skewness",)}
_MOMENTS = ("skewness", "kurtosis")
_DF, _SKEWNESS = 10, 2.1
_LARGEST_Z = 6.5
_LARGEST_DISCRETE = 10**5
# Where SciPy takes from a quarter of a minute to hours. A clock would judge by the machine.
_TOO_SLOW = {"studentized_range"}
_TOO_SLOW_BEYOND = {("irwinhall", "n"): 1000, ("ksone", "n"): 10_000, ("nct", "nc"): 10_000}

Df = Annotated[Number, Field(ge=1, le=1e6)]
Skewness = Annotated[Number, Field(ge=0.001, le=1000)]


class Margin(Section):
    """A distribution's name, `{name: gamma, a: 2}`, or `{file: pilot.csv, column: age}`."""

    shorthand_types: ClassVar[list[str]] = ["string", "object"]
    name: str = "pilot"
    df: Df | None = None
    skewness: Skewness | None = None
    parameters: tuple[tuple[str, Annotated[Number, Field(ge=-1e6, le=1e6)]], ...] = ()
    label: Text | None = None
    values: Annotated[tuple[Number, ...], Field(max_length=MAX_PILOT_VALUES, fail_fast=True)] = ()
    discrete: StrictBool | None = None

    @classmethod
    def _spelled_out(cls, data: object) -> object:
        given = canonical_keys(data) if isinstance(data, Mapping) else {"name": data}
        if "file" in given:
            raise InputError(
                "the service opens no files; use `corrpower submit`, which sends the column, "
                "or give `values`",
                "file",
            )
        if "values" in given:
            for key in given:
                match_name(key, ("label", "values", "discrete"), "key", key)
            return {"label": "values"} | given
        written = given.pop("name", None)
        if (name := _own_name(written)) is not None:
            return {"name": name} | {
                match_name(k, _OWN[name], "parameter", k): v for k, v in given.items()
            }
        if canonical(written) == "fleishman":
            return {"name": "fleishman", "parameters": sorted(_reachable(given).items())}
        name, names = _scipy_parameter_names(written)
        lower = {parameter.lower(): parameter for parameter in names}
        values = {lower[match_name(k, lower, "parameter", k)]: number(v) for k, v in given.items()}
        if missing := [p for p in names if p not in values and p not in ("loc", "scale")]:
            raise InputError(
                f"{name} needs {', '.join(missing)}, as in {{name: {name}, {missing[0]}: 2}}"
            )
        return {"name": name, "parameters": sorted(values.items())}

    @model_serializer(mode="wrap")
    def _shortest(self, serialize: SerializerFunctionWrapHandler) -> Any:
        if self.values:
            chosen = {} if self.discrete is None else {"discrete": self.discrete}
            return {"label": self.label, "values": list(self.values), **chosen}
        given = {"df": self.df, "skewness": self.skewness, **dict(self.parameters)}
        given = {key: value for key, value in given.items() if value is not None}
        return {"name": self.name, **given} if given else self.name

    @property
    def is_own(self) -> bool:
        """Whether it is one of those whose moments have a formula here."""
        return self.name in _OWN

    @property
    def with_defaults(self) -> "Margin":
        own = {"df": self.df or _DF, "skewness": self.skewness or _SKEWNESS}
        return self.model_copy(update={key: own[key] for key in _OWN.get(self.name, ())})

    @property
    def is_discrete(self) -> bool:
        """Whether a pilot margin takes only the pilot's own values."""
        if self.discrete is not None:
            return self.discrete
        distinct, size = np.unique(self.values), len(self.values)
        few_integers = len(distinct) <= min(11, size - 1) and not (distinct % 1).any()
        return few_integers or 2 * len(distinct) <= size

    def from_normal(self, z: Floats) -> Floats:
        return _transform(self).function(z)

    def from_uniform(self, shares: Floats) -> Floats:
        """For a uniform margin. It overwrites `shares`."""
        given = dict(self.parameters)
        if "scale" in given:
            shares *= given["scale"]
        if "loc" in given:
            shares += given["loc"]
        return shares

    @property
    def monotone(self) -> bool:
        """Whether `from_normal` keeps the order of the normal values."""
        return self.name != "fleishman" or fleishman_cubic(**dict(self.parameters)).monotone

    @property
    def finite_variance(self) -> bool:
        return _transform(self).finite_variance

    @property
    def reach(self) -> float:
        """The largest normal value up to which the tails are followed."""
        return 20 if self.name in ("normal", "lognormal", "fleishman") else _LARGEST_Z


NORMAL = Margin.model_construct(name="normal")


def log_sd(skewness: float) -> float:
    """The sigma of exp(sigma z): skewness = c^3 + 3c, where c^2 = exp(sigma^2) - 1."""
    return math.sqrt(math.log1p((2 * math.sinh(math.asinh(skewness / 2) / 3)) ** 2))


def _own_name(written: object) -> str | None:
    try:
        return match_name(written, _OWN, "distribution")
    except InputError:
        return None


def _reachable(given: dict[str, Any]) -> dict[str, float]:
    moments = {match_name(k, _MOMENTS, "parameter", k): number(v) for k, v in given.items()}
    if len(moments) < 2 or not all(abs(value) <= 1e6 for value in moments.values()):
        raise InputError(
            "fleishman needs a skewness and an excess kurtosis, as in "
            "{name: fleishman, skewness: 2, kurtosis: 7}"
        )
    fleishman_cubic(**moments)
    return moments


def _scipy_parameter_names(written: object) -> tuple[str, list[str]]:
    from scipy import stats  # slow to import, and few studies need it

    kinds = (stats.rv_continuous, stats.rv_discrete)
    known = [name for name, value in vars(stats).items() if isinstance(value, kinds)]
    try:
        name = match_name(written, [*_OWN, "fleishman", *_SCIPY_NAMES, *known], "distribution")
    except InputError as error:
        cause = str(error).partition("alid: ")[0]
        own = ", ".join([*_OWN, "fleishman"])
        raise InputError(f"{cause}alid: {own}, or any in scipy.stats") from None
    family = getattr(stats, _SCIPY_NAMES.get(name, name))
    shapes = (family.shapes or "").replace(",", " ").split()
    return name, [*shapes, "loc", *(["scale"] if isinstance(family, stats.rv_continuous) else [])]


@dataclass(frozen=True)
class _Transform:
    function: Callable[[Floats], Floats]
    finite_variance: bool = True


@lru_cache(maxsize=256)
def _transform(margin: Margin) -> _Transform:
    if margin.name == "normal":
        return _Transform(lambda z: z)
    if margin.name == "lognormal":
        return _Transform(lambda z: np.exp(log_sd(margin.skewness or _SKEWNESS) * z))
    if margin.name == "t":
        return _from_scipy("t", {"df": margin.df or _DF})
    if margin.name == "fleishman":
        return _Transform(fleishman_cubic(**dict(margin.parameters)).at)
    if margin.name == "pilot":
        return _from_pilot(np.array(margin.values), margin.is_discrete)
    return _from_scipy(margin.name, dict(margin.parameters))


def _steps(values: Floats, weights: Floats) -> Callable[[Floats], Floats]:
    cuts = ndtri(np.minimum(np.cumsum(weights)[:-1] / weights.sum(), 1))
    return lambda z: values[np.searchsorted(cuts, z)]


def _from_pilot(values: Floats, discrete: bool) -> _Transform:
    distinct, counts = np.unique(values, return_counts=True)
    if len(values) < 5 or len(distinct) < 2:
        raise InputError("a pilot column needs at least 5 values, and they must differ")
    if discrete:
        return _Transform(_steps(distinct, counts.astype(np.float64)))
    # Between the pilot's values the quantiles run straight. A value that is frequent, as at a
    # floor, keeps its share; one that is repeated by chance does not.
    last = np.cumsum(counts) - 1.0
    first = last - counts + 1
    frequent = counts >= max(3, len(values) / 10)
    knots = np.where(frequent, [first, last], (first + last) / 2).T.ravel()
    knots = (knots - knots[0]) / (knots[-1] - knots[0])
    return _Transform(lambda z: np.interp(ndtr(z), knots, np.repeat(distinct, 2)))


def _from_scipy(name: str, parameters: dict[str, float]) -> _Transform:
    from scipy import stats

    family = getattr(stats, _SCIPY_NAMES.get(name, name))
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        try:
            frozen = family(**parameters)
            if np.isnan(frozen.support()).any():
                raise ValueError("its parameters are out of range")
            _refuse_if_slow(name, parameters)
            if isinstance(family, stats.rv_discrete):
                return _Transform(_discrete(frozen))
            # SciPy may integrate for minutes to find a variance that bounds make finite.
            bounded = np.isfinite(frozen.support()).all()
            return _Transform(_continuous(frozen), bool(bounded or np.isfinite(frozen.var())))
        except (ValueError, ArithmeticError, RuntimeError, TypeError, LookupError) as error:
            raise InputError(f"{name} cannot be used: {error}") from None


def _refuse_if_slow(name: str, parameters: dict[str, float]) -> None:
    if name in _TOO_SLOW:
        raise ValueError("SciPy is too slow at its quantiles")
    for key, value in parameters.items():
        if abs(value) > (largest := _TOO_SLOW_BEYOND.get((name, key), math.inf)):
            raise ValueError(f"SciPy is too slow at its quantiles once |{key}| is over {largest:,}")


def _discrete(frozen: Any) -> Callable[[Floats], Floats]:
    low, high = frozen.support()
    start = low if np.isfinite(low) else frozen.median() - _LARGEST_DISCRETE // 2
    values = np.arange(start, min(high, start + _LARGEST_DISCRETE) + 1, dtype=np.float64)
    weights = frozen.pmf(values)
    if not abs(weights.sum() - 1) < 1e-8:
        raise ValueError(f"it spreads over more than {_LARGEST_DISCRETE:,} values")
    return _steps(values[weights > 1e-18], weights[weights > 1e-18])


def _continuous(frozen: Any) -> Callable[[Floats], Floats]:
    """Some of SciPy's quantile functions take milliseconds, so few values are asked for."""
    from scipy.interpolate import PchipInterpolator

    z = np.linspace(-_LARGEST_Z, _LARGEST_Z, 417)
    quantiles = [frozen.ppf(ndtr(point)) if point < 0 else frozen.isf(ndtr(-point)) for point in z]
    if not np.isfinite(quantiles).all():
        raise ValueError("SciPy gives no finite quantiles for its tails")
    for outwards, end in zip((quantiles[208::-1], quantiles[208:]), frozen.support(), strict=True):
        if np.isinf(end) and _stops_short(np.abs(np.subtract(outwards, outwards[0]))):
            raise ValueError("SciPy's quantiles stop growing in its tails, which would be cut off")
    curve = PchipInterpolator(z, np.maximum.accumulate(quantiles))
    return Tabulated(lambda grid: curve(grid.clip(-_LARGEST_Z, _LARGEST_Z)))


def _stops_short(distances: Floats) -> bool:
    """Whether distances from the median halt at once. Those that near a limit slow down first."""
    steps = np.diff(np.maximum.accumulate(distances))
    return bool(((steps[:-1] > 1e-3 * distances[1:-1]) & (steps[1:] < 1e-6 * steps[:-1])).any())
