"""`flux login` and `flux logout`."""

import os
import sys

import click

from flux.cli.output import show
from flux.errors import FluxError
from flux.events import Answer, Event, Notice, Question
from flux.providers import auth, configured
from flux.providers.provider import canonical
from flux.providers.sign_in import choose, choose_provider, sign_in
from flux.styled import Span


@click.command()
@click.argument("name", metavar="[PROVIDER]", required=False)
def login(name: str | None) -> None:
    """Save an API key, or sign in to chatgpt or copilot. A key can be piped in."""
    provider = configured.provider(name) if name else choose_provider(_ask, plans=True)
    if provider is None:
        raise FluxError("Name a provider, as in `flux login anthropic` or `flux login chatgpt`.")
    if not sign_in(provider, _ask, _emit):
        raise FluxError("No key was given, so nothing was saved.")
    show([f"Use it with: flux --model {provider.name}/{provider.default or 'ID'}"])


@click.command()
@click.argument("name", metavar="[PROVIDER]", required=False)
def logout(name: str | None) -> None:
    """Remove a saved credential."""
    saved = list(auth.stored())
    if not saved:
        return show(["No credential is saved."])
    name = name or (saved[0] if len(saved) == 1 else choose(_ask, "Remove which credential?", saved))
    key = next((found for found in saved if name and found in (name.lower(), canonical(name))), None)
    if key is None:
        raise FluxError(f"Name one of the saved credentials: {', '.join(saved)}.")
    with auth.editing() as credentials:
        credentials.pop(key, None)
    provider = configured.providers().get(key)
    variables = [variable for variable in (provider.key_variables if provider else ()) if os.environ.get(variable)]
    return show([f"Removed the credential for {key}.", *(f"{variable} is still set." for variable in variables)])


def _ask(question: Question) -> Answer | None:
    if not sys.stdin.isatty():
        return Answer("", sys.stdin.buffer.read(65_536).decode("utf-8-sig", "replace")) if question.secret else None
    if question.secret:
        show([Span(question.detail, "dim")] if question.detail else [])
        return Answer("", click.prompt(question.title, hide_input=True))
    show(f"{number:3}  {option}" for number, option in enumerate(question.options, 1))
    return Answer(question.options[click.prompt(question.title, type=click.IntRange(1, len(question.options))) - 1])


def _emit(event: Event) -> None:
    if isinstance(event, Notice):
        show([Span(event.text, "" if event.level == "info" else event.level)])
