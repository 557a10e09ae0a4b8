"""Real responses, served byte for byte."""

import json

import pytest
from msgspec.structs import astuple

from flux.errors import ContextOverflow, ProviderError
from flux.events import TextDelta
from flux.messages import Call, Message, Output, Reply, Text, Thinking
from tests.providers.support import model_at, prompt, send, user
from tests.support.cli import SHARED
from tests.support.server import Reply as Answer

FOLDER = SHARED / "recorded"
pytestmark = pytest.mark.skipif(not FOLDER.is_dir(), reason="the recordings are absent")

WEATHER = [("weather", {"latitude": "52.5200", "longitude": "13.4050"})]
FAMILY = [("retrieve_entity_info", {"name": name}) for name in ("Alice", "Bob", "Charlie", "Daisy")]

# How the text starts, the calls, whether it thinks, and usage as input, read, write, 1-hour write, output.
ANSWERS = {
    "anthropic-adaptive-thinking.sse": ("1. **Captain Scoop**", [], True, (34, 0, 0, 0, 44)),
    "anthropic-cache-read-write.json": ("Python is a beginner", [], False, (3, 1111, 418, 0, 33)),
    "anthropic-parallel-tools-no-args.sse": ("", [("pelican_name_generator", {})] * 2, False, (542, 0, 0, 0, 62)),
    "anthropic-parallel-tools.json": ("I'll help you", FAMILY, False, (423, 0, 0, 0, 202)),
    "anthropic-redacted-thinking.sse": ("I notice that", [], True, (92, 0, 0, 0, 189)),
    "anthropic-text.sse": ("Hello", [], False, (10, 0, 0, 0, 4)),
    "anthropic-thinking-tool-call.sse": ("", [("fixed_version", {})], True, (598, 0, 0, 0, 92)),
    "anthropic-tool-call.sse": ("", WEATHER, False, (633, 0, 0, 0, 75)),
    "chat-deepseek-reasoning-parallel-tools.json": (
        "Let me get", [("get_player_name", {}), ("roll_dice", {})], True, (875, 0, 0, 0, 79),
    ),
    "chat-deepseek-reasoning.sse": ("Hello there! 😊", [], True, (6, 0, 0, 0, 212)),
    "chat-deepseek-tool-call.sse": ("", WEATHER, False, (348, 0, 0, 0, 65)),
    "chat-gemini-tool-call-empty-id.json": ("", [("get_current_time", {})], False, (35, 0, 0, 0, 74)),
    "chat-mistral-thinking.sse": ("144", [], True, (31, 0, 0, 0, 66)),
    "chat-ollama-tool-call.sse": ("", WEATHER, True, (169, 0, 0, 0, 55)),
    "chat-openai-cache-write.json": ("OK", [], False, (8, 0, 4012, 0, 4)),
    "chat-openai-text.sse": ("The capital of the UK is London.", [], False, (78, 0, 0, 0, 9)),
    "chat-openai-tool-call.sse": ("", [("get_capital", {"country": "UK"})], False, (53, 0, 0, 0, 15)),
    "chat-openrouter-cache-cost.json": ("Distributed database", [], False, (3, 3211, 115, 0, 53)),
    "chat-openrouter-reasoning-tool-call.sse": (
        "", [("reasoning_weather", {"city": "Berlin"})], True, (626, 0, 0, 0, 106),
    ),
    "chat-openrouter-reasoning.sse": ("2 + 2 = 4", [], True, (43, 0, 0, 0, 36)),
    "responses-openai-reasoning-summary.sse": ("I'm not a road safety", [], True, (13, 0, 0, 0, 1680)),
    "responses-openai-reasoning-text.sse": ("Ask:\n\n**“Is", [], True, (50, 0, 0, 0, 667)),
    "responses-openai-reasoning-tool-call.sse": ("", [("final_result", {"result": 6666})], True, (53, 0, 0, 0, 469)),
    "responses-openai-tool-call.sse": ("", WEATHER, True, (87, 0, 0, 0, 339)),
}  # fmt: skip
BILLED = {
    "chat-openrouter-cache-cost.json": 0.00219855,
    "chat-openrouter-reasoning-tool-call.sse": 0.001156,
    "chat-openrouter-reasoning.sse": 0.000669,
}
ERRORS = {
    "anthropic-error-effort.json": (ProviderError, "does not support effort level", {"retryable": False}),
    "anthropic-error-overflow.json": (ContextOverflow, "too long", {"limit": 200_000, "size": 3_333_404}),
    "chat-deepseek-error-overflow.json": (ContextOverflow, "maximum", {"limit": 1_048_565, "size": 1_250_025}),
    "chat-groq-midstream-error.sse": (ProviderError, "Tool call validation failed", {"retryable": True}),
    "chat-openrouter-midstream-error.sse": (ProviderError, "Token limit reached", {"retryable": False}),
    "responses-openai-error-overflow.json": (ContextOverflow, "exceeds the context window", {"limit": None}),
}


