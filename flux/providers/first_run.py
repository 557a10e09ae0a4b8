"""The menu for someone who has no model yet."""

from flux.errors import FluxError, ProviderError
from flux.events import Ask, Emit, Notice, Waiting
from flux.providers import catalog, configured, endpoint, llama
from flux.providers.sign_in import choose, choose_provider, sign_in

_LOCAL_SERVERS = ("ollama", "llamacpp", "lmstudio")
_ANOTHER = "Another one"


def set_up(ask: Ask, emit: Emit) -> str | None:
    """The name of the model that the user chose, or None. A way that fails leads back to the menu."""
    ways = {
        "Paste an API key": _paste_key,
        "Sign in with ChatGPT": _chatgpt,
        "Use a local server (Ollama, llama.cpp, LM Studio)": _local_server,
        "Run a model on this machine": _own_server,
    }
    while way := ways.get(choose(ask, "How should flux reach a model?", [*ways, "Skip for now"]) or ""):
        try:
            if name := way(ask, emit):
                return name
        except FluxError as error:
            emit(Notice(str(error), "error"))
    return None


def _paste_key(ask: Ask, emit: Emit) -> str | None:
    provider = choose_provider(ask, plans=False)
    if not provider or not sign_in(provider, ask, emit):
        return None
    model_id = provider.default or choose(ask, "Which model?", list(configured.overrides(provider.name)), open=True)
    return f"{provider.name}/{model_id}" if model_id else None


def _chatgpt(ask: Ask, emit: Emit) -> str | None:
    sign_in(configured.provider("chatgpt"), ask, emit)
    model = catalog.find_model("chatgpt")
    try:
        offered = endpoint.listed_models(model)
    except ProviderError:
        offered = []
    return model.name if model.id in offered or not offered else f"chatgpt/{offered[0]}"


def _local_server(ask: Ask, emit: Emit) -> str | None:
    emit(Waiting("Looking for a local server"))
    names: list[str] = []
    for server in _LOCAL_SERVERS:
        try:
            ids = endpoint.listed_models(catalog.find_model(f"{server}/any"))
        except FluxError:
            continue
        names += [f"{server}/{model_id}" for model_id in ids if "embed" not in model_id.lower()]
    if not names:
        places = ", ".join(f"{found.label} at {found.base_url}" for found in map(configured.provider, _LOCAL_SERVERS))
        raise FluxError(f"No server with a model answered: {places}. Start one, or give its address in models.json.")
    return names[0] if len(names) == 1 else choose(ask, "Which model?", names)


def _own_server(ask: Ask, emit: Emit) -> str | None:
    llama.program()
    spec = choose(ask, "Which model?", [*llama.suggested(), _ANOTHER])
    if spec == _ANOTHER:
        spec = choose(ask, "The path of a GGUF file, or a hub name like OWNER/REPO:QUANT", [], open=True)
    if not spec:
        return None
    name = llama.model_name(spec)
    llama.weights(name, ask, emit)
    return name
