"""Entries to lines of JSON and back."""

import re
from collections.abc import Iterable
from pathlib import Path

import msgspec

from flux import masking, paths
from flux.errors import FluxError
from flux.sessions.entries import VERSION, Entry
from flux.text import well_formed

_decoder: msgspec.json.Decoder[Entry] = msgspec.json.Decoder(Entry)


def encode(entries: Iterable[Entry]) -> bytes:
    """The entries as lines, with flux's keys masked."""
    entries = list(entries)
    try:
        data = msgspec.json.Encoder().encode_lines(entries)
    except UnicodeEncodeError:
        import json

        lines = (json.dumps(msgspec.to_builtins(e), ensure_ascii=False, separators=(",", ":")) for e in entries)
        data = well_formed("".join(f"{line}\n" for line in lines)).encode()
    return masking.mask_bytes(data)


def decode(data: bytes) -> tuple[list[Entry], int]:
    """The entries in some whole lines, and the number of damaged lines that were passed over."""
    try:
        return _decoder.decode_lines(data), 0
    except (ValueError, RecursionError):
        entries, damaged = [], 0
        for line in filter(bytes.strip, data.removeprefix(b"\xef\xbb\xbf").split(b"\n")):
            try:
                entries.append(_decoder.decode(line.lstrip(b"\0")))
            except (ValueError, RecursionError):
                damaged += 1
        return entries, damaged


def read(path: Path) -> bytes:
    """A log's bytes. Refuses a log from a newer flux, which this one would misread."""
    data = path.read_bytes()
    version = re.match(rb'[^\n]*?"version": ?(\d{1,9})', data[:20_000])
    if version and int(version[1]) > VERSION:
        raise FluxError(
            f"{paths.display(path)} was saved by a newer flux (format {int(version[1])}; this one reads {VERSION}). "
            "Upgrade flux to open it. The file is untouched."
        )
    return data
