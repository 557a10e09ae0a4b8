"""Local servers, the one that flux runs itself, and the first-run menu. tests/real has a real llama.cpp."""

import hashlib
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from flux import config
from flux.errors import ContextOverflow, FluxError, ProviderError
from flux.events import Answer, Notice, Waiting
from flux.messages import Message, Reply, Text
from flux.providers import auth, catalog, client, first_run, hub, llama
from tests.providers.support import KEY, model_at, ollama_pages, prompt, send, user, write_models
from tests.support.server import Reply as Page

TALK = [user("word " * 600), Message("assistant", [Text("Noted.")]), user("And?")]
WEIGHTS = b"GGUF" + bytes(range(256)) * 1000
STAND_IN = """#!{python}
import json, os, sys
from http.server import BaseHTTPRequestHandler, HTTPServer
given = dict(zip(sys.argv, sys.argv[1:]))
if open(given["-m"], "rb").read(4) != b"GGUF":
    sys.exit("error loading model: bad magic")
open(given["-m"] + ".pid", "w").write(str(os.getpid()))
class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200 if self.headers["Authorization"] == "Bearer " + os.environ["LLAMA_API_KEY"] else 401)
        self.end_headers()
        self.wfile.write(json.dumps({{"default_generation_settings": {{"n_ctx": int(given["-c"])}}}}).encode())
HTTPServer((given["--host"], int(given["--port"])), Handler).serve_forever()
"""


def answering(*answers):
    """A user who picks the option that starts with each text, or else types it."""
    waiting = iter(answers)

    def ask(question):
        text = next(waiting)
        return next((Answer(o) for o in question.options if o.startswith(text)), Answer("", text))

    return ask


def nobody(question):
    return None


@pytest.mark.parametrize(
    "pages",
    [
        {"/props": {"default_generation_settings": {"n_ctx": 4096}}},
        ollama_pages(4096),
        {"/api/v0/models": {"data": [{"id": "qwen", "max_context_length": 99_999, "loaded_context_length": 4096}]}},
        {"/v1/models": {"data": [{"id": "other", "max_model_len": 1}, {"id": "qwen", "max_model_len": 4096}]}},
    ],
)
def test_the_window_comes_from_the_server(server, pages):
    model = model_at(server(pages=pages).url, "box/qwen", {"limit": {"context": 50_000}})
    assert client.probe(model).window == 4096


def test_a_hosted_model_is_not_probed_and_a_silent_server_only_once(server):
    provider = server()
    client.probe(model_at(provider.url, "anthropic/claude-opus-5-5"))
    assert not provider.visits
    model = client.probe(model_at(provider.url, "box/qwen"))
    visits = len(provider.visits)
    assert client.probe(model).window == 128_000 and len(provider.visits) == visits


