"""Seeded fuzzing of the stream readers."""

import itertools
import json
import random
from collections import Counter

import msgspec
import pytest

from flux.errors import ProviderError
from flux.messages import Call, Message, Output, Reply, Text
from flux.providers import client
from flux.providers.listing import Listing
from flux.providers.model import Model
from flux.providers.provider import BUILT_IN
from tests.providers.support import APIS, prompt, stream, user
from tests.support import server
from tests.support.cli import SHARED
from tests.support.fuzzing import EFFORT

WIRES = dict(zip(APIS, (server.anthropic, server.chat, server.responses), strict=True))
ODD = [
    None,
    True,
    -1,
    0,
    1.5,
    10**30,
    float("nan"),
    float("inf"),
    "",
    "x",
    "\ud800",
    "error",
    [],
    [1],
    [[]],
    {},
    {"a": 1},
]


def samples(api):
    """Streams and whole answers as lists of events: the test server's, and recordings if they are here."""
    wire = WIRES[api]
    body = {"model": "m", "stream_options": {"include_usage": True}}
    request = server.Request(wire.NAME, body, [], 0, {}, usage=Counter(input=9, output=3))
    answer = wire.answer(request, server.Reply("naïve 😊 \u2028 text", [("f", {"a": "é"})], "Hm."), iter("ab"))
    found = [[event for event in wire.events(request, answer) if isinstance(event, dict)], [answer]]
    for file in sorted(SHARED.glob(f"recorded/{wire.NAME}-*.sse")):
        events = [json.loads(line[5:]) for line in file.read_bytes().split(b"\n") if line.startswith(b"data: {")]
        found.append(events if len(events) < 30 else events[:15] + events[-15:])
    return found


def mutated(value, rng):
    if not isinstance(value, (dict, list)) or not value or rng.random() < 0.1:
        return rng.choice(ODD)
    copy = value.copy()
    key = rng.choice(list(copy) if isinstance(copy, dict) else range(len(copy)))
    if rng.random() < 0.15:
        del copy[key]
    else:
        copy[key] = mutated(copy[key], rng)
    return copy


def split(data, rng):
    cuts = sorted({0, len(data), *(rng.randrange(len(data) + 1) for _ in range(rng.choice([0, 5, 300])))})
    return [data[start:end] for start, end in itertools.pairwise(cuts)]


def read(model, chunks):
    reply, deltas = Reply(), []
    try:
        client._wire(model).Reader(model, reply, 0).read(chunks, deltas.append)
    except ProviderError as error:
        assert reply.stop is None and str(error).encode()
    else:
        assert reply.stop
    msgspec.json.encode(deltas)
    return reply


def check(api, rounds):
    model, rng, sources = Model(BUILT_IN["openrouter"], "m", api, Listing()), random.Random(api), samples(api)
    for _ in range(rounds):
        events = rng.choice(sources)
        clean = stream(*events)
        respelled = rng.choice([b"", b"\xef\xbb\xbf", b"\n: hello\n\n"]) + clean.replace(
            b"\n", rng.choice([b"\r\n", b"\r"])
        )
        assert read(model, split(respelled, rng)) == read(model, [clean])

        for _ in range(rng.randint(1, 4)):
            events = mutated(events, rng) if isinstance(events, list) else events
        data = bytearray(stream(*events) if isinstance(events, list) else json.dumps(events).encode())
        for _ in range(rng.choice([0, 0, 0, 3])):
            start = rng.randrange(len(data) + 1)
            data[start : start + rng.choice([0, 1, 50, 5000])] = rng.randbytes(rng.randrange(3))
        reply = read(model, split(bytes(data), rng))

        # Whatever was kept can be logged, read back and sent again.
        parts = msgspec.json.decode(msgspec.json.encode(reply), type=Reply).parts
        assert reply.usage is None or min(msgspec.structs.astuple(reply.usage)) >= 0
        talk = prompt(user("a"), Message("assistant", [*parts, Text("b"), Call("c", "f", "")]), user(Output("c", "d")))
        msgspec.json.encode(client._wire(model).build(model, talk, "default", ""))


@pytest.mark.parametrize("api", APIS)
def test_any_body_gives_a_usable_reply_or_a_provider_error(api):
    check(api, 300 * EFFORT)
