"""Showing and changing the settings."""

from collections.abc import Iterator
from typing import Any

import msgspec

from flux import config, paths
from flux.commands.app import App
from flux.commands.registry import Completions, command
from flux.errors import FluxError
from flux.permissions.gate import Gate
from flux.styled import Line, Span, table

# Settings that a session can hold its own value of: the agent's attribute, and the flag's.
_LIVE = {
    "model": ("model_name", "model"),
    "agent.mode": ("mode", "mode"),
    "agent.thinking": ("thinking", "thinking"),
    "agent.max_cost": ("max_cost", "max_cost"),
}


def _setting_names(app: App) -> Completions:
    return [(key, _written(value)) for key, value in app.agent.config.values().items() if not key.startswith("mcp.")]


@command("/settings [key [value]]", "Show the settings and their sources, or save one", _setting_names)
def settings(app: App, argument: str) -> Iterator[Line]:
    key, _, text = argument.partition(" ") if " " in argument.partition("=")[0].strip() else argument.partition("=")
    key, text, agent = key.strip().lower(), text.strip(), app.agent
    if key:
        config.require_known(key)
    if text:
        yield from _change(app, key, text)
        return
    rows = []
    for name, value in _setting_names(app):
        source = agent.config.sources.get(name, "default")
        if name in _LIVE and value != (live := _written(getattr(agent, _LIVE[name][0]))):
            flagged = _written(getattr(app.flags, _LIVE[name][1])) == live
            value, source = live, f"--{_LIVE[name][1].replace('_', '-')}" if flagged else "this session"
        if key in ("", name):
            rows.append([Span(name, "accent"), Span(value), Span(source, "dim")])
    yield from table(rows)
    if not key:
        if rules := agent.gate.rules:
            yield f"Always allowed here: {', '.join(rules)} ({paths.display(agent.project.store / 'settings.toml')})"
        yield Span("/settings KEY VALUE saves one, and /settings KEY default resets it.", "dim")


def _change(app: App, key: str, text: str) -> Iterator[Line]:
    agent = app.agent
    value = None if text.lower() == "default" else config.validated(key, _parsed(key, text), "Not saved")
    if value and key in ("model", "compaction.summarizer", "reviewer.model"):
        from flux.providers.catalog import find_model

        value = find_model(value).name
    config.save(key, value)
    agent.config = config.load(agent.project.tree)
    source = agent.config.sources.get(key, "settings.toml")
    if source != "settings.toml":
        wins = _written(agent.config.values()[key])
        yield Span(f"Saved, but {source} sets {key} = {wins}, and it wins. Change it there.", "warning")
        return
    agent.gate = Gate(agent.project, agent.cwd, agent.settings.permissions)
    agent.front.warn_once(*agent.gate.warnings())
    if key in _LIVE and (key != "model" or value):
        setattr(agent, _LIVE[key][0], agent.config.values()[key])
    agent.record_choices()
    agent.warming.close()
    yield f"Saved {key} = {_written(agent.config.values()[key])}. It applies from the next request."


def _parsed(key: str, text: str) -> Any:
    """A value as TOML writes it. Quotes may be left off a text, and brackets off a list."""
    import tomllib

    is_list = key.startswith("permissions.")
    if is_list and not text.startswith("["):
        return [item.strip().strip("\"'") for item in text.split(",") if item.strip()]
    try:
        return tomllib.loads(f"value = {text.lower() if text.lower() in ('true', 'false') else text}")["value"]
    except tomllib.TOMLDecodeError:
        if is_list:
            raise FluxError(f'Not saved: write the list as in /settings {key} ["git log", "make test"]') from None
        return text


def _written(value: Any) -> str:
    return "(none)" if value in (None, "") else value if isinstance(value, str) else msgspec.json.encode(value).decode()
