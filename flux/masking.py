"""Keeping flux's own keys out of everything that is stored, shown or sent."""

from collections.abc import Iterable

MASK = "[flux:masked-key]"
SHORTEST_KEY = 12  # anything shorter is a placeholder for a local server, and may well be an ordinary word

_keys: list[bytes] = []


def protect(keys: Iterable[str]) -> None:
    """Mask these from now on. Whatever reads or receives a credential calls this."""
    found = {key.encode(errors="replace") for key in keys if len(key) >= SHORTEST_KEY}
    _keys[:] = sorted(found.union(_keys), key=len, reverse=True)


def mask_bytes(data: bytes) -> bytes:
    for key in _keys:
        data = data.replace(key, MASK.encode())
    return data


def mask(text: str) -> str:
    for key in _keys:
        text = text.replace(key.decode(), MASK)
    return text


class StreamMasker:
    """Masks keys that arrive in pieces, by holding back an ending that could be the start of one.

    Its first few characters tell nothing and are let through, so that ordinary text is never kept waiting.
    """

    _HARMLESS = 3

    def __init__(self) -> None:
        self._ending = b""
        self._passed = 0  # how much of that ending has been let through

    def feed(self, data: bytes) -> bytes:
        joined = self._ending + data
        data = mask_bytes(joined)
        passed = self._passed if data.startswith(joined[: self._passed]) else 0
        cut = len(data)
        for key in _keys:
            start = data.find(key[:1], max(0, len(data) - len(key)))
            while start >= 0 and not key.startswith(data[start:]):
                start = data.find(key[:1], start + 1)
            if start >= 0:
                cut = min(cut, start)
        end = len(data) if len(data) - cut <= self._HARMLESS else max(cut, passed)
        self._ending, self._passed = data[cut:], end - cut
        return data[passed:end]

    def flush(self) -> bytes:
        held, self._ending, self._passed = self._ending[self._passed :], b"", 0
        return held
