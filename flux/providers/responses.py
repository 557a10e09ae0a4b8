"""OpenAI's Responses API, with nothing stored on the server."""

from typing import Any

from flux.messages import Call, Image, Json, Message, Output, Request, Text, Thinking
from flux.providers import failures, reading
from flux.providers.model import Model
from flux.providers.reading import Draft, figure, string

PATH = "/responses"


def build(model: Model, request: Request, level: str, cache_key: str) -> Json:
    items: list[Json] = []
    for message in request.messages:
        items += _user(message) if message.role == "user" else _assistant(message)
    body: Json = {"model": model.id, "stream": True, "store": False, "input": items}
    if request.system.strip():
        body["instructions"] = request.system
    if request.tools:
        body["tools"] = [
            {"type": "function", "name": t.name, "description": t.description, "parameters": t.schema, "strict": False}
            for t in request.tools
        ]
    if level == "off":
        body["reasoning"] = {"effort": "none"}
    elif model.thinking_levels:
        # Some models do not reason at all unless they are asked to.
        body["reasoning"] = {
            "effort": model.nearest_level("medium") if level == "default" else level,
            "summary": "auto",
        }
        body["include"] = ["reasoning.encrypted_content"]
    if model.listing.limit.output and not model.on_plan:
        body["max_output_tokens"] = max(16, model.output)
    if cache_key:
        body["prompt_cache_key"] = cache_key[:64]
    return body


def _user(message: Message) -> list[Json]:
    items: list[Json] = [
        {
            "type": "function_call_output",
            "call_id": part.call_id,
            "output": [_input(Text(part.text)), *map(_input, part.images)] if part.images else part.text,
        }
        for part in message.parts
        if isinstance(part, Output)
    ]
    if content := [_input(part) for part in message.parts if isinstance(part, (Text, Image))]:
        items.append({"type": "message", "role": "user", "content": content})
    return items


def _input(part: Text | Image) -> Json:
    if isinstance(part, Text):
        return {"type": "input_text", "text": part.text}
    return {"type": "input_image", "detail": "auto", "image_url": f"data:{part.media_type};base64,{part.data}"}


def _assistant(message: Message) -> list[Json]:
    """The server refuses reasoning without the item that followed it, and that item's id without the reasoning."""
    items: list[Json] = []
    waiting: list[Json] = []
    reasoned = False
    for part in message.parts:
        if isinstance(part, Thinking) and part.opaque and part.opaque.get("encrypted_content"):
            waiting.append({"type": "reasoning", "summary": [], **part.opaque})
        elif isinstance(part, (Text, Call)):
            item = _item(part) | (part.opaque or {})
            if "id" in item and (waiting or reasoned):
                items += waiting
                reasoned = True
            else:
                item.pop("id", None)
            items.append(item)
            waiting = []
    return items


def _item(part: Text | Call) -> Json:
    if isinstance(part, Call):
        return {"type": "function_call", "call_id": part.id, "name": part.name, "arguments": part.arguments or "{}"}
    content = [{"type": "output_text", "text": part.text, "annotations": []}]
    return {"type": "message", "role": "assistant", "content": content}


class Reader(reading.Reader):
    _refused = False

    def take(self, event: Json) -> None:
        match string(event.get("type")).removeprefix("response."):
            case "output_text.delta" | "refusal.delta":
                self.add_text(_key(event), event["delta"])
            case "reasoning_summary_text.delta" | "reasoning_text.delta":
                self.add(self.draft(_key(event), Thinking), event["delta"])
            case "reasoning_summary_part.added" if event.get("summary_index"):
                self.add(self.draft(_key(event), Thinking), "\n\n")
            case "function_call_arguments.delta":
                self.add(self.draft(_key(event), Call), event["delta"])
            case "output_item.added" if event["item"]["type"] == "function_call":
                self._name_call(_key(event), event["item"])
            case "output_item.done":
                self._take_item(_key(event), event["item"])
            case "completed" | "incomplete" | "failed":
                self._end(event["response"], failed=event["type"].endswith("failed"))
            case "" if "output" in event:
                self._end(event, failed=event.get("status") == "failed")

    def _name_call(self, key: Any, item: Json) -> Draft:
        call = self.draft(key, Call)
        call.id, call.name = string(item.get("call_id")), string(item.get("name"))
        return call

    def _take_item(self, key: Any, item: Json) -> None:
        """The finished item has the last word. What never came as deltas is shown now."""
        content = item.get("content") or []
        match item["type"]:
            case "function_call":
                draft, text, kept = self._name_call(key, item), item.get("arguments"), ["id", "status", "namespace"]
                if text:
                    draft.pieces.clear()
            case "message":
                draft, kept = self.draft(key, Text), ["id", "status", "phase"]
                text = "".join(piece.get("text") or piece.get("refusal") or "" for piece in content)
                self._refused |= any(piece.get("type") == "refusal" for piece in content)
            case "reasoning":
                draft = self.draft(key, Thinking)
                kept = ["id", "summary", "encrypted_content"] if item.get("encrypted_content") else []
                text = "\n\n".join(piece["text"] for piece in item.get("summary") or content)
            case _:
                return
        if not draft.pieces:
            self.add(draft, text)
        draft.opaque = {name: item[name] for name in kept if item.get(name)}

    def _end(self, response: Json, failed: bool) -> None:
        if not self.drafts:
            for index, item in enumerate(response.get("output") or []):
                self._take_item(index, item)
        if usage := response.get("usage"):
            self.count(
                lambda: reading.nested_usage(
                    figure(usage, "input_tokens"), usage.get("input_tokens_details"), figure(usage, "output_tokens")
                )
            )
        if failed:
            raise failures.from_event(self.model, {"error": response.get("error") or "the response failed"})
        reason = (response.get("incomplete_details") or {}).get("reason")
        cut_short = reason or response.get("status") == "incomplete"
        self.reply.stop = "refusal" if self._refused or reason == "content_filter" else "length" if cut_short else "end"
        self.ended = True


def _key(event: Json) -> Any:
    """llama.cpp's events have no index, only the item's id."""
    if "output_index" in event:
        return event["output_index"]
    item = event.get("item") or {}
    return event.get("item_id") or item.get("id") or item.get("call_id")
