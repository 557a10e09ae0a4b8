"""Replies that go wrong, and the network under them."""

import os
import signal
import ssl
import subprocess
import threading
from pathlib import Path

import pytest

from flux.errors import ContextOverflow, FluxError, ProviderError, StaleThinking
from flux.messages import Call, Reply, Text, Thinking
from flux.providers import http
from tests.providers.support import APIS, KEY, chunk, model_at, send, stream
from tests.support.server import Reply as Answer
from tests.support.server.exchange import dump

every_api = pytest.mark.parametrize("api", APIS)


def failure(model, reply=None):
    with pytest.raises(ProviderError) as caught:
        send(model, reply=reply)
    return caught.value


def chat_reply(server, *events, on_delta=lambda delta: None):
    return send(model_at(server(Answer(raw=stream(*events))).url, "deepseek/deepseek-flash"), on_delta=on_delta)


@every_api
def test_a_reply_arrives_whole_over_one_connection(server, api):
    text = "naïve \u2028 line\r\n😊 data: x"
    provider = server(Answer(text, [("bash", {"command": "ls"}), ("bash", {})], thinking="Hm."))
    model = model_at(provider.url, "mock/model", api=api)
    reply = send(model)
    send(model)
    assert [type(part) for part in reply.parts] == [Thinking, Text, Call, Call]
    assert (reply.parts[1].text, reply.parts[2].arguments, reply.stop) == (text, '{"command":"ls"}', "end")
    assert reply.usage.prompt == provider.requests[0].tokens
    assert len({visit.client_port for visit in provider.visits}) == 1


@every_api
@pytest.mark.parametrize("fault", [{"cut": True}, {"hang": 5}])
def test_a_dropped_or_stalled_stream_keeps_its_text_and_can_be_retried(server, api, fault):
    model, reply = model_at(server(Answer("So far so good", **fault)).url, "mock/m", api=api, timeout=0.5), Reply()
    assert failure(model, reply).retryable
    assert (reply.parts[0].text, reply.accepted, reply.stop) == ("So far so good", True, None)
    assert send(model).parts[0].text == "Done."


@every_api
def test_ctrl_c_in_a_silence_keeps_what_has_arrived(server, api):
    model, reply = model_at(server(Answer("Partly", hang=1000)).url, "mock/model", api=api), Reply()
    stopped = threading.Event()

    def press_ctrl_c():
        """Again if need be: Python misses a signal that lands just before it starts to wait on a socket."""
        wait = 0.05
        while not stopped.wait(wait):
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            wait = 5

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            send(model, reply=reply, on_delta=lambda _: threading.Thread(target=press_ctrl_c).start())
    finally:
        stopped.set()
        signal.signal(signal.SIGINT, before)
    assert reply.parts[0].text == "Partly" and reply.accepted
    assert send(model).stop == "end"


@every_api
@pytest.mark.parametrize(
    ("body", "words"),
    [
        (b"<html><title>Blocked by policy</title></html>", "web page.*Blocked by policy"),
        (b"", "ended its answer early"),
        (b"data: {broken\n\n", "malformed"),
        (b"{}", "ended its answer early"),
        (b'data: {"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}\n\n', "Overloaded"),
    ],
)
def test_a_200_that_is_no_answer(server, api, body, words):
    with pytest.raises(ProviderError, match=words) as caught:
        send(model_at(server(Answer(raw=body)).url, "mock/model", api=api))
    assert caught.value.retryable


@every_api
@pytest.mark.parametrize("usage", [{"input": -5}, {"input": 9, "output": -1}, {"input": 10**9}, {"input": 1.5}])
def test_impossible_usage_is_not_believed(server, api, usage):
    reply = send(model_at(server(Answer("Hi", usage=usage)).url, "mock/model", api=api))
    assert reply.usage is None and reply.parts[0].text == "Hi"


@pytest.mark.parametrize("figure", ["many", True, [], float("nan"), float("inf")])
def test_usage_that_is_no_number(server, figure):
    usage = {"prompt_tokens": figure, "completion_tokens": 1, "cost": figure}
    reply = chat_reply(server, chunk("stop", content="Hi") | {"usage": usage})
    assert (reply.usage, reply.billed, reply.stop) == (None, None, "end")


