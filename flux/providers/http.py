"""The one way out to the network: kept-alive connections, proxies, certificates and redirects."""

import json
import os
import sys
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import urlencode, urljoin, urlsplit

from flux import __version__
from flux.errors import ProviderError
from flux.masking import mask
from flux.text import one_line, size

# requests loads a charset detector if it can, which takes a tenth of its import time. flux reads only bytes.
_DETECTORS = [name for name in ("chardet", "charset_normalizer") if name not in sys.modules]
sys.modules.update(dict.fromkeys(_DETECTORS))  # type: ignore[arg-type]
try:
    with warnings.catch_warnings(action="ignore"):
        import requests
        import urllib3
finally:
    for _name in _DETECTORS:
        del sys.modules[_name]

MAX_BODY = 64_000_000
_CONNECT_SECONDS = 15
_MAX_REDIRECTS = 5
_CA_VARIABLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE", "SSL_CERT_DIR")

# An adapter without a Session keeps no cookies, follows no redirect, and never swaps a key for one from ~/.netrc.
_adapter = requests.adapters.HTTPAdapter()


class Response:
    def __init__(self, response: requests.Response, url: str, timeout: float) -> None:
        self.status = response.status_code
        self.headers: Mapping[str, str] = response.headers
        self._raw, self._url, self._timeout = response.raw, url, timeout

    def chunks(self, limit: float = MAX_BODY) -> Iterator[bytes]:
        """The body, each piece as soon as it arrives."""
        received = 0
        while True:
            with _translated(self._url, self._timeout):
                chunk = self._raw.read1(1 << 16, decode_content=True)
            if not chunk:
                return
            received += len(chunk)
            if received > limit:
                raise ProviderError(f"{_host(self._url)} sent more than {size(int(limit))}. Check the address.")
            yield chunk

    def text(self) -> str:
        return b"".join(self.chunks()).decode("utf-8-sig", "replace")

    def json(self) -> Any:
        """None if the body is not JSON."""
        try:
            return json.loads(self.text())
        except (ValueError, RecursionError):
            return None

    def finish(self) -> None:
        """Take the end of a body that has said everything, so that the connection can be used again."""
        if (connection := self._raw.connection) and connection.sock:
            connection.sock.settimeout(0.1)
            with suppress(ProviderError):
                for _ in zip(range(4), self.chunks(), strict=False):
                    pass


@contextmanager
def request(
    url: str,
    body: bytes | None = None,
    headers: Mapping[str, str] | None = None,
    *,
    timeout: float = 30,
    direct: bool = False,
    method: str = "",
) -> Iterator[Response]:
    """POST `body`, or GET without one. `timeout` is for silence, and `direct` goes around any proxy.

    A POST follows a redirect only within its origin. A GET follows it anywhere, but leaves `headers` behind.
    """
    for _ in range(_MAX_REDIRECTS):
        with _translated(url, timeout):
            response = _send(method or ("GET" if body is None else "POST"), url, body, headers or {}, timeout, direct)
        with response:
            if not response.is_redirect:
                yield Response(response, url, timeout)
                return
        with _translated(url, timeout):
            target = urljoin(url, response.headers["location"])
            leaves = urlsplit(target)[:2] != urlsplit(url)[:2]
        if leaves and body is not None:
            raise ProviderError(
                f"{_host(url)} redirected the request to {one_line(mask(_host(target)))}, and flux sends a key to no "
                "other host. If you trust that address, make it the provider's base URL."
            )
        if leaves:
            headers = {name: value for name, value in (headers or {}).items() if name == "Range"}
        url = target
    raise ProviderError(f"{_host(url)} keeps redirecting the request. Check the address.")


def post_form(url: str, fields: Mapping[str, str]) -> dict[str, Any]:
    """An OAuth exchange. Whatever went wrong is under "error"."""
    headers = {"Content-Type": "application/x-www-form-urlencoded", "Accept": "application/json"}
    with request(url, urlencode(fields).encode(), headers) as response:
        answer = response.json()
    if response.status >= 500 or response.status == 429:
        raise ProviderError(f"{_host(url)} answered with HTTP {response.status}. Try again soon.", retryable=True)
    if isinstance(answer, dict) and (response.status == 200 or "error" in answer):
        return answer
    return {"error": f"HTTP {response.status}"}


def oauth_error(answer: Mapping[str, Any]) -> str:
    return one_line(mask(str(answer.get("error_description") or answer.get("error") or "no reason given")), 200)


def _send(
    method: str, url: str, body: bytes | None, headers: Mapping[str, str], timeout: float, direct: bool
) -> requests.Response:
    prepared = requests.PreparedRequest()
    prepared.prepare_method(method)
    prepared.prepare_url(url, None)
    prepared.prepare_headers({"User-Agent": f"flux/{__version__}", **headers})
    prepared.prepare_body(body, None)
    prepared.prepare_auth(None)
    return _adapter.send(
        prepared,
        stream=True,
        timeout=(min(_CONNECT_SECONDS, timeout), timeout),
        verify=next(filter(None, map(os.environ.get, _CA_VARIABLES)), True),
        proxies={} if direct else requests.utils.get_environ_proxies(url),
    )


def _host(url: str) -> str:
    return urlsplit(url).netloc.rpartition("@")[2]


@contextmanager
def _translated(url: str, timeout: float) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, urllib3.exceptions.HTTPError) as error:
        raise _failure(error, _host(url), timeout) from None


def _failure(error: BaseException, host: str, timeout: float) -> ProviderError:
    cause = error
    while inner := cause.__cause__ or (None if cause.__suppress_context__ else cause.__context__):
        cause = inner
    reason = one_line(mask(getattr(cause, "strerror", None) or str(cause) or type(cause).__name__), 200)
    if isinstance(error, (requests.ReadTimeout, urllib3.exceptions.ReadTimeoutError)):
        advice = "If it needs longer, raise the provider's timeout in models.json."
        return ProviderError(f"{host} sent nothing for {timeout:g} seconds. {advice}", retryable=True)
    if "CERTIFICATE_VERIFY_FAILED" in str(error) or "TLS CA certificate bundle" in reason:
        advice = "Point SSL_CERT_FILE or REQUESTS_CA_BUNDLE at the certificate of the authority that signed it."
        return ProviderError(f"Cannot verify the certificate of {host}: {reason}. {advice}")
    if isinstance(error, requests.exceptions.ProxyError):
        advice = "Check HTTPS_PROXY, HTTP_PROXY and NO_PROXY."
        return ProviderError(f"Cannot reach {host} through the proxy: {reason}. {advice}", retryable=True)
    if isinstance(error, ValueError):
        return ProviderError(f"Cannot send a request to {host}: {reason}. Check the address and any proxy variable.")
    if isinstance(error, requests.ConnectionError):
        advice = "Check the network, and that the server is running."
        return ProviderError(f"Cannot reach {host}: {reason}. {advice}", retryable=True)
    return ProviderError(f"The connection to {host} broke before the answer was complete.", retryable=True)
