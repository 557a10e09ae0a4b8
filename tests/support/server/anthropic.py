"""Anthropic Messages."""

import time

from tests.support.server.exchange import (
    AFTER_TEXT,
    BETWEEN_PIECES,
    SIGNED,
    Block,
    dump,
    parts,
    pieces,
    plain,
    signature,
)

NAME = "anthropic"
OVERFLOW = "prompt is too long: {size} tokens > {window} maximum"
MAX_BREAKPOINTS = 4
BLOCK_KEYS = {
    "text": {"text"},
    "image": {"source"},
    "thinking": {"thinking", "signature"},
    "redacted_thinking": {"data"},
    "tool_use": {"id", "name", "input"},
    "tool_result": {"tool_use_id", "content", "is_error"},
}


def blocks(body):
    found = [_block("tools", {**tool, "type": "tool"}) for tool in body.get("tools") or []]
    found += [_block("system", part) for part in parts(body.get("system"))]
    for message in body["messages"]:
        found += [_block(message["role"], part) for part in parts(message["content"])]
    if body.get("cache_control"):
        found[-1].breakpoint = body["cache_control"]
    return found


def _block(role, part):
    kind, mark = part.get("type", "text"), part.get("cache_control")
    if kind == "text":
        return Block(role, kind, part["text"], "", mark)
    if kind == "tool_use":
        return Block(role, kind, part["name"] + dump(part["input"]), part["id"], mark)
    if kind == "thinking":
        return Block(role, kind, part["thinking"], part.get("signature", ""), mark)
    if kind == "tool_result":
        return Block(role, kind, plain(part.get("content")), part["tool_use_id"], mark)
    return Block(role, kind, dump({k: v for k, v in part.items() if k != "cache_control"}), "", mark)


def faults(request):
    body = request.body
    if "max_tokens" not in body:
        yield "max_tokens: Field required"
    if body["max_tokens"] == 0 and body.get("stream"):
        yield "max_tokens: 0 cannot be streamed"
    if sum(block.breakpoint is not None for block in request.blocks) > MAX_BREAKPOINTS:
        yield f"A maximum of {MAX_BREAKPOINTS} blocks with cache_control may be provided"
    for message in body["messages"]:
        content = parts(message["content"])
        if not content and message["role"] != "system":
            yield "messages must have non-empty content"
        if content and content[-1]["type"] == "thinking":
            yield "The final block in an assistant message cannot be `thinking`"
        if any(part.get("is_error") and not part.get("content") for part in content):
            yield "content cannot be empty if `is_error` is true"
        if any(set(part) - {"type", "cache_control"} - BLOCK_KEYS[part["type"]] for part in content):
            yield "Extra inputs are not permitted"
    yield from _thinking_faults(request)


def _thinking_faults(request):
    thinking = request.body.get("thinking") or {}
    if thinking.get("budget_tokens", -1) >= request.body["max_tokens"]:
        yield "`max_tokens` must be greater than `thinking.budget_tokens`"
    drops = thinking.get("block_binding", {}).get("prefix_mismatch_behavior") == "drop_block"
    if drops and (
        thinking["type"] == "disabled" or "thinking-binding" not in request.headers.get("anthropic-beta", "")
    ):
        yield "thinking.block_binding: Extra inputs are not permitted"
    for index, block in enumerate(request.blocks):
        if block.kind != "thinking":
            continue
        if not block.call_id:
            yield "Invalid `signature` in `thinking` block"
        if not drops and block.call_id.startswith(SIGNED) and block.call_id != signature(request.blocks[:index]):
            yield "Invalid `signature` in `thinking` block. The block is bound to a different conversation"


def answer(request, reply, ids):
    used = request.usage
    content = []
    if reply.thinking:
        content.append({"type": "thinking", "thinking": reply.thinking, "signature": signature(request.blocks)})
    if reply.text:
        content.append({"type": "text", "text": reply.text})
    content += [{"type": "tool_use", "id": next(ids), "name": n, "input": a} for n, a in reply.calls]
    return {
        "id": f"msg_{time.monotonic_ns()}", "type": "message", "role": "assistant",
        "model": request.body["model"], "content": content, "stop_sequence": None,
        "stop_reason": reply.stop or ("tool_use" if reply.calls else "end_turn"),
        "usage": {
            "input_tokens": used["input"], "output_tokens": used["output"],
            "cache_read_input_tokens": used["cache_read"],
            "cache_creation_input_tokens": used["cache_write"] + used["cache_write_1h"],
            "cache_creation": {
                "ephemeral_5m_input_tokens": used["cache_write"],
                "ephemeral_1h_input_tokens": used["cache_write_1h"],
            },
        },
    }  # fmt: skip


def events(request, message):
    start = {**message, "content": [], "stop_reason": None, "usage": {**message["usage"], "output_tokens": 1}}
    yield {"type": "message_start", "message": start}
    for index, part in enumerate(message["content"]):
        if part["type"] == "text":
            empty, deltas = {"text": ""}, [{"type": "text_delta", "text": p} for p in pieces(part["text"])]
        elif part["type"] == "thinking":
            empty = {"thinking": "", "signature": ""}
            deltas = [{"type": f"{key}_delta", key: part[key]} for key in empty]
        else:
            empty = {"input": {}}
            deltas = [{"type": "input_json_delta", "partial_json": p} for p in pieces(dump(part["input"]))]
        yield {"type": "content_block_start", "index": index, "content_block": {**part, **empty}}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
            if part["type"] == "text":
                yield BETWEEN_PIECES
        if part["type"] == "text":
            yield AFTER_TEXT
        yield {"type": "content_block_stop", "index": index}
    ending = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    yield {"type": "message_delta", "delta": ending, "usage": {"output_tokens": message["usage"]["output_tokens"]}}
    yield {"type": "message_stop"}
