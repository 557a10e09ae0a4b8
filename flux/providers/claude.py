"""How each generation of Claude thinks. The catalog does not say, and a wrong guess is a 400."""

import re

from msgspec import Struct

BUDGETS = {"minimal": 1024, "low": 2048, "medium": 8192, "high": 16384, "max": 31999}


class Generation(Struct, frozen=True):
    efforts: tuple[str, ...]
    adaptive: bool = True  # if not, an effort stands for one of the BUDGETS
    off: str | None = None  # the thinking type that turns it off, "" for none at all; None if it is always on
    binds_thinking: bool = False  # a signature covers the whole prompt before it


def generation(model_id: str) -> Generation | None:
    """None for a model that is not Claude 4 or later. One newer than any known is taken to be like the newest."""
    found = re.search(r"claude-([a-z]+)-(\d{1,2})(?:[-.](\d)(?!\d))?", model_id.lower())
    if not found:
        return None
    family, version = found[1], (int(found[2]), int(found[3] or 0))
    efforts = ("low", "medium", "high", "xhigh", "max")
    if version < (4, 6):
        return Generation(tuple(BUDGETS), adaptive=False, off="")
    if version == (4, 6):
        return Generation(("low", "medium", "high", "max"), off="")
    if version < (5, 0):
        return Generation(efforts, off="")
    if version == (5, 0):
        return Generation(efforts, off=None if family == "fable" else "disabled")
    off = {"haiku": "disabled", "sonnet": "between_tools"}.get(family) if version == (5, 5) else None
    return Generation(efforts, off=off, binds_thinking=True)
