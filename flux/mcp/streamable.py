"""A server at a URL: one POST for each message, answered with JSON or with a stream of events."""

import threading
import time
from collections.abc import Generator, Iterator
from contextlib import suppress

from flux.errors import ProviderError
from flux.mcp import protocol
from flux.mcp.protocol import Disconnected, Refused, TimedOut
from flux.messages import Json
from flux.providers import http, sse

_HEADERS = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
_SESSION = "Mcp-Session-Id"
_ADVICE = {
    401: "put a valid token in the entry's headers, as flux has no OAuth sign-in for MCP",
    403: "check the token in the entry's headers",
    404: "check the entry's url",
    405: "check that the url is for streamable HTTP, and not for the older SSE transport",
}


class Streamable:
    def __init__(self, url: str, headers: dict[str, str]) -> None:
        self._url, self._headers = url, headers | _HEADERS

    def exchange(self, request: Json, headers: dict[str, str], silence: float) -> Generator[Json, None, None]:
        heard = time.monotonic()

        def chunks(response: http.Response) -> Iterator[bytes]:
            for chunk in response.chunks(protocol.MAX_MESSAGE):
                yield chunk
                if time.monotonic() - heard >= silence:  # keep-alive comments are not an answer
                    raise TimedOut(silence)

        try:
            with http.request(
                self._url, protocol.encode(request), self._headers | headers, timeout=silence
            ) as response:
                if request["method"] == "initialize" and _SESSION in response.headers:
                    self._headers[_SESSION] = response.headers[_SESSION]
                for message in (m for text in sse.documents(chunks(response)) for m in protocol.decode(text)):
                    if response.status >= 400:
                        if response.status not in (401, 403) and isinstance(message.get("error"), dict):
                            raise Refused(message["error"], response.status)
                    elif reply := protocol.reply_to(message):
                        self.send(reply, headers)
                    elif protocol.concerns(message, request["id"]):
                        if "method" not in message:
                            response.finish()
                        yield message
                        heard = time.monotonic()
        except ProviderError as error:
            if time.monotonic() - heard >= silence:
                raise TimedOut(silence) from None
            raise Disconnected(f"failed: {str(error).rstrip('.')}") from None
        if response.status >= 400:
            advice = _ADVICE.get(response.status, "check the server's log")
            raise Refused(f"HTTP {response.status}; {advice}", response.status)
        raise Disconnected("ended its answer without a result; check that the url is an MCP endpoint")

    def send(self, message: Json, headers: dict[str, str]) -> None:
        def post() -> None:
            with suppress(ProviderError), http.request(self._url, protocol.encode(message), self._headers | headers):
                pass

        if message.get("method") != "notifications/cancelled":
            post()
        elif _SESSION in self._headers:  # without a session, closing the stream has already said it
            sender = threading.Thread(target=post, daemon=True)
            sender.start()
            sender.join(0.05)

    def obituary(self) -> str:
        return ""

    def close(self) -> None:
        if _SESSION in self._headers:
            with suppress(ProviderError), http.request(self._url, None, self._headers, timeout=0.5, method="DELETE"):
                pass
            self._headers.pop(_SESSION, None)
