"""HTML from templates, which escape everything that they are given."""

from functools import cache
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from corrpower.presentation.layout import paged, words


@cache
def _environment() -> Environment:
    loaders = [PackageLoader("corrpower", f"{part}/templates") for part in ("presentation", "web")]
    environment = Environment(
        loader=ChoiceLoader(loaders),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(paged=paged, words=words)
    return environment


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)
