"""From launch to the first useful thing, beside the peers: python -m tests.bench.launch

pi and Claude Code are timed too if PEERS_DIR names where the referee installed them. They then run, with flux, in a
network namespace that has only loopback.
"""

import fcntl
import json
import os
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path
from types import SimpleNamespace

from tests.bench.history import NEEDLE, Writer
from tests.bench.timing import Pty, median
from tests.support.cli import COMMAND, SHARED, Flux, script
from tests.support.server import Provider

LAST_WORDS = "final-words"
WHEN = "2026-12-01T10:00:00.000Z"


def write_pi_session(writer, home, project, size, title="a session"):
    """In pi's format, which flux imports, so that both hold the same conversations."""
    name = str(uuid.uuid4())
    lines = [{"type": "session", "version": 3, "id": name, "timestamp": WHEN, "cwd": str(project)}]
    zero = dict.fromkeys(("input", "output", "cacheRead", "cacheWrite", "totalTokens"), 0)
    reply = {"api": "anthropic-messages", "provider": "anthropic", "model": "claude-opus-5-5", "stopReason": "toolUse"}
    reply["usage"] = zero | {"cost": zero | {"total": 0}}

    def add(role, text, *more, **fields):
        message = {"role": role, "content": [{"type": "text", "text": text}, *more], "timestamp": 1, **fields}
        place = {"id": f"{len(lines):08x}", "parentId": lines[-1]["id"] if len(lines) > 1 else None}
        lines.append({"type": "message", **place, "timestamp": WHEN, "message": message})

    add("user", title)
    for prompt, remark, command, output in writer.rounds(size):
        call = {"type": "toolCall", "id": f"toolu_{len(lines)}", "name": "bash", "arguments": {"command": command}}
        if prompt:
            add("user", prompt)
        add("assistant", remark, call, **reply)
        add("toolResult", output, toolCallId=call["id"], toolName="bash", isError=False)
    add("user", "a last question")
    add("assistant", LAST_WORDS, **reply | {"stopReason": "stop"})
    folder = home / ".pi/agent/sessions" / f"--{str(project).strip('/').replace('/', '-')}--"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"2026-12-01T10-00-00-000Z_{name}.jsonl").write_text("".join(f"{json.dumps(x)}\n" for x in lines))


def prepare(name, scratch, provider):
    scratch.mkdir()
    if name != "flux":
        import agents

        return agents.prepare(name, scratch, provider.url)
    flux = Flux(scratch)
    flux.connect(provider)
    return SimpleNamespace(argv=COMMAND, env=flux.env, project=flux.project)


def run(agent, *args):
    subprocess.run([*agent.argv, *args], cwd=agent.project, env=agent.env, input=b"", capture_output=True, check=True)


def measure(name, scratch, writer):
    def opened(*args):
        return Pty([*agent.argv, *args], agent.env, agent.project)

    def echo():
        with opened() as pty:
            return pty.echo() * 1000

    def resumed():
        with opened("-c") as pty:
            pty.wait(LAST_WORDS)
            return pty.echo() * 1000

    def memory():
        with opened() as pty:
            pty.echo()
            pty.rest(1.5)
            return pty.megabytes()

    def first_request(*args):
        provider.requests.clear()
        started = time.monotonic()
        run(agent, *args, "-p", "hello")
        return (provider.requests[0].at - started) * 1000

    def whole(*args):
        started = time.monotonic()
        run(agent, *args)
        return (time.monotonic() - started) * 1000

    def picker_search():
        with opened("--resume") as pty:
            pty.wait("Resume Session")
            pty.send(NEEDLE)
            return (pty.wait("the one sought") - pty.started) * 1000

    def add_sessions(*sessions):
        for size, title in sessions:
            write_pi_session(writer, Path(agent.env["HOME"]), agent.project, size, title)
        if name == "flux":
            run(agent, "import", "pi")
            with open(Path(agent.env["HOME"]) / ".flux/index/building") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)  # free once the index that an import starts is built

    with Provider(script()) as provider:
        agent = prepare(name, scratch / name, provider)
        first_request()
        yield "launch to a key echoed, ms", median(echo, 15)
        yield "launch to the first request with -p, ms", median(first_request, 15)
        yield "the same with -c, ms", median(lambda: first_request("-c"), 15)
        yield "a whole -p turn, ms", median(lambda: whole("-p", "hello"), 15)
        yield "memory at the prompt, MB", median(memory, 3)
        if name == "claude":
            return
        add_sessions((100_000, f"the one sought {NEEDLE}"), *[(100_000, "a session")] * 999)
        search = picker_search if name == "pi" else lambda: whole("sessions", "search", NEEDLE)
        yield "search of 1,000 sessions of 100 KB from launch, ms", median(search)
        agent = prepare(name, scratch / f"{name}-large", provider)
        add_sessions((20_000_000, "a large session"))
        yield "resuming 20 MB, to its end shown and a key echoed, ms", median(resumed)


def main():
    names = ["flux"]
    if os.environ.get("PEERS_DIR") and (SHARED.parent / "referee").is_dir():
        sys.path.append(str(SHARED.parent / "referee"))
        import agents

        agents.isolate()
        names += ["pi", "claude"]
    with tempfile.TemporaryDirectory() as scratch:
        figures = {name: dict(measure(name, Path(scratch).resolve(), Writer())) for name in names}
    print(f"{'':<56}" + "".join(f"{name:>8}" for name in names) + "  flux/pi" * (len(names) > 1))
    for label, own in figures["flux"].items():
        cells = "".join(f"{figures[name][label]:8.0f}" if label in figures[name] else " " * 8 for name in names)
        print(f"{label:<56}{cells}" + (f"{own / figures['pi'][label]:9.2f}" if "pi" in figures else ""))


if __name__ == "__main__":
    main()
