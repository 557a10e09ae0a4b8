"""The server itself."""

import itertools
import json
import threading
import time
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.server import anthropic, chat, responses, rules
from tests.support.server.cache import Cache
from tests.support.server.exchange import AFTER_TEXT, BETWEEN_PIECES, PRICES, Reply, Request, Visit, dump

WIRES = {"/messages": anthropic, "/chat/completions": chat, "/responses": responses}
ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    404: "not_found_error",
    429: "rate_limit_error",
    529: "overloaded_error",
}


class Provider:
    """Use as a context manager. `url` is its address, `requests` what the model got, and `visits` every HTTP request.

    `tiers` maps a prompt size to the prices of any request above it. `pages` maps other paths to JSON data, to a
    Reply with a `raw` body, or to a function from a Visit to either. `tls` is an SSLContext to serve HTTPS with.
    """

    def __init__(self, script, window=1_000_000, ttl=300, prices=PRICES, tiers=None, pages=None, tls=None):
        self.script, self.window, self.ttl, self.pages = script, window, ttl, pages or {}
        self.tiers = {-1: prices, **(tiers or {})}
        self.requests, self.visits = [], []
        self.call_ids = (f"toolu_{n:05d}" for n in itertools.count())
        self._cache = Cache()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), type("Handler", (_Handler,), {"provider": self}))
        self._server.handle_error = lambda *_: None  # clients that hang up are part of the test
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    @property
    def dollars(self):
        return sum(request.dollars for request in self.requests)

    def answer(self, request, wire):
        self.requests.append(request)
        request.refused = next(itertools.chain(rules.faults(request), wire.faults(request)), "")
        if request.tokens > self.window:
            request.refused = wire.OVERFLOW.format(size=request.tokens, window=self.window)
        if request.refused:
            return Reply(request.refused, status=400)
        reply = Reply(stop="max_tokens") if request.warming else self.script(request)
        if reply.status == 200:
            self._bill(request, reply)
        return reply

    def _bill(self, request, reply):
        usage = request.usage = Counter(reply.usage) if reply.usage else self._cache.use(request, self.ttl)
        if not reply.usage:
            usage["output"] = len(reply.thinking + reply.text + dump(reply.calls)) // 4
        counts = {bucket: count for bucket, count in usage.items() if isinstance(count, int)}
        prompt = sum(counts.values()) - counts.get("output", 0)
        prices = self.tiers[max((size for size in self.tiers if prompt > size), default=-1)]
        request.dollars = sum(prices[bucket] * count for bucket, count in counts.items()) / 1e6


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    provider: Provider

    def log_message(self, *_):
        pass

    def do_POST(self):
        data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        visit = Visit(self.path, self.headers, data, self.client_address[1])
        self.provider.visits.append(visit)
        route = self.path.partition("?")[0]
        wire = next((wire for ending, wire in WIRES.items() if route.endswith(ending)), None)
        if route in self.provider.pages:
            page = self.provider.pages[route]
            page = page(visit) if callable(page) else page
            self._send(page if isinstance(page, Reply) else Reply(raw=dump(page).encode()))
        elif wire and data:
            self._ask_model(wire, json.loads(data))
        else:
            self._send(Reply("not found", status=404))

    do_GET = do_POST

    def _ask_model(self, wire, body):
        request = Request(wire.NAME, body, wire.blocks(body), time.monotonic(), self.headers)
        reply = self.provider.answer(request, wire)
        if reply.status != 200:
            self._send(reply)
        elif reply.raw is not None:
            self._stream([reply.raw], reply)
        elif body.get("stream"):
            self._stream(wire.events(request, wire.answer(request, reply, self.provider.call_ids)), reply)
        else:
            whole = wire.answer(request, reply, self.provider.call_ids)
            self._send(Reply(raw=dump(whole).encode(), headers=reply.headers))

    def _stream(self, events, reply):
        self._head(200, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked", **reply.headers})
        for event in events:
            if event == BETWEEN_PIECES:
                time.sleep(reply.pause)
            elif event == AFTER_TEXT:
                time.sleep(reply.hang)
                if reply.cut:
                    self.close_connection = True
                    return
            elif isinstance(event, dict):
                name = f"event: {event['type']}\n" if "type" in event else ""
                self._chunk(f"{name}data: {dump(event)}\n\n".encode(errors="backslashreplace"))
            elif event:
                self._chunk(event)
        self._chunk(b"")

    def _chunk(self, data):
        self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))

    def _send(self, reply):
        error = {"type": "error", "error": {"type": ERROR_TYPES.get(reply.status, "api_error"), "message": reply.text}}
        data = dump(error).encode() if reply.raw is None else reply.raw
        self._head(reply.status, {"Content-Type": "application/json", "Content-Length": len(data), **reply.headers})
        self.wfile.write(data[: len(data) // 2] if reply.cut else data)
        self.close_connection |= reply.cut

    def _head(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
