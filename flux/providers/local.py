"""Asking a local server what it really gives a model: a window that is often far below the model's own."""

from collections.abc import Callable
from typing import Any
from urllib.parse import quote

from msgspec import Struct
from msgspec.structs import replace

from flux.errors import FluxError
from flux.providers import endpoint, ollama
from flux.providers.endpoint import Endpoint
from flux.providers.listing import Modalities, ReasoningOption
from flux.providers.model import Model

_LOADING_SECONDS = 600


class _Served(Struct):
    window: Any = None
    sees: bool = False
    thinks: bool = False


_Asker = Callable[[Endpoint, str], _Served | None]  # None if the server is not of that kind


def probe(model: Model) -> Model:
    """The kind of server is found once. The window is asked for each time, since a restart may change it."""
    try:
        place = endpoint.of(model)
        served = _ask(place, model.id)
    except FluxError:
        return model  # the request itself will say what is wrong
    is_ollama = _kinds[place.root] is _ollama or (served is None and model.provider.name == "ollama")
    drops, served = is_ollama and not model.id.endswith("cloud"), served or _Served()
    listing = model.listing
    if served.sees and not listing.modalities:
        listing = replace(listing, modalities=Modalities(["text", "image"]))
    if served.thinks and listing.reasoning is None and listing.reasoning_options is None:
        listing = replace(listing, reasoning_options=[ReasoningOption("effort", ["none", "low", "medium", "high"])])
    window = served.window if type(served.window) is int and served.window > 0 else None
    if drops and not (window or listing.limit.context):
        window = ollama.USUAL_WINDOW  # to guess higher would lose messages without a word
    return replace(model, listing=listing, served_window=window, drops_messages=drops)


def _ask(place: Endpoint, model_id: str) -> _Served | None:
    if place.root in _kinds:
        known = _kinds[place.root]
        return known(place, model_id) if known else None
    for asker in (_llama_cpp, _ollama, _lm_studio, _vllm):
        if served := asker(place, model_id):
            _kinds[place.root] = asker
            return served
    _kinds[place.root] = None
    return None


_kinds: dict[str, _Asker | None] = {}


def _llama_cpp(place: Endpoint, model_id: str) -> _Served | None:
    props = place.ask("/props")
    if _field(props, "role") == "router":
        props = place.ask(f"/props?model={quote(model_id)}", timeout=_LOADING_SECONDS)
    settings = _field(props, "default_generation_settings")
    return _Served(_field(settings, "n_ctx"), bool(_field(props, "modalities", "vision"))) if settings else None


def _ollama(place: Endpoint, model_id: str) -> _Served | None:
    running = place.ask("/api/ps")
    if not isinstance(running, dict) or "models" not in running:
        return None
    names = (model_id, f"{model_id}:latest")
    loaded = _entry(running["models"], names)
    if not loaded:  # the window is settled when the model is loaded, which a request without a prompt does
        place.ask("/api/generate", {"model": model_id, "stream": False}, _LOADING_SECONDS)
        loaded = _entry(_field(place.ask("/api/ps"), "models"), names)
    abilities = str(_field(place.ask("/api/show", {"model": model_id}, 30), "capabilities"))
    return _Served(_field(loaded, "context_length"), "vision" in abilities, "thinking" in abilities)


def _lm_studio(place: Endpoint, model_id: str) -> _Served | None:
    found = _entry(_field(place.ask("/api/v0/models"), "data"), (model_id,))
    if not _field(found, "max_context_length") and not _field(found, "loaded_context_length"):
        return None
    return _Served(_field(found, "loaded_context_length"), _field(found, "type") == "vlm")


def _vllm(place: Endpoint, model_id: str) -> _Served | None:
    found = _entry(_field(place.ask("/v1/models"), "data"), (model_id,))
    window = _field(found, "max_model_len") or _field(found, "context_length") or _field(found, "context_window")
    return _Served(window) if window else None


def _entry(models: Any, names: tuple[str, ...]) -> Any:
    wanted = {name.lower() for name in names}
    for model in models if isinstance(models, list) else []:
        if any(str(_field(model, key)).lower() in wanted for key in ("id", "name", "model")):
            return model
    return None


def _field(data: Any, *keys: str) -> Any:
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data
