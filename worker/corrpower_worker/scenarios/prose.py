"""Margins, measurement and the built-in models' options in a researcher's words."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from corrpower_schema.spec.phrases import Term, counted, figure, listed, percent
from corrpower_worker.scenarios.covariates import Covariates
from corrpower_worker.scenarios.fleishman import fleishman_cubic
from corrpower_worker.scenarios.margins import NORMAL, Margin
from corrpower_worker.scenarios.options import Outliers, Pair, RangeRestriction
from corrpower_worker.scenarios.relationships import NAMED

_FAMILIES = {
    **{"norm": "normal", "expon": "exponential", "binom": "binomial", "poisson": "Poisson"},
    **{"chi2": "chi-square", "chi_square": "chi-square", "cauchy": "Cauchy", "laplace": "Laplace"},
    **{"weibull": "Weibull", "weibull_min": "Weibull", "nbinom": "negative binomial"},
    **{"lognorm": "lognormal", "skewnorm": "skew-normal", "bernoulli": "Bernoulli"},
}
_SHAPES = {
    **{"mean_independence": "flat", "linear": "linear", "inverted_u": "an inverted U"},
    **{"negative_exponential": "negative exponential", "cyclic": "cyclic"},
    "missed_moderator": "a missed moderator",
}
_ERRORS = {
    "normal": "normal",
    "skewed": "skewed (Weibull with shape 1.5)",
    "heavy_tailed": "heavy-tailed (Student's t with 6 degrees of freedom)",
    "heteroscedastic": "heteroscedastic (proportional to X times a normal value)",
}


def margin_text(margin: Margin) -> str:
    """A `t` or `lognormal` without a parameter of its own is left without one."""
    if margin.values:
        return f"that of the pilot variable “{margin.label}” ({len(margin.values):,} values)"
    if margin.name == "normal":
        return "standard normal"
    if margin.name == "t":
        return "Student's t" + (
            f" with {_amount(margin.df, 'degree')} of freedom" if margin.df else ""
        )
    if margin.name == "lognormal":
        return "lognormal" + (
            f" with skewness {figure(margin.skewness)}" if margin.skewness else ""
        )
    if margin.name == "fleishman":
        kurtosis, skewness = (figure(value) for _, value in margin.parameters)
        return f"Fleishman's (skewness {skewness}, excess kurtosis {kurtosis})"
    if margin.name == "uniform":
        bounds = {"loc": 0.0, "scale": 1.0} | dict(margin.parameters)
        return f"uniform from {figure(bounds['loc'])} to {figure(sum(bounds.values()))}"
    given = ", ".join(f"{key} = {figure(value)}" for key, value in margin.parameters)
    return f"{_FAMILIES.get(margin.name, margin.name)} ({given or 'in standard form'})"


def _margin_meaning(margin: Margin) -> Iterator[str]:
    if margin.values:
        how = (
            "took its observed values with their observed frequencies"
            if margin.is_discrete
            else "was interpolated linearly between its observed quantiles"
        )
        yield f"The distribution of the pilot variable “{margin.label}” {how}."
    elif margin.name == "fleishman":
        b, c, d = fleishman_cubic(**dict(margin.parameters))
        yield (
            f"{margin_text(margin).replace(' (', ' distribution (')} was that of the cubic "
            f"-c + bZ + cZ^2 + dZ^3 in a standard normal Z, with b = {b:.4f}, c = {c + 0:.4f} and "
            f"d = {d + 0:.4f}{'' if margin.monotone else ', which is not monotone'}."
        )
    elif not margin.is_own and margin.name != "uniform":
        yield "Distributions' parameters are named as in SciPy, by default with loc 0 and scale 1."


def _margins_meaning(pair: Pair[Margin]) -> Iterator[str]:
    for margin in (pair.x or NORMAL, pair.y or NORMAL):
        if margin.name == "t":
            yield (
                "A t variable was made by dividing a normal one by the square root of its own "
                "independent chi-square variable over the degrees of freedom."
            )
        elif margin.name == "fleishman":
            yield "Rho is the correlation of the normal variables, before Fleishman's cubic."
        elif margin != NORMAL:
            yield (
                "A normal variable was given another distribution through that distribution's "
                "quantile function, so rho is the correlation before this transformation."
            )
        yield from _margin_meaning(margin)


def draws_text(margins: Mapping[str, Margin]) -> str:
    each = (f"{name} ~ {margin_text(margin.with_defaults)}" for name, margin in margins.items())
    return f"({'; '.join(each)})"


def draws_meaning(margins: Mapping[str, Margin]) -> Iterator[str]:
    for margin in margins.values():
        yield from _margin_meaning(margin)


def _formula_meaning(formula: str) -> Iterator[str]:
    if "<" in formula or ">" in formula:
        yield "In a formula, a comparison is 1 where it holds and 0 elsewhere."
    if "norm(" in formula:
        yield "The standard normal distribution function is written pnorm, and its inverse qnorm."


def _amount(value: float, noun: str) -> str:
    return f"{figure(value)} {noun}{'s' * (value != 1)}"


def _for_each(text: Callable[[Any], str], unset: Any = None) -> Callable[[Pair[Any]], str]:
    def both(pair: Pair[Any]) -> str:
        x, y = (unset if value is None else value for value in (pair.x, pair.y))
        if x == y:
            return f"{text(x)} for both variables"
        if None in (x, y):
            return f"{text(x)} for X only" if y is None else f"{text(y)} for Y only"
        return f"{text(x)} for X and {text(y)} for Y"

    return both


def _categories(value: int | tuple[float, ...]) -> str:
    if isinstance(value, int):
        return f"{value} equally likely categories"
    return f"{len(value)} categories ({', '.join(map(percent, value))})"


def _restriction(kept: RangeRestriction) -> str:
    variable = kept.variable.upper()
    if kept.high == 1 or kept.low == 0:
        return f"the {'top' if kept.high == 1 else 'bottom'} {percent(kept.kept)} on {variable}"
    return f"from the {figure(kept.low)} to the {figure(kept.high)} quantile of {variable}"


def _outliers(outliers: Outliers) -> str:
    if not any(outliers.shifts):
        return "none"
    who = (
        f"{counted(outliers.count, 'observation')} of each sample"
        if outliers.count
        else f"each observation with probability {figure(outliers.share or 0)}"
    )
    moves = (
        f"{'up' if s > 0 else 'down'} in {v}"
        for v, s in zip("XY", outliers.shifts, strict=True)
        if s
    )
    size = _amount(abs(outliers.size), "standard deviation")
    return f"a shift of {size} ({listed(moves)}) in {who}"


def _covariates(given: Covariates) -> str:
    related = (
        f"correlated {figure(given.x)} with X and {figure(given.y)} with Y"
        if given.x or given.y
        else "unrelated to X and Y"
    )
    measured = f", measured with reliability {figure(given.reliability)}" * (given.reliability < 1)
    return f"{given.count} ({'their sum ' * (given.count > 1)}{related}{measured})"


def _covariates_meaning(_: Covariates) -> Iterator[str]:
    yield (
        "Covariates were independent and standard normal, and their stated correlations were those "
        "of the true scores. Rho was then the partial correlation of the true scores, which was 0 "
        "under the null hypothesis, and r the partial correlation as measured."
    )


def _relationship(name: str) -> str:
    if name in NAMED:
        return f"{_SHAPES[name]} (f(X) = {NAMED[name].text})"
    return f"f(x) = {name.replace(' ** ', '^')}"


def _said(sentence: str) -> Callable[[Any], list[str]]:
    return lambda _: [sentence]


_DEPENDENCE = {
    "kept": "kept",
    "removed": "removed by taking X and Y, outliers included, from separate samples",
    "removed_before_outliers": "removed by taking X and Y from separate samples, "
    "before any outliers were added",
}

MEASUREMENT = {
    "range_restriction": Term(
        "the sampled range",
        _restriction,
        _said("Under range restriction, cases were drawn until n of them fell in the range."),
        unset="unrestricted",
    ),
    "reliability": Term(
        "the reliability",
        _for_each(figure),
        _said(
            "Reliability was the share of a variable's variance that remained true variance once "
            "independent normal measurement error had been added."
        ),
        unset="perfect",
    ),
    "items": Term(
        "the number of items",
        _for_each(str, 1),
        _said(
            "A variable with several items was the sum of parallel ones. Its reliability was that "
            "of the sum before any cuts; response categories applied to each item, and a floor or "
            "ceiling then to the sum."
        ),
        unset="1",
    ),
    "floor": Term(
        "the share at the floor",
        _for_each(percent),
        _said("A floor gave the lowest share of the population one and the same score."),
    ),
    "ceiling": Term(
        "the share at the ceiling",
        _for_each(percent),
        _said("A ceiling gave the highest share of the population one and the same score."),
    ),
    "likert": Term(
        "the response scale",
        _for_each(_categories),
        _said("Response categories were cut at population quantiles, and scored 1, 2 and so on."),
        unset="left as drawn",
    ),
    "outliers": Term(
        "the contamination",
        _outliers,
        _said("Outliers were moved last, in standard deviations of the population without them."),
    ),
    "dependence": Term("the dependence", _DEPENDENCE.__getitem__),
}
BIVARIATE = {
    "r": Term(
        "the observed correlation r",
        figure,
        _said(
            "Rho was chosen so that the Pearson correlation in the population, as measured but "
            "without outliers, was r."
        ),
    ),
    "rho": Term("the correlation rho", figure),
    "covariates": Term("the number of covariates", _covariates, _covariates_meaning),
    "distribution": Term("the distribution", _for_each(margin_text, NORMAL), _margins_meaning),
    "df": Term("the number of degrees of freedom of t", figure),
    "skewness": Term("the skewness of the lognormal", figure),
    **MEASUREMENT,
}
SIGNAL_NOISE = {
    "relationship": Term("the relationship", _relationship),
    "strength": Term(
        "the strength", lambda s: s if isinstance(s, str) else f"{percent(s)} of Y's variance"
    ),
    "noise_sd": Term("sigma", figure),
    "error": Term("the error", _ERRORS.__getitem__),
    "x_distribution": Term(
        "the distribution of X", lambda m: margin_text(m.with_defaults), _margin_meaning
    ),
    **MEASUREMENT,
}
FORMULAS = {
    "draw": Term("the set of draws", draws_text),
    "x": Term("the formula for X", lambda text: text.replace(" ** ", "^"), _formula_meaning),
    "y": Term("the formula for Y", lambda text: text.replace(" ** ", "^"), _formula_meaning),
    **MEASUREMENT,
}


def strength_meaning(relationship: str, shares: dict[str, float]) -> str:
    if relationship in NAMED and (sds := NAMED[relationship].noise_sds):
        levels = listed(f"{figure(sd)} ({label})" for label, sd in sds.items())
        return (
            f"Where the relationship was {_SHAPES[relationship]}, strength set sigma to {levels}."
        )
    levels = listed(f"{percent(share)} ({label})" for label, share in shares.items())
    return (
        "Where the mean of Y depended on X, strength set sigma so that f(X) explained "
        f"{levels} of Y's variance."
    )
