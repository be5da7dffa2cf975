"""Once a spec is refused, finds its other mistakes too, so that one pass can mend them all."""

import itertools
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial

from corrpower_schema.errors import InputError, Problem
from corrpower_schema.spec.blocks import factor_levels, scenario_at
from corrpower_schema.spec.fields import MAX_PROBLEMS, as_list, canonical
from corrpower_schema.spec.lookup import AnyCatalog

_MAX_TRIALS = 500

_Trial = tuple[str, int, Callable[[], object]]


@contextmanager
def reporting_all(data: object, catalog: AnyCatalog) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        problems: list[Problem] = error.problems
        for key, index, trial in itertools.islice(_trials(data, catalog), _MAX_TRIALS):
            try:
                trial()
            except InputError as another:
                problems += another.within(key, index).problems
        raise InputError(list(dict.fromkeys(problems))[:MAX_PROBLEMS]) from None


def _trials(data: object, catalog: AnyCatalog) -> Iterator[_Trial]:
    """Each test on its own, and each level of each block beside the others' first."""
    given = {canonical(k): as_list(v) for k, v in data.items()} if isinstance(data, Mapping) else {}
    for index, entry in enumerate(given.get("tests", [])):
        yield "tests", index, partial(catalog.labelled_tests, entry)
    for index, written in enumerate(given.get("scenarios", [])):
        try:
            block = factor_levels(written)
        except InputError:
            yield "scenarios", index, partial(factor_levels, written)
            continue
        for factor, levels in enumerate(block.values()):
            for level in range(factor > 0, len(levels)):
                choice = [level * (other == factor) for other in range(len(block))]
                yield "scenarios", index, partial(scenario_at, block, choice, catalog)
