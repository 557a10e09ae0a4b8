"""The settings, and which file or variable each one comes from."""

import os
import typing
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct, field

from flux import files, paths, userfiles
from flux.errors import FluxError
from flux.messages import Json
from flux.text import did_you_mean

Mode = Literal["plan", "ask", "edit", "yolo"]
MODES: tuple[Mode, ...] = typing.get_args(Mode)
Warming = Literal["off", "streaming", "idle"]  # from least to most
Level = Literal["default", "off", "minimal", "low", "medium", "high", "xhigh", "max"]
LEVELS: tuple[str, ...] = typing.get_args(Level)

_VARIABLES = {"FLUX_MODEL": "model", "FLUX_MODE": "agent.mode"}


class _Table(Struct, forbid_unknown_fields=True):
    pass


class AgentSettings(_Table):
    mode: Mode = "ask"
    thinking: Level = "default"
    cache_warming: Warming = "streaming"
    max_cost: Annotated[float, Meta(ge=0)] | None = None


class CompactionSettings(_Table):
    auto: bool = True
    at: Annotated[float, Meta(gt=0, le=1)] = 0.9
    keep_recent: Annotated[int, Meta(ge=0)] = 20_000
    reserve: Annotated[int, Meta(ge=0)] = 20_000
    prune: bool = True
    summarizer: str | None = None


class PermissionSettings(_Table):
    allow: list[str] = []
    deny: list[str] = []


class OutputSettings(_Table):
    limit: Annotated[int, Meta(ge=1000)] = 30_000


class ReviewerSettings(_Table):
    model: str | None = None


class CopilotSettings(_Table):
    client_id: str | None = None


class McpServer(_Table):
    """An entry of `[mcp.<name>]`, or of `mcpServers` in a project's `.mcp.json`."""

    type: Literal["stdio", "http", "streamable-http", "sse"] | None = None
    command: str | None = None
    args: list[str] = []
    env: dict[str, str] = {}
    url: str | None = None
    headers: dict[str, str] = {}


class Settings(_Table):
    model: str | None = None
    agent: AgentSettings = field(default_factory=AgentSettings)
    compaction: CompactionSettings = field(default_factory=CompactionSettings)
    permissions: PermissionSettings = field(default_factory=PermissionSettings)
    output: OutputSettings = field(default_factory=OutputSettings)
    reviewer: ReviewerSettings = field(default_factory=ReviewerSettings)
    copilot: CopilotSettings = field(default_factory=CopilotSettings)
    mcp: dict[str, McpServer] = {}


class Config(Struct):
    settings: Settings
    sources: dict[str, str]  # for each dotted key that is not at its default, the file or variable that set it
    warnings: list[str]

    def values(self) -> Json:
        """Every setting by its dotted key."""
        return _flat(msgspec.to_builtins(self.settings))

    def from_variable(self, key: str) -> bool:
        return self.sources.get(key) in _VARIABLES


PROJECT_FILE = ".flux/config.toml"


def load(tree: Path | None = None) -> Config:
    """Later sources win: settings.toml, config.toml, the config of the checkout at `tree`, the environment."""
    values: Json = {}
    sources: dict[str, str] = {}
    warnings: list[str] = []

    def take(source: str, found: Json) -> None:
        values.update(found)
        sources.update(dict.fromkeys(found, source))

    for name in ("settings.toml", "config.toml"):
        take(name, _read(paths.home() / name))
    if tree and (tree / PROJECT_FILE).parent != paths.home():
        take(PROJECT_FILE, _read_project(tree / PROJECT_FILE, values.get("agent.cache_warming", "streaming"), warnings))
    for variable, key in _VARIABLES.items():
        if value := os.environ.get(variable, "").strip():
            take(variable, {key: validated(key, value, variable)})
    return Config(msgspec.convert(_nested(values), Settings), sources, warnings)


def require_known(key: str) -> None:
    known = Config(Settings(), {}, []).values()
    if key not in known:
        hint = did_you_mean(next((name for name in known if name.endswith(f".{key}")), key), known)
        raise FluxError(f"There is no setting {key}.{hint or ' /settings lists them.'}")


def validated(key: str, value: Any, source: str) -> Any:
    """The value in its proper spelling, if the dotted key takes it."""
    try:
        return _flat(userfiles.conform(_nested({key: value}), Settings, []))[key]
    except userfiles.Mistake as mistake:
        raise FluxError(f"{source}: {mistake}") from None


def save(key: str, value: Any) -> None:
    """Write one setting to settings.toml. None goes back to the default."""
    path = paths.home() / "settings.toml"
    with files.locked(path.parent):
        values = {k: v for k, v in (_read(path) | {key: value}).items() if v is not None}
        userfiles.write_toml(path, _nested(values))


def _read(path: Path) -> Json:
    data = userfiles.parse(path)
    return _flat(userfiles.checked(path, data, Settings)) if data else {}


def _read_project(path: Path, users_warming: str, warnings: list[str]) -> Json:
    """A repository is not trusted: it may tune compaction and turn warming down, and it cannot stop flux."""
    order = typing.get_args(Warming)
    try:
        found = _flat(userfiles.parse(path))
        wanted = {k: v for k, v in found.items() if k.lower().startswith(("compaction.", "agent.cache_warming"))}
        values = _flat(userfiles.checked(path, _nested(wanted), Settings)) if wanted else {}
    except FluxError as error:
        warnings.append(f"{error} The file is ignored until then.")
        return {}
    ignored = [key for key in found if key not in wanted]
    if order.index(values.get("agent.cache_warming", "off")) > order.index(users_warming):
        del values["agent.cache_warming"]
        ignored.append("agent.cache_warming")
    if ignored:
        warnings.append(
            f"Ignored in {PROJECT_FILE}: {', '.join(ignored)}. "
            "A project may only set [compaction] and turn agent.cache_warming down."
        )
    return values


def _flat(tables: Json) -> Json:
    flat: Json = {}
    for name, value in tables.items():
        flat |= {f"{name}.{key}": item for key, item in value.items()} if isinstance(value, dict) else {name: value}
    return flat


def _nested(values: Json) -> Json:
    tables: Json = {}
    for key, value in values.items():
        table, dot, rest = key.partition(".")
        if dot:
            tables.setdefault(table, {})[rest] = value
        else:
            tables[key] = value
    return tables
