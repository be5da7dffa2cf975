"""Labels and advice for drawn studies, judged by numpy and SciPy."""

import numpy as np
from hypothesis import given, reject, settings
from hypothesis import strategies as st
from scipy import stats

import corrpower
from tests.support.specs import spec, study_of

CLEARLY = 6
SIDES = {"two_sided": 0, "greater": 1, "less": -1}
SIGNED = [{"name": name, "alternative": side} for name in ("pearson", "spearman") for side in SIDES]
MARGINS = [
    *("normal", "lognormal", "t", "uniform", "exponential"),
    {"name": "poisson", "mu": 3},
    {"name": "bernoulli", "p": 0.1},
]
MONOTONE = {"linear": 1, "negative_exponential": 1, "0 - x": -1, "x > 0.5": 1}
SHAPES = [*MONOTONE, "inverted_u", "cyclic", "abs(x - 0.5)", "min(x, 0.5)"]
ERRORS = st.sampled_from(["normal", "skewed", "heavy_tailed", "heteroscedastic"])
OPTIONS = {
    "range_restriction": [0.4, {"variable": "y", "low": 0.5}, {"variable": "y", "high": 0.7}],
    "reliability": [0.8, {"y": 0.6}],
    "floor": [0.2, {"y": 0.7}, {"x": 0.6}],
    "ceiling": [0.15, {"y": 0.25}],
    "likert": [2, 5, {"x": 2}, {"y": [0.97, 0.03]}, {"x": [0.1, 0.2, 0.7], "y": 7}],
    "outliers": [1, 0.05, {"count": 1, "place": "both"}, {"count": 2, "place": "opposite"}],
    "dependence": ["removed", "removed_before_outliers"],
}


@st.composite
def scenarios(draw, margins, most_options):
    margin = st.sampled_from(margins)
    if draw(st.integers(0, 2)) == 2:
        block = {"model": "bivariate", "rho": draw(st.sampled_from([0.5, -0.4, 0]))}
        block["distribution"] = {"x": draw(margin), "y": draw(margin)}
    else:
        shape = draw(st.sampled_from([*SHAPES, "mean_independence", "missed_moderator"]))
        block = {"model": "signal_noise", "relationship": shape, "error": draw(ERRORS)}
        block["strength"] = draw(st.sampled_from(["low", "medium"]))
        # exp(-X) of a t variable has no variance to take a share of.
        block["x_distribution"] = "normal" if "exp" in shape else draw(margin)
    names = draw(st.lists(st.sampled_from(list(OPTIONS)), max_size=most_options, unique=True))
    return block | {name: draw(st.sampled_from(OPTIONS[name])) for name in names}


def checked(document):
    try:
        return study_of(document)
    except corrpower.InputError:  # such as a floor that leaves a variable constant
        reject()


def correlation(x, y):
    """Of all rows together, with its standard error by the jackknife over rows."""
    moments = np.stack([v.mean(axis=1) for v in (x, y, x * x, y * y, x * y)])
    mx, my, xx, yy, xy = (moments.sum(axis=1, keepdims=True) - moments) / (len(x) - 1)
    without_one = (xy - mx * my) / np.sqrt((xx - mx**2) * (yy - my**2))
    return without_one.mean(), without_one.std() * (len(x) - 1) ** 0.5


def independence_pvalue(x, y):
    def bins(values, count):
        cuts = np.quantile(values[0], np.arange(1, count) / count)
        return np.searchsorted(np.unique([*cuts, values.min()]), values.ravel())

    tables = (stats.contingency.crosstab(bins(x, k), bins(y, k)).count for k in (3, 12))
    return min(stats.chi2_contingency(table).pvalue for table in tables)


