"""What a user waits for in a running REPL, at a usual size and at ten times that: python -m tests.bench.repl"""

import itertools
import json
import os
import statistics
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from flux.project.identity import identify
from tests.bench.history import Writer
from tests.bench.timing import Pty, median
from tests.support.cli import COMMAND, Flux, call, script
from tests.support.server import Provider, Reply

BLOCKS = [
    "A paragraph with **bold** words, `some_code()` and a [link](https://example.com), long enough to wrap. " * 3,
    "- a point\n- another point, with `code`\n  - and one below it",
    "```python\n"
    + "def scale(values: list[int]) -> int:\n    return sum(v * 2 for v in values)  # twice\n" * 8
    + "```",
    "| name | result |\n|---|---|\n| first | passes |\n| second | fails |",
]
COMMANDS = ["/context", "/cost", "/branch", "/history", "/search xylophonist", "/help", "/export", "/branch fork"]


def report(label, milliseconds):
    print(f"{label:<68} {milliseconds:8.1f} ms", flush=True)


@contextmanager
def user(model):
    with tempfile.TemporaryDirectory() as scratch, Provider(model) as provider:
        flux = Flux(Path(scratch).resolve())
        flux.connect(provider)
        os.environ["FLUX_HOME"] = str(flux.home)
        yield flux, provider


@contextmanager
def repl(flux, *args):
    with Pty([*COMMAND, *args], flux.env, flux.project) as pty:
        pty.wait("context")
        pty.rest(1)
        yield pty


def timed(pty, line):
    """Milliseconds from Enter to the next prompt. The line is typed as by a quick typist."""
    for key in line:
        pty.send(key)
        pty.rest(0.05)
    started = pty.send("\r")
    pty.wait("\n")
    return (pty.wait(" · ask · ") - started) * 1000


def between_steps(writer, tokens):
    """The command prints the time as it ends, and the server notes when the next request has arrived."""
    arrivals = []

    class Visits(list):
        def append(self, _):
            arrivals.append(time.time())

    with user(script(*[call("bash", command="date +%s.%N")] * 15)) as (flux, provider):
        provider.visits = Visits()
        writer.session(identify(flux.project), time.time(), tokens * 5)
        flux.run("-c", "-p", "go", "--mode", "yolo")
        ends = map(float, provider.requests[-1].texts(kind="tool_result")[-15:])
        gap = statistics.median(arrived - ended for ended, arrived in zip(ends, arrivals[1:], strict=True))
        report(f"a tool's end to the next request, at {provider.requests[-1].tokens // 1000}k tokens", gap * 1000)


def rendering(tokens):
    """One event a token, all sent at once, so flux alone sets the pace."""
    text = "\n\n".join(itertools.islice(itertools.cycle(BLOCKS), tokens // 70))
    deltas = [{"choices": [{"delta": {"content": text[i : i + 4]}}]} for i in range(0, len(text), 4)]
    deltas.append({"choices": [{"delta": {}, "finish_reason": "stop"}]})
    stream = "".join(f"data: {json.dumps(delta)}\n\n" for delta in deltas) + "data: [DONE]\n\n"
    with user(lambda _: Reply(raw=stream.encode())) as (flux, provider):
        flux.connect(provider, "openai-chat")
        with repl(flux) as pty:
            spent = median(lambda: timed(pty, "go"), 3)
    report(f"rendering {len(deltas):,} tokens ({len(deltas) / spent * 1000:,.0f} a second)", spent)


def commands(writer, size):
    with user(script()) as (flux, _):
        writer.session(identify(flux.project), time.time(), size)
        with repl(flux, "-c") as pty:
            for line in COMMANDS:
                report(f"{line}, first use, on a {size // 10**6} MB session", timed(pty, line))


def interrupting():
    stubborn = call("bash", command="trap '' TERM; echo run$((1+1)); sleep 60")
    for label, reply, sign in (
        ("a reply", Reply("words\n\n", hang=60), "words"),
        ("a stubborn command", stubborn, "run2"),
    ):
        with user(lambda _, reply=reply: reply) as (flux, _), repl(flux, "--mode", "yolo") as pty:

            def once(sign=sign):
                pty.send("go\r")
                pty.wait(sign)
                started = pty.send("\x03")
                return (pty.wait(" · yolo · ") - started) * 1000

            report(f"Ctrl-C to the prompt, during {label}", median(once))


def completing(files):
    with user(script()) as (flux, _):
        for n in range(files):
            path = flux.project / f"package{n // 2000}" / f"module{n // 50}" / f"source_file_{n}.py"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()
        subprocess.run(["git", "add", "."], cwd=flux.project, env=flux.env, check=True)
        with repl(flux) as pty:
            delays = []
            for key in f"@source_file_{files - 1}":
                started = pty.send(key)
                delays.append(pty.wait(key) - started)
                pty.rest(0.04)
            report(f"the slowest key while completing an @path among {files:,} files", max(delays) * 1000)


def main():
    writer = Writer()
    for scale in (1, 10):
        between_steps(writer, 20_000 * scale)
        rendering(5000 * scale)
        commands(writer, 2_000_000 * scale)
        completing(10_000 * scale)
    interrupting()


if __name__ == "__main__":
    main()
