"""What every provider refuses, whatever its wire format."""

import itertools
import re


def faults(request):
    talk = [block for block in request.blocks if block.role in ("user", "assistant")]
    if not talk or talk[-1].role != "user":
        yield "the conversation must end with a user message"
    if re.search("[\ud800-\udfff]", request.text):
        yield "the request body is not valid JSON: lone surrogate"
    if any(block.kind == "text" and not block.text.strip() for block in request.blocks):
        yield "text content blocks must be non-empty"
    ids = [block.call_id for block in talk if block.kind == "tool_use"]
    if len(set(ids)) < len(ids) or not all(re.fullmatch(r"[\w-]+", call_id, re.ASCII) for call_id in ids):
        yield "tool_use ids must be unique and match ^[a-zA-Z0-9_-]+$"
    waiting = set()
    for role, group in itertools.groupby(talk, lambda block: block.role):
        turn = list(group)
        if role == "assistant":
            waiting = {block.call_id for block in turn if block.kind == "tool_use"}
            continue
        results = [block for block in turn if block.kind == "tool_result"]
        if sorted(block.call_id for block in results) != sorted(waiting) or turn[: len(results)] != results:
            yield "each tool_use needs one tool_result, first in the next message"