@settings(max_examples=60)
@given(scenarios([*MARGINS, "pilot"], 3), st.sampled_from(["independence", "zero_correlation"]))
def test_truths_agree_with_a_large_sample(tmp_path_factory, block, hypothesis):
    pilot = tmp_path_factory.getbasetemp() / "pilot.csv"
    pilot.write_text("score\n" + "".join(f"{k * k % 23 / 8 - 1}\n" for k in range(40)))

    def with_pilot(value):
        if isinstance(value, dict):
            return {key: with_pilot(inner) for key, inner in value.items()}
        return {"file": str(pilot), "column": "score"} if value == "pilot" else value

    others = [{"name": "combined", "of": ["pearson", "spearman"]}]
    others += [{"name": "dcor"}] * (hypothesis == "independence")
    document = spec(n=20, tests=SIGNED + others, scenarios=with_pilot(block), hypothesis=hypothesis)
    (cell,) = checked(document).cells
    target = cell.scenario.model_copy(update={"outliers": None})
    x, y = target.replicates(seed=99, n=2**12, start=0, stop=64)
    ranks = (stats.rankdata(v).reshape(v.shape) for v in (x, y))
    found = {"pearson": correlation(x, y), "spearman": correlation(*ranks)}

    r, error = found["pearson"]
    assert abs(cell.population_r - r) < CLEARLY * error + 0.001
    independent = independence_pvalue(x, y) > 1e-5
    for test, truth in zip(SIGNED, cell.truths, strict=False):
        value, error = found[test["name"]]
        sign = np.sign(value) * (abs(value) > CLEARLY * error)
        side = SIDES[test["alternative"]]
        assert truth.direction * sign >= 0, test
        if sign:
            assert truth.null_holds == (side == -sign), test
            assert not truth.on_edge, test
        elif hypothesis == "independence" and not side:
            assert truth.null_holds == independent, test
        plain = block.get("error") != "heteroscedastic" and "range_restriction" not in block
        if sign and plain and ("rho" in block or block["relationship"] in MONOTONE):
            assert truth.direction == (0 if truth.null_holds else sign), test
    pearson, spearman, both = cell.truths[0], cell.truths[3], cell.truths[len(SIGNED)]
    assert both.null_holds == (pearson.null_holds and spearman.null_holds)
    if hypothesis == "independence":
        assert (cell.truths[-1].null_holds, cell.truths[-1].direction) == (independent, 0)
    else:
        assert pearson.null_holds == (cell.population_r == 0)


@settings(max_examples=12)
@given(
    st.lists(scenarios(MARGINS, 1), min_size=1, max_size=2),
    st.sampled_from(list(SIDES)),
    st.sampled_from([0.15, 0.03]),
)
def test_no_advice_stays_with_a_test_that_another_beats(blocks, side, max_loss):
    tests = [*SIGNED[::3], {"name": "kendall", "alternative": side}, "rankit", "xi"]
    document = spec(n=[12, 30], replicates=3000, tests=tests, scenarios=blocks, nulls="matched")
    checked(document)
    results = corrpower.run(document)
    rows = results.to_pandas()
    rows["power"] = (rows.rejections - rows.wrong_sign) / rows.replicates * (rows.kind == "power")
    power = rows[rows.cell.isin(rows.cell[rows.kind == "power"])].pivot(
        index="cell", columns="test", values="power"
    )
    sizes = rows[rows.kind == "type_i_error"].groupby("test").rate.max()
    noise = 2 / 3000**0.5
    valid = results.compare().valid
    assert (sizes.reindex(valid).fillna(0) < 0.08).all()
    for baseline in valid if len(power) else ():
        found = results.compare(baseline, max_loss=max_loss)
        assert set(found.recommended) <= set(valid)
        if "stay with" not in found.advice[0]:
            continue
        # A gain that excess size could explain is none.
        for other in (test for test in valid if sizes.get(test, 0) < 0.057):
            gains = power[other] - power[baseline]
            safe = -gains.min() + noise < min(max_loss, gains.max())
            assert not (safe and gains.mean() > noise), (baseline, other)
