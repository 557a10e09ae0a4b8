"""A llama-server that flux starts and stops itself."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from flux import masking, processes
from flux.errors import FluxError, ProviderError
from flux.events import Ask, Emit, Waiting
from flux.providers import catalog, endpoint, hub
from flux.text import one_line

_LARGER, _SMALLER = "unsloth/Qwen3.5-9B-GGUF:Q4_K_M", "unsloth/Qwen3.5-4B-GGUF:Q4_K_M"
_WINDOW = 32_768
_LOADING_SECONDS = 600


def suggested() -> list[str]:
    """Models that call tools well and fit a laptop, the best for this machine's memory first."""
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return [_LARGER, _SMALLER] if memory > 15e9 else [_SMALLER, _LARGER]


def model_name(spec: str) -> str:
    """`spec` is a GGUF file, a hub name or "". A file's name works from any folder afterwards."""
    spec = spec.strip() or suggested()[0]
    file = os.path.abspath(os.path.expanduser(spec))
    if os.path.isfile(file):
        return f"llama/{file}"
    if not hub.is_name(spec):
        raise FluxError(f"There is no file {spec}. Give a GGUF file, or a hub name such as {_SMALLER}.")
    return f"llama/{spec}"


def program() -> str:
    if found := shutil.which("llama-server"):
        return found
    raise FluxError(
        "llama-server is not on the PATH. Install llama.cpp: `brew install llama.cpp`, "
        "`conda install -c conda-forge llama.cpp`, or a release from https://github.com/ggml-org/llama.cpp."
    )


def weights(name: str, ask: Ask, emit: Emit) -> Path:
    """The model's file, downloaded first if need be."""
    spec = model_name(name.partition("/")[2]).partition("/")[2]
    return Path(spec) if os.path.isabs(spec) else hub.fetch(spec, ask, emit)


@contextmanager
def serve(name: str, ask: Ask, emit: Emit) -> Iterator[None]:
    """While this is open, requests for the model reach a server of its own."""
    model, executable = catalog.find_model(name), program()
    file, port, key = weights(name, ask, emit), _free_port(), secrets.token_urlsafe()
    masking.protect([key])
    command = [executable, "-m", str(file), "--host", "127.0.0.1", "--port", str(port), "-np", "1", "--jinja"]
    window = model.listing.limit.context or os.environ.get("LLAMA_ARG_CTX_SIZE") or _WINDOW
    place = endpoint.Endpoint(f"http://127.0.0.1:{port}/v1", {"Authorization": f"Bearer {key}"}, direct=True)
    emit(Waiting(f"Loading {file.name}"))
    with tempfile.TemporaryFile() as log:
        env = os.environ | {"LLAMA_API_KEY": key}
        server = processes.spawn(
            [*command, "-c", str(window)], stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=env
        )
        try:
            _wait_until_ready(server, place, log)
            endpoint.started[model.name] = place
            yield
        finally:
            endpoint.started.pop(model.name, None)
            processes.stop(server)


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def _wait_until_ready(server: processes.Process, place: endpoint.Endpoint, log: IO[bytes]) -> None:
    deadline = time.monotonic() + _LOADING_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(ProviderError):
            if place.ask("/health") is not None:
                return
        time.sleep(0.05)
    log.seek(0)
    lines = log.read().decode(errors="replace").strip().split("\n")
    said = next((line for line in lines if "error" in line.lower()), lines[-1])
    advice = "Check that the file is a GGUF model that fits in memory, and that llama.cpp is recent."
    raise FluxError(f"llama-server did not start: {one_line(said, 300) or 'it gave no reason'}. {advice}")
