"""Writing files so that a crash or a second process never leaves half of one."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


def private_folder(path: Path) -> Path:
    """Create the folder, and any missing parents, for the user's eyes only."""
    if not path.is_dir():
        private_folder(path.parent)
        path.mkdir(mode=0o700, exist_ok=True)
    return path


def replace(path: Path, data: bytes, mode: int = 0o666) -> None:
    """Swap in new content atomically, through symlinks. An existing file keeps its owner and permissions."""
    target = Path(os.path.realpath(path))
    temporary = target.with_name(f".flux-{os.urandom(6).hex()}.tmp")
    try:
        with open(os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            if target.exists():
                old = target.stat()
                if os.geteuid() == 0:
                    os.fchown(file.fileno(), old.st_uid, old.st_gid)
                os.fchmod(file.fileno(), old.st_mode & 0o7777)
            file.write(data)
        os.replace(temporary, target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None  # not the temporary file's name
    finally:
        with suppress(OSError):
            temporary.unlink()


def write_private(path: Path, data: bytes) -> None:
    """Atomically write one of flux's own files."""
    private_folder(path.parent)
    replace(path, data, 0o600)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other flux processes out of a read-change-write on the files in `folder`. Not re-entrant."""
    descriptor = os.open(private_folder(folder), os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
