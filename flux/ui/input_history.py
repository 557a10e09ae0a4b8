"""What the user has sent before, for Up and Ctrl-R: one JSON string a line, private to the user."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress

from prompt_toolkit.history import History

from flux import files, paths
from flux.masking import mask

_LOADED = 500_000  # bytes from the end of the file
_LONGEST = 50_000


class InputHistory(History):
    def __init__(self) -> None:
        super().__init__()
        self._path = paths.home() / "input-history"

    def load_history_strings(self) -> Iterator[str]:
        with suppress(OSError), self._path.open("rb") as file:
            file.seek(max(0, self._path.stat().st_size - _LOADED))
            for line in reversed(file.readlines()):
                with suppress(ValueError):
                    yield str(json.loads(line))

    def store_string(self, string: str) -> None:
        if len(string) <= _LONGEST:
            with suppress(OSError):  # a home that cannot be written is reported by the session
                files.private_folder(self._path.parent)
                with open(os.open(self._path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600), "w") as file:
                    file.write(json.dumps(mask(string)) + "\n")