def replaying(server, name):
    provider = server(Answer(raw=(FOLDER / name).read_bytes(), status=400 if "-error-" in name else 200))
    wire = name.partition("-")[0]
    return provider, model_at(provider.url, "mock/model", api=wire if wire == "anthropic" else f"openai-{wire}")


def test_every_recording_is_covered():
    assert {file.name for file in FOLDER.glob("*-*")} <= {*ANSWERS, *ERRORS}


@pytest.mark.parametrize("name", ANSWERS)
def test_answer(server, name):
    start, calls, thinks, usage = ANSWERS[name]
    deltas = []
    reply = send(replaying(server, name)[1], on_delta=deltas.append)
    text = "".join(part.text for part in reply.parts if isinstance(part, Text))
    assert text.strip().startswith(start) and bool(text) == bool(start)
    assert text == "".join(delta.text for delta in deltas if isinstance(delta, TextDelta))
    assert [(p.name, json.loads(p.arguments or "{}")) for p in reply.parts if isinstance(p, Call)] == calls
    assert any(isinstance(part, Thinking) for part in reply.parts) == thinks
    assert (astuple(reply.usage), reply.stop, reply.billed) == (usage, "end", BILLED.get(name))


@pytest.mark.parametrize("name", ERRORS)
def test_error(server, name):
    kind, words, facts = ERRORS[name]
    reply = Reply()
    with pytest.raises(ProviderError, match=words) as caught:
        send(replaying(server, name)[1], reply=reply)
    assert type(caught.value) is kind and facts.items() <= vars(caught.value).items()
    assert reply.stop is None and reply.accepted == ("midstream" in name)


@pytest.mark.parametrize(
    ("name", "field"),
    [
        ("anthropic-thinking-tool-call.sse", "signature"),
        ("anthropic-redacted-thinking.sse", "data"),
        ("chat-openrouter-reasoning-tool-call.sse", "signature"),
        ("responses-openai-tool-call.sse", "encrypted_content"),
        ("responses-openai-reasoning-text.sse", "phase"),
    ],
)
def test_what_the_provider_wants_back_goes_back_untouched(server, name, field):
    provider, model = replaying(server, name)
    parts = send(model).parts
    outputs = [Output(part.id, "done") for part in parts if isinstance(part, Call)]
    send(model, prompt(user("Hello"), Message("assistant", parts), user(*outputs, "Go on")))
    last = (FOLDER / name).read_text().split("response.completed")[0].rpartition(f'"{field}":"')[2].partition('"')[0]
    assert last and f'"{field}": "{last}"' in json.dumps(provider.requests[-1].body)


def test_a_signature_beside_the_calls_is_kept_with_the_first(server):
    (call,) = send(replaying(server, "chat-gemini-tool-call-empty-id.json")[1]).parts
    assert call.opaque["extra_content"]["google"]["thought_signature"].startswith("AVSoXO4")
