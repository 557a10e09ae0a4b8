"""The SQLite file that spares flux from reading every log. Losing it costs time and changes no result."""

import os
import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import TypeVar

from flux import files, paths
from flux.sessions.entries import VERSION

T = TypeVar("T")

_FILE = f"{VERSION}.1.db"  # the second number rises whenever the tables, or what goes into them, change

# `facts` belongs to listing.py. In fulltext.py, a log is `covered` by `passages`, and `said` holds their terms.
_SCHEMA = """
PRAGMA journal_mode = WAL;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS facts (name TEXT PRIMARY KEY, size, mtime, updated, zone, summary, spending) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS touched ON facts (name, mtime, updated) WHERE updated < mtime - 1;
CREATE TABLE IF NOT EXISTS covered (
    key INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT UNIQUE, size, mtime, checksum, last
);
CREATE TABLE IF NOT EXISTS passages (row INTEGER PRIMARY KEY AUTOINCREMENT, key, start, end);
CREATE VIRTUAL TABLE IF NOT EXISTS said USING fts5(text, content = '', detail = none, columnsize = 0, tokenize = ascii);
CREATE VIRTUAL TABLE IF NOT EXISTS terms USING fts5vocab(said, instance);
INSERT INTO said (said, rank) VALUES ('hashsize', 33554432);
PRAGMA user_version = 1;
COMMIT;
"""
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)


def folder() -> Path:
    return paths.home() / "index"


def attempt(work: Callable[[sqlite3.Connection], T], patience: float = 0.02) -> T | None:
    """Do `work` in one transaction. None if the index is busy, unwritable or damaged."""
    try:
        with closing(_connect(patience)) as database, database:
            database.execute("BEGIN")
            return work(database)
    except sqlite3.Error as error:
        if getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF in _DAMAGE:
            with suppress(OSError):
                erase()
    except (ValueError, TypeError):  # SQLite has no checksums, so damage can also show as a senseless value
        with suppress(OSError):
            erase()
    except OSError:
        pass
    return None


def start_writing(database: sqlite3.Connection) -> bool:
    """Take the write lock for the rest of the transaction, unless another process is writing or has just written."""
    try:
        database.execute("DELETE FROM passages WHERE row = 0")
    except sqlite3.OperationalError:
        return False
    return True


def erase() -> None:
    for path in sorted(folder().glob("*.db*"), reverse=True):  # the journal first: a new file must not inherit it
        path.unlink(missing_ok=True)


def _connect(patience: float) -> sqlite3.Connection:
    path = folder() / _FILE
    if not path.exists():
        files.private_folder(path.parent)
        os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))
    database = sqlite3.connect(path, timeout=patience, isolation_level=None)
    try:
        database.execute("PRAGMA synchronous = NORMAL")
        if database.execute("PRAGMA user_version").fetchone() == (0,):
            database.executescript(_SCHEMA)
    except sqlite3.Error:
        database.close()
        raise
    return database
