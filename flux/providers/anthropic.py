"""Anthropic's Messages API."""

from typing import Any

import msgspec

from flux.messages import Call, Image, Json, Message, Output, Part, Request, Stop, Text, Thinking, Usage
from flux.providers import claude, reading
from flux.providers.model import Model
from flux.providers.reading import figure, string
from flux.text import well_formed

PATH = "/v1/messages"
_STOPS: dict[str, Stop] = {"max_tokens": "length", "model_context_window_exceeded": "window", "refusal": "refusal"}


def build(model: Model, request: Request, level: str, cache_key: str) -> Json:
    body: Json = {"model": model.id, "max_tokens": model.output, "stream": True, **_thinking(model, level)}
    keep_thinking = not request.stale_thinking
    if request.stale_thinking and model.drops_stale_thinking and level != "off":
        body["thinking"]["block_binding"] = {"prefix_mismatch_behavior": "drop_block"}
        keep_thinking = True
    tools = [{"name": t.name, "description": t.description, "input_schema": t.schema} for t in request.tools]
    system = [{"type": "text", "text": request.system}] if request.system.strip() else []
    messages = [
        {"role": message.role, "content": content}
        for message in request.messages
        if (content := _content(message, keep_thinking))
    ]
    if is_worth_caching(request):
        # The server looks only 20 blocks back from a marker, so the end of the last request gets one too.
        asked = [message["content"] for message in messages if message["role"] == "user"]
        marked: list[Any] = [tools, system, *asked[-2:]]
        for blocks in filter(None, marked):
            blocks[-1]["cache_control"] = marker(model)
    return body | {key: value for key, value in (("tools", tools), ("system", system), ("messages", messages)) if value}


def is_worth_caching(request: Request) -> bool:
    """A lone message without tools, such as a text to summarise, is never read again, and a write costs extra."""
    return bool(request.tools) or len(request.messages) > 1


def marker(model: Model) -> Json:
    return {"type": "ephemeral", "ttl": "1h"} if model.long_cache else {"type": "ephemeral"}


def _thinking(model: Model, level: str) -> Json:
    generation = model.generation
    if generation is None:
        return {}
    if level == "off":
        return {"thinking": {"type": generation.off}} if generation.off else {}
    if generation.adaptive:
        effort = {} if level == "default" else {"output_config": {"effort": level}}
        return {"thinking": {"type": "adaptive", "display": "summarized"}, **effort}
    budget = min(claude.BUDGETS.get(level, 0), model.output * 3 // 4)
    return {"thinking": {"type": "enabled", "budget_tokens": budget}} if budget >= claude.BUDGETS["minimal"] else {}


def _content(message: Message, keep_thinking: bool) -> list[Json]:
    """Thinking that was cut off has no signature, and a message may not end in thinking."""
    blocks = [
        _block(part)
        for part in message.parts
        if not isinstance(part, Thinking) or (keep_thinking and {"signature", "data"} & set(part.opaque or ()))
    ]
    while blocks and blocks[-1]["type"].endswith("thinking"):
        blocks.pop()
    return blocks


def _block(part: Part) -> Json:
    match part:
        case Text():
            return {"type": "text", "text": part.text}
        case Call():
            return {"type": "tool_use", "id": part.id, "name": part.name, "input": msgspec.Raw(part.arguments or "{}")}
        case Output():
            return _result(part)
        case Image():
            return {"type": "image", "source": {"type": "base64", "media_type": part.media_type, "data": part.data}}
        case Thinking(opaque={"data": data}):
            return {"type": "redacted_thinking", "data": data}
    return {"type": "thinking", "thinking": part.text, "signature": (part.opaque or {})["signature"]}


def _result(output: Output) -> Json:
    block: Json = {"type": "tool_result", "tool_use_id": output.call_id, "content": output.text}
    if output.is_error:
        block["is_error"] = True
    elif output.images:
        block["content"] = [_block(Text(output.text)), *map(_block, output.images)]
    return block


class Reader(reading.Reader):
    _usage: Json | None = None

    def take(self, event: Json) -> None:
        match event.get("type"):
            case "content_block_delta":
                self._extend(event["index"], event["delta"])
            case "content_block_start":
                self._start(event["index"], event["content_block"])
            case "message_start":
                self._count(event["message"].get("usage"))
            case "message_delta":
                self._count(event.get("usage"))
                self._stop(event["delta"])
            case "message_stop":
                self.ended = True
                self.reply.stop = self.reply.stop or "end"
            case "message":
                for index, block in enumerate(event["content"]):
                    self._start(index, block)
                self._count(event.get("usage"))
                self._stop(event)
                self.ended = True

    def _start(self, index: int, block: Json) -> None:
        match block["type"]:
            case "text":
                self.add(self.draft(index, Text), block.get("text"))
            case "thinking":
                self._extend(index, {"type": "thinking_delta", "thinking": block.get("thinking")})
                self._extend(index, {"type": "signature_delta", "signature": block.get("signature")})
            case "redacted_thinking":
                self.draft(index, Thinking).opaque["data"] = string(block["data"])
            case "tool_use":
                call = self.draft(index, Call)
                call.id, call.name = string(block.get("id")), string(block.get("name"))
                self.add(call, block.get("input") or "")

    def _extend(self, index: int, delta: Json) -> None:
        match delta["type"]:
            case "text_delta":
                self.add_text(index, delta["text"])
            case "thinking_delta":
                self.add(self.draft(index, Thinking), delta["thinking"])
            case "signature_delta" if delta["signature"]:
                opaque = self.draft(index, Thinking).opaque
                opaque["signature"] = opaque.get("signature", "") + delta["signature"]
            case "input_json_delta" if (index, Call) in self.drafts:
                self.add(self.draft(index, Call), delta["partial_json"])

    def _stop(self, ending: Json) -> None:
        self.reply.stop = _STOPS.get(ending.get("stop_reason", ""), "end")
        details = ending.get("stop_details") or {}
        self.reply.detail = well_formed(string(details.get("explanation") or details.get("category")))

    def _count(self, reported: Any) -> None:
        """Later figures are totals too, and replace only the fields that they have."""
        if isinstance(reported, dict):
            self._usage = (self._usage or {}) | {key: value for key, value in reported.items() if value is not None}
            self.count(self._buckets)

    def _buckets(self) -> Usage:
        usage = self._usage or {}
        written, split = figure(usage, "cache_creation_input_tokens"), usage.get("cache_creation")
        for_an_hour = figure(split, "ephemeral_1h_input_tokens") if split else written * self.model.long_cache
        return Usage(
            input=figure(usage, "input_tokens"),
            cache_read=figure(usage, "cache_read_input_tokens"),
            cache_write=max(0, written - for_an_hour),
            cache_write_1h=for_an_hour,
            output=figure(usage, "output_tokens"),
        )
