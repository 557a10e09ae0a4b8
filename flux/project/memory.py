"""A project's memories: one Markdown file each, named after its text."""

import itertools
import unicodedata
from pathlib import Path
from typing import Literal

from msgspec import Struct

from flux import files, userfiles
from flux.errors import FluxError
from flux.masking import mask
from flux.project.identity import Project
from flux.text import did_you_mean, well_formed

BUDGET = 20_000  # characters in all; past it memories are still kept and loaded, and each save says so
_NAME_WORDS = 5
_NAME_LENGTH = 40


class Memory(Struct):
    name: str
    text: str
    path: Path


class Saved(Struct):
    name: str
    outcome: Literal["new", "replaced", "duplicate"]
    total: int  # characters in all memories

    def __str__(self) -> str:
        said = {"new": "Remembered as", "replaced": "Replaced the memory", "duplicate": "Already remembered as"}
        over = (
            f" Memories now hold {self.total:,} characters, over the budget of {BUDGET:,}. All are still loaded, "
            "and paid for in every request: /forget or shorten some."
        )
        return f"{said[self.outcome]} {self.name}.{over if self.total > BUDGET else ''}"


class Memories:
    def __init__(self, project: Project) -> None:
        self.folder = project.store / "memory"

    def load(self, warnings: list[str] | None = None) -> list[Memory]:
        """All of them, by name. A file that cannot be read is passed over, and named in `warnings`."""
        memories = []
        for path in self._files():
            try:
                if text := userfiles.read_text(path).strip():
                    memories.append(Memory(path.stem, text, path))
            except FluxError as error:
                if warnings is not None:
                    warnings.append(f"{error} That memory is not loaded.")
        return memories

    def save(self, text: str, name: str = "") -> Saved:
        """A `name` that is in use replaces that memory. With no name, one is made from the text."""
        text = mask(well_formed(text)).replace("\r\n", "\n").strip()
        if not text:
            raise FluxError("There is nothing to remember. Give the text, as in: /remember run the tests with make")
        with files.locked(self.folder):
            memories = self.load()
            old = self._named(name, memories) if name.strip() else None
            twin = next((m for m in memories if _essence(m.text) == _essence(text)), None)
            total = sum(len(memory.text) for memory in memories if memory is not old)
            if twin and not old:
                return Saved(twin.name, "duplicate", total)
            if old and old.text == text:
                return Saved(old.name, "duplicate", total + len(text))
            path = old.path if old else self._unused(_slug(mask(name)) or _slug(text, _NAME_WORDS) or "memory")
            files.write_private(path, f"{text}\n".encode())
            if twin and twin is not old:  # its text now stands under the name that was asked for
                twin.path.unlink()
                total -= len(twin.text)
            return Saved(path.stem, "replaced" if old else "new", total + len(text))

    def forget(self, name: str) -> Memory:
        memories = self.load()
        memory = self._named(name, memories)
        if not memory:
            hint = did_you_mean(name, (m.name for m in memories)) or " /memory list shows their names."
            raise FluxError(f"There is no memory named {name}.{hint}")
        memory.path.unlink(missing_ok=True)
        return memory

    def clear(self) -> None:
        for path in self._files():
            path.unlink(missing_ok=True)

    def _files(self) -> list[Path]:
        found = self.folder.iterdir() if self.folder.is_dir() else ()
        return sorted(p for p in found if p.suffix.lower() == ".md" and not p.name.startswith(".") and p.is_file())

    def _named(self, name: str, memories: list[Memory]) -> Memory | None:
        exact = (m for m in memories if name.strip() in (m.name, m.path.name))
        alike = (m for m in memories if _slug(name) and _slug(m.name) == _slug(name))
        return next(itertools.chain(exact, alike), None)

    def _unused(self, name: str) -> Path:
        taken = {path.stem.lower() for path in self._files()}
        names = itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))
        return self.folder / f"{next(n for n in names if n not in taken)}.md"


def _slug(text: str, words: int | None = None) -> str:
    """Letters, marks and digits of any script, in words joined by hyphens."""
    normal = unicodedata.normalize("NFC", text[:200].lower().replace("'", "").replace("’", ""))
    slug = "-".join("".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in normal).split()[:words])
    return slug[: _NAME_LENGTH if words else _NAME_LENGTH + 20].strip("-")


def _essence(text: str) -> list[str]:
    return unicodedata.normalize("NFC", text).casefold().rstrip(".").split()
