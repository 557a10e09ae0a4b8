"""Reading the files that people write, with errors that name the file, the place and the fix."""

import json
import re
import types
import typing
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from flux import files, paths
from flux.errors import FluxError
from flux.messages import Json
from flux.text import did_you_mean, size

MAX_BYTES = 5_000_000

T = TypeVar("T")


class Mistake(ValueError):
    """A wrong key or value at `place`, the keys that lead to it."""

    def __init__(self, place: list[str], message: str) -> None:
        super().__init__(message)
        self.place = place


def read_text(path: Path) -> str:
    """The file's text, without a BOM and with LF line ends. A missing file is empty."""
    name = paths.display(path)
    try:
        if not path.is_file():
            return ""
        if path.stat().st_size > MAX_BYTES:
            raise FluxError(f"{name} is larger than {size(MAX_BYTES)}. Shorten it.")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise FluxError(f"{name} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise FluxError(f"Cannot read {name}: {error.strerror}. Check its permissions.") from None


def parse(path: Path) -> Json:
    """A TOML or JSON file as plain data. A missing or blank file is empty."""
    text = read_text(path)
    if not text.strip():
        return {}
    try:
        if path.suffix == ".toml":
            import tomllib

            return tomllib.loads(text)
        data = json.loads(text)
    except (ValueError, RecursionError) as error:
        hint = " Text needs quotes." * ("Invalid value" in str(error))
        hint = hint if path.suffix == ".toml" else " JSON allows no comments and no trailing comma."
        said = str(error).replace("end of document", f"line {text.rstrip().count(chr(10)) + 1}")
        raise FluxError(f"{paths.display(path)}: {said}. Fix the syntax there.{hint}") from None
    if not isinstance(data, dict):
        raise FluxError(f"{paths.display(path)}: expected an object. Wrap the contents in {{ }}.")
    return data


def write_toml(path: Path, data: Json) -> None:
    """Rewrite a file whose layout is flux's own. Comments that someone added to it are kept, at the top."""
    import tomli_w

    comments = re.findall(r""""(?:\\.|[^"\\\n])*"|'[^'\n]*'|(#.*)""", read_text(path))
    files.write_private(path, "\n".join([*filter(None, comments), tomli_w.dumps(data)]).encode())


def load(path: Path, shape: type[T]) -> T:
    """A TOML or JSON file as the Struct `shape`."""
    return msgspec.convert(checked(path, parse(path), shape), shape)


def checked(path: Path, data: Json, shape: type) -> Json:
    """`conform`, with any mistake located in the file that `data` came from."""
    try:
        result: Json = conform(data, shape, [])
    except Mistake as mistake:
        raise FluxError(f"{paths.display(path)}, line {_line(read_text(path), mistake.place)}: {mistake}") from None
    return result


def conform(value: Any, shape: Any, place: list[str]) -> Any:
    """Check plain data against a type, and spell its keys and choices in the type's letter case.

    Unknown keys are mistakes in a Struct that has `forbid_unknown_fields`, and are dropped from any other.
    """
    origin, arguments = typing.get_origin(shape), typing.get_args(shape)
    name = ".".join(place)
    if origin in (types.UnionType, typing.Union) and value is not None and arguments[1:] == (types.NoneType,):
        return conform(value, arguments[0], place)
    if origin is typing.Literal:
        for choice in arguments:
            if str(choice).lower() == str(value).strip().lower():
                return choice
        raise Mistake(place, f"{name} cannot be {value!r}. Use one of: {', '.join(map(str, arguments))}.")
    if origin is list and isinstance(value, list):
        return [conform(item, arguments[0], place) for item in value]
    if origin is dict and isinstance(value, dict):
        return {key: conform(item, arguments[1], [*place, key]) for key, item in value.items()}
    if isinstance(shape, type) and issubclass(shape, msgspec.Struct) and isinstance(value, dict):
        value = _conform_fields(value, shape, place)
    try:
        msgspec.convert(value, shape)
    except msgspec.ValidationError as error:
        raise Mistake(place, f"{name or 'the file'}: {error}. Correct that value.") from None
    return value


def _conform_fields(value: Json, shape: type[msgspec.Struct], place: list[str]) -> Json:
    fields = {field.encode_name.lower(): field for field in msgspec.structs.fields(shape)}
    result = {}
    for key, item in value.items():
        field, here = fields.get(key.lower()), [*place, key]
        if field and field.encode_name in result:
            raise Mistake(here, f"{'.'.join(here)} is given twice, in different letter case. Remove one.")
        if field:
            result[field.encode_name] = conform(item, field.type, here)
        elif shape.__struct_config__.forbid_unknown_fields:
            known = [field.encode_name for field in fields.values()]
            homes = (name for name, each in fields.items() if key in getattr(each.type, "__struct_fields__", ()))
            hint = next((f" It belongs under {home}, as {home}.{key}." for home in homes), "")
            hint = hint or did_you_mean(key, known) or f" The keys here are: {', '.join(known)}."
            raise Mistake(here, f"unknown key {'.'.join(here)}.{hint}")
    return result


def _line(text: str, place: list[str]) -> int:
    position = 0
    for key in place:
        if found := re.compile(rf"""(?im)^[^#\n]*?(?<![\w-]){re.escape(key)}["']?\s*[\]=:.]""").search(text, position):
            position = text.rfind("\n", 0, found.end() - 1) + 1
    return text.count("\n", 0, position) + 1
