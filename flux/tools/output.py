"""Turning a tool's raw output into its result, within the size limit."""

import os
from typing import TYPE_CHECKING

from flux.sessions.entries import Result
from flux.text import count, last_lines, size
from flux.tools.tool import Outcome, Workspace

if TYPE_CHECKING:
    from flux.trimming.capture import Capture

_BRIEF_LINES = 4


def start(command: str, workspace: Workspace, trim: bool = True) -> "Capture":
    from flux.trimming.capture import Capture

    wanted = os.environ.get("FLUX_COMPRESS", "").strip().lower() not in ("0", "false", "no", "off")
    return Capture(command, workspace.project.artifacts, trim=trim and wanted, limit=workspace.limit)


def finish(capture: "Capture", tail: str = "") -> Outcome:
    """`tail` is the end of the raw output, if the user should see that and not the end of the result."""
    captured = capture.finish()
    result = Result("", captured.text, artifact=captured.artifact.name if captured.artifact else "")
    lines = last_lines(tail or captured.text, _BRIEF_LINES)
    if captured.artifact:
        sent = size(len(captured.text.encode()))
        lines.append(f"[{count(captured.lines, 'line')}; trimmed from {size(captured.size)} to {sent} for the model]")
    elif captured.lines > _BRIEF_LINES:
        lines.insert(0, f"… {count(captured.lines, 'line')} in all")
    return Outcome(result, "\n".join(lines))
