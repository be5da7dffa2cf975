"""The options with which `run` and `solve` need no file."""

import functools
import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any

import typer

from corrpower.cli.common import emit, settings
from corrpower_schema.errors import InputError

if TYPE_CHECKING:
    from corrpower.inputs.sources import SpecSource

_HELP = {
    "r": "The correlation that would be observed, such as 0.3. Any option may list several.",
    "n": "Sample sizes, such as 50,100.",
    "tests": "As in a spec, such as spearman,dcor; default: pearson.",
    "alternative": "two_sided, greater or less.",
    "alpha": "Default: 0.05.",
    "against": "Test against this correlation, and not zero.",
    "within": "Test for equivalence within plus and minus this.",
    "distribution": "The margins, such as lognormal or '{x: normal, y: exponential}'.",
    "likert": "The number of response categories, such as 5 or '{x: 5}'.",
    "items": "The number of items in a sum score; needs --reliability.",
    "reliability": "Such as 0.8.",
    "covariates": "The number of covariates to control for.",
}


ShowSpec = Annotated[
    bool, typer.Option("--show-spec", help="Print the spec that the options make, and stop.")
]


def print_spec(spec: "SpecSource", overrides: dict[str, Any]) -> None:
    from corrpower.inputs.sources import load_spec
    from corrpower_schema.spec.document import write_document

    with load_spec(spec, settings()).overridden(**overrides) as data:
        emit(write_document(data))


def with_spec_options(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command these options, which it gets together as `options`."""

    @functools.wraps(command)
    def gathering(**given: Any) -> None:
        written = {name: text for name in _HELP if (text := given.pop(name)) is not None}
        command(**given, options={name: _read(name, text) for name, text in written.items()})

    own = [p for p in inspect.signature(command).parameters.values() if p.name != "options"]
    added = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[str | None, typer.Option(f"--{name}", help=text)],
        )
        for name, text in _HELP.items()
    ]
    vars(gathering)["__signature__"] = inspect.Signature([*own, *added])
    gathering.__annotations__ = {p.name: p.annotation for p in [*own, *added]}
    return gathering


def _read(name: str, text: str) -> Any:
    from corrpower_schema.spec.document import read_document

    try:
        values = read_document(f"[{text}]".encode(), 10**6).data
    except InputError as error:
        raise InputError(error.problems[0].message, f"--{name}") from None
    if not values:
        raise InputError("give a value", f"--{name}")
    return values if len(values) > 1 or isinstance(values[0], list) else values[0]
