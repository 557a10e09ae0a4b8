"""Ollama drops the oldest messages of a prompt that does not fit, and answers as if nothing had happened."""

import msgspec

from flux.errors import ContextOverflow
from flux.messages import Call, Image, Json, Message, Output, Reply, Request, Text, Thinking
from flux.providers import chat, endpoint
from flux.providers.model import Model

ADVICE = "To raise it, restart Ollama with OLLAMA_CONTEXT_LENGTH=32768."
USUAL_WINDOW = 4096  # an old Ollama does not tell its own
_MARK = "¤0¤"


def check_prompt(model: Model, request: Request) -> bool:
    """Raise if messages would be dropped. True if it is certain that none will be."""
    if model.served_window is None:
        return False
    size = chat.rough_size(request)
    if size * 4 < model.served_window:  # no token is shorter than a byte
        return True
    fits = _keeps_first_message(model, request)
    if fits is False or (fits is None and size > model.served_window):
        raise _overflow(model, size, "would drop")
    return bool(fits)


def check_reply(model: Model, request: Request, reply: Reply) -> None:
    """Raise if the count of prompt tokens, which Ollama takes after cutting, shows that it cut."""
    size, window = chat.rough_size(request), model.served_window
    seen = reply.usage.prompt if reply.usage else size
    far_fewer = seen < size * 0.7 and size > (window / 2 if window else USUAL_WINDOW)
    if far_fewer or (window and seen >= window - 1):
        reply.parts, reply.stop = [], None
        raise _overflow(model, size, "dropped")


def _overflow(model: Model, size: int, verb: str) -> ContextOverflow:
    window = model.served_window or USUAL_WINDOW
    message = f"Ollama {verb} the start of the conversation to fit its window of {window:,} tokens. {ADVICE}"
    return ContextOverflow(message, limit=window, size=max(size, window + 1))


def _keeps_first_message(model: Model, request: Request) -> bool | None:
    """Have Ollama lay out the prompt without running it, and look for a mark on the first message.

    None if it cannot tell: an old Ollama, or a lone message, which is cut only later.
    """
    messages = [native for message in request.messages for native in _native(message)]
    if len(messages) < 2:
        return None
    messages[0]["content"] = _MARK + messages[0]["content"]
    body = {
        "model": model.id,
        "messages": [{"role": "system", "content": request.system}, *messages],
        "tools": [chat.tool(spec) for spec in request.tools],
        "stream": False,
        "options": {"num_predict": 1},
        "_debug_render_only": True,
    }
    match endpoint.of(model).ask("/api/chat", body, timeout=600):
        case {"_debug_info": {"rendered_template": str(prompt)}}:
            return _MARK in prompt
    return None


def _native(message: Message) -> list[Json]:
    """The message in Ollama's own format."""
    parts = message.parts
    outputs = [part for part in parts if isinstance(part, Output)]
    images = [part for part in parts if isinstance(part, Image)] + [image for o in outputs for image in o.images]
    rest: Json = {
        "content": "\n\n".join(part.text for part in parts if isinstance(part, Text)),
        "thinking": "".join(part.text for part in parts if isinstance(part, Thinking)),
        "images": [image.data for image in images],
        "tool_calls": [
            {"function": {"name": part.name, "arguments": msgspec.Raw(part.arguments or "{}")}}
            for part in parts
            if isinstance(part, Call)
        ],
    }
    results: list[Json] = [{"role": "tool", "content": output.text} for output in outputs]
    return [*results, {"role": message.role, **rest}] if any(rest.values()) else results
