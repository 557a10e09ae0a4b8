"""`flux doctor`: check the set-up and say what to fix."""

import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from typing import Literal

import click

from flux import config, files, paths
from flux.cli.output import show
from flux.errors import FluxError
from flux.masking import mask
from flux.project import identity
from flux.providers import auth, catalog, client, configured, endpoint, llama, ollama
from flux.providers.model import Model
from flux.styled import Span, Style
from flux.text import count, did_you_mean, tokens

Finding = tuple[Literal["ok", "note", "fix"], str]
_STYLES: dict[str, Style] = {"ok": "good", "note": "warning", "fix": "error"}
_SMALL_WINDOW = 16_000


@click.command()
def doctor() -> None:
    """Check the set-up and say what to fix. Lists the provider's models, which costs nothing."""
    auth.protect_keys()
    checks = {"home": _home, "programs": _programs, "settings": _settings, "providers": _providers, "model": _models}
    seen: set[Finding] = set()
    for topic, check in checks.items():
        for verdict, text in _findings(check):
            if (verdict, text) not in seen:  # a broken file stops every check that reads it
                seen.add((verdict, text))
                show([[Span(f"{verdict:5}", _STYLES[verdict]), f"{topic:10}", mask(text)]])
    sys.exit(any(verdict == "fix" for verdict, _ in seen))


def _findings(check: Callable[[], Iterator[Finding]]) -> Iterator[Finding]:
    try:
        yield from check()
    except FluxError as error:
        yield "fix", str(error)


def _home() -> Iterator[Finding]:
    home = paths.display(paths.home())
    try:
        with tempfile.TemporaryFile(dir=files.private_folder(paths.home()), buffering=0) as file:
            file.write(b"flux")
        yield "ok", f"{home} is writable"
    except OSError as error:
        yield "fix", f"Cannot write in {home}: {error.strerror}. Fix that, or set FLUX_HOME to another folder."


def _programs() -> Iterator[Finding]:
    without: dict[str, Finding] = {
        "bash": ("fix", "bash is not on the PATH, so the model cannot run commands. Install it."),
        "git": ("fix", "git is not on the PATH. Install it for checkpoints, worktrees and /review."),
        "rg": ("note", "rg is not on the PATH. Install ripgrep for faster searches."),
    }
    for name, finding in without.items():
        yield ("ok", found) if (found := shutil.which(name)) else finding


def _config() -> config.Config:
    return config.load(identity.identify(paths.cwd()).tree)


def _settings() -> Iterator[Finding]:
    loaded = _config()
    for warning in loaded.warnings:
        yield "note", warning
    yield "ok", f"from {', '.join(sorted(set(loaded.sources.values()))) or 'the defaults'}"


def _providers() -> Iterator[Finding]:
    for provider in map(configured.provider, configured.providers()):
        if credential := auth.find(provider):
            source = credential.variable or paths.display(auth.path())
            auth.check_key(credential.key, source)
            yield "ok", f"{provider.name} has a credential, from {source}"
    if auth.path().is_file() and auth.path().stat().st_mode & 0o077:
        yield "fix", f"Other users can read your keys. Run: chmod 600 {paths.display(auth.path())}"


def _models() -> Iterator[Finding]:
    settings = _config().settings
    main = settings.model or catalog.default_model()
    if not main:
        advice = "Run `flux login`, set a key such as ANTHROPIC_API_KEY, or run `flux --local`."
        yield "fix", f"There is no model and no key. {advice}"
    for name in dict.fromkeys(filter(None, (main, settings.compaction.summarizer, settings.reviewer.model))):
        yield from _findings(lambda: _model(catalog.find_model(name)))  # noqa: B023 (used at once)


def _model(model: Model) -> Iterator[Finding]:
    if model.provider.name == "llama":
        yield "ok", f"{llama.model_name(model.id)} runs on {llama.program()}"
        return
    offered = endpoint.listed_models(model)
    model = client.probe(model)
    yield "ok", f"{model.name}: the provider answers, and the window is {tokens(model.window)} tokens"
    if offered and not any(model.id in found for found in offered):
        hint = did_you_mean(model.id, offered) or " Check its name."
        yield "note", f"{model.id} is not among the {count(len(offered), 'model')} that the provider lists.{hint}"
    if model.known_window is None:
        yield "note", f"The window of {model.name} is a guess. Set its limit.context in models.json."
    elif model.window < _SMALL_WINDOW:
        advice = ollama.ADVICE if model.drops_messages else "Give it 32k or more if you can."
        yield "note", f"{model.name} has too small a window for most coding. {advice}"
    if model.price(0) is None:
        yield "note", f"The price of {model.name} is unknown. Set its cost in models.json."
