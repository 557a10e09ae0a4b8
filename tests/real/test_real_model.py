"""flux on a real llama.cpp server with a small real model. `scripts/real-model test` prepares both."""

import json
from pathlib import Path

import pytest

from flux.providers import endpoint, llama

MODEL = Path(__file__).parents[2] / ".cache" / "real-model" / "smol.gguf"
# The model is too small to follow anything less plain.
CALL = (
    'Answer with exactly this:\n<tool_call>\n{"name": "bash", "arguments": {"command": "cat note.txt"}}\n</tool_call>'
)
pytestmark = [pytest.mark.real, pytest.mark.timeout(900)]


@pytest.fixture(autouse=True)
def note(flux, tmp_path, monkeypatch):
    """A file to read, and a llama-server that always takes the likeliest token and never rambles for long."""
    (flux.project / "note.txt").write_text("The word is plum.\n")
    wrapper = tmp_path / "bin" / "llama-server"
    wrapper.parent.mkdir()
    wrapper.write_text(f'#!/bin/sh\nexec "{llama.program()}" "$@" --temp 0 -n 60\n')
    wrapper.chmod(0o755)
    for name, value in {"PATH": f"{wrapper.parent}:{flux.env['PATH']}", "LLAMA_ARG_CTX_SIZE": "2048"}.items():
        flux.env[name] = value
        monkeypatch.setenv(name, value)
    flux.write_home("config.toml", '[permissions]\nallow = ["cat note.txt"]\n')


@pytest.fixture
def running(flux):
    """A server that is already running, as the provider `box` in models.json."""
    name = llama.model_name(str(MODEL))
    with llama.serve(name, lambda question: None, lambda event: None):
        place = endpoint.started[name]
        flux.env |= {"BOX_KEY": place.headers["Authorization"].split()[1], "FLUX_MODEL": "box/smol"}

        def speak(api):
            box = {"api": api, "base_url": place.base_url, "api_key_env": "BOX_KEY"}
            flux.write_home("models.json", json.dumps({"providers": {"box": box}}))

        yield speak


def results(flux):
    return [entry["text"] for entry in flux.entries("result")]


def test_a_tool_call_runs_is_saved_and_is_resumed(flux):
    flux.run("--local", str(MODEL), "-p", CALL)
    assert any("plum" in text for text in results(flux))
    replies = len(flux.entries("assistant"))

    flux.run("-c", "-p", "Say hello.")
    assert len(flux.logs()) == 1 and len(flux.entries("assistant")) > replies


def test_every_wire_format_carries_a_tool_call(flux, running):
    for api in ("openai-chat", "anthropic", "openai-responses"):
        running(api)
        flux.run("-p", CALL)
        assert any("plum" in text for text in results(flux)), api


def test_an_overflow_is_survived(flux, running):
    """Digits take a token each, four times what flux expects, so it is the server that finds the prompt too long."""
    running("openai-chat")
    flux.write_home("config.toml", "[compaction]\nauto = false\n")
    (flux.project / "digits.txt").write_text("1234567890\n" * 100)
    assert "too long" in flux.run(stdin="!cat digits.txt\nSay hello.\n").stdout
    assert flux.entries("assistant")[-1]["n"] > flux.entries("compaction")[-1]["n"]
