"""Sending one request to a model, in whichever wire format it speaks."""

import importlib
from typing import Protocol, cast

import msgspec
from msgspec.structs import replace

from flux.messages import Image, Json, Message, Output, Part, Reply, Request, Text
from flux.providers import auth, failures, http
from flux.providers.model import Model
from flux.providers.reading import OnDelta, Reader

_NO_IMAGE = "[An image was left out, since this model cannot see images.]"


class _Wire(Protocol):
    PATH: str
    Reader: type[Reader]

    def build(self, model: Model, request: Request, level: str, cache_key: str) -> Json: ...
    def headers(self, body: Json) -> dict[str, str]: ...


def probe(model: Model) -> Model:
    """The model with the window that its server really gives it. Only a local server is asked."""
    return model


def send(model: Model, request: Request, reply: Reply, *, thinking: str, cache_key: str, on_delta: OnDelta) -> None:
    """One attempt. However it ends, `reply` holds what has arrived."""
    _exchange(model, request, _body(model, request, thinking, cache_key), reply, on_delta)


def warm(model: Model, request: Request, *, thinking: str, cache_key: str) -> Reply:
    """Read the request's prompt from the cache, which renews it, and ask for no reply."""
    reply = Reply()
    body = _body(model, request, thinking, cache_key) | {"max_tokens": 0, "stream": False}
    _exchange(model, request, body, reply, lambda _: None)
    return reply


def _wire(model: Model) -> _Wire:
    return cast(_Wire, importlib.import_module(f"flux.providers.{model.api.removeprefix('openai-')}"))


def _body(model: Model, request: Request, thinking: str, cache_key: str) -> Json:
    if not model.images:
        messages = [Message(message.role, list(map(_without_images, message.parts))) for message in request.messages]
        request = replace(request, messages=messages)
    return _wire(model).build(model, request, model.nearest_level(thinking), cache_key)


def _without_images(part: Part) -> Part:
    if isinstance(part, Output) and part.images:
        return replace(part, text=f"{part.text}\n{_NO_IMAGE}", images=[])
    return Text(_NO_IMAGE) if isinstance(part, Image) else part


def _exchange(model: Model, request: Request, body: Json, reply: Reply, on_delta: OnDelta) -> None:
    wire, provider = _wire(model), model.provider
    base_url = provider.base_url.removesuffix("/v1") if model.api == "anthropic" else provider.base_url
    headers = {"Content-Type": "application/json", **wire.headers(body), **_authorization(model)}
    data = msgspec.json.encode(body)
    with http.request(
        base_url + wire.PATH, data, headers, timeout=_timeout(model), direct=provider.on_this_machine
    ) as response:
        if response.status != 200:
            raise failures.from_response(
                model, response.status, response.headers, response.read().decode(errors="replace")
            )
        wire.Reader(model, reply, len(data)).read(response.chunks(), on_delta)
        response.finish()


def _authorization(model: Model) -> dict[str, str]:
    auth.require(model)
    credential = auth.find(model.provider)
    if credential is None:
        return {}
    auth.check_key(credential.key, credential.variable or "The key in auth.json")
    if model.api == "anthropic" and not model.on_plan and credential.variable != "ANTHROPIC_AUTH_TOKEN":
        return {"x-api-key": credential.key}
    return {"Authorization": f"Bearer {credential.key}"}


def _timeout(model: Model) -> float:
    """Anthropic pings while it works. Others may reason in silence, and a laptop reads a long prompt slowly."""
    return model.provider.timeout or (1800 if model.local else 120 if model.api == "anthropic" else 300)
