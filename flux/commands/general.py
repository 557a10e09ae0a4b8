"""Help, settings and leaving."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from flux import config, paths
from flux.commands.app import App
from flux.commands.registry import Completions, command, commands
from flux.errors import FluxError
from flux.permissions.gate import Gate
from flux.project import skills
from flux.styled import Line, Span, clip, table

KEYS = {
    "Enter": "Send",
    "Alt-Enter, or \\ Enter": "Start a new line",
    "Tab": "Complete a command, its argument or an @path",
    "Shift-Tab": "Cycle the mode: plan, ask, edit",
    "Up, Down, Ctrl-R": "Recall or search earlier input",
    "Ctrl-G, Ctrl-X Ctrl-E": "Edit the message in $EDITOR",
    "Ctrl-O": "Show or hide the compaction summary",
    "Ctrl-C": "Stop the turn, or clear the input",
    "Ctrl-D": "Save and leave",
    "@path": "Attach a file",
    "!command": "Run a command and add its output to the conversation",
}


@command("/help", "List the commands and keys")
def show_help(app: App, _: str) -> Iterable[Line]:
    families = itertools.groupby(commands().values(), lambda each: each.family)
    groups = [[(each.usage, each.summary) for each in family] for _, family in families]
    groups.append([(f"/{s.name}", s.description) for s in skills.discover(app.agent.project, app.agent.cwd)[0]])
    groups.append(list(KEYS.items()))
    rows = [
        [Span(usage, "accent"), Span(summary)] for group in groups if group for usage, summary in (*group, ("", ""))
    ]
    return [clip(line, app.columns()) for line in table(rows[:-1])]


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
    sources = agent.config.sources
    shown = [(name, value) for name, value in _setting_names(app) if key in ("", name)]
    yield from table(
        [[Span(name, "accent"), value, Span(sources.get(name, "default"), "dim")] for name, value in shown]
    )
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
    now, source = agent.settings, agent.config.sources.get(key, "settings.toml")
    if source != "settings.toml":
        wins = _written(agent.config.values()[key])
        yield Span(f"Saved, but {source} sets {key} = {wins}, and it wins. Change it there.", "warning")
        return
    agent.gate = Gate(agent.project, agent.cwd, now.permissions)
    agent.model_name = now.model if key == "model" and now.model else agent.model_name
    agent.mode = now.agent.mode if key == "agent.mode" else agent.mode
    agent.thinking = now.agent.thinking if key == "agent.thinking" else agent.thinking
    agent.max_cost = now.agent.max_cost if key == "agent.max_cost" else agent.max_cost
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
    return "(none)" if value is None else value if isinstance(value, str) else msgspec.json.encode(value).decode()


@command("/quit", "The same as /exit")
@command("/exit", "Save and leave")
def leave(app: App, _: str) -> Iterable[Line]:
    app.leaving = True
    return []
