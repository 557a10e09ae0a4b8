"""Where a model's requests go, and the credential that goes with them."""

import os
from contextlib import AbstractContextManager
from typing import Any

import msgspec

from flux.errors import FluxError
from flux.messages import Json
from flux.providers import auth, failures, http
from flux.providers.model import Model


class Endpoint(msgspec.Struct):
    base_url: str
    headers: dict[str, str]
    direct: bool  # never through a proxy

    @property
    def root(self) -> str:
        """Anthropic's paths, and those that local servers have of their own, start above /v1."""
        return self.base_url.removesuffix("/v1")

    def open(
        self, url: str, body: bytes | None = None, headers: dict[str, str] | None = None, *, timeout: float
    ) -> AbstractContextManager[http.Response]:
        kind = {} if body is None else {"Content-Type": "application/json"}
        return http.request(url, body, kind | self.headers | (headers or {}), timeout=timeout, direct=self.direct)

    def ask(self, path: str, body: Json | None = None, timeout: float = 3) -> Any:
        """The JSON at a path from the root, or None if the server has none there."""
        with self.open(self.root + path, msgspec.json.encode(body) if body else None, timeout=timeout) as response:
            answer = response.json()
        return answer if response.status == 200 else None


started: dict[str, Endpoint] = {}  # the servers that flux runs itself, by model name


def of(model: Model) -> Endpoint:
    provider = model.provider
    if model.name in started:
        return started[model.name]
    if not provider.base_url:
        raise FluxError(f"No server is running {model.name}. Start one with `flux --local {model.id}`.")
    auth.require(model)
    headers = {"anthropic-version": "2023-06-01"} if model.api == "anthropic" else {}
    for header, variable in provider.header_variables:
        if value := os.environ.get(variable, "").strip():
            auth.check_key(value, variable)
            headers[header] = value
    if credential := auth.find(provider):
        if credential.refresh:
            from flux.providers import chatgpt

            credential = chatgpt.fresh(credential)
        auth.check_key(credential.key, credential.variable or "The key in auth.json")
        if model.api == "anthropic" and not model.on_plan and credential.variable != "ANTHROPIC_AUTH_TOKEN":
            headers["x-api-key"] = credential.key
        else:
            headers["Authorization"] = f"Bearer {credential.key}"
    return Endpoint(provider.base_url, headers, provider.self_hosted and provider.is_loopback)


def listed_models(model: Model) -> list[str]:
    """The ids that the model's provider offers to this credential. Raises if it cannot be reached or refuses it."""
    place = of(model)
    url = f"{place.root}/v1/models" if model.api == "anthropic" and not model.on_plan else f"{place.base_url}/models"
    with place.open(url, timeout=3 if model.local else 15) as response:
        if response.status in (400, 401):  # Gemini refuses a key with a 400
            raise failures.from_response(model, response.status, response.headers, response.text())
        answer = response.json()
    match answer:
        case {"data": list(models)}:
            ids = [found.get("id") for found in models if isinstance(found, dict)]
        case {"models": list(models)}:  # a ChatGPT plan
            ids = [m.get("slug") for m in models if isinstance(m, dict) and m.get("visibility", "list") == "list"]
        case _:
            ids = []
    return [found for found in ids if isinstance(found, str) and found.isprintable()]