def test_ollama_host_and_what_its_model_can_do(server, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", server(pages=ollama_pages(4096)).url.removeprefix("http://"))
    monkeypatch.setenv("HTTP_PROXY", server().url)
    model = client.probe(catalog.find_model("ollama/qwen"))
    assert (model.window, model.images, model.thinking_levels[0], model.price(9).input) == (4096, True, "off", 0)


@pytest.mark.parametrize("kept", [0, 2])
def test_ollama_is_asked_whether_the_first_message_would_survive(server, kept):
    def render(visit):
        messages = json.loads(visit.data)["messages"][kept:]
        return {"_debug_info": {"rendered_template": "".join(message["content"] for message in messages)}}

    provider = server(pages=ollama_pages(1000) | {"/api/chat": render})
    try:
        send(model_at(provider.url, "ollama/qwen"), prompt(*TALK))
    except ContextOverflow as error:
        assert error.limit == 1000 and "OLLAMA_CONTEXT_LENGTH" in str(error)
    assert len(provider.requests) == (0 if kept else 1)


@pytest.mark.parametrize(("window", "counted", "requests"), [(500, 0, 0), (1000, 40, 1), (1000, 1000, 1)])
def test_an_ollama_that_cannot_be_asked_is_judged_by_size(server, window, counted, requests):
    provider, reply = server(Page("A guess", usage={"input": counted}), pages=ollama_pages(window)), Reply()
    with pytest.raises(ContextOverflow):
        send(model_at(provider.url, "ollama/qwen"), prompt(*TALK), reply)
    assert len(provider.requests) == requests and not reply.parts


def test_an_ollama_that_does_not_tell_its_window_is_caught_by_its_count(server):
    provider = server(Page("A guess", usage={"input": 4000}), pages={"/api/ps": {"models": []}})
    with pytest.raises(ContextOverflow) as caught:
        send(model_at(provider.url, "box/qwen"), prompt(user("word " * 6000), *TALK[1:]))
    assert caught.value.limit == 4096


@pytest.fixture
def weights(tmp_path, monkeypatch):
    """A GGUF file, with a stand-in for llama-server on the PATH."""
    program = tmp_path / "llama-server"
    program.write_text(STAND_IN.format(python=sys.executable))
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    (tmp_path / "My Model.gguf").write_bytes(WEIGHTS)
    return tmp_path / "My Model.gguf"


def is_running(weights):
    pid = Path(f"{weights}.pid").read_text()
    state = subprocess.run(["/bin/ps", "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout
    return state.strip()[:1] not in ("", "Z")


def test_flux_starts_and_stops_its_own_server(weights, monkeypatch):
    monkeypatch.chdir(weights.parent)
    name = llama.model_name(weights.name)
    model = catalog.find_model(name)
    monkeypatch.chdir("/")
    with llama.serve(name, nobody, lambda event: None):
        assert client.probe(model).window == 32_768 and is_running(weights)
    assert not is_running(weights)


def test_the_server_survives_ctrl_c_but_not_a_killed_flux(weights):
    code = (
        "import signal, sys; from flux.providers import llama; signal.signal(signal.SIGINT, lambda *_: print('int'))\n"
        "with llama.serve(sys.argv[1], None, lambda event: None): print('ready'); sys.stdin.read()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-uc", code, f"llama/{weights}"], **pipes, start_new_session=True) as owner:
        owner.stdout.readline()
        os.killpg(owner.pid, signal.SIGINT)
        owner.stdout.readline()
        assert is_running(weights)
        owner.kill()
    while is_running(weights):
        time.sleep(0.02)


def test_why_a_server_cannot_start(weights):
    weights.write_bytes(b"not a model")
    for spec, words in ((weights, "bad magic"), ("missing.gguf", "no file"), ("../up/x", "no file")):
        with pytest.raises(FluxError, match=words), llama.serve(f"llama/{spec}", nobody, lambda event: None):
            pass
    weights.with_name("llama-server").unlink()
    with pytest.raises(FluxError, match=r"Install llama\.cpp"):
        llama.program()


@pytest.fixture
def hub_with(server, monkeypatch):
    """A hub that redirects the download of owner/repo's Q4_K_M file to another server, which answers with `page`."""

    def start(page):
        store = server(pages={"/blob": page})
        file = {"size": len(WEIGHTS), "lfs": {"oid": hashlib.sha256(WEIGHTS).hexdigest()}}
        names = ["README.md", "m-Q8_0.gguf", "m-Q4_K_M.gguf", "mmproj-Q4_K_M.gguf"]
        pages = {
            "/api/models/owner/repo/tree/main": [file | {"path": name} for name in names],
            "/owner/repo/resolve/main/m-Q4_K_M.gguf": Page(status=302, headers={"Location": f"{store.url}/blob"}),
        }
        monkeypatch.setenv("HF_ENDPOINT", server(pages=pages).url)
        monkeypatch.setenv("HF_TOKEN", KEY)
        return store

    return start


def test_a_download_is_asked_for_resumed_and_made_once(hub_with):
    def blob(visit):
        start = visit.headers.get("Range", "").removeprefix("bytes=").rstrip("-")
        return Page(raw=WEIGHTS[int(start) :], status=206) if start else Page(raw=WEIGHTS, cut=True)

    store, events = hub_with(blob), []
    with pytest.raises(FluxError, match="not downloaded"):
        hub.fetch("owner/repo", nobody, events.append)
    assert not store.visits
    with pytest.raises(ProviderError):
        hub.fetch("owner/repo", answering("yes"), events.append)
    file = hub.fetch("owner/repo", answering("yes"), events.append)
    assert file.read_bytes() == WEIGHTS and hub.fetch("Owner/Repo:q4_k_m", nobody, events.append) == file
    assert [(bool(v.headers["Range"]), v.headers["Authorization"]) for v in store.visits] == [
        (False, None),
        (True, None),
    ]
    assert any(isinstance(event, Waiting) and "100%" in event.label for event in events)


@pytest.mark.parametrize(
    ("spec", "words"), [("owner/repo", "damaged"), ("owner/repo:Q2_K", "m-Q8_0"), ("owner/other", "did not list")]
)
def test_downloads_that_fail(hub_with, flux, spec, words):
    hub_with(Page(raw=WEIGHTS[::-1]))
    with pytest.raises(FluxError, match=words):
        hub.fetch(spec, answering("yes"), lambda event: None)
    assert not list(flux.home.rglob("*.gguf*"))


def test_first_run_with_a_pasted_key():
    assert first_run.set_up(nobody, lambda event: None) is None
    name = first_run.set_up(answering("Paste", "Mistral", KEY), lambda event: None)
    assert name == catalog.default_model() and auth.stored()["mistral"].key == KEY


def test_first_run_looks_for_servers_only_when_asked(server):
    empty, studio, events = server(), server(), []
    addresses = {"ollama": empty, "llamacpp": empty, "lmstudio": studio}
    write_models(providers={name: {"base_url": f"{place.url}/v1"} for name, place in addresses.items()})
    assert first_run.set_up(answering("Skip"), events.append) is None and not empty.visits
    assert first_run.set_up(answering("Use a local", "Skip"), events.append) is None
    assert any(isinstance(event, Notice) and "No server" in event.text for event in events)
    studio.pages["/v1/models"] = {"data": [{"id": "text-embedding"}, {"id": "qwen"}]}
    assert send(catalog.find_model(first_run.set_up(answering("Use a local"), events.append))).stop == "end"


def test_first_run_with_a_model_on_this_machine_is_remembered(flux, weights, terminal):
    screen = terminal(env={"PATH": f"{weights.parent}:{flux.env['PATH']}"})
    for question, answer in (("Run a model", "4"), ("Another one", "3"), ("GGUF file", weights)):
        screen.expect(question)
        screen.read(0.3)  # keys that come before a question is shown never answer it
        screen.send(f"{answer}\r")
    screen.wait_for_prompt()
    assert config.load().settings.model == f"llama/{weights}"
