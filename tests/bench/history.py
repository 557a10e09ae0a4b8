"""Listing, searching, totalling and importing a large history: python -m tests.bench.history [--sessions N]

Each session is about 100 KB of the code and prose in this Python's standard library, with ids and CJK mixed in.
"""

import argparse
import json
import os
import random
import resource
import statistics
import sysconfig
import tempfile
import time
from pathlib import Path

from flux import files
from flux.messages import Call, Text, Usage
from flux.project.identity import identify
from flux.sessions import fulltext, index, listing, log, store, views
from flux.sessions.entries import VERSION, Assistant, Header, Result, Spend, User
from flux.sessions.search import search
from tests.support.cli import Flux, script
from tests.support.server import Provider
from tests.support.terminal import Terminal

NEEDLE = "quokka-4417"  # in the oldest session only
QUERIES = {
    "a rare word": NEEDLE,
    "a miss": "xylophonist",
    "a common word": "return",
    "a less common word": "traceback.print_exc",
    "a miss made of common words": "the string is not in the list",
    "one letter": "e",
    "one rare character": "齉",
    "two characters, a miss": "§§",
}


class Writer:
    def __init__(self):
        self.random = random.Random(1)
        sources = sorted(Path(sysconfig.get_path("stdlib")).rglob("*.py"))
        self.corpus = "".join(p.read_text(errors="replace") for p in sources if "site-packages" not in p.parts)

    def text(self, typical):
        size = min(30_000, int(self.random.lognormvariate(0, 1) * typical) + 10)
        start = self.random.randrange(len(self.corpus) - size)
        cjk = "".join(chr(0x4E00 + self.random.randrange(3000)) for _ in range(20 * (self.random.random() < 0.05)))
        return f"{self.corpus[start : start + size]} {self.random.getrandbits(48):x} {cjk}"

    def rounds(self, size):
        """A prompt or none, a remark, a command and its output, until there is `size` of them."""
        first = True
        while size > 0:
            texts = self.text(100) if first or self.random.random() < 0.25 else "", *map(self.text, (200, 30, 1800))
            size, first = size - sum(map(len, texts)) * 1.04 - 400, False
            yield texts

    def session(self, project, at, size, extra=""):
        entries = [Header(VERSION, store.new_id(), str(project.root), str(project.root), branch="main")]
        for prompt, remark, command, output in self.rounds(size):
            call = Call(f"c{len(entries)}", "bash", json.dumps({"command": command}))
            entries += [User(prompt)] * bool(prompt)
            entries += [Spend("agent", "a/model", Usage(10, 9000, 500, 0, 200), cost=0.01)]
            entries += [Assistant([Text(remark), call], "a/model"), Result(call.id, output)]
        entries[-1].text += extra
        for n, entry in enumerate(entries):
            entry.n, entry.at = n, at - len(entries) + n + 1
        path = store.log_path(project.id, entries[0].id)
        files.write_private(path, log.encode(entries))
        os.utime(path, (at, at))
        return path

    def claude_session(self, folder, cwd):
        name, lines = store.new_id(), []

        def add(kind, content, **message):
            place = {"uuid": f"u{len(lines)}", "parentUuid": f"u{len(lines) - 1}" if lines else None, "cwd": str(cwd)}
            line = {"type": kind, "sessionId": name, "timestamp": "2026-03-01T10:00:00.000Z", **place}
            lines.append(json.dumps({**line, "message": {"content": content, **message}}, ensure_ascii=False))

        for prompt, remark, command, output in self.rounds(100_000):
            call = f"{name}_{len(lines)}"
            reply = {"id": call, "model": "claude-opus-5-5", "usage": {"input_tokens": 9000, "output_tokens": 200}}
            if prompt:
                add("user", prompt)
            add("assistant", [{"type": "text", "text": remark}], **reply)
            add("assistant", [{"type": "tool_use", "id": call, "name": "Bash", "input": {"command": command}}], **reply)
            add("user", [{"type": "tool_result", "tool_use_id": call, "content": output}])
        return (folder / f"{name}.jsonl").write_bytes("\n".join(lines).encode())


