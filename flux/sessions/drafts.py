"""What was typed into a session's prompt and not yet sent."""

from contextlib import suppress

from flux import files, paths
from flux.masking import mask_bytes


def load(session_id: str) -> str:
    try:
        return (paths.home() / "drafts" / session_id).read_text("utf-8", "replace")
    except OSError:
        return ""


def save(session_id: str, text: str) -> None:
    path = paths.home() / "drafts" / session_id
    with suppress(OSError):  # a home that cannot be written is reported by the session
        if text.strip():
            files.write_private(path, mask_bytes(text.encode(errors="replace")))
        else:
            path.unlink(missing_ok=True)
