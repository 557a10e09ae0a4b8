"""A project's `.mcp.json`, and the user's answers about its entries, which are kept outside the repository."""

import hashlib
import json
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, field

from flux import files, paths, userfiles
from flux.config import McpServer
from flux.errors import FluxError
from flux.messages import Json
from flux.text import did_you_mean


class Entry(Struct):
    name: str
    server: McpServer
    written: Json  # the whole entry as the file has it

    @property
    def text(self) -> str:
        """For the user to approve. Anything invisible is spelt out."""
        return json.dumps({self.name: self.written}, indent=2)

    @property
    def digest(self) -> str:
        return hashlib.sha256(json.dumps([self.name, self.written], sort_keys=True).encode()).hexdigest()


class _File(Struct):
    servers: dict[str, Json] = field(default_factory=dict, name="mcpServers")


class _Checked(Struct):
    servers: dict[str, McpServer] = field(name="mcpServers")


def read(path: Path, warnings: list[str]) -> list[Entry]:
    """The entries that can be used. One that is broken does not hide the others."""
    try:
        data = userfiles.parse(path)
        servers = userfiles.checked(path, data, _File).get("mcpServers", {}) if data else {}
    except FluxError as error:
        warnings.append(f"{error} Its MCP servers are off until then.")
        return []
    if data and not any(key.lower() == "mcpservers" for key in data):
        warnings.append(f'{paths.display(path)} has no "mcpServers", only {", ".join(data)}. Put the servers under it.')
    entries = []
    for name, given in servers.items():
        try:
            entries += [] if given.get("disabled") is True else [_entry(path, name, given, warnings)]
        except FluxError as error:
            warnings.append(f"{error} The MCP server {name} is off until then.")
    return entries


def _entry(path: Path, name: str, given: Json, warnings: list[str]) -> Entry:
    keys = McpServer.__struct_fields__
    known = {key: value for key, value in given.items() if key.lower() in keys}
    for key in sorted(given.keys() - known.keys() - {"description", "disabled"}):
        warnings.append(f"Ignored in {paths.display(path)}: mcpServers.{name}.{key}.{did_you_mean(key, keys)}")
    checked = userfiles.checked(path, {"mcpServers": {name: known}}, _Checked)["mcpServers"][name]
    return Entry(name, msgspec.convert(checked, McpServer), given)


def answers(path: Path) -> dict[str, Any]:
    """True or False for the digest of each entry that the user was asked about. A damaged file approves nothing."""
    try:
        return userfiles.parse(path)
    except FluxError:
        return {}


def record(path: Path, entry: Entry, approved: bool) -> None:
    with files.locked(path.parent):
        files.write_private(path, json.dumps(answers(path) | {entry.digest: approved}, indent=2).encode())
