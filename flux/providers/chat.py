"""OpenAI's Chat Completions, as the servers that copy it speak it."""

import hashlib
import json
import math
from typing import Any

import msgspec

from flux import tokens
from flux.errors import ProviderError
from flux.messages import Call, Image, Json, Message, Output, Request, Stop, Text, Thinking, ToolSpec, Usage
from flux.providers import anthropic, reading
from flux.providers.model import Model
from flux.providers.reading import Draft, figure, string

PATH = "/chat/completions"
_LARGEST_CAP = 64_000  # some servers reserve credit or rate for the whole cap
_STOPS: dict[str, Stop] = {"length": "length", "model_length": "window", "content_filter": "refusal"}


def build(model: Model, request: Request, level: str, cache_key: str) -> Json:
    provider = model.provider
    messages: list[Json] = [{"role": "system", "content": request.system}] if request.system.strip() else []
    for message in request.messages:
        messages += _user(model, message) if message.role == "user" else _assistant(model, message)
    body: Json = {"model": model.id, "stream": True, **_effort(model, level), "messages": messages}
    if request.tools:
        body["tools"] = [tool(spec) for spec in request.tools]
    if model.listing.limit.output:
        body[provider.cap_field] = _cap(model, request)
    if provider.asks_for_usage:
        body["stream_options"] = {"include_usage": True}
    if provider.cache_key_field and cache_key:
        body[provider.cache_key_field] = cache_key
    if model.marks_cache and anthropic.is_worth_caching(request):
        body["cache_control"] = anthropic.marker(model)
    return body


def tool(spec: ToolSpec) -> Json:
    return {
        "type": "function",
        "function": {"name": spec.name, "description": spec.description, "parameters": spec.schema},
    }


def rough_size(request: Request) -> int:
    """Tokens in the prompt, at four bytes each."""
    texts = [request.system, msgspec.json.encode(request.tools).decode()]
    for message in request.messages:
        texts += [p.arguments if isinstance(p, Call) else p.text for p in message.parts if not isinstance(p, Image)]
    return sum(map(tokens.rough, texts))


