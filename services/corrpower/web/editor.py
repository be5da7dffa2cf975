"""The spec editor."""

import re
import secrets
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool

from corrpower.api.answers import with_spec
from corrpower.api.routing import in_lane
from corrpower.inputs.sources import PRESETS
from corrpower.operations.local import Studies
from corrpower.web import key_help, understanding
from corrpower.web.skin import Form, page, pages, redirect
from corrpower_schema.errors import InputError
from corrpower_schema.spec.fields import canonical, digest, match_name

router = pages("/ui/editor")

_COMMAND = re.compile(r"(?m)^# +corrpower .*\n")
_FIRST_SPEC = """\
# What power do I have for a correlation of 0.3?
name: my study
replicates: 10000
n: [40, 85, 150]
tests: [pearson, spearman]
scenarios:
  - model: bivariate
    r: [0, 0.3]  # 0 gives the type I error
"""


class Example(NamedTuple):
    text: str

    @property
    def gist(self) -> str:
        """The first sentence of its opening comment."""
        comment = " ".join(re.findall(r"(?m)^# (.*)", self.text))
        return re.split(r"(?<=[?.])(?<!al\.) ", comment)[0]


@cache
def examples() -> dict[str, Example]:
    """The presets and the installed examples, without the commands that run them."""
    installed = sorted(files("corrpower_examples").iterdir(), key=lambda file: file.name)
    texts = {file.name: file.read_text("utf-8") for file in [*PRESETS.values(), *installed]}
    return {
        canonical(name.removesuffix(".yaml")): Example(_COMMAND.sub("", text))
        for name, text in texts.items()
    }


async def _editor(request: Request, text: str, status: int = 200, **found: Any) -> Response:
    values: dict[str, Any] = {
        "text": text,
        "origin": digest(text),
        "key": secrets.token_hex(16),
        "examples": examples(),
        "topics": await run_in_threadpool(key_help.topics),
        "problems": [],
        "understood": None,
    }
    return page(request, "editor.html", status, **values | found)


@router.get("")
async def open_spec(
    request: Request, spec: str = _FIRST_SPEC, example: str = "", study: str = ""
) -> Response:
    if example:
        spec = examples()[match_name(example, examples(), "example")].text
    elif study:
        spec = await in_lane(request, understanding.spec_text, study)
    return await _editor(request, spec)


@router.post("")
async def check_or_run(request: Request, form: Form) -> Response:
    text = form.get("spec", "")
    try:
        if "run" in form:
            # One study comes of a double click, and another only of another text.
            once = f"web {digest([form.get('key') or secrets.token_hex(16), text])}"
            status = await in_lane(
                request, with_spec, Studies.submit, text.encode(), idempotency_key=once
            )
            return redirect(request, f"/ui/studies/{status.id}")
        understood, cost = await in_lane(
            request, with_spec, understanding.of_document, text.encode()
        )
    except InputError as error:
        return await _editor(request, text, 422, problems=error.problems, refused="run" in form)
    return await _editor(request, text, understood=understood, cost=cost)
