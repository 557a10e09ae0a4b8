"""Help and leaving."""

import itertools
from collections.abc import Iterable

from flux.commands.app import App
from flux.commands.registry import command, commands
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


@command("/quit", "The same as /exit")
@command("/exit", "Save and leave")
def leave(app: App, _: str) -> Iterable[Line]:
    app.leaving = True
    return []
