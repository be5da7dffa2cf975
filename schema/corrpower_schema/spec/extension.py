"""Joins a stored study with what a user wants to add to it."""

from corrpower_schema.errors import InputError
from corrpower_schema.settings import Limits
from corrpower_schema.spec.fields import canonical_keys
from corrpower_schema.spec.lookup import AnyCatalog
from corrpower_schema.spec.study import Study, resolve_study

_ADDED_TO = ("n", "alpha", "tests", "scenarios")
_FIXED = dict.fromkeys(
    ("seed", "permutations", "resampling_risk", "hypothesis", "nulls"),
    "earlier counts would not stand",
) | {"precision": "it decides where every rate stops"}


def extend_study(earlier: Study, addition: object, catalog: AnyCatalog, limits: Limits) -> Study:
    """`addition` is a whole spec or some of its keys. Its lists are added to the study's."""
    old = earlier.spec.model_dump()
    # Read on its own first, so that a mistake is reported at its place in the addition.
    new = resolve_study(old | canonical_keys(addition), catalog, limits).spec.model_dump()
    for key, reason in _FIXED.items():
        if new[key] != old[key]:
            advice = "leave it out, or submit a new study"
            raise InputError(f"an extension cannot change this, because {reason}; {advice}", key)
    if new["replicates"] < old["replicates"]:
        raise InputError(
            f"the study has {old['replicates']:,} already; give the new total", "replicates"
        )
    joined = {key: old[key] + [v for v in new[key] if v not in old[key]] for key in _ADDED_TO}
    try:
        return resolve_study(new | joined, catalog, limits)
    except InputError as error:
        causes = "; ".join(problem.message for problem in error.problems)
        raise InputError(f"together with the stored study: {causes}") from None
