"""What a line of input means: a slash command, a skill, a shell command or a message."""

import os
import re
from collections.abc import Iterator

from flux.agent import composing
from flux.commands.app import App
from flux.errors import FluxError
from flux.messages import Text
from flux.project import skills
from flux.styled import Line
from flux.text import did_you_mean

MAX_MESSAGE = 10_000_000  # characters


def handle(app: App, line: str, piped: str = "") -> Iterator[Line]:
    """`piped` is added to a message as plain data: no command or @path in it takes effect."""
    text = line.strip()
    if len(text) > MAX_MESSAGE:
        raise FluxError(f"That is over {MAX_MESSAGE:,} characters. Save it in a file, and tell the model where.")
    if is_command(text):
        yield from _command(app, line, piped)
    elif re.fullmatch(r"!(?![!\[=]).*", text):  # pasted Markdown can start with a ! too
        if not text[1:].strip() or "\0" in text:
            raise FluxError("Give a command after the !, as in: !git status")
        composing.run_shell(app.agent, text[1:].strip())
    elif text:
        app.send(composing.message(app.agent, line.strip("\n").rstrip(), piped))


def is_command(text: str) -> bool:
    """A message may start with a path, such as /etc/hosts, or with a comment."""
    return re.match(r"/([\w?-]+(\s|$)|$)", text) is not None


def _command(app: App, line: str, piped: str) -> Iterator[Line]:
    from flux.commands.registry import commands

    text = line.strip()
    word, *rest = text.split(maxsplit=1)
    name, argument, known = word[1:].lower() or "help", "".join(rest), commands()
    pasted = "\n" in text
    if name in known and (known[name].arguments or not pasted):
        if argument and not known[name].arguments:
            raise FluxError(f"/{name} takes no argument.")
        yield from known[name].handler(app, f"{argument}\n{piped}".strip())
        return
    found = {skill.name.lower(): skill for skill in skills.discover(app.agent.project, app.agent.cwd)[0]}
    if not (name in found or pasted or line[0] == " " or (argument and os.path.exists(word))):
        hint = did_you_mean(word, [f"/{other}" for other in (*known, *found)]) or " /help lists them."
        escape = " To send it as a message, put a space before it." * bool(argument)
        raise FluxError(f"There is no command {word}, so nothing was sent.{hint}{escape}")
    message = composing.message(app.agent, text, piped)
    if skill := found.get(name):
        body = skills.body(skill).replace("$ARGUMENTS", argument)
        message.attachments.append(Text(f'<skill name="{name}" path="{skill.path}">\n{body}\n</skill>'))
    app.send(message)
