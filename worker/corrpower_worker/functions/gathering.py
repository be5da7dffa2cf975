"""Takes the functions out of a spec, and into a catalog of the run's own."""

import inspect
import itertools
import re
import secrets
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from corrpower_schema.errors import InputError
from corrpower_schema.spec.fields import as_list, canonical, canonical_keys, match_name
from corrpower_schema.spec.lookup import Catalog
from corrpower_worker.association.kinds import AssociationTest
from corrpower_worker.catalog import FullCatalog, catalog
from corrpower_worker.functions.calling import Function, Role, is_users
from corrpower_worker.functions.declared import BASES, declaration_of
from corrpower_worker.scenarios.scenario import Scenario


@dataclass(frozen=True)
class FunctionCatalog(Catalog[AssociationTest, Scenario]):
    functions: tuple[Function, ...] = ()
    token: str = ""
    """Stands for the digest of their code, which cannot be known."""


def catalog_with(functions: Iterable[Function], token: str) -> FunctionCatalog:
    tests, models, code = dict(catalog().tests), dict(catalog().models), dict(catalog().code)
    for function in (functions := tuple(functions)):
        kind = declaration_of(function)
        (models if function.role == "model" else tests)[function.name] = kind
        code[kind] = token
    return FunctionCatalog(tests, models, code, functions, token)


def gathered(spec: Mapping[str, Any]) -> tuple[dict[str, Any], FullCatalog]:
    """The spec with names in the place of its functions, and the catalog that knows them."""
    found: list[Function] = []
    named = canonical_keys(spec)
    for key, naming in (("tests", "name"), ("scenarios", "model")):
        if key in named:
            named[key] = _entries(named, key, naming, found)
    # A function can change while its source does not, so no two runs count as the same.
    return named, catalog_with(found, secrets.token_hex(8)) if found else catalog()


def _entries(holder: dict[str, Any], key: str, naming: str, found: list[Function]) -> list[Any]:
    entries = as_list(holder[key])
    for index, entry in enumerate(entries):
        if not (callable(entry) or isinstance(entry, Mapping)):
            continue
        try:
            entry = entries[index] = canonical_keys({naming: entry} if callable(entry) else entry)
            if callable(entry.get(naming)):
                entry |= _register(entry, naming, found)
            elif naming == "name" and canonical(entry.get("name")) == "combined" and "of" in entry:
                entry["of"] = _entries(entry, "of", naming, found)
        except InputError as error:
            raise error.within(key, index) from None
    return entries


def _register(entry: dict[str, Any], naming: str, found: list[Function]) -> dict[str, str]:
    code = entry[naming]
    if entry.get("permute") is False:
        del entry["permute"]
    role = _role(entry, naming)
    function = next((f for f in found if f.code is code and f.role == role), None)
    if function is None:
        taken = {*catalog().tests, *catalog().models, *(f.name for f in found)}
        found.append(function := Function(_free_name(code, taken), role, code, set()))
    function.options.update(options := _options(entry, naming))
    _check_options(function, options)
    own = is_users(getattr(getattr(code, "__code__", None), "co_filename", "<frozen>"))
    summary = (code.__doc__ or "").strip().partition("\n")[0].rstrip(".")[:200] if own else ""
    return {naming: function.name, "function": summary}


def _role(entry: Mapping[str, Any], naming: str) -> Role:
    return "model" if naming == "model" else "statistic" if "permute" in entry else "p_value"


def _options(entry: Mapping[str, Any], naming: str) -> set[str]:
    """The keys that are the function's, and not ours."""
    return entry.keys() - {naming, "label", *BASES[_role(entry, naming)].model_fields}


def _free_name(code: Callable[..., Any], taken: set[str]) -> str:
    written = getattr(getattr(code, "func", code), "__name__", type(code).__name__)
    name = re.sub(r"\W", "", canonical(written))[:60] or "function"
    numbered = (f"{name}_{number}" for number in itertools.count(2))
    return next(free for free in itertools.chain([name], numbered) if free not in taken)


def _check_options(function: Function, given: set[str]) -> None:
    base, kinds = BASES[function.role], inspect.Parameter
    parameters = function.parameters()
    variable = (kinds.VAR_POSITIONAL, kinds.VAR_KEYWORD)
    own = {canonical(p.name): p for p in parameters if p.kind not in variable}
    for key in sorted(given):
        if function.role != "model" and key in ("interval", "against", "within"):
            raise InputError("only the built-in signed coefficients have this", key)
        if not any(p.kind == kinds.VAR_KEYWORD for p in parameters):
            match_name(key, [*own, *(k for k in base.model_fields if k != "function")], "key", key)
    for key in sorted(given | own.keys() & base.model_fields.keys()):
        if key in base.model_fields or key.startswith("_") or key == "source" or hasattr(base, key):
            cause = f"{key} has a meaning of its own; give {function.name}'s parameter another name"
            raise InputError(cause, key)
    for key, parameter in own.items():
        if parameter.default is kinds.empty and key not in given:
            first = "random, n" if function.role == "model" else "x, y"
            raise InputError(f"{function.name} needs a value for this, after ({first})", key)


def describing(tests: Iterable[Any], scenarios: Iterable[Any]) -> FullCatalog:
    """A catalog that can put a stored study's functions into words, though not call them."""
    found: dict[str, Function] = {}

    def note(entries: Iterable[Any], naming: str) -> None:
        for entry in (entry for entry in entries if isinstance(entry, Mapping)):
            if "function" in entry and "function" not in _fields(entry[naming]):
                absent = Function(entry[naming], _role(entry, naming), _absent, set())
                found.setdefault(absent.name, absent).options.update(_options(entry, naming))
            elif naming == "name":
                note(as_list(entry.get("of")), naming)

    note(tests, "name")
    note(scenarios, "model")
    return catalog_with(found.values(), "")


def _fields(name: str) -> Iterable[str]:
    """Of the installed plug-in with this name."""
    kind = catalog().tests.get(name) or catalog().models.get(name)
    return kind.model_fields if kind else ()


def _absent(*arguments: object) -> None:
    raise LookupError("a study does not store its functions")
