"""What a subscription plan wants in a request's headers, and tells in a response's."""

import math
import time
from collections.abc import Mapping
from urllib.parse import parse_qsl

from flux.messages import Image, Output, Request
from flux.providers.model import Model
from flux.text import one_line


def headers(model: Model, request: Request) -> dict[str, str]:
    if model.provider.name != "github-copilot":
        return {}
    parts = [part for message in request.messages for part in message.parts]
    by_agent = any(isinstance(part, Output) for part in request.messages[-1].parts)
    sees = any(isinstance(part, Image) or (isinstance(part, Output) and part.images) for part in parts)
    common = {"X-Initiator": "agent" if by_agent else "user", "Openai-Intent": "conversation-edits"}
    return common | ({"Copilot-Vision-Request": "true"} if sees else {})


def allowance(response: Mapping[str, str]) -> str:
    """What is left of the plan, in words. Empty if the provider does not say."""
    return "; ".join(filter(None, (_copilot(response), _window(response, "primary"), _window(response, "secondary"))))


def _copilot(response: Mapping[str, str]) -> str:
    for kind in ("premium_interactions", "premium_models", "chat"):
        quota = dict(parse_qsl(response.get(f"x-quota-snapshot-{kind}", "")))
        if _number(quota.get("ent")) == -1:
            return "unlimited"
        if (left := _number(quota.get("rem"))) is not None:
            return f"{_percent(left)} left" + (f", resets {one_line(quota['rst'][:10])}" if "rst" in quota else "")
    return ""


def _window(response: Mapping[str, str], name: str) -> str:
    used, minutes, resets = (
        _number(response.get(f"x-codex-{name}-{field}")) for field in ("used-percent", "window-minutes", "reset-at")
    )
    if used is None or not minutes:
        return ""
    span = f"{minutes / 1440:g} days" if minutes >= 2880 else f"{minutes / 60:g} hours"
    when = time.strftime(", resets %Y-%m-%d %H:%M", time.localtime(resets)) if resets and 0 < resets < 1e10 else ""
    return f"{_percent(100 - used)} left of the limit for {span}{when}"


def _percent(share: float) -> str:
    return f"{min(100, max(0, share)):.3g}%"


def _number(text: str | None) -> float | None:
    try:
        number = float(text or "")
    except ValueError:
        return None
    return number if math.isfinite(number) else None
