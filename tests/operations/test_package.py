"""The package's public names, and the names of its modules."""

import inspect
import threading
import typing
from collections import Counter
from functools import cached_property, partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from importlib.metadata import version
from pathlib import Path

import matplotlib.figure
import pandas
import pytest

import corrpower
from corrpower_schema import errors

PUBLIC = {name: getattr(corrpower, name) for name in corrpower.__all__}
NAMES = PUBLIC | {"pandas": pandas, "Figure": matplotlib.figure.Figure}


def given_by(thing):
    """The annotations of what a function returns, or of what a class's public members give."""
    if not inspect.isclass(thing):
        return [typing.get_type_hints(thing, localns=NAMES).get("return")]
    found = [typing.get_type_hints(thing).get(name) for name in _own(thing, "__annotations__")]
    for member in _own(thing, "__dict__").values():
        member = member.func if isinstance(member, cached_property) else member
        if inspect.isfunction(function := getattr(member, "fget", member)):
            found += given_by(function)
    return found


def _own(kind, attribute):
    ours = [base for base in kind.__mro__ if base.__module__.startswith("corrpower")]
    members = (item for base in ours for item in getattr(base, attribute, {}).items())
    return {name: member for name, member in members if not name.startswith("_")}


def classes_in(annotation):
    if inspect.isclass(annotation) and annotation.__module__.startswith("corrpower"):
        yield annotation
    for part in typing.get_args(annotation):
        yield from classes_in(part)


def test_every_type_that_a_caller_receives_or_catches_is_public():
    received = {k for thing in PUBLIC.values() for a in given_by(thing) for k in classes_in(a)}
    caught = {errors.CorrpowerError, errors.Problem, errors.UnavailableError, errors.InputError}
    assert {corrpower.Estimate, corrpower.ChunkError} <= received
    assert {*received, *caught, *errors.InputError.__subclasses__()} <= set(PUBLIC.values())
    assert corrpower.__version__ == version("corrpower")


def test_no_two_modules_share_a_name():
    root = Path(__file__).parents[2]
    paths = [p for part in ("schema", "worker", "services") for p in (root / part).rglob("*.py")]
    names = Counter(path.parent.name if path.stem == "__init__" else path.stem for path in paths)
    assert [name for name, count in names.items() if count > 1] == []


def test_another_web_server_is_not_taken_for_the_service(tmp_path):
    (tmp_path / "studies").write_text("Our studies")
    files = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), files) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        client = corrpower.Client(f"http://127.0.0.1:{server.server_port}")
        with client, pytest.raises(corrpower.InputError, match="no corrpower service"):
            client.list()
