"""Sending one request to a model, in whichever wire format it speaks."""

import importlib
from typing import Protocol, cast

import msgspec
from msgspec.structs import replace

from flux.messages import Image, Json, Message, Output, Part, Reply, Request, Text
from flux.providers import endpoint, failures
from flux.providers.model import Model
from flux.providers.reading import OnDelta, Reader

_NO_IMAGE = "[An image was left out, since this model cannot see images.]"


class _Wire(Protocol):
    PATH: str
    Reader: type[Reader]

    def build(self, model: Model, request: Request, level: str, cache_key: str) -> Json: ...


def probe(model: Model) -> Model:
    """The model with the window that its server really gives it. Only a local server is asked."""
    if not model.local:
        return model
    from flux.providers import local

    return local.probe(model)


def send(model: Model, request: Request, reply: Reply, *, thinking: str, cache_key: str, on_delta: OnDelta) -> None:
    """One attempt. However it ends, `reply` holds what has arrived."""
    if model.served_window is None:
        model = probe(model)
    request = _as_seen_by(model, request)
    body = _wire(model).build(model, request, model.nearest_level(thinking), cache_key)
    if not model.drops_messages:
        return _exchange(model, request, body, reply, on_delta)
    from flux.providers import ollama

    fits = ollama.check_prompt(model, request)
    _exchange(model, request, body, reply, on_delta)
    if not fits:
        ollama.check_reply(probe(model), request, reply)
    return None


def warm(model: Model, request: Request, *, thinking: str, cache_key: str) -> Reply:
    """Read the request's prompt from the cache, which renews it, and ask for no reply."""
    reply, request = Reply(), _as_seen_by(model, request)
    body = _wire(model).build(model, request, model.nearest_level(thinking), cache_key)
    _exchange(model, request, body | {"max_tokens": 0, "stream": False}, reply, lambda _: None)
    return reply


def _wire(model: Model) -> _Wire:
    return cast(_Wire, importlib.import_module(f"flux.providers.{model.api.removeprefix('openai-')}"))


def _as_seen_by(model: Model, request: Request) -> Request:
    if model.images:
        return request
    return replace(request, messages=[Message(m.role, list(map(_without_images, m.parts))) for m in request.messages])


def _without_images(part: Part) -> Part:
    if isinstance(part, Output) and part.images:
        return replace(part, text=f"{part.text}\n{_NO_IMAGE}", images=[])
    return Text(_NO_IMAGE) if isinstance(part, Image) else part


def _exchange(model: Model, request: Request, body: Json, reply: Reply, on_delta: OnDelta) -> None:
    wire, place, data = _wire(model), endpoint.of(model), msgspec.json.encode(body)
    headers = {}
    if "block_binding" in body.get("thinking", ()):
        headers["anthropic-beta"] = "thinking-binding-controls-2026-08-01"
    if model.local and model.served_window:  # llama.cpp hangs up after a stream, just as the next request goes out
        headers["Connection"] = "close"
    if model.on_plan:
        from flux.providers import plans

        headers |= plans.headers(model, request)
    url = (place.root if model.api == "anthropic" else place.base_url) + wire.PATH
    with place.open(url, data, headers, timeout=model.timeout) as response:
        if model.on_plan:
            reply.allowance = plans.allowance(response.headers)
        if response.status != 200:
            raise failures.from_response(model, response.status, response.headers, response.text())
        wire.Reader(model, reply, len(data)).read(response.chunks(), on_delta)
        response.finish()
