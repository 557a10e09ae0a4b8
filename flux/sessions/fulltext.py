"""Narrowing a search down to the passages that hold all of its terms. The scan alone decides what matches.

Run as a module, this brings the whole index up to date.
"""

import fcntl
import os
import sys
import zlib
from contextlib import suppress
from functools import partial
from sqlite3 import Connection

from flux import files, paths
from flux.errors import FluxError
from flux.sessions import grams, index, listing, log, passages, store
from flux.sessions.store import LogFile

_INLINE = 200_000  # bytes of backlog that a search indexes itself
_BATCH = 8_000_000  # bytes that the background process indexes in one transaction
_MOST_TERMS = 32
_MOST_INSTANCES = 50_000  # a letter or a pair that is commoner than this is found sooner by scanning

Ranges = list[tuple[int, int]]

_NOWHERE: Ranges = []


def narrow(found: list[LogFile], query: str) -> dict[str, Ranges]:
    """By name, for each log that the index covers as it is now, the byte ranges that may hold the query."""

    def work(database: Connection) -> dict[str, Ranges]:
        keys, backlog, owed = _coverage(found, database)
        if owed > _INLINE:
            build_in_background()
        elif backlog and index.start_writing(database):
            keys |= _add(backlog, database)
        return _look_up(keys, query.casefold().encode(), database)

    return index.attempt(work) or {}


def build() -> None:
    """Bring the index up to date with every log."""

    def add(batch: list[LogFile], database: Connection) -> bool:
        if free := index.start_writing(database):
            _add(batch, database)
        return free

    found = sorted(store.survey(), key=lambda file: file.mtime)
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
            data = log.read(file.path)[: file.size]
        except FluxError:  # from a newer flux: there is nothing in it that this one can find
            data = b""
        except OSError:
            continue
        keys[file.name] = _add_one(file, data, database)
    return keys


def _add_one(file: LogFile, data: bytes, database: Connection) -> int:
    """Rows cannot be taken out of `said`, but one counts only while a passage ties it to a key that is in use."""
    known = "SELECT key, checksum, row, start, end FROM covered JOIN passages USING (key) WHERE name = ? AND row = last"
    key, checksum, row, resume, length = database.execute(known, (file.name,)).fetchone() or (None, None, None, 0, 0)
    database.execute("DELETE FROM passages WHERE row = ?", (row,))  # the last passage may have grown with the log
    if zlib.crc32(memoryview(data)[:length]) != checksum:
        key, resume = None, 0
    stamp = key, file.name, file.size, file.mtime, zlib.crc32(data)
    key = database.execute("REPLACE INTO covered VALUES (?,?,?,?,?,NULL)", stamp).lastrowid or 0
    for start, end in passages.cut(data, resume):
        # The padding makes each of the last bytes begin a trigram, which is how short queries find them.
        text = "\n".join([*(text.casefold() for _, text in passages.said(data[start:end])), "\n"]).encode()
        row = database.execute("INSERT INTO passages VALUES (NULL,?,?,?)", (key, start, end)).lastrowid
        terms = f"{grams.trigrams(text)} {grams.joints(text)}"
        database.execute("INSERT INTO said (rowid, text) VALUES (?,?)", (row, terms))
    database.execute("UPDATE covered SET last = ? WHERE key = ?", (row, key))
    return key


def _look_up(keys: dict[str, int], query: bytes, database: Connection) -> dict[str, Ranges]:
    if len(query) < 3:
        rows = "SELECT doc FROM terms WHERE term >= ?1 AND term < ?1 || 'g' AND length(term) = 6"
        terms = query.hex()
        if database.execute(f"{rows} LIMIT 1 OFFSET {_MOST_INSTANCES}", (terms,)).fetchone():
            return {}
    else:
        rows = "SELECT rowid FROM said WHERE said MATCH ?"
        joints = _some(grams.joints(query), _MOST_TERMS)  # these are rarer, and leave less for the trigrams to do
        terms = " ".join([*joints, *_some(grams.trigrams(query), max(1, _MOST_TERMS // (1 + len(joints)) ** 2))])
    ranges: dict[int, Ranges] = {}
    for key, start, end in database.execute(f"SELECT key, start, end FROM passages WHERE row IN ({rows})", (terms,)):
        ranges.setdefault(key, []).append((int(start), int(end)))
    return {name: ranges.get(key, _NOWHERE) for name, key in keys.items()}


def _some(terms: str, most: int) -> list[str]:
    distinct = list(dict.fromkeys(terms.split()))
    return distinct[:: 1 + len(distinct) // (most + 1)]


if __name__ == "__main__":
    os.nice(10)
    build()
