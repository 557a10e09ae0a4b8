"""flux's own git store. It has no refs and no config, and keeps bytes exactly as they are on disk."""

import hashlib
import zlib
from collections.abc import Iterator
from pathlib import Path

from flux import files
from flux.errors import FluxError
from flux.project import git

_BATCH = 64  # blobs held in memory at once


def object_id(kind: str, data: bytes) -> str:
    return hashlib.sha1(_framed(kind, data), usedforsecurity=False).hexdigest()


def _framed(kind: str, data: bytes) -> bytes:
    return f"{kind} {len(data)}\0".encode() + data


class Objects:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def run(
        self, *arguments: str, stdin: bytes = b"", env: dict[str, str] | None = None, at: Path | None = None
    ) -> bytes:
        """Run git on this store, with none of the user's settings."""
        if not (self.folder / "HEAD").exists():
            files.private_folder(self.folder / "objects")
            files.private_folder(self.folder / "refs")
            # This file outranks every .gitattributes.
            files.write_private(
                self.folder / "info/attributes", b"* -text -eol -filter -ident -working-tree-encoding\n"
            )
            files.write_private(self.folder / "HEAD", b"ref: refs/heads/none\n")
        own = {"GIT_DIR": str(self.folder), "GIT_CONFIG_GLOBAL": "/dev/null", "GIT_CONFIG_NOSYSTEM": "1"}
        return git.run(at or self.folder, *arguments, stdin=stdin, env=own | (env or {}))

    def put(self, kind: str, data: bytes) -> str:
        name = object_id(kind, data)
        path = self.folder / "objects" / name[:2] / name[2:]
        if not path.exists():
            files.write_private(path, zlib.compress(_framed(kind, data), 1))
        return name

    def blobs(self, wanted: list[str]) -> Iterator[bytes]:
        """The contents of these blobs, in order. If one is missing, that is an error before the first is given."""
        if b" missing\n" in self.run("cat-file", "--batch-check", stdin=_lines(wanted)):
            raise FluxError(f"That checkpoint is no longer in {self.folder}, so its files cannot be restored.")
        return (blob for at in range(0, len(wanted), _BATCH) for blob in self._batch(wanted[at : at + _BATCH]))

    def _batch(self, wanted: list[str]) -> Iterator[bytes]:
        output, at = self.run("cat-file", "--batch", stdin=_lines(wanted)), 0
        for _ in wanted:
            start = output.index(b"\n", at) + 1
            end = start + int(output[at:start].split()[2])
            yield output[start:end]
            at = end + 1


def _lines(texts: list[str]) -> bytes:
    return "".join(f"{text}\n" for text in texts).encode()
