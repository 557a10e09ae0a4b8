"""Sending the user to a web page, and catching the browser's way back."""

import os
import queue
import socketserver
import sys
import threading
import webbrowser
from http.server import BaseHTTPRequestHandler
from typing import Any, Self
from urllib.parse import parse_qsl, urlsplit

from flux.errors import FluxError
from flux.events import Emit, Notice, Waiting

_USUAL_PORT = 1455  # fixed where possible, so that it can be forwarded over SSH
_PATH = "/auth/callback"
_PATIENCE_SECONDS = 600


def show(url: str, words: str, emit: Emit) -> None:
    """Without a desktop the address is only printed, since a text browser would take over the terminal."""
    emit(Notice(f"{words} {url}"))
    desktop = sys.platform == "darwin" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
    if desktop and sys.stdin.isatty():
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
    emit(Waiting("Waiting for the sign-in"))


class Callback(socketserver.ThreadingTCPServer):
    """Listens on loopback for the redirect that carries `state`. Any other request is turned away."""

    allow_reuse_address = daemon_threads = True

    def __init__(self, state: str) -> None:
        self.state = state
        self.answers: queue.Queue[dict[str, str]] = queue.Queue()
        try:
            super().__init__(("127.0.0.1", _USUAL_PORT), _Handler)
        except OSError:
            super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_address[1]}{_PATH}"

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def handle_error(self, *_: Any) -> None:
        """A browser opens spare connections and drops them."""

    def wait(self) -> dict[str, str]:
        try:
            return self.answers.get(timeout=_PATIENCE_SECONDS)
        except queue.Empty:
            raise FluxError("The sign-in was not finished in ten minutes. Start it again.") from None


class _Handler(BaseHTTPRequestHandler):
    server: Callback

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        answer = dict(parse_qsl(url.query))
        expected = url.path == _PATH and answer.get("state") == self.server.state
        self.send_response(200 if expected else 400)
        self.send_header("Content-Type", "text/plain")
        self.end_headers()
        self.wfile.write(
            b"You can close this page and go back to flux." if expected else b"This is not flux's sign-in."
        )
        if expected:
            self.server.answers.put(answer)

    def log_message(self, *_: Any) -> None:
        pass
