"""Calling the provider layer directly."""

import json
import os

from flux import paths
from flux.messages import Message, Reply, Request, Text, ToolSpec
from flux.providers import catalog, client
from tests.support.server.exchange import dump

APIS = ("anthropic", "openai-chat", "openai-responses")
KEY = "sk-dummy-0123456789abcdef"
TOOL = ToolSpec("bash", "Run a command.", {"type": "object", "properties": {"command": {"type": "string"}}})


def write_models(**tables):
    paths.home().mkdir(parents=True, exist_ok=True)
    (paths.home() / "models.json").write_text(json.dumps(tables))


def model_at(url, name, listing=None, **settings):
    """The model `name`, with its provider moved to a loopback server and given a dummy key."""
    os.environ["DUMMY_KEY"] = KEY
    provider = {"base_url": f"{url}/v1", "api_key_env": "DUMMY_KEY", **settings}
    write_models(providers={name.partition("/")[0]: provider}, models={name: listing or {}})
    return catalog.find_model(name)


def user(*parts):
    return Message("user", [Text(part) if isinstance(part, str) else part for part in parts])


def prompt(*messages, system="Be brief.", stale_thinking=False):
    return Request(system, [TOOL], list(messages) or [user("Hello")], stale_thinking)


def send(model, request=None, reply=None, thinking="default", on_delta=lambda delta: None):
    reply = Reply() if reply is None else reply
    client.send(model, request or prompt(), reply, thinking=thinking, cache_key="session", on_delta=on_delta)
    return reply


def stream(*events):
    return "".join(f"data: {e if isinstance(e, str) else dump(e)}\n\n" for e in events).encode(
        errors="backslashreplace"
    )


def chunk(finish=None, **delta):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}


def ollama_pages(window):
    loaded = []

    def load(visit):
        loaded.append({"name": "qwen:latest", "context_length": window})
        return {"done": True}

    return {"/api/ps": {"models": loaded}, "/api/generate": load, "/api/show": {"capabilities": ["vision", "thinking"]}}