@pytest.mark.parametrize(
    ("api", "said", "stop"),
    [
        ("anthropic", "max_tokens", "length"),
        ("anthropic", "model_context_window_exceeded", "window"),
        ("anthropic", "refusal", "refusal"),
        ("anthropic", "something_new", "end"),
        ("openai-chat", "length", "length"),
        ("openai-chat", "content_filter", "refusal"),
        ("openai-responses", "max_output_tokens", "length"),
        ("openai-responses", "content_filter", "refusal"),
    ],
)
def test_stop_reasons(server, api, said, stop):
    assert send(model_at(server(Answer("Hi", stop=said)).url, "mock/model", api=api)).stop == stop


def test_surrogates_are_joined_across_chunks_and_lone_ones_replaced(server):
    deltas = []
    pieces = [chunk(content="a\ud83d"), chunk(content="\ude0ab\udc00"), chunk("stop", content="c")]
    reply = chat_reply(server, *pieces, on_delta=deltas.append)
    assert reply.parts[0].text == "".join(delta.text for delta in deltas) == "a😊b\ufffdc"


def fragment(arguments, name=None, **rest):
    return chunk(tool_calls=[{"function": {"name": name, "arguments": arguments}, **rest}])


@pytest.mark.parametrize(
    "fragments",
    [
        [fragment('{"n":1}', "f", id=""), fragment('{"n":2}', "f", id="")],
        [fragment('{"n":1}', "f", index=0, id="a"), fragment('{"n":2}', "f", index=0, id="b")],
        [fragment('{"n":1}', "f", index=0, id="a"), fragment({"n": 2}, "f", index=1, id="a")],
        [fragment('{"n"', "f", index=0), fragment("{", "f", index=1), fragment(":1}", "f", index=0),
         fragment('"n":2}', index=1)],
    ],
)  # fmt: skip
def test_calls_are_told_apart_however_a_server_numbers_them(server, fragments):
    reply = chat_reply(server, *fragments, chunk("stop"), "[DONE]")
    assert [(call.name, call.arguments.replace(" ", "")) for call in reply.parts] == [
        ("f", '{"n":1}'),
        ("f", '{"n":2}'),
    ]


def test_a_call_that_is_cut_off_keeps_its_raw_arguments(server):
    reply = chat_reply(server, fragment('{"command": "rm', "bash", index=0), chunk("length"), "[DONE]")
    assert (reply.parts, reply.stop) == ([Call("", "bash", '{"command": "rm')], "length")


def test_what_openrouter_bills_includes_the_users_own_upstream(server):
    usage = {"prompt_tokens": 5, "cost": 0.25, "is_byok": True, "cost_details": {"upstream_inference_cost": 1}}
    assert chat_reply(server, chunk("stop", content="Hi") | {"usage": usage}).billed == 1.25


@pytest.mark.parametrize(
    ("status", "body", "headers", "expected"),
    [
        (429, {"error": {"type": "rate_limit_error"}}, {"retry-after": "7"}, {"retryable": True, "retry_after": 7}),
        (529, "", {"retry-after-ms": "250", "retry-after": "1"}, {"retryable": True, "retry_after": 0.25}),
        (503, "", {"retry-after": "Wed, 21 Oct 2015 07:28:00 GMT"}, {"retry_after": 0}),
        (500, "", {"retry-after": "nan", "x-should-retry": "false"}, {"retryable": False, "retry_after": None}),
        (429, {"error": {"details": {"error_code": "enforced_spend_limit_reached"}}}, {}, {"retryable": False}),
        (429, {"error": {"code": "insufficient_quota"}}, {}, {"retryable": False}),
        (422, {"detail": [{"msg": "bad"}]}, {}, {"retryable": False}),
        (413, {"error": {"message": "Request too large on tokens per minute"}}, {}, {"retryable": False}),
    ],
)
def test_which_errors_are_worth_retrying(server, status, body, headers, expected):
    answer = Answer(status=status, raw=dump(body).encode(), headers=headers)
    error = failure(model_at(server(answer).url, "mock/model"))
    assert type(error) is ProviderError and expected.items() <= vars(error).items()


