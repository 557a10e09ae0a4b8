"""Any log, however odd, gives a request that the strict server accepts; and without a break it only grows."""

import random

import pytest

from flux.context.request import build_request
from flux.context.view import BREAKS, view
from flux.messages import Call, Reply, Text, Thinking
from flux.providers import catalog, client
from flux.sessions import log
from flux.sessions.entries import VERSION, Assistant, Break, Compaction, Header, Note, Partial, Prune, Result, User
from flux.sessions.state import State
from tests.support.fuzzing import EFFORT

TEXTS = ["", " \n", "words", "漢\u2028字", '"}\n{']
IDS = ["", "a", "a", "b.c", "x" * 99, "call_3_0"]


def odd_entries(rng, state, model):
    """What can happen between two requests."""
    calls = [
        Call(rng.choice(IDS), rng.choice(["bash", "", "a b"]), rng.choice(["{}", "", "[1]", '{"a']))
        for _ in range(rng.randrange(3))
    ]
    parts = [Text(rng.choice(TEXTS)), *calls, *[Thinking("unsigned")] * rng.randrange(2)]
    entries = rng.choice([[], [Partial("cut")], [Assistant(parts, rng.choice([model, model, "other/model"]))]])
    answered = [call for call in calls if entries and isinstance(entries[0], Assistant) and rng.random() < 0.8]
    entries += [Result(call.id, rng.choice(TEXTS), is_error=rng.random() < 0.5) for call in answered]
    entries += [Result("orphan", "no call")] * (rng.random() < 0.1)
    entries += [Note("news")] * (rng.random() < 0.2)
    if rng.random() < 0.2:
        some = rng.randint(0, state.last_n)
        entries.append(rng.choice([Prune([some]), Compaction("summary", some), Break("why", some)]))
    return [*entries, User("go on")]


@pytest.mark.parametrize("api", ["anthropic", "openai-chat", "openai-responses"])
@pytest.mark.parametrize("seed", range(3 * EFFORT))
def test_requests_are_valid_and_only_grow(flux, serve, monkeypatch, api, seed):
    provider, rng = serve(api=api), random.Random(seed)
    for name, value in flux.env.items():
        monkeypatch.setenv(name, value)
    model, state = catalog.find_model(flux.env["FLUX_MODEL"]), State(Header(VERSION, "id", "/", "/"))
    for _ in range(40):
        entries = odd_entries(rng, state, model.name)
        for entry in entries:
            entry.n = state.last_n + 1
            state.apply(log.decode(log.encode([entry]))[0][0])
        request = build_request(view(state.timeline), model)
        client.send(model, request, Reply(), thinking="default", cache_key="", on_delta=lambda _: None)
        if len(provider.requests) > 1 and not any(isinstance(entry, BREAKS) for entry in entries):
            assert provider.requests[-1].extends(provider.requests[-2])