def cpu():
    return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def report(label, action, runs=5, before=lambda: None):
    """Print the median time of `action`, and return it."""
    walls, cpus = [], []
    for _ in range(runs):
        before()
        wall, used = time.perf_counter(), cpu()
        action()
        walls.append(time.perf_counter() - wall)
        cpus.append(cpu() - used)
    print(f"{label:<58} {statistics.median(walls) * 1000:9.1f} {statistics.median(cpus) * 1000:9.1f}", flush=True)
    return statistics.median(walls)


def until_drawn(flux, text, *args):
    terminal = Terminal(flux, *args)
    while text.encode() not in terminal.raw:
        terminal.raw += terminal.child.read_nonblocking(65536, 20)
    terminal.child.kill(9)
    terminal.child.wait()


def measure(flux, sessions):
    writer, now = Writer(), time.time() - 60
    projects = [identify(flux.project), *(identify(flux.scratch / f"other{n}") for n in range(9))]
    here = projects[0].id
    for n in range(sessions):  # half of them are in the current project
        project = projects[n % 2 and writer.random.randrange(1, 10)]
        writer.session(project, now - n * 1800, 100_000, f" {NEEDLE} 齉" * (n == sessions - 1))
    print(f"{sessions:,} sessions, {sum(file.size for file in store.survey()) / 1e6:,.0f} MB")
    print(f"{'':<58} {'wall, ms':>9} {'CPU, ms':>9}")

    def block_the_index():
        index.folder().touch()

    report("search with no index: a miss", lambda: search("xylophonist", here), 1, block_the_index)
    report("building the index", fulltext.build, 1, index.folder().unlink)
    print(f"the index takes {sum(path.stat().st_size for path in index.folder().iterdir()) / 1e6:,.0f} MB")
    for label, query in QUERIES.items():
        report(f"search in a running flux: {label}", lambda query=query: search(query, here))
    for label in ("a rare word", "a common word"):
        report(
            f"flux sessions search --all: {label}", lambda q=QUERIES[label]: flux.run("sessions", "search", "--all", q)
        )
    report("flux usage", lambda: flux.run("usage"))
    report("the picker's 20 sessions", lambda: listing.recent(here, 20))
    report("launch to an empty prompt", lambda: until_drawn(flux, ">"), 15, os.sync)
    report("launch to the picker", lambda: until_drawn(flux, "Sessions in", "--resume"), 15, os.sync)

    large = writer.session(projects[0], now + 1, 20_000_000)
    fulltext.build()

    def grow():
        with open(large, "ab") as file:
            file.write(log.encode([User(writer.text(3000), n=10**6, at=time.time())]))

    report("/history, a 20 MB session having grown", lambda: views.listing_lines(listing.recent(here, 10), 80), 5, grow)
    report("search, a 20 MB session having grown: a miss", lambda: search("xylophonist", here), 5, grow)

    (source := flux.scratch / "claude").mkdir()
    size = sum(writer.claude_session(source, flux.project) for _ in range(min(sessions, 1000)))
    (flux.scratch / "fresh").mkdir()
    (flux.scratch / "fresh" / "index").touch()  # no indexer is left running
    fresh = {"FLUX_HOME": str(flux.scratch / "fresh")}
    seconds = report(
        f"flux import claude, {size / 1e6:.0f} MB", lambda: flux.run("import", "claude", source, env=fresh), 1
    )
    print(f"that is {size / 1e6 / seconds:.0f} MB/s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=int, default=1000, help="10000 makes 1 GB")
    sessions = parser.parse_args().sessions
    with tempfile.TemporaryDirectory() as scratch, Provider(script()) as provider:
        flux = Flux(Path(scratch).resolve())
        flux.connect(provider)
        os.environ["FLUX_HOME"] = str(flux.home)
        measure(flux, sessions)


if __name__ == "__main__":
    main()
