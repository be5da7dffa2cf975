"""The study format as a JSON Schema, for editors and for the OpenAPI document."""

from typing import Any

from corrpower_schema.spec.blocks import NESTED_FACTORS
from corrpower_schema.spec.fields import Section
from corrpower_schema.spec.lookup import AnyCatalog
from corrpower_schema.spec.top_level import StudySpec


def spec_schema(catalog: AnyCatalog) -> dict[str, Any]:
    schema = _inlined(StudySpec)
    properties = schema["properties"]
    label = {"label": {"type": "string"}}
    properties["tests"]["items"] = {
        "anyOf": [
            {"enum": list(catalog.tests)},
            *(_tagged(_test(test), "name", name, label) for name, test in catalog.tests.items()),
        ]
    }
    properties["scenarios"]["items"] = {
        "anyOf": [_block(name, model) for name, model in catalog.models.items()]
    }
    for key in ("n", "alpha", "tests", "scenarios"):
        properties[key] = {"anyOf": [properties[key]["items"], properties[key]]}
    schema["required"].remove("n")  # `solve` finds it
    return schema


def _test(test: type[Section]) -> dict[str, Any]:
    schema = _inlined(test)
    if interval := schema.get("properties", {}).get("interval"):
        schema["properties"]["interval"] = _levels(interval)
    return schema


def _block(name: str, model: type[Section]) -> dict[str, Any]:
    schema = _inlined(model)
    properties = schema["properties"] = {k: _levels(v) for k, v in schema["properties"].items()}
    if key := NESTED_FACTORS.get(name):
        one, several = properties[key]["anyOf"]
        crossed = one | {"additionalProperties": _levels(one["additionalProperties"])}
        properties[key] = {"anyOf": [crossed, several]}
    return _tagged(schema, "model", name, {})


def _levels(level: dict[str, Any]) -> dict[str, Any]:
    return {"anyOf": [level, {"type": "array", "items": level, "minItems": 1}]}


def _tagged(schema: dict[str, Any], key: str, name: str, more: dict[str, Any]) -> dict[str, Any]:
    properties = {key: {"const": name}, **schema.get("properties", {}), **more}
    return schema | {"properties": properties, "required": [key, *schema.get("required", [])]}


def _inlined(model: type[Section]) -> dict[str, Any]:
    """Without `$ref`, which would point nowhere once the schema is embedded in another."""
    schema = model.model_json_schema()
    definitions = schema.pop("$defs", {})

    def inline(part: Any) -> Any:
        if isinstance(part, list):
            return [inline(item) for item in part]
        if not isinstance(part, dict):
            return part
        if "$ref" in part:
            return inline(definitions[part["$ref"].rpartition("/")[2]])
        return {key: inline(value) for key, value in part.items()}

    return dict(inline(schema))
