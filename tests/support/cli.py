"""Runs the real `flux` command with a scratch home, a clean environment and dummy keys."""

import itertools
import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

from tests.support.server import Reply

KEY = "sk-ant-dummy-0123456789abcdefghijkl"
MODEL = "anthropic/claude-opus-5-5"
COMMAND = [os.environ.get("FLUX_BIN") or str(Path(sys.executable).with_name("flux"))]
SHARED = Path(__file__).parents[3] / "shared" / "data"  # public samples; tests that need them skip without them


def script(*replies):
    """A model that gives these replies in turn, and then says "Done.". A reply may be text or a function."""
    waiting = list(replies)

    def answer(request):
        reply = waiting.pop(0) if waiting else "Done."
        reply = reply(request) if callable(reply) else reply
        return Reply(reply) if isinstance(reply, str) else reply

    return answer


def call(tool, /, **arguments):
    return Reply(calls=[(tool, arguments)])


def results(request):
    return request.texts(kind="tool_result")


def system(request):
    return "\n".join(request.texts("system"))


def breaks(provider):
    """How many requests did not extend the one before. None may have been refused."""
    assert [request.refused for request in provider.requests if request.refused] == []
    requests = [request for request in provider.requests if not request.warming]
    return sum(not later.extends(earlier) for earlier, later in itertools.pairwise(requests))


def wait_until(condition, timeout=20):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


class Flux:
    """A user with an empty home and one git repository."""

    def __init__(self, scratch):
        self.scratch = scratch
        self.home = scratch / "home" / ".flux"
        self.project = scratch / "project"
        self.home.parent.mkdir()
        self.project.mkdir()
        self.env = {"HOME": str(self.home.parent), "PATH": os.environ["PATH"], "LANG": "C.UTF-8", "TERM": "xterm"}
        self.git("init", "-q", "-b", "main")

    def connect(self, provider, api="anthropic", **model):
        """Point flux at a loopback server. `model` is that model's entry in models.json."""
        if api == "anthropic":
            name, models = MODEL, {}
            self.env |= {"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": provider.url}
        else:
            name, models = "mock/model", {"providers": {"mock": {"api": api, "base_url": f"{provider.url}/v1"}}}
        self.env["FLUX_MODEL"] = name
        self.write_home("models.json", json.dumps({**models, "models": {name: model} if model else {}}))

    def write_home(self, name, text):
        (self.home / name).parent.mkdir(parents=True, exist_ok=True)
        (self.home / name).write_text(text)

    def run(self, *args, stdin="", cwd=None, env=None, code=0):
        """Run to the end. With no arguments, the lines of `stdin` are handled as if typed."""
        done = subprocess.run(
            [*COMMAND, *args], cwd=cwd or self.project, env=self.env | (env or {}), input=stdin,
            capture_output=True, encoding="utf-8", errors="replace", timeout=100,
        )  # fmt: skip
        crash = self.home / "crash.log"
        assert not crash.exists(), crash.read_text()
        assert not re.search(r'(?m)^  File ".*/flux/', done.stderr), done.stderr
        assert code in (None, done.returncode), done.stdout + done.stderr
        return done

    def say(self, *lines, args=(), **options):
        """Pipe these lines to the REPL, and return what it prints."""
        return self.run(*args, stdin="".join(f"{line}\n" for line in lines), **options).stdout

    def spawn(self, *args, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen([*COMMAND, *args], cwd=self.project, env=self.env, **pipes | options)

    def git(self, *args, cwd=None):
        who = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        command = ["git", *who, *map(str, args)]
        return subprocess.check_output(command, cwd=cwd or self.project, env=self.env, text=True).strip()

    def logs(self):
        """Session files, oldest first."""
        return sorted(self.home.glob("history/*/*.jsonl"), key=lambda path: path.stat().st_mtime_ns)

    def entries(self, kind=None, log=None):
        lines = (log or self.logs()[-1]).read_bytes().split(b"\n")
        return [entry for entry in map(json.loads, filter(None, lines)) if kind in (None, entry["type"])]
