"""What goes on the wire for each vendor and generation."""

import pytest

from flux.messages import Call, Image, Message, Output, Request, Text, Thinking
from flux.providers import catalog, client
from tests.providers.support import APIS, KEY, chunk, model_at, prompt, send, stream, user
from tests.support.server import Reply as Answer
from tests.support.server.exchange import dump

OPUS = "anthropic/claude-opus-5-5"
LONG = "Follow the house style. " * 200
ADAPTIVE = {"type": "adaptive", "display": "summarized"}
ROUND = [user("List"), Message("assistant", [Call("toolu_from_elsewhere", "bash", "{}")])]
ANSWERED = Output("toolu_from_elsewhere", "a.py")


def sent(server, name, request=None, thinking="default", listing=None, **settings):
    provider = server()
    send(model_at(provider.url, name, listing, **settings), request, thinking=thinking)
    return provider.requests[0].body


@pytest.mark.parametrize(
    ("model", "level", "thinking", "effort"),
    [
        ("opus-5-5", "default", ADAPTIVE, None),
        ("opus-5-5", "off", ADAPTIVE, "low"),
        ("opus-7", "max", ADAPTIVE, "max"),
        ("sonnet-5-5", "off", {"type": "between_tools"}, None),
        ("haiku-5-5", "off", {"type": "disabled"}, None),
        ("haiku-5-5", "minimal", ADAPTIVE, "low"),
        ("opus-4-6", "xhigh", ADAPTIVE, "high"),
        ("opus-4-8", "off", None, None),
        ("haiku-4-5-20251001", "default", None, None),
        ("haiku-4-5", "medium", {"type": "enabled", "budget_tokens": 8192}, None),
        ("3-haiku-20240307", "high", None, None),
    ],
)
def test_each_claude_is_asked_to_think_in_its_own_way(server, model, level, thinking, effort):
    body = sent(server, f"anthropic/claude-{model}", thinking=level)
    assert (body.get("thinking"), body.get("output_config", {}).get("effort")) == (thinking, effort)


@pytest.mark.parametrize(
    ("name", "level", "expected"),
    [
        ("openai/gpt-6.2-sol", "off", {"reasoning": {"effort": "low", "summary": "auto"}, "store": False}),
        ("openai/gpt-6-luna", "off", {"reasoning": {"effort": "none"}, "prompt_cache_key": "session"}),
        ("openai/gpt-4o", "high", {"reasoning": None, "reasoning_effort": None, "max_tokens": None}),
        ("deepseek/deepseek-flash", "off", {"thinking": {"type": "disabled"}, "max_tokens": 64_000}),
        ("google/gemini-3.8-flash", "max", {"reasoning_effort": "high", "store": None}),
        ("mistral/mistral-small-latest", "low", {"reasoning_effort": "high", "stream_options": None}),
        ("openrouter/anthropic/claude-sonnet-5.6", "high",
         {"reasoning": {"effort": "high"}, "cache_control": {"type": "ephemeral"}, "session_id": "session"}),
        ("mock/unknown", "high", {"reasoning_effort": None, "max_tokens": None}),
    ],
)  # fmt: skip
def test_each_vendors_settings(server, name, level, expected):
    body = sent(server, name, thinking=level)
    assert {key: body.get(key) for key in expected} == expected


def test_the_output_cap_leaves_room_for_the_prompt(server):
    body = sent(
        server, "mock/model", prompt(user("word " * 4000)), listing={"limit": {"context": 8000, "output": 8000}}
    )
    assert 16 < body["max_tokens"] < 3000


def test_deepseek_always_gets_reasoning_back(server):
    assert sent(server, "deepseek/new", prompt(*ROUND, user(ANSWERED)))["messages"][2]["reasoning_content"] == ""


def test_mistral_gets_short_ids_and_no_user_message_right_after_a_result(server):
    messages = sent(server, "mistral/mistral-large-latest", prompt(*ROUND, user(ANSWERED, "Stop")))["messages"]
    assert [message["role"] for message in messages] == ["system", "user", "assistant", "tool", "assistant", "user"]
    assert len(messages[3]["tool_call_id"]) == 9 and messages[3]["tool_call_id"].isalnum()


def test_gemini_gets_its_signature_back_and_a_stand_in_for_foreign_calls(server):
    signed = {"google": {"thought_signature": "abc"}}
    call = {"id": "one", "function": {"name": "bash", "arguments": "{}"}, "extra_content": signed}
    provider = server(Answer(raw=stream(chunk("stop", tool_calls=[call]), "[DONE]")))
    model = model_at(provider.url, "google/gemini-3.8-flash")
    own = Message("assistant", send(model).parts)
    send(model, prompt(*ROUND, user(ANSWERED), own, user(Output("one", "ok"))))
    messages = provider.requests[1].body["messages"]
    assert "skip_thought" in dump(messages[2]) and messages[4]["tool_calls"][0]["extra_content"] == signed


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize("inputs", [["text"], ["text", "image"]])
def test_images_reach_only_models_that_take_them(server, api, inputs):
    result = Output(ANSWERED.call_id, "shot.png", images=[Image("image/png", "UkVTVUxU")])
    request = prompt(*ROUND, user(result, Image("image/jpeg", "QVRUQUNI"), "Look"))
    body = dump(sent(server, "mock/model", request, listing={"modalities": {"input": inputs}}, api=api))
    sees = "image" in inputs
    assert ("UkVTVUxU" in body, "QVRUQUNI" in body, body.count("left out")) == (sees, sees, 0 if sees else 2)


