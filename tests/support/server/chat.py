"""OpenAI Chat Completions, with DeepSeek's field for thinking."""

import time

from tests.support.server.exchange import AFTER_TEXT, BETWEEN_PIECES, Block, dump, pieces, plain

NAME = "chat"
OVERFLOW = "This model's maximum context length is {window} tokens. However, your messages resulted in {size} tokens."


def blocks(body):
    found = [Block("tools", "tool", dump(tool)) for tool in body.get("tools") or []]
    for message in body["messages"]:
        role, text = message["role"].replace("developer", "system"), plain(message.get("content"))
        if role == "tool":
            found.append(Block("user", "tool_result", text, message["tool_call_id"]))
        elif text:
            found.append(Block(role, "text", text))
        for call in message.get("tool_calls") or []:
            function = call["function"]
            found.append(Block(role, "tool_use", function["name"] + function["arguments"], call["id"]))
    found[-1].breakpoint = {}  # this API caches every prompt unasked
    return found


def faults(request):
    if request.body.get("tools") == []:
        yield "Invalid 'tools': empty array"
    if any(len(block.call_id) > 40 for block in request.blocks):
        yield "Invalid tool call id: string too long. Expected a string with maximum length 40"
    if any(not m.get("content") and not m.get("tool_calls") for m in request.body["messages"]):
        yield "Invalid message: content or tool_calls must be set"


def answer(request, reply, ids):
    used = request.usage
    prompt = used["input"] + used["cache_read"] + used["cache_write"]
    message = {"role": "assistant", "content": reply.text}
    if reply.thinking:
        message["reasoning_content"] = reply.thinking
    if reply.calls:
        message["tool_calls"] = [
            {"id": next(ids), "type": "function", "function": {"name": name, "arguments": dump(arguments)}}
            for name, arguments in reply.calls
        ]
    finish = reply.stop or ("tool_calls" if reply.calls else "stop")
    return {
        "id": f"chatcmpl-{time.monotonic_ns()}", "object": "chat.completion", "created": int(time.time()),
        "model": request.body["model"], "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        "usage": {
            "prompt_tokens": prompt, "completion_tokens": used["output"], "total_tokens": prompt + used["output"],
            "prompt_tokens_details": {"cached_tokens": used["cache_read"], "cache_write_tokens": used["cache_write"]},
        },
    }  # fmt: skip


def events(request, completion):
    choice = completion["choices"][0]
    message = choice["message"]
    base = {**completion, "object": "chat.completion.chunk", "choices": [], "usage": None}

    def chunk(delta, finish=None):
        return {**base, "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}

    yield chunk({"role": "assistant", "content": ""})
    yield from (chunk({"reasoning_content": piece}) for piece in pieces(message.get("reasoning_content", "")))
    for piece in pieces(message["content"]):
        yield chunk({"content": piece})
        yield BETWEEN_PIECES
    yield AFTER_TEXT
    for index, call in enumerate(message.get("tool_calls", [])):
        yield chunk({"tool_calls": [{**call, "index": index, "function": {**call["function"], "arguments": ""}}]})
        for piece in pieces(call["function"]["arguments"]):
            yield chunk({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})
    yield chunk({}, choice["finish_reason"])
    if (request.body.get("stream_options") or {}).get("include_usage"):
        yield {**base, "usage": completion["usage"]}
    yield b"data: [DONE]\n\n"
