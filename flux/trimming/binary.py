"""Telling text from bytes that would reach the model as garbage."""

_CONTROLS = bytes([*range(7), *range(14, 27), *range(28, 32), 127])
_READABLE = bytes(set(range(128)) - set(_CONTROLS))


def garbled(data: bytes) -> bool:
    """Whether more than a fifth is control bytes or not UTF-8. Latin-1 prose and `find -print0` stay below that."""
    odd = data.translate(None, _READABLE)
    if len(odd) * 5 <= len(data):
        return False
    controls = len(odd) - len(odd.translate(None, _CONTROLS))
    invalid = len(data) - len(data.decode(errors="ignore").encode())
    return (controls + invalid) * 5 > len(data)
