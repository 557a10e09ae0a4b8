"""Turning a server's tool into one that every provider accepts. A single odd tool would fail every request."""

import hashlib
import re
from collections.abc import Container
from typing import Any

from flux.masking import mask
from flux.messages import Json, ToolSpec
from flux.text import ends

MAX_NAME = 64
MAX_DESCRIPTION = 4000
MAX_DEPTH = 30

_TYPES = ("string", "number", "integer", "boolean", "array", "object", "null")
_COMBINATORS = ("allOf", "anyOf", "oneOf")
_NUMBERS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
_COUNTS = ("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties")
_PLAIN: dict[str, tuple[type, ...]] = {
    **dict.fromkeys(["description", "pattern"], (str,)),
    **dict.fromkeys(_NUMBERS, (int, float)),
    **dict.fromkeys(_COUNTS, (int,)),
    **dict.fromkeys(["default", "const"], (str, int, float, bool, list, dict)),
    "enum": (list,),
    "uniqueItems": (bool,),
}


def server_prefix(server: str) -> str:
    """What the names of a server's tools begin with. It holds no other double underscore, so rules can rely on it."""
    return f"mcp__{re.sub('[^A-Za-z0-9-]+', '_', server)[:32].strip('_') or _digest(server)}__"


def spec(server: str, tool: Json, taken: Container[str]) -> ToolSpec:
    name = server_prefix(server) + re.sub("[^A-Za-z0-9_-]", "_", tool["name"])
    if len(name) > MAX_NAME or name in taken:
        name = f"{name[: MAX_NAME - 9]}_{_digest(server + '/' + tool['name'])}"
    description = str(tool.get("description") or tool.get("title") or tool["name"]).strip()
    schema = _root(tool.get("inputSchema"))
    schema["properties"] = {_argument(key): value for key, value in schema["properties"].items()}
    if "required" in schema:
        schema["required"] = list(map(_argument, schema["required"]))
    return ToolSpec(name, ends(mask(description), MAX_DESCRIPTION), schema)


def own_arguments(tool: Json, arguments: Json) -> Json:
    """The arguments under the names that the server gave them."""
    names = {_argument(key): key for key in _root(tool.get("inputSchema"))["properties"]}
    return {names.get(key, key): value for key, value in arguments.items()}


def _argument(name: str) -> str:
    """Anthropic refuses other names for arguments."""
    plain = re.sub("[^A-Za-z0-9_.-]", "_", name)
    return name if plain == name and 0 < len(name) <= MAX_NAME else f"{plain[: MAX_NAME - 9]}_{_digest(name)}"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]


def _root(given: Any) -> Json:
    """Providers want a plain object at the top, so alternatives there are merged. The server still checks them."""
    given = given if isinstance(given, dict) else {}
    definitions = _table(given.get("definitions")) | _table(given.get("$defs"))
    schema = _clean(given, definitions, 0)
    known = {name: _clean(value, definitions, 1) for name, value in definitions.items()}

    def resolved(part: Json) -> Json:
        return known.get(part.get("$ref", "").removeprefix("#/$defs/"), {}) | part

    schema = resolved(schema)
    properties, required = schema.get("properties", {}), schema.get("required", [])
    for combinator in _COMBINATORS:
        for part in map(resolved, schema.get(combinator, [])):
            for name, value in part.get("properties", {}).items():
                differs = combinator != "allOf" and properties.get(name, value) != value
                options = properties[name].get("anyOf", [properties[name]]) if differs else []
                properties = properties | {name: {"anyOf": [*options, value]} if differs else value}
            required = required + (part.get("required", []) if combinator == "allOf" else [])
    root = {"type": "object", "properties": properties, "required": list(dict.fromkeys(required)), "$defs": known}
    return {key: value for key, value in root.items() if value or key == "properties"}


def _clean(given: Any, definitions: Json, depth: int) -> Json:
    """Only the standard keywords that guide a model, and only with values of the right type."""
    if not isinstance(given, dict) or depth > MAX_DEPTH:
        return {}

    def inner(value: Any) -> Json:
        return _clean(value, definitions, depth + 1)

    schema = {key: value for key, value in given.items() if _is_plain(key, value)}
    named = given.get("type")
    if types := [kind for kind in _TYPES if kind in (named if isinstance(named, list) else [named])]:
        schema["type"] = types if len(types) > 1 else types[0]
    reference = re.fullmatch(r"#/(?:\$defs|definitions)/([^/]+)", str(given.get("$ref")))
    if reference and reference[1] in definitions:
        schema["$ref"] = f"#/$defs/{reference[1]}"
    for key in _COMBINATORS:
        if isinstance(given.get(key), list) and given[key]:
            schema[key] = list(map(inner, given[key]))
    if properties := _table(given.get("properties")):
        schema["properties"] = {name: inner(value) for name, value in properties.items()}
        listed = given["required"] if isinstance(given.get("required"), list) else []
        if required := list(dict.fromkeys(name for name in listed if isinstance(name, str) and name in properties)):
            schema["required"] = required
    if "array" in types:  # OpenAI refuses an array without `items`
        items = given.get("prefixItems") or given.get("items")
        schema["items"] = {"anyOf": list(map(inner, items))} if isinstance(items, list) and items else inner(items)
    if isinstance(given.get("additionalProperties"), dict):
        schema["additionalProperties"] = inner(given["additionalProperties"])
    return schema


def _is_plain(key: str, value: Any) -> bool:
    if key == "format":
        return bool(value == "date-time")  # Gemini refuses the others
    if type(value) not in _PLAIN.get(key, ()) or value == []:
        return False
    if key == "pattern":
        return not re.search(r"\\[pPk]|\(\?", value)  # validators differ on these
    return key not in _COUNTS or value >= 0


def _table(value: Any) -> Json:
    return value if isinstance(value, dict) else {}
