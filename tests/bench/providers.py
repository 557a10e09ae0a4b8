"""CPU time of the provider layer: python -m tests.bench.providers"""

import os
import subprocess
import sys
import tempfile
import time
from collections import Counter

import msgspec

from flux.messages import Call, Message, Output, Reply, Text
from flux.providers import catalog, client
from tests.providers.support import prompt, stream, user
from tests.support import server

MODELS = {
    "anthropic/claude-opus-5-5": server.anthropic,
    "deepseek/deepseek-flash": server.chat,
    "openai/gpt-6.2-sol": server.responses,
}
SHARED_IMPORTS = "import time, click, msgspec, json, flux.text"
COLD = {
    "import requests, for comparison": ("", "import requests"),
    "import the catalog": ("", "import flux.providers.catalog"),
    "find a model": ("import flux.providers.catalog as c", "c.find_model('anthropic/claude-opus-5-5')"),
    "import the client, with requests": ("import flux.providers.catalog", "import flux.providers.client"),
}


def cold(before, work):
    code = f"{SHARED_IMPORTS}\n{before}\nstart = time.process_time()\n{work}\nprint(time.process_time() - start)"
    return min(float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(9))


def best(work, *arguments):
    times = []
    for _ in range(9):
        start = time.process_time()
        work(*arguments)
        times.append(time.process_time() - start)
    return min(times)


def encode(model, request):
    msgspec.json.encode(client._wire(model).build(model, request, "default", "key"))


def read(model, body):
    client._wire(model).Reader(model, Reply(), 0).read([body], lambda delta: None)


def main():
    rows = [(label, cold(*code)) for label, code in COLD.items()]
    talk = [user("Begin")]
    for n in range(400):
        call = Call(f"call_{n}", "bash", '{"command": "make test"}')
        talk += [Message("assistant", [Text("Next."), call]), user(Output(call.id, 'a "quoted" line\n' * 125))]
    for name, wire in MODELS.items():
        model = catalog.find_model(name)
        rows.append((f"{wire.NAME}: encode 200k tokens", best(encode, model, prompt(*talk))))
        request = server.Request(wire.NAME, {"model": "m"}, [], 0, {}, usage=Counter(input=1))
        events = wire.events(request, wire.answer(request, server.Reply("seven. " * 200), iter(())))
        events = [event for event in events if isinstance(event, dict)]
        middle = len(events) // 2
        body = stream(*events[:middle], *[events[middle]] * (10_000 - len(events)), *events[middle:])
        rows.append((f"{wire.NAME}: read 10,000 events", best(read, model, body)))
    for label, seconds in rows:
        print(f"{label:36}{seconds * 1000:7.1f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["FLUX_HOME"] = home
        main()
