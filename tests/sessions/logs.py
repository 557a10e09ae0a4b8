"""Session logs written straight to the disk, for histories that would be slow to make by talking."""

import json
import os
import time

from flux import files
from flux.messages import Call, Text
from flux.project.identity import identify
from flux.sessions import log, store
from flux.sessions.entries import VERSION, Assistant, Header


def write_log(folder, *entries, ago=0, id=None, **header):
    """A session in the project at `folder`, whose last entry was `ago` seconds ago. An entry may have its own time."""
    at = round(time.time() - ago - 1, 3)
    entries = [Header(VERSION, id or store.new_id(), str(folder), str(folder), **header), *entries]
    for n, entry in enumerate(entries):
        entry.n, entry.at = n, entry.at or at
    path = store.log_path(identify(folder).id, entries[0].id)
    files.write_private(path, log.encode(entries))
    os.utime(path, (at, at))
    return path


def reply(text="", **arguments):
    calls = [Call("c1", "bash", json.dumps(arguments))] if arguments else []
    return Assistant([Text(text), *calls], "anthropic/claude-opus-5-5")


def listed(flux, *args, **options):
    return json.loads(flux.run("sessions", *args, "--json", **options).stdout)


def titles(flux, *args, **options):
    return [session["title"] for session in listed(flux, *args, **options)]
