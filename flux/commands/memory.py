"""Saving, listing and forgetting the project's memories."""

from collections.abc import Iterable, Iterator

from flux import files
from flux.agent import models
from flux.commands.app import App
from flux.commands.registry import Completions, command
from flux.context import cache
from flux.errors import FluxError
from flux.events import confirm
from flux.project.memory import Memories
from flux.styled import Line, Span
from flux.text import count, one_line

_ACTIONS = {
    "list": "show them",
    "add": "save one",
    "delete": "remove one",
    "path": "their folder",
    "clear": "remove all",
}


@command("/remember <text>", "Save a memory for this project")
def remember(app: App, text: str) -> Iterator[Line]:
    agent = app.agent
    saved = Memories(agent.project).save(text)
    yield str(saved)
    sent_before = saved.outcome != "duplicate" and agent.model_name and cache.last_use(agent.state.timeline)
    if sent_before and not cache.break_is_cheap(agent.state.timeline, models.known(agent), agent.thinking):
        yield Span("To keep the cache, the model gets it as a message. It joins the system prompt later.", "dim")


def _names(app: App) -> Completions:
    return [(memory.name, one_line(memory.text)) for memory in Memories(app.agent.project).load()]


@command("/forget [name]", "Remove a memory, or list them", _names)
def forget(app: App, name: str) -> Iterable[Line]:
    if not name:
        return _list(app)
    forgotten = Memories(app.agent.project).forget(name)
    app.agent.warming.close()  # the cached prompt holds it
    return [f"Forgot {forgotten.name}."]


def _actions(app: App) -> Completions:
    return [*_ACTIONS.items(), *((f"delete {name}", text) for name, text in _names(app)), ("clear --yes", "")]


@command("/memory [action]", "list, add <text>, delete <name>, path, clear [--yes]", _actions)
def memory(app: App, argument: str) -> Iterable[Line]:
    action, *rest = argument.split(maxsplit=1) or ["list"]
    match action.lower(), "".join(rest):
        case "list", _:
            return _list(app)
        case "add", text:
            return remember(app, text)
        case "delete", name:
            return forget(app, name)
        case "path", _:
            return [str(files.private_folder(Memories(app.agent.project).folder))]
        case "clear", flag:
            return _clear(app, sure=flag in ("--yes", "-y"))
    raise FluxError(f"/memory has no action {action}. Use one of: {', '.join(_ACTIONS)}.")


def _list(app: App) -> Iterator[Line]:
    warnings: list[str] = []
    memories = Memories(app.agent.project).load(warnings)
    for each in memories:
        yield Span(each.name, "accent")
        yield from (f"  {line}" for line in each.text.split("\n"))
    yield from (Span(warning, "warning") for warning in warnings)
    if not memories:
        yield "No memories yet. /remember TEXT saves one."


def _clear(app: App, sure: bool) -> Iterable[Line]:
    memories = Memories(app.agent.project)
    total = count(len(memories.load()), "memory", "memories")
    if not (sure or confirm(app.front.ask, f"Remove {total} from this project?")):
        return ["Nothing was removed. /memory clear --yes removes them without asking."]
    memories.clear()
    app.agent.warming.close()
    return [f"Removed {total}."]