@pytest.mark.parametrize(
    ("body", "limit", "size"),
    [
        ([{"error": {"message": "The input token count (1200) exceeds the maximum number of tokens allowed (1000)"}}],
         1000, 1200),
        ({"error": {"type": "exceed_context_size_error", "n_ctx": 512, "n_prompt_tokens": 600}}, 512, 600),
        ({"message": "Prompt contains 900 tokens, too large for model with 800 maximum context length"}, 800, 900),
        ({"error": "This model's maximum prompt length is 131072 but the request contains 140000"}, 131_072, 140_000),
        ({"error": {"message": "prompt token count of 130,000 exceeds the limit of 128,000"}}, 128_000, 130_000),
        ({"error": "Trying to keep the first 5000 tokens, with a context length of only 4096 tokens"}, 4096, 5000),
        ({"error": {"message": "Please reduce the length of the messages or completion."}}, None, None),
        ({"error": "prompt too long; exceeded max context length by 12 tokens"}, None, None),
    ],
)  # fmt: skip
def test_each_vendors_overflow(server, body, limit, size):
    error = failure(model_at(server(Answer(status=400, raw=dump(body).encode())).url, "mock/model"))
    assert (type(error), error.limit, error.size) == (ContextOverflow, limit, size)


def test_stale_thinking_has_its_own_error(server):
    answer = Answer("The block is bound to a different conversation", status=400)
    assert type(failure(model_at(server(answer).url, "anthropic/claude-opus-5-5"))) is StaleThinking


def test_a_refused_key_is_not_repeated_and_the_fix_is_named(server):
    message = str(failure(model_at(server(Answer(f"Bad key {KEY}\x1b[2J", status=401)).url, "mock/model")))
    assert KEY not in message and "\x1b" not in message and "DUMMY_KEY" in message


def test_a_key_with_a_line_break_is_never_sent(server, monkeypatch):
    provider = server()
    model = model_at(provider.url, "mock/model")
    monkeypatch.setenv("DUMMY_KEY", "abc\r\nX-Other: 1")
    with pytest.raises(FluxError, match="DUMMY_KEY"):
        send(model)
    assert not provider.visits


@every_api
def test_a_redirect_to_another_origin_is_not_followed(server, api):
    other = server()
    moved = Answer(status=307, headers={"Location": f"{other.url}/v1/messages"})
    error = failure(model_at(server(moved).url, "mock/model", api=api))
    assert "redirected" in str(error) and not error.retryable and not other.visits


def test_a_redirect_within_the_origin_is_followed(server):
    provider = server(Answer(status=308, headers={"Location": "/v2/chat/completions"}))
    assert send(model_at(provider.url, "mock/model")).stop == "end"
    assert provider.requests[-1].headers["Authorization"] == f"Bearer {KEY}"


def test_netrc_does_not_replace_the_key(server):
    provider = server()
    model = model_at(provider.url, "mock/model")
    (Path.home() / ".netrc").write_text("default login someone password secret\n")
    send(model)
    assert provider.requests[0].headers["Authorization"] == f"Bearer {KEY}"


def test_proxy_variables(server, monkeypatch):
    proxy, provider = server(), server()
    model = model_at(provider.url, "deepseek/deepseek-flash")
    monkeypatch.setenv("HTTP_PROXY", proxy.url)
    send(model)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    send(model)
    assert [visit.target for visit in proxy.visits] == [f"{provider.url}/v1/chat/completions"]
    assert len(provider.visits) == 1


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"])
def test_a_private_certificate_authority(server, tmp_path, monkeypatch, variable):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*make.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    model = model_at(server(tls=tls).url, "mock/model")
    error = failure(model)
    assert "SSL_CERT_FILE" in str(error) and not error.retryable
    monkeypatch.setenv(variable, os.fspath(certificate))
    assert send(model).stop == "end"


def test_a_body_past_the_limit_is_refused(server):
    provider = server(pages={"/big": Answer(raw=b"x" * 2000)})
    with http.request(f"{provider.url}/big") as response, pytest.raises(ProviderError, match="sent more than"):
        list(response.chunks(limit=1000))
