"""How names and numbers are read in a spec, and how a mistake in one is worded."""

import difflib
import hashlib
import json
import re
from collections.abc import Collection, Mapping
from functools import lru_cache
from typing import Annotated, Any, ClassVar, Self, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    GetCoreSchemaHandler,
    GetJsonSchemaHandler,
    ModelWrapValidatorHandler,
    ValidationError,
    model_validator,
)
from pydantic_core import CoreSchema, ErrorDetails, core_schema

from corrpower_schema.errors import InputError, Problem

# "10.000" is ten to one reader and ten thousand to another.
DOTTED_THOUSANDS = re.compile(r"[1-9]\d{0,2}\.000")
MAX_PROBLEMS = 20
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")


def digest(content: object) -> str:
    """A 64-bit name for JSON content, the same on every machine."""
    text = json.dumps(content, sort_keys=True, separators=(",", ":"))
    return hashlib.blake2b(text.encode(), digest_size=8).hexdigest()


def canonical(name: object) -> str:
    """Names match whatever their letter case, and with `-` or a space for `_`."""
    return str(name).strip().lower().replace("-", "_").replace(" ", "_")


def shown(value: object) -> str:
    text = "nothing" if value is None else repr(value)
    text = text.removesuffix(".0") if isinstance(value, float) else text
    return text if len(text) <= 60 else text[:57] + "..."


def describe(value: Any) -> Any:
    """A setting as one value of a table's column."""
    if isinstance(value, list):
        return "/".join(str(describe(item)) for item in value)
    if not isinstance(value, dict):
        return value
    if {"values", "label"} <= value.keys():
        return f"pilot {value['label']}"
    parts = ", ".join(
        f"{k}={describe(v)}" for k, v in value.items() if k != "name" and v is not None
    )
    return f"{value['name']}({parts})" if "name" in value else parts


def match_name(name: object, valid: Collection[str], what: str, *place: str | int) -> str:
    """The valid name that `name` spells, or an error that offers the nearest one."""
    if (key := canonical(name)) in valid:
        return key
    raise InputError(f"unknown {what} {shown(name)}; {_offer(key, valid)}", *place)


def _offer(key: str, valid: Collection[str]) -> str:
    nearest = difflib.get_close_matches(key[:100], valid, n=1, cutoff=0.7)
    hint = f"did you mean '{nearest[0]}'? Valid" if nearest else "valid"
    return f"{hint}: {', '.join(valid) or 'none'}"


def canonical_keys(data: object) -> dict[str, Any]:
    if not isinstance(data, Mapping):
        raise InputError(f"expected `key: value` pairs, got {shown(data)}")
    renamed: dict[str, Any] = {}
    for key, value in data.items():
        if (name := canonical(key)) in renamed:
            raise InputError(f"the key {shown(key)} is given twice", name)
        renamed[name] = value
    return renamed


