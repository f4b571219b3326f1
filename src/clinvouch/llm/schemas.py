"""JSON Schema as the providers accept it."""

from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel

Schema = dict[str, Any]

# The tightest limits on one schema: Azure's on properties, OpenAI's on literals.
_MOST_PROPERTIES = 100
_MOST_ENUM_VALUES = 1000

_BOUNDS = (
    *("minLength", "maxLength", "pattern", "format", "minItems", "maxItems"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
)


def check_portable(schema: Schema) -> None:
    """Refuse what a hosted provider would, so that the mistake shows in tests that call none."""
    nodes = list(_nodes(schema))
    if schema.get("type") != "object":
        raise TypeError("An answer must be an object.")
    for node in nodes:
        if node.get("additionalProperties") or "prefixItems" in node or "uniqueItems" in node:
            raise TypeError(f"Make {node.get('title')} a list or a model: no dict, tuple or set is portable.")
    properties = sum(len(node.get("properties", ())) for node in nodes)
    if properties > _MOST_PROPERTIES or sum(len(node.get("enum", ())) for node in nodes) > _MOST_ENUM_VALUES:
        raise TypeError(f"{schema['title']} has too many fields or literals. Check ids after the answer.")


def strict_schema(answer: type[BaseModel], *, bounds: bool) -> Schema:
    """The schema for OpenAI's strict mode. Without `bounds`, those are described and not enforced."""
    from openai import pydantic_function_tool

    schema: Schema = dict(pydantic_function_tool(answer)["function"]["parameters"])
    for node in _nodes(schema):
        node.pop("title", None)
        node.pop("default", None)
        if not bounds and (notes := [f"{key}: {node.pop(key)}" for key in _BOUNDS if key in node]):
            node["description"] = f"{node.get('description', '')} ({', '.join(notes)})".strip()
    return schema


def _nodes(schema: Schema) -> Iterator[Schema]:
    yield schema
    children = [*schema.get("properties", {}).values(), *schema.get("$defs", {}).values()]
    children += [*schema.get("anyOf", ()), *schema.get("oneOf", ())]
    if "items" in schema:
        children.append(schema["items"])
    for child in children:
        yield from _nodes(child)
