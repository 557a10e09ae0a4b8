"""Seeded kills at random moments. FLUX_TEST_KILLS=200 runs the long version."""

import os
import random
import re
import signal
import time

import pytest

from tests.support.server import Reply

KILLS = int(os.environ.get("FLUX_TEST_KILLS", 12))
TICKER = "echo ran >> {name}; for i in $(seq 25); do echo out$((i))of{name}; sleep 0.08; done"
# For each phase: what is typed, and what on the screen shows that it has begun.
PHASES = {
    "stream": ("stream", "word1x"),
    "tool": ("tool", "out1of"),
    "own command": ("!" + TICKER.format(name="call"), "out1of"),
    "approval": ("tool", "Run this command?"),
    "compaction": ("/compact", "> /compact"),
    "branch": ("/branch a\r/branch b\rstream\r/branch c", "> /branch a"),
}


def model(request):
    last = request.blocks[-1]
    if "Write a summary" in last.text:
        return Reply("summary " * 100, pause=0.01)
    if last.text.endswith("stream"):
        return Reply(" ".join(f"word{n}x" for n in range(150)), thinking="hm", pause=0.015)
    if last.text.endswith("tool"):
        return Reply(
            "Running.", [("bash", {"command": TICKER.format(name=f"call{len(request.blocks)}")})], thinking="hm"
        )
    return Reply("Fine. " * 50, thinking="hm")


@pytest.mark.parametrize("seed", range(KILLS))
def test_a_kill_loses_nothing_that_was_shown(flux, serve, terminal, seed):
    rng = random.Random(seed)
    phase = list(PHASES)[seed % len(PHASES)]
    provider = serve(model=model, api=rng.choice(["anthropic", "openai-chat", "openai-responses"]))
    flux.write_home("config.toml", "[compaction]\nkeep_recent = 100")
    flux.say("the first rule", "the second")
    opened = terminal("-c", "--mode", "ask" if phase == "approval" else "yolo")
    opened.enter(PHASES[phase][0])
    opened.expect(PHASES[phase][1])

    end = time.monotonic() + rng.choice([0.05, 2, 2]) * rng.random()
    shown = ""
    while (left := end - time.monotonic()) > 0:
        opened.read(0.01)
        shown = opened.text if left > 1 else shown
    number = rng.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGHUP, signal.SIGINT])
    if number == signal.SIGINT:
        opened.send("\x03")
        opened.until(lambda: opened.screen.display[opened.screen.cursor.y].startswith(">"))
        number = signal.SIGKILL
    opened.child.kill(number)
    opened.wait_for_exit()

    sent = ""
    for log in flux.logs():
        flux.run("--resume", log.stem, "-p", "go on", "--mode", "yolo")
        sent += provider.requests[-1].text
        assert "the first rule" in provider.requests[-1].text
        flux.run("--resume", log.stem, "-p", "and on")
        assert provider.requests[-1].extends(provider.requests[-2])
    assert [request.refused for request in provider.requests if request.refused] == []
    assert [word for word in re.findall(r"word\d+x|out\d+of", shown) if word not in sent] == []
    assert [file.read_text() for file in flux.project.glob("call*")] == ["ran\n"] * (phase in ("tool", "own command"))
    if phase in ("tool", "approval"):
        assert re.search("outcome is unknown|interrupted by the user|out25of", sent)
