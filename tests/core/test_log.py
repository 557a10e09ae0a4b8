import random
from pathlib import Path

import pytest

from flux.context import facts, measure
from flux.context.request import build_request
from flux.context.view import view
from flux.errors import FluxError
from flux.providers.catalog import find_model
from flux.sessions import log
from flux.sessions.entries import User
from flux.sessions.state import State
from tests.support.fuzzing import EFFORT

FIXTURE = (Path(__file__).parent.parent / "fixtures" / "session-v1.jsonl").read_bytes()
JUNK = [b"", b"\0" * 9, b"\n", b"\xff", b"null", b"-1", b"1e999", b"[" * 2000, b'"', b"{}", b"\\ud800", b"9" * 30]


@pytest.mark.parametrize("seed", range(5 * EFFORT))
def test_damage_costs_only_the_lines_that_it_touches(tmp_path, seed):
    rng, path, model = random.Random(seed), tmp_path / "log.jsonl", find_model("anthropic/claude-opus-5-5")
    for _ in range(100):
        lines = FIXTURE.split(b"\n")[:-1]
        hurt = rng.sample(range(len(lines)), rng.randint(1, 4))
        whole = [line for index, line in enumerate(lines) if index not in hurt]
        for index in hurt:
            at = rng.randrange(len(lines[index]))
            lines[index] = lines[index][:at] + rng.choice(JUNK) + lines[index][at + rng.choice([0, 1, 5, 999]) :]
        path.write_bytes(b"\n".join(lines))
        survivors = log.decode(path.read_bytes())[0]
        assert all(entry in survivors for entry in log.decode(b"\n".join(whole))[0])
        try:
            state = State.load(path)
        except FluxError as error:
            assert "newer flux" in str(error)
            continue
        seen = view(state.timeline)
        assert state.title and measure.used(state.timeline, seen) >= 0
        assert facts.summary(state.timeline, state.last_n, "", 8000)
        assert all(message.parts for message in build_request(seen, model).messages)


def test_any_text_survives_the_log():
    text = "".join(map(chr, range(0x3000))) + "\U0001f600"
    assert log.decode(log.encode([User(text), User("lone \ud800")])) == ([User(text), User("lone \ufffd")], 0)


def test_a_log_that_an_editor_saved_again(tmp_path):
    path = tmp_path / "log.jsonl"
    path.write_bytes(FIXTURE)
    clean = State.load(path)
    path.write_bytes(b"\xef\xbb\xbf" + FIXTURE.replace(b"\n", b"\r\n\r\n"))
    assert (State.load(path).entries, State.load(path).damaged) == (clean.entries, 0)
