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
    """Masks keys that arrive in pieces, by holding back an ending that could be the start of one."""

    def __init__(self) -> None:
        self._held = b""

    def feed(self, data: bytes) -> bytes:
        data = mask_bytes(self._held + data)
        cut = len(data)
        for key in _keys:
            start = data.find(key[:1], max(0, len(data) - len(key)))
            while start >= 0 and not key.startswith(data[start:]):
                start = data.find(key[:1], start + 1)
            if start >= 0:
                cut = min(cut, start)
        self._held = data[cut:]
        return data[:cut]

    def flush(self) -> bytes:
        held, self._held = self._held, b""
        return held
