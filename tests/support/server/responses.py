"""OpenAI Responses, with `store: false`."""

import itertools
import time

from tests.support.server.exchange import AFTER_TEXT, BETWEEN_PIECES, Block, dump, parts, pieces, plain, signature

NAME = "responses"
OVERFLOW = "Your input exceeds the context window of this model. Please adjust your input and try again."
AFTER_REASONING = "_reasoned"


def blocks(body):
    found = [Block("tools", "tool", dump(tool)) for tool in body.get("tools") or []]
    if body.get("instructions"):
        found.append(Block("system", "text", body["instructions"]))
    for item in body["input"]:
        found += _blocks(item)
    found[-1].breakpoint = {}  # this API caches every prompt unasked
    return found


def _blocks(item):
    match item.get("type", "message"):
        case "function_call":
            return [Block("assistant", "tool_use", item["name"] + item["arguments"], item["call_id"])]
        case "function_call_output":
            return [Block("user", "tool_result", plain(item["output"]), item["call_id"])]
        case "reasoning":
            return [Block("assistant", "thinking", plain(item["summary"]), item.get("encrypted_content", ""))]
    role = item["role"].replace("developer", "system")
    return [
        Block(role, "text", p["text"]) if "text" in p else Block(role, "image", dump(p)) for p in parts(item["content"])
    ]


def faults(request):
    body = request.body
    if body.get("max_output_tokens", 16) < 16:
        yield "Invalid 'max_output_tokens': integer below minimum value"
    if any("name" not in tool for tool in body.get("tools") or []):
        yield "Missing required parameter: 'tools[0].name'"
    for before, item in itertools.pairwise([{}, *body["input"], {}]):
        if before.get("type") == "reasoning" and not item.get("id"):
            yield f"Item '{before.get('id')}' of type 'reasoning' was provided without its required following item"
        if item.get("id", "").endswith(AFTER_REASONING) and not before.get("id"):
            yield f"Item '{item['id']}' was provided without its required 'reasoning' item"
        if item.get("type") == "reasoning" and not item.get("encrypted_content"):
            yield f"Item with id '{item.get('id')}' not found. Items are not persisted when `store` is set to false"
        wrong = {"assistant": "input_text", "user": "output_text"}.get(item.get("role"))
        if wrong and any(part["type"] == wrong for part in parts(item["content"])):
            yield f"Invalid value: '{wrong}'"


def answer(request, reply, ids):
    used, serial = request.usage, time.monotonic_ns()
    ending = f"{serial}{AFTER_REASONING if reply.thinking else ''}"
    output = []
    if reply.thinking:
        summary = [{"type": "summary_text", "text": reply.thinking}]
        sealed = signature(request.blocks)
        output.append({"type": "reasoning", "id": f"rs_{serial}", "summary": summary, "encrypted_content": sealed})
    if reply.text:
        content = [{"type": "output_text", "text": reply.text, "annotations": []}]
        phase = "commentary" if reply.calls else "final_answer"
        output.append(
            {"type": "message", "id": f"msg_{ending}", "role": "assistant", "phase": phase, "content": content}
        )
    output += [
        {"type": "function_call", "id": f"fc_{n}{ending}", "call_id": next(ids), "name": name, "arguments": dump(given)}
        for n, (name, given) in enumerate(reply.calls)
    ]
    return {
        "id": f"resp_{serial}", "object": "response", "model": request.body["model"], "output": output, "error": None,
        "status": "incomplete" if reply.stop else "completed",
        "incomplete_details": {"reason": reply.stop} if reply.stop else None,
        "usage": {
            "input_tokens": used["input"] + used["cache_read"] + used["cache_write"], "output_tokens": used["output"],
            "input_tokens_details": {"cached_tokens": used["cache_read"], "cache_write_tokens": used["cache_write"]},
        },
    }  # fmt: skip


def events(request, response):
    yield {"type": "response.created", "response": {**response, "status": "in_progress", "output": [], "usage": None}}
    for index, item in enumerate(response["output"]):
        kind, field, empty = {
            "reasoning": ("reasoning_summary_text", "summary", []),
            "message": ("output_text", "content", []),
            "function_call": ("function_call_arguments", "arguments", ""),
        }[item["type"]]
        yield {"type": "response.output_item.added", "output_index": index, "item": {**item, field: empty}}
        for piece in pieces(plain(item[field])):
            yield {"type": f"response.{kind}.delta", "output_index": index, "item_id": item["id"], "delta": piece}
            if item["type"] == "message":
                yield BETWEEN_PIECES
        if item["type"] == "message":
            yield AFTER_TEXT
        yield {"type": "response.output_item.done", "output_index": index, "item": {**item, "status": "completed"}}
    yield {"type": f"response.{response['status']}", "response": response}
