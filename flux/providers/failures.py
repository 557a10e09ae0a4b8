"""Turning what a server says went wrong into an error that tells the loop, and the user, what to do."""

import json
import re
import time
from collections.abc import Mapping
from typing import Any

from flux.errors import ContextOverflow, ProviderError, StaleThinking
from flux.masking import mask
from flux.messages import Json
from flux.providers import auth
from flux.providers.model import Model
from flux.text import one_line

_OVERFLOW = (
    r"prompt (is )?too long|context_length_exceeded|exceed_context_size|maximum (context|prompt) length"
    r"|exceeds? (the )?(available |max )?context|greater than the context length|trying to keep the first"
    r"|token count .{0,30}exceeds|reduce the length of the messages|request_too_large|context size has been exceeded"
    r"|no user query found"  # Ollama, once it has dropped every user message
)
_LIMITS = (
    r"> (\d+) maximum|maximum (?:context|prompt) length is (\d+)|with (\d+) maximum context|limit of (\d+)"
    r"|tokens allowed \(?(\d+)|context (?:length|size) (?:of only |of |\()(\d+)|context limit: \d+ \+ \d+ > (\d+)"
)
_SIZES = (
    r"too long: (\d+)|(?:resulted in|requested(?: about)?|contains|request has) (\d+)|token count (?:of |\()(\d+)"
    r"|keep the first (\d+)|request \((\d+) tokens|context limit: (\d+) \+"
)
_RATE_LIMIT = r"rate.?limit|too many requests|tokens per min"
_PASSING = r"overloaded|api_error|server_error|timeout|unavailable|tool_use_failed|" + _RATE_LIMIT
_SPENT = {
    "subscription_sharing_usage_limit_exceeded": "The plan's allowance is used up: see https://chatgpt.com/settings/usage.",
    "subscription_sharing_user_not_eligible": "This ChatGPT account cannot be used by other apps. Use an API key.",
    "enforced_spend_limit_reached": "The account has reached its spending limit. Raise it, or choose another model.",
    "insufficient_quota": "The account is out of credit. Add some, or choose another model.",
    "usage_limit_reached": "The plan's allowance is used up. Wait until it resets, or choose another model.",
    "quota_exceeded": "The plan's allowance is used up. Wait until it resets, or choose another model.",
}


def from_response(model: Model, status: int, headers: Mapping[str, str], body: str) -> ProviderError:
    """For an HTTP error, or a body that is not what the API sends."""
    try:
        error = _error_in(json.loads(body))
    except (ValueError, RecursionError):
        title = re.search(r"(?i)<title>([^<]*)", body[:10_000])
        page = f"a web page, perhaps from a proxy, in place of an answer{f': {title[1]}' if title else ''}"
        error = {"message": page if body.lstrip().startswith("<") else body}
    failure = _classified(model, status, error, f" (HTTP {status})")
    if headers.get("x-should-retry") in ("true", "false") and type(failure) is ProviderError:
        failure.retryable = headers["x-should-retry"] == "true"
    failure.retry_after = _retry_after(headers)
    return failure


def from_event(model: Model, event: Json) -> ProviderError:
    """For an error inside a 200."""
    error = _error_in(event)
    codes = (error.get("status_code"), error.get("code"))
    stated = next((code for code in codes if isinstance(code, int) and 400 <= code < 600), None)
    permanent = re.search("invalid|authentication|permission|not_found|billing", f"{error.get('type')} {codes[1]}")
    return _classified(model, stated or (400 if permanent else 500), error, "")


def _error_in(data: Any) -> Json:
    if isinstance(data, list) and data:  # Gemini
        data = data[0]
    if isinstance(data, dict):
        data = data.get("error") or data.get("detail") or data
    return data if isinstance(data, dict) else {"message": data}


def _classified(model: Model, status: int, error: Json, where: str) -> ProviderError:
    said = str(error.get("message") or error.get("code") or error.get("type") or "no reason given")
    if isinstance(metadata := error.get("metadata"), dict) and metadata.get("raw"):  # OpenRouter's upstream
        said += f": {metadata['raw']}"
    message = f"{model.provider.label}{where}: {one_line(mask(said), 500).rstrip('.')}."
    codes = f"{error.get('type')} {error.get('code')} {error.get('details')}"[:2000].lower()
    text = f"{codes} {said[:2000].lower()}"
    for code, advice in _SPENT.items():
        if code in codes:
            return ProviderError(f"{message} {advice}")
    if status != 429 and not re.search(_RATE_LIMIT, text) and (status == 413 or re.search(_OVERFLOW, text)):
        limit, size = _number(error.get("n_ctx"), _LIMITS, text), _number(error.get("n_prompt_tokens"), _SIZES, text)
        return ContextOverflow(message, limit=limit, size=size)
    if "bound to a different conversation" in text or "invalid `signature`" in text or "invalid_encrypted" in text:
        return StaleThinking(message)
    if status in (401, 403):
        return ProviderError(f"{message} Check the credential. {auth.how_to_connect(model.provider)}")
    if status == 404:
        return ProviderError(f"{message} Check the model's name, {model.id}, and the provider's base URL.")
    passing = status in (200, 408, 409, 429) or status >= 500 or (status != 413 and re.search(_PASSING, codes))
    return ProviderError(message, retryable=bool(passing))


def _number(stated: Any, pattern: str, text: str) -> int | None:
    if type(stated) is int and stated > 0:
        return stated
    found = re.search(pattern, re.sub(r"(?<=\d),(?=\d{3})", "", text))
    return (int(found[found.lastindex or 0]) or None) if found else None


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"\d{1,9}(\.\d+)?", value := headers.get(name, "").strip()):
            return float(value) * unit
    from email.utils import parsedate_to_datetime

    try:
        return max(0.0, parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time())
    except (ValueError, OverflowError):
        return None
