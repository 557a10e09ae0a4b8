"""Narrowing a search down to the passages that hold all of its trigrams. The scan alone decides what matches.

Run as a module, this brings the whole index up to date.
"""

import fcntl
import os
import sys
import zlib
from contextlib import suppress
from functools import partial
from pathlib import Path
from sqlite3 import Connection

import msgspec

from flux import files, paths
from flux.errors import FluxError
from flux.sessions import index, listing, log, passages
from flux.sessions.index import LogFile

_INLINE = 200_000  # bytes of backlog that a search indexes itself
_BATCH = 8_000_000  # bytes that the background process indexes in one transaction
_BITS = 20  # a row's id is its log's key, followed by this many bits for the passage's number
_MOST_TRIGRAMS = 64
_MOST_INSTANCES = 100_000  # a letter or a pair that is commoner than this is found sooner by scanning

Ranges = list[tuple[int, int]]

_edges = msgspec.json.Decoder(list[int])


def narrow(found: list[LogFile], query: str) -> dict[str, Ranges]:
    """By name, for each log that the index covers as it is now, the byte ranges that may hold the query."""

    def work(database: Connection) -> dict[str, Ranges]:
        keys, backlog, owed = _coverage(found, database)
        if owed > _INLINE:
            build_in_background()
        elif backlog and index.start_writing(database):
            keys |= _add(backlog, database)
        return _look_up(keys, _indexable(query), database)

    return index.attempt(work) or {}


def build() -> None:
    """Bring the index up to date with every log."""

    def add(batch: list[LogFile], database: Connection) -> bool:
        if free := index.start_writing(database):
            _add(batch, database)
        return free

    found = sorted(index.survey(), key=lambda file: file.mtime)
    listing.spending(found)
    backlog = index.attempt(lambda database: _coverage(found, database)[1], patience=10)
    while backlog:
        batch = [backlog.pop()]
        room = _BATCH - batch[0].size
        while backlog and room > 0:
            batch.append(backlog.pop())
            room -= batch[-1].size
        if not index.attempt(partial(add, batch), patience=10):
            return


def build_in_background() -> None:
    """Start a process of low priority that outlives this one, unless one is at work already."""
    with suppress(OSError):
        lock = os.open(files.private_folder(index.folder()) / "building", os.O_RDWR | os.O_CREAT, 0o600)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)  # the process inherits the lock, and holds it to its end
            import subprocess

            subprocess.Popen(
                [sys.executable, "-P", "-m", __name__], env=os.environ | {"FLUX_HOME": str(paths.home())}, cwd="/",
                stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
                pass_fds=[lock], start_new_session=True,
            )  # fmt: skip
        finally:
            os.close(lock)


def _coverage(found: list[LogFile], database: Connection) -> tuple[dict[str, int], list[LogFile], int]:
    """The keys of the logs that are indexed as they are, the other logs, and about how many bytes those add."""
    covered = {row[0]: row for row in database.execute("SELECT name, key, size, mtime FROM covered")}
    keys, backlog, owed = {}, [], 0
    for file in found:
        _, key, size, mtime = covered.get(file.name, ("", 0, 0, None))
        if mtime == file.mtime and size == file.size:
            keys[file.name] = key
        else:
            backlog.append(file)
            owed += file.size - size if file.size > size else file.size
    return keys, backlog, owed


def _add(found: list[LogFile], database: Connection) -> dict[str, int]:
    """Index what is new in these logs, and return their keys."""
    keys = {}
    for file in found:
        try:
            data = log.read(Path(file.path))[: file.size]
        except FluxError:  # from a newer flux: there is nothing in it that this one can find
            data = b""
        except OSError:
            continue
        keys[file.name] = _add_one(file, data, database)
    return keys


def _add_one(file: LogFile, data: bytes, database: Connection) -> int:
    """Rows cannot be taken out of the table, but a row counts only while its log's `edges` give it a range."""
    known = "SELECT key, checksum, edges FROM covered JOIN passages USING (key) WHERE name = ?"
    key, checksum, stored = database.execute(known, (file.name,)).fetchone() or (None, None, b"[0]")
    edges = _edges.decode(stored)
    if zlib.crc32(memoryview(data)[: edges[-1]]) == checksum and len(edges) > 1:
        edges[-1] = edges[-2]  # the log only grew, and its last passage may have grown with it
    else:
        database.execute("DELETE FROM passages WHERE key = ?", (key,))
        key, edges = None, [0]
    stamp = (key, file.name, file.size, file.mtime)
    key = database.execute("REPLACE INTO covered VALUES (?,?,?,?)", stamp).lastrowid or 0
    for start, end in passages.cut(data, edges[-1]):
        # The padding makes each of the last characters begin a trigram, which is how short queries find them.
        text = _indexable("\n".join([*(text for _, text in passages.said(data[start:end])), "\n"]))
        database.execute("INSERT INTO said (rowid, text) VALUES (?,?)", ((key << _BITS) + len(edges) - 1, text))
        edges.append(end)
    database.execute("REPLACE INTO passages VALUES (?,?,?)", (key, zlib.crc32(data), msgspec.json.encode(edges)))
    return key


def _look_up(keys: dict[str, int], query: str, database: Connection) -> dict[str, Ranges]:
    if len(query) < 3:
        instances = "SELECT doc FROM trigrams WHERE term >= ? AND term <= ? LIMIT ?"
        rows = database.execute(instances, (query, query + "\U0010ffff" * 2, _MOST_INSTANCES)).fetchall()
        if len(rows) == _MOST_INSTANCES:
            return {}
        rows = sorted(set(rows))
    else:
        trigrams = list(dict.fromkeys(query[i : i + 3].replace('"', '""') for i in range(len(query) - 2)))
        terms = " ".join(f'"{trigram}"' for trigram in trigrams[:: 1 + len(trigrams) // _MOST_TRIGRAMS])
        rows = database.execute("SELECT rowid FROM said WHERE said MATCH ?", (terms,)).fetchall()
    numbers: dict[int, list[int]] = {}
    for (row,) in rows:
        numbers.setdefault(row >> _BITS, []).append(row % (1 << _BITS))

    def ranges(key: int) -> Ranges:
        edges = _edges.decode(database.execute("SELECT edges FROM passages WHERE key = ?", (key,)).fetchone()[0])
        return [(edges[number], edges[number + 1]) for number in numbers[key]]

    return {name: ranges(key) if key in numbers else [] for name, key in keys.items()}


def _indexable(text: str) -> str:
    """SQLite ends a text at NUL, and reads the two noncharacters as U+FFFD."""
    return text.casefold().replace("\0", "\n").replace("\ufffe", "\ufffd").replace("\uffff", "\ufffd")


if __name__ == "__main__":
    os.nice(10)
    build()
