"""Making a message from what the user typed: `@paths` attach files, and `!commands` bring their output."""

import os
import re
from pathlib import Path

from flux import paths
from flux.agent import models
from flux.agent.agent import Agent
from flux.agent.calls import workspace
from flux.errors import FluxError, ToolError
from flux.events import Notice, ToolEnded, ToolOutput, ToolStarted
from flux.messages import Image, Text
from flux.sessions.entries import OWN_COMMAND, Result, User
from flux.tools import bash, reading

_MENTION = r'(?<![^\s(])@(?:"([^"\n]+)"|((?:\\ |\S)+))'
_ATTACHED_BYTES = 200_000


def message(agent: Agent, text: str, piped: str = "") -> User:
    """A mention that names no file, such as a decorator, is only text. So is all of `piped`."""
    entry = User("\n\n".join(filter(None, [text, piped])))
    for quoted, bare in re.findall(_MENTION, text) if "@" in text else ():
        spellings = [quoted] if quoted else [bare.replace("\\ ", " "), bare.rstrip(".,;:!?)'\"`")]
        found = (agent.cwd / os.path.expanduser(name) for name in spellings if name and "\0" not in name)
        if path := next(filter(os.path.exists, found), None):
            _attach(agent, entry, path)
    return entry


def _attach(agent: Agent, entry: User, path: Path) -> None:
    name = paths.display(path.resolve(), agent.cwd)
    if name in entry.digests:
        return
    budget = min(_ATTACHED_BYTES, models.window(agent))
    try:
        if path.is_dir():
            found: str | Image = "\n".join(sorted(p.name + "/" * p.is_dir() for p in path.iterdir()))[:budget]
        else:
            found = reading.contents(path, name, budget, limit=budget)
            entry.digests[name] = reading.file_digest(path)
    except (ToolError, OSError) as error:
        raise FluxError(f"Cannot attach {name}, so the message was not sent: {error}") from None
    if isinstance(found, Image):
        entry.attachments += [Text(f'<image path="{name}"/>'), found]
    else:
        entry.attachments.append(Text(f'<file path="{name}">\n{found}\n</file>'))
    agent.front.emit(Notice(f"Attached {name}."))


def run_shell(agent: Agent, command: str) -> None:
    """The user's own command needs no approval and has no time limit."""
    emit = agent.front.emit
    agent.tracker.settle()
    emit(ToolStarted("", "!", command))
    lead = f"I ran this myself:\n$ {command}\n"

    def progress(text: str) -> None:
        agent.session.progress(text, OWN_COMMAND)
        emit(ToolOutput("", text))

    agent.session.progress(lead, OWN_COMMAND)
    try:
        result = bash.execute(command, bash.MAX_TIMEOUT, workspace(agent, models.window(agent), progress)).result
    except OSError as error:
        result = Result("", f"[could not be run: {error.strerror}]", is_error=True)
    ran = User(
        lead + result.text, source="shell", command=command, exit_code=result.exit_code, artifact=result.artifact
    )
    agent.session.append(ran)
    emit(ToolEnded("", "!", result.text, result.is_error, result.text))
