"""A result on real data in the words and the notation of a paper."""

from corrpower.aggregator.snapshot import Row
from corrpower_schema.spec.declarations import TestDeclaration
from corrpower_worker.association.intervals.coefficient import CoefficientTest
from corrpower_worker.association.kinds import CorrelationTest

_SYMBOLS = {
    "pearson": "r",
    "pearson_permutation": "r",
    "spearman": "r_s",
    "kendall": "tau_b",
    "winsorized": "r_w",
    "percentage_bend": "r_pb",
    "rankit": "r_rankit",
}
UNSIGNED = {
    "dcor": "dCor",
    "hoeffding": "D",
    "hsic": "HSIC",
    "hhg": "HHG",
    "taustar": "tau*",
    "mi_kde": "MI",
    "xi": "xi",
    "hhg_pearson": "statistic",
    "combined": "statistic",
}
"""A plug-in's statistic may have a sign without saying so, so nothing is claimed about it."""


def direction(test: TestDeclaration, statistic: float | None) -> str | None:
    if statistic is None or not isinstance(test, CorrelationTest):
        return None
    return "none" if abs(statistic) < 1e-12 else "positive" if statistic > 0 else "negative"


def apa_line(test: TestDeclaration, row: Row, alpha: float, adjusted: bool) -> str | None:
    """Such as `r(36) = .18, 95% CI [-.15, .47], p = .291`."""
    if row["statistic"] is None or row["p_value"] is None:
        return None
    symbol = "partial " * ("given" in row) + (_SYMBOLS | UNSIGNED).get(test.name, "statistic")
    value = _bounded(row["statistic"]) if test.coefficient_range else f"{row['statistic']:.4g}"
    if row["df"] is None:
        parts = [f"{symbol} = {value}", f"N = {row['n']:,}"]
    else:
        parts = [f"{symbol}({row['df']}) = {value}"]
    if row["ci_low"] is not None:
        limits = f"[{_bounded(row['ci_low'])}, {_bounded(row['ci_high'])}]"
        parts.append(f"{100 * row['ci_level']:g}% CI {limits}")
    parts.append(_p(row["p_value"], alpha) + _question(test))
    if adjusted:
        parts.append(f"Holm-adjusted {_p(row['p_adjusted'], alpha)}")
    return ", ".join(parts)


def _question(test: TestDeclaration) -> str:
    """What the p-value is about, unless that is a two-sided test of zero."""
    if not isinstance(test, CorrelationTest):
        return ""
    null = 0.0
    if isinstance(test, CoefficientTest):
        if test.within is not None:
            return f" (equivalence within ±{_without_zero(f'{test.within:g}')})"
        null = test.against or 0.0
    value = _without_zero(f"{null:g}")
    if side := {"greater": "above", "less": "below"}.get(test.alternative):
        return f" (one-sided, {side} {value})"
    return f" (against {value})" if null else ""


def _p(value: float, alpha: float) -> str:
    """With a further digit wherever rounding would reach or cross alpha."""
    if value < 0.001 <= alpha or value > 0.999:
        return "p < .001" if value < 0.001 else "p > .999"
    if value < 0.001:
        return f"p = {value:.2e}"
    fits = (d for d in range(3, 9) if (round(value, d) - alpha) * (value - alpha) > 0)
    return f"p = {_bounded(value, next(fits, 3))}"


def _bounded(value: float, digits: int = 2) -> str:
    return _without_zero(f"{value:z.{digits}f}")


def _without_zero(number: str) -> str:
    return number.replace("0.", ".", 1)