@pytest.mark.parametrize("api", APIS)
def test_thinking_that_was_cut_off_is_not_sent_back(server, api):
    cut = Message("assistant", [Thinking("Half a thought"), Text("Well")])
    request = prompt(user("One"), cut, user("Two"), Message("assistant", [Thinking("Only this")]), user("Three"))
    assert "Half" not in dump(sent(server, "mock/model", request, api=api))


def test_responses_sends_reasoning_and_the_next_items_id_together_or_not_at_all(server):
    provider = server(Answer("First", [("bash", {})], thinking="Hm."))
    model = model_at(provider.url, "openai/gpt-6.2-sol")
    thinking, text, call = send(model).parts
    for parts in ([thinking, text, call], [text, call], [thinking, Text(text.text), call]):
        send(model, prompt(user("Hello"), Message("assistant", parts), user(Output(call.id, "ok"))))
    assert [request.texts(kind="thinking") for request in provider.requests[1:]] == [["Hm."], [], []]


@pytest.mark.parametrize(("level", "kept"), [("default", ["Hm."]), ("off", [])])
def test_stale_thinking_is_left_to_the_server_where_it_can_drop_it(server, level, kept):
    provider = server(Answer(calls=[("bash", {})], thinking="Hm."))
    model = model_at(provider.url, "anthropic/claude-haiku-5-5")
    parts = send(model).parts
    talk = [user("Hello"), Message("assistant", parts), user(Output(parts[1].id, "ok"))]
    send(model, prompt(*talk, system="Changed.", stale_thinking=True), thinking=level)
    assert provider.requests[1].texts(kind="thinking") == kept


def test_the_cache_is_read_after_a_reply_of_many_blocks_and_by_a_new_session(server):
    provider = server()
    model = model_at(provider.url, OPUS)
    first = send(model, prompt(user(LONG), system=LONG))
    many = Message("assistant", [Text(f"Point {n}") for n in range(50)])
    assert send(model, prompt(user(LONG), many, user("More"), system=LONG)).usage.cache_read == first.usage.prompt
    assert send(model, prompt(user("Other"), system=LONG)).usage.cache_read > 1000


def test_a_prompt_that_will_not_come_again_is_not_cached(server):
    usage = send(model_at(server().url, OPUS), Request("Summarise.", [], [user(LONG)])).usage
    assert usage.input == usage.prompt


@pytest.mark.parametrize("long", [False, True])
def test_a_refresh_reads_the_cache_and_both_cost_what_the_server_bills(server, long):
    provider = server()
    model, request = model_at(provider.url, OPUS, {"supports_long_cache_retention": long}), prompt(user(LONG))
    first = send(model, request, thinking="high").usage
    again = client.warm(model, request, thinking="high", cache_key="session").usage
    assert (bool(first.cache_write_1h), again.cache_read, model.cache_ttl) == (
        long,
        first.prompt,
        3600 if long else 300,
    )
    assert provider.requests[1].warming
    assert sum(model.price(used.prompt).of(used) for used in (first, again)) == pytest.approx(provider.dollars)


def test_a_long_prompt_costs_what_a_tiered_server_bills(server):
    low = {"input": 0.1, "output": 0.5, "cache_read": 0.01, "cache_write": 0.125}
    provider = server(prices=low, tiers={100_000: {bucket: 5 * price for bucket, price in low.items()}})
    model = model_at(provider.url, "anthropic/claude-haiku-5-5")
    used = [send(model, prompt(user(LONG * times))).usage for times in (1, 90, 90)]
    assert sum(model.price(usage.prompt).of(usage) for usage in used) == pytest.approx(provider.dollars)


@pytest.mark.parametrize(
    ("variables", "name", "path", "header"),
    [
        ("ANTHROPIC_BASE_URL=/ ANTHROPIC_API_KEY", OPUS, "/v1/messages", "x-api-key"),
        ("ANTHROPIC_BASE_URL= ANTHROPIC_AUTH_TOKEN", OPUS, "/v1/messages", "Authorization"),
        ("OPENAI_BASE_URL=/v1 OPENAI_API_KEY", "openai/gpt-6.2-sol", "/v1/responses", "Authorization"),
        ("OPENAI_BASE_URL=/v1 OPENAI_API_KEY", "openai/qwen", "/v1/chat/completions", "Authorization"),
        ("GROQ_BASE_URL= GROQ_API_KEY", "groq", "/openai/v1/chat/completions", "Authorization"),
        ("GOOGLE_GEMINI_BASE_URL= GEMINI_API_KEY", "gemini", "/v1beta/openai/chat/completions", "Authorization"),
    ],
)
def test_the_vendors_variables(server, monkeypatch, variables, name, path, header):
    provider = server()
    address, key_variable = variables.split()
    url_variable, _, suffix = address.partition("=")
    monkeypatch.setenv(url_variable, provider.url + suffix)
    monkeypatch.setenv(key_variable, f" {KEY}\r\n")
    monkeypatch.setenv("OPENAI_PROJECT_ID", "project")
    send(catalog.find_model(name))
    assert (provider.visits[-1].headers["OpenAI-Project"] == "project") == name.startswith("openai/")
    assert provider.visits[-1].target == path and provider.visits[-1].headers[header].endswith(KEY)
