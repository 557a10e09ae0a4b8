"""The first run, when no model is set up."""

from contextlib import suppress

from prompt_toolkit.key_binding import KeyPress
from prompt_toolkit.keys import Keys

from flux import config
from flux.agent.agent import Agent
from flux.agent.models import NO_MODEL
from flux.errors import FluxError
from flux.events import Answer, Question
from flux.providers import first_run
from flux.styled import Span
from flux.ui import questions
from flux.ui.terminal import Terminal


def offer_set_up(agent: Agent, terminal: Terminal) -> None:
    """A slash command typed at the menu skips it, and is run."""
    screen = terminal.screen

    def ask(question: Question) -> Answer:
        def read(prompt: str) -> str:
            text = terminal.read(prompt, question.secret)
            if question.options and text.startswith("/"):
                terminal.keyboard.put_back([KeyPress(Keys.BracketedPaste, text), KeyPress(Keys.ControlM, "\r")])
                raise KeyboardInterrupt
            return text

        with screen.still():
            return questions.converse(question, screen.show, read)

    try:
        with suppress(KeyboardInterrupt), screen.working():
            if name := first_run.set_up(ask, screen.emit):
                agent.model_name = name
                config.save("model", name)
    except FluxError as error:
        screen.show([Span(str(error), "error")])
    screen.show([f"Model: {agent.model_name}." if agent.model_name else Span(NO_MODEL, "dim"), ""])