def _cap(model: Model, request: Request) -> int:
    """Many servers refuse a request whose prompt and cap together pass the window."""
    prompt = rough_size(request) * 4 // 3
    return min(model.output, _LARGEST_CAP, max(model.window - prompt, model.window // 20))


def _effort(model: Model, level: str) -> Json:
    if level == "default":
        return {}
    effort = "none" if level == "off" else level
    match model.provider.effort_style:
        case "nested":
            return {"reasoning": {"effort": effort}}
        case "switched" if level == "off":
            return {"thinking": {"type": "disabled"}}
    return {"reasoning_effort": effort}


def _call_id(model: Model, call_id: str) -> str:
    if model.provider.short_call_ids and not (len(call_id) == 9 and call_id.isalnum()):
        return hashlib.sha256(call_id.encode()).hexdigest()[:9]
    return call_id


def _user(model: Model, message: Message) -> list[Json]:
    """A tool message holds only text, so its images follow in the user's. Chat templates want one of those."""
    outputs = [part for part in message.parts if isinstance(part, Output)]
    messages: list[Json] = [
        {"role": "tool", "tool_call_id": _call_id(model, output.call_id), "content": output.text} for output in outputs
    ]
    parts: list[Text | Image] = [image for output in outputs for image in output.images]
    if parts:
        parts.insert(0, Text("The images from those results:"))
    parts += [part for part in message.parts if isinstance(part, (Text, Image))]
    if not parts:
        return messages
    if outputs and model.provider.answers_results:
        messages.append({"role": "assistant", "content": "I have the results."})
    texts = [part.text for part in parts if isinstance(part, Text)]
    content = "\n\n".join(texts) if len(texts) == len(parts) else [_user_part(part) for part in parts]
    return [*messages, {"role": "user", "content": content}]


def _user_part(part: Text | Image) -> Json:
    if isinstance(part, Text):
        return {"type": "text", "text": part.text}
    return {"type": "image_url", "image_url": {"url": f"data:{part.media_type};base64,{part.data}"}}


def _assistant(model: Model, message: Message) -> list[Json]:
    text = "\n\n".join(part.text for part in message.parts if isinstance(part, Text))
    calls: list[Json] = [
        {
            "id": _call_id(model, part.id),
            "type": "function",
            "function": {"name": part.name, "arguments": part.arguments or "{}"},
            **(part.opaque or {}),
        }
        for part in message.parts
        if isinstance(part, Call)
    ]
    if not text and not calls:
        return []
    result: Json = {"role": "assistant", "content": text or None}
    if model.reasoning_field:
        result[model.reasoning_field] = ""
    for part in message.parts:
        if isinstance(part, Thinking):
            result |= _reasoning(part, text)
    if calls:
        result["tool_calls"] = calls
        if model.provider.foreign_signature and not any("extra_content" in call for call in calls):
            calls[0]["extra_content"] = {"google": {"thought_signature": model.provider.foreign_signature}}
    return [result]


def _reasoning(thinking: Thinking, text: str) -> Json:
    """Thinking goes back in the field that it came in."""
    match thinking.opaque:
        case {"details": details}:
            return {"reasoning_details": details}
        case {"field": "content"}:
            thought = {"type": "thinking", "thinking": [{"type": "text", "text": thinking.text}]}
            return {"content": [thought, {"type": "text", "text": text}] if text else [thought]}
        case {"field": field}:
            return {field: thinking.text}
    return {}


class Reader(reading.Reader):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._calls: dict[Any, Draft] = {}  # the latest at each index
        self._refused = False

    def is_complete(self) -> bool:
        return self.reply.stop is not None

    def take(self, event: Json) -> None:
        if event.get("type") == "done":
            self.ended = True
            self.reply.stop = self.reply.stop or "end"
        if usage := event.get("usage") or (event.get("x_groq") or {}).get("usage"):
            self.count(lambda: self._buckets(usage))
            self.reply.billed = _billed(usage)
        for choice in (event.get("choices") or [])[:1]:
            self._take_delta(choice.get("delta") or choice.get("message") or {}, whole="delta" not in choice)
            finish = choice.get("finish_reason")
            if choice.get("error"):
                event["error"] = choice["error"]
            elif finish in ("error", "insufficient_system_resource") and not event.get("error"):
                raise ProviderError(f"{self.model.provider.label} gave up on its answer: {finish}.", retryable=True)
            elif finish or "message" in choice:
                self.reply.stop = "refusal" if self._refused else _STOPS.get(finish, self.reply.stop or "end")

    def _take_delta(self, delta: Json, whole: bool) -> None:
        field = next((name for name in ("reasoning_content", "reasoning", "reasoning_text") if delta.get(name)), "")
        if field:
            self._think(field, delta[field])
        for detail in delta.get("reasoning_details") or []:
            _merge(self.draft(0, Thinking).opaque.setdefault("details", []), detail)
        content = delta.get("content")
        for piece in content if isinstance(content, list) else [{"text": content}]:
            for thought in piece.get("thinking") or []:
                self._think("content", thought.get("text"))
            self.add_text(0, piece.get("text"))
        if delta.get("refusal"):
            self._refused = True
            self.add_text(0, delta["refusal"])
        for position, fragment in enumerate(delta.get("tool_calls") or []):
            self._take_call(position if whole else fragment.get("index"), fragment)
        if delta.get("extra_content") and self._calls:  # Gemini has also put its signature beside the calls
            next(iter(self._calls.values())).opaque.setdefault("extra_content", delta["extra_content"])

    def _think(self, field: str, piece: Any) -> None:
        draft = self.draft(0, Thinking)
        draft.opaque["field"] = field
        self.add(draft, piece)

    def _take_call(self, index: Any, fragment: Json) -> None:
        function = fragment.get("function") or {}
        call_id, name = string(fragment.get("id")), string(function.get("name"))
        call = self._calls.get(index)
        if call is None or (name and _begins_another(call, call_id, name, function.get("arguments"))):
            call = self._calls[index] = self.draft(len(self.drafts), Call)
        call.id, call.name = call.id or call_id, call.name or name
        if fragment.get("extra_content"):  # Gemini's signature
            call.opaque["extra_content"] = fragment["extra_content"]
        self.add(call, function.get("arguments"))

    def _buckets(self, usage: Json) -> Usage:
        prompt = figure(usage, "prompt_tokens")
        details = usage.get("prompt_tokens_details") or {"cached_tokens": usage.get("prompt_cache_hit_tokens")}
        # Gemini and xAI count thinking only in the total.
        output = max(figure(usage, "completion_tokens"), figure(usage, "total_tokens") - prompt)
        used = reading.nested_usage(prompt, details, output)
        if self.model.long_cache:
            used.cache_write, used.cache_write_1h = 0, used.cache_write
        return used


def _begins_another(call: Draft, call_id: str, name: str, arguments: Any) -> bool:
    """Some servers give every call the same index, or none, and others repeat the name in every fragment."""
    if (call.name and name != call.name) or (call.id and call_id and call_id != call.id):
        return True
    if not arguments or not call.pieces or not call.pieces[-1].rstrip().endswith("}"):
        return False
    try:
        json.loads("".join(call.pieces))
    except ValueError:
        return False
    return True


def _merge(details: list[Json], fragment: Json) -> None:
    """OpenRouter streams each block of reasoning in fragments, of which the last has the signature."""
    last = details[-1] if details else {}
    same = all(last.get(key) == fragment.get(key) for key in ("type", "index"))
    if not details or not same or "data" in fragment or last.get("signature"):
        details.append(dict(fragment))
        return
    for key, value in fragment.items():
        last[key] = (
            string(last.get(key)) + string(value) if key in ("text", "summary") else value or last.get(key, value)
        )


def _billed(usage: Any) -> float | None:
    """What OpenRouter charged. With the user's own upstream key, the upstream charges as well."""
    match usage:
        case {"cost": cost, "is_byok": True, "cost_details": {"upstream_inference_cost": upstream}} if upstream:
            amounts = [cost, upstream]
        case {"cost": cost}:
            amounts = [cost]
        case _:
            return None
    return math.fsum(amounts) if all(type(x) in (int, float) and 0 <= x < 1e4 for x in amounts) else None