def as_list(value: object) -> list[Any]:
    """One value stands for a list of one. Python callers may pass a range or an array."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    return list(value) if isinstance(value, list | tuple | range) else [value]


def number(value: Any) -> float:
    if not isinstance(value, bool):
        try:
            return float(value) + 0.0  # adding zero turns -0.0 into 0.0
        except (TypeError, ValueError, OverflowError):
            pass
    has_comma = isinstance(value, str) and "," in value
    hint = "; write decimals with a point, thousands with no separator, and a list in [ ]"
    raise InputError(f"expected a number, got {shown(value)}{hint if has_comma else ''}")


def _whole_number(value: Any) -> int:
    if (
        hasattr(value, "__index__")
        and not isinstance(value, bool)
        and not hasattr(value, "__len__")
    ):
        return int(value)
    if isinstance(value, str) and DOTTED_THOUSANDS.fullmatch(value):
        raise InputError(f"{value} is ambiguous; write {value[:-4]} or {value.replace('.', '')}")
    if not (real := number(value)).is_integer():
        raise InputError(f"expected a whole number, got {shown(value)}")
    return int(real)


def _one_line(text: str) -> str:
    # Control characters, line breaks and non-characters; XML formats cannot hold all of them.
    if not 0 < len(text) <= 200 or _UNPRINTABLE.search(text):
        raise InputError("expected one line of 1 to 200 printable characters")
    return text


Number = Annotated[float, BeforeValidator(number)]
Count = Annotated[int, BeforeValidator(_whole_number)]
Text = Annotated[str, AfterValidator(_one_line)]


class Choice:
    """Marks a `Literal` of names, to be matched by `match_name`."""

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.no_info_before_validator_function(
            lambda name: match_name(name, get_args(source), "value"), handler(source)
        )


class Section(BaseModel):
    """A part of a spec: immutable, and with no unknown or repeated key."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        defer_build=True,
    )

    shorthand_types: ClassVar[list[str]] = []
    """The JSON types that `_spelled_out` takes, for the JSON Schema."""
    key_hints: ClassVar[dict[str, str]] = {}
    """For words that users try as keys, separated by spaces: what to write instead."""

    def __hash__(self) -> int:
        try:
            return hash(tuple(map(vars(self).get, self.__pydantic_fields__)))
        except TypeError:  # a plug-in's option may be a list or a dict
            return hash(digest(self.model_dump(mode="json")))

    @classmethod
    def __get_pydantic_json_schema__(
        cls, core: CoreSchema, handler: GetJsonSchemaHandler
    ) -> dict[str, Any]:
        schema = handler.resolve_ref_schema(handler(core))
        if cls.shorthand_types and "anyOf" not in schema:
            spelled_out = schema.copy()
            schema.clear()
            schema["anyOf"] = [spelled_out, {"type": cls.shorthand_types}]
        return schema

    @classmethod
    def _spelled_out(cls, data: object) -> object:
        """Turns a shorthand into keys and values."""
        return data

    @model_validator(mode="wrap")
    @classmethod
    def _match_keys(cls, data: object, validate: ModelWrapValidatorHandler[Self]) -> Self:
        given, fields = canonical_keys(cls._spelled_out(data)), cls._keys()
        if given.keys() <= fields.keys():
            return validate(given)
        unknown = [key for key in given if key not in fields][:MAX_PROBLEMS]
        problems = [Problem(cls._unknown(key), (key[:60],)) for key in unknown]
        try:
            validate({key: value for key, value in given.items() if key in fields})
        except ValidationError as error:
            # What is missing, or does not fit together, may be the misspelt key's doing.
            own = [e for e in error.errors()[:MAX_PROBLEMS] if e["loc"] and e["type"] != "missing"]
            problems += (problem for e in own for problem in _problems(e))
        raise InputError(problems)

    @classmethod
    @lru_cache(maxsize=256)
    def _keys(cls) -> dict[str, str]:
        """The fields' names, by what a spec calls them."""
        return {field.alias or name: name for name, field in cls.__pydantic_fields__.items()}

    @classmethod
    def _unknown(cls, key: str) -> str:
        hints = (hint for words, hint in cls.key_hints.items() if key in words.split())
        return f"unknown key {shown(key)}; {next(hints, _offer(key, cls._keys()))}"

    @classmethod
    def parse(cls, data: object, context: object = None) -> Self:
        try:
            return cls.model_validate(data, context=context)
        except ValidationError as error:
            raise InputError(
                p for e in error.errors()[:MAX_PROBLEMS] for p in _problems(e)
            ) from None


def _problems(error: ErrorDetails) -> list[Problem]:
    cause = error.get("ctx", {}).get("error")
    if isinstance(cause, InputError):
        return cause.within(*error["loc"]).problems
    if error["type"] == "missing":
        return [Problem("this key is required", error["loc"])]
    if error["type"] == "too_short":
        size = error["ctx"]["min_length"]
        return [
            Problem("the list is empty" if size == 1 else f"list at least {size}", error["loc"])
        ]
    if error["type"] == "too_long":
        return [Problem(f"the list is longer than {error['ctx']['max_length']:,}", error["loc"])]
    message = error["msg"].replace("Input should be", "must be", 1)
    return [Problem(f"{message}, got {shown(error['input'])}", error["loc"])]
