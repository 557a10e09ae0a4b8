"""What the core tells a front end, and asks of it. Events are for display; none is stored."""

import re
from collections.abc import Callable
from typing import Literal

from msgspec import Struct


class Event(Struct, tag=lambda name: re.sub("(?<=.)(?=[A-Z])", "_", name).lower()):
    """`flux -p --json` prints each event as an object whose `type` is the class name in snake case."""


class Waiting(Event):
    label: str


class TextDelta(Event):
    text: str


class ThinkingDelta(Event):
    text: str


class ReplyEnded(Event):
    """The text streamed so far is complete."""


class ToolStarted(Event):
    id: str
    name: str
    summary: str


class ToolOutput(Event):
    """What a running command has printed since the last such event; only the end of it, if that is a lot."""

    id: str
    text: str


class ToolEnded(Event):
    id: str
    name: str
    output: str  # what the model is told
    is_error: bool
    brief: str  # a few lines for the user
    diff: str = ""


class Notice(Event):
    text: str
    level: Literal["info", "warning", "error"] = "info"


class TurnEnded(Event):
    session_id: str
    status: Literal["done", "failed", "interrupted"]
    answer: str
    cost: float | None  # dollars spent in the session; None if a price is unknown


class Question(Struct):
    """`options` are chosen by number. The one named `explain`, or any other text if `open`, carries typed words."""

    title: str
    options: list[str]
    detail: str = ""
    syntax: Literal["text", "bash", "diff"] = "text"
    explain: str = ""
    open: bool = False
    secret: bool = False  # typed words are not shown


class Answer(Struct):
    choice: str
    words: str = ""


Emit = Callable[[Event], None]
Ask = Callable[[Question], Answer | None]  # None: nobody is there to answer


def confirm(ask: Ask, title: str, detail: str = "") -> bool:
    answer = ask(Question(title, ["yes", "no"], detail))
    return answer is not None and answer.choice == "yes"
