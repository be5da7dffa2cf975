"""The planner's fields. Choices, defaults and help are the declarations' own where they exist."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache

from corrpower.solving.goal import Goal
from corrpower.web.key_help import topic
from corrpower_schema.spec.fields import Section
from corrpower_schema.spec.phrases import capitalized
from corrpower_schema.spec.top_level import StudySpec
from corrpower_worker.catalog import catalog
from corrpower_worker.scenarios.bivariate import Bivariate
from corrpower_worker.scenarios.relationships import NAMED
from corrpower_worker.scenarios.signal_noise import EXPLAINED, SignalNoise

QUESTIONS = {
    "n": "How many participants do I need?",
    "power": "What power does my sample have?",
    "r": "What is the smallest effect I can detect?",
    "test": "Which test should I use?",
}
KINDS = {
    "normal": "Continuous",
    "skewed": "Skewed",
    "likert": "A Likert item",
    "sum": "A sum score",
    "pilot": "Like my pilot data",
}
USUAL_TESTS = ("pearson", "spearman", "kendall", "dcor")


@dataclass(frozen=True)
class Field:
    label: str
    default: object
    help: str = ""
    choices: Mapping[str, str] = field(default_factory=dict)
    when: Mapping[str, list[str]] = field(default_factory=dict)
    """It is asked only while these other fields have one of these values."""
    rare: bool = False


def _declared(section: type[Section], name: str) -> str:
    """The first clause of the option's own help."""
    meaning = next(key.meaning for key in topic(section).keys if key.name == name)
    return meaning.replace("`", "").partition(";")[0].rstrip(".") + "."


def _rare(label: str, section: type[Section], name: str, **when: str) -> Field:
    default, only = section.model_fields[name].default, {k: v.split() for k, v in when.items()}
    return Field(label, default or 0, _declared(section, name), when=only, rare=True)


@cache
def offered_tests() -> dict[str, tuple[str, str]]:
    """The title and the help of each test that needs no options, the usual ones first."""
    tests = catalog().tests
    found = {}
    for name in (name for name in (*USUAL_TESTS, *tests) if not tests[name].example):
        test = catalog().typical(name)
        summary = (test.__doc__ or "").strip().partition("\n")[0].rstrip(".")
        title = vars(type(test)).get("title") or summary or name
        sees = (
            "a rise or a fall" if "alternative" in type(test).model_fields else "other shapes too"
        )
        ranks = ", in ranks alone" * test.rank_based
        slow = "; slow in large samples" * test.quadratic
        found[name] = capitalized(title.removeprefix("the ")), f"Sees {sees}{ranks}{slow}."
    return found


def _variable(v: str) -> dict[str, Field]:
    def of(*kinds: str) -> dict[str, list[str]]:
        return {f"{v}_kind": list(kinds)}

    skewness = Bivariate.model_fields["skewness"].default
    return {
        f"{v}_kind": Field(f"Variable {v.upper()}", "normal", "How its scores look.", KINDS),
        f"{v}_skewness": Field(
            "Skewness",
            skewness,
            "Of a lognormal. For a left tail, plan for the reversed scores.",
            when=of("skewed"),
        ),
        f"{v}_likert": Field(
            "Response categories", 5, "Each is chosen equally often.", when=of("likert", "sum")
        ),
        f"{v}_items": Field("Items", 7, "How many are summed.", when=of("sum")),
        f"{v}_reliability": Field(
            "Reliability", 0.8, _declared(Bivariate, "reliability"), when=of("sum")
        ),
    }


@cache
def fields() -> dict[str, Field]:
    curves = [name for name in NAMED if name not in ("linear", "mean_independence")]
    shapes = {name: capitalized(SignalNoise.terms["relationship"].value(name)) for name in curves}
    effect = {"question": ["n", "power", "test"]}
    shares = ", ".join(f"{share:.0%}" for share in EXPLAINED.values())
    sides = {"two_sided": "Two-sided", "greater": "Positive only", "less": "Negative only"}
    return {
        "question": Field("What do you want to know?", "n", choices=QUESTIONS),
        "n": Field(
            "Participants",
            100,
            "Those with a score on both variables.",
            when={"question": ["power", "r", "test"]},
        ),
        "power": Field(
            "Power",
            Goal().power,
            _declared(Goal, "power"),
            when={"question": ["n", "r"]},
        ),
        **_variable("x"),
        **_variable("y"),
        "shape": Field(
            "Shape",
            "linear",
            "How Y changes with X.",
            {"linear": "Rising or falling", **shapes},
            when=effect,
        ),
        "r": Field(
            "Correlation, r",
            0.3,
            _declared(Bivariate, "r"),
            when=effect | {"shape": ["linear"]},
        ),
        "strength": Field(
            "Strength",
            "low",
            f"Where Y's mean follows X, the curve explains {shares} of its variance.",
            {name: capitalized(name) for name in EXPLAINED},
            when=effect | {"shape": curves},
        ),
        "alpha": Field("Alpha", 0.05, "The significance level.", rare=True),
        "alternative": Field(
            "Direction", "two_sided", "Which correlations count as a finding.", sides, rare=True
        ),
        "dropout": _rare("Dropout", Goal, "dropout", question="n"),
        "comparisons": _rare("Comparisons", Goal, "comparisons", question="n r"),
        "covariates": Field("Covariates", 0, "With any, r is the partial correlation.", rare=True),
        "outliers": Field(
            "Outliers",
            0,
            "So many in Y, or a share below 1. They do not count in r.",
            rare=True,
        ),
        "max_n": Field(
            "Limit on n",
            0,
            f"{_declared(Goal, 'max_n')} With 0, it is chosen for you.",
            when={"question": ["n"]},
            rare=True,
        ),
        "replicates": _rare("Replicates", StudySpec, "replicates"),
        "seed": Field("Seed", 0, "The same seed draws the same data.", rare=True),
    }
