"""Getting a credential from the user, for `flux login` and the first run."""

import os

from flux import config, paths
from flux.errors import FluxError
from flux.events import Ask, Emit, Notice, Question
from flux.providers import auth, configured
from flux.providers.provider import Provider


def choose(ask: Ask, title: str, options: list[str], open: bool = False) -> str | None:
    answer = ask(Question(title, options, open=open))
    if answer is None:
        return None
    return answer.choice if answer.choice in options else answer.words.strip() or None


def choose_provider(ask: Ask, plans: bool) -> Provider | None:
    known = configured.providers().values()
    offered = {provider.label: provider for provider in known if provider.needs_key and (plans or not provider.plan)}
    return offered.get(choose(ask, "Which provider?", list(offered)) or "")


def sign_in(provider: Provider, ask: Ask, emit: Emit) -> bool:
    """False if the user gave nothing."""
    if provider.name == "llama":
        raise FluxError("flux's own llama-server needs no key. Run `flux --local`.")
    if provider.name == "chatgpt":
        from flux.providers import chatgpt

        chatgpt.sign_in(emit)
    elif provider.name == "github-copilot" and (client_id := config.load().settings.copilot.client_id):
        from flux.providers import copilot

        copilot.sign_in(client_id, emit)
    elif not _paste(provider, ask):
        return False
    emit(Notice(f"Saved the {provider.label} credential in {paths.display(auth.path())}."))
    if variable := next((name for name in provider.key_variables if os.environ.get(name, "").strip()), None):
        emit(Notice(f"{variable} is set, and is used in its place until you unset it.", "warning"))
    return True


def _paste(provider: Provider, ask: Ask) -> bool:
    title, detail = f"Paste your {provider.label} API key", ""
    if provider.plan:
        title = "Paste a GitHub token"
        detail = "For a device login instead, set copilot.client_id to the id of an OAuth app of your own."
    answer = ask(Question(title, [], detail, open=True, secret=True))
    if key := answer and answer.words.strip().strip("\"'\ufeff"):
        auth.save(provider.name, auth.Credential(key))
    return bool(key)
