"""A tool's result as text and images."""

import base64
import json
import re
from typing import Any

from msgspec import Struct

from flux.messages import Image, Json

MAX_IMAGES = 10
MAX_IMAGE = 5_000_000  # characters of base64, the most that Anthropic takes

_IMAGE = rb"(?s)(?P<png>\x89PNG\r\n)|(?P<jpeg>\xff\xd8\xff)|(?P<gif>GIF8[79]a)|(?P<webp>RIFF....WEBP)"


class McpResult(Struct):
    text: str
    images: list[Image] = []
    is_error: bool = False


def convert(result: Json) -> McpResult:
    is_error = result.get("isError") is True
    content = result.get("content")
    blocks = [block for block in content if isinstance(block, dict)] if isinstance(content, list) else []
    texts: list[str] = []
    images: list[Image] = []
    for block in blocks:
        part = block["resource"] if isinstance(block.get("resource"), dict) else block
        if isinstance(part.get("text"), str):
            texts.append(part["text"])
        elif not is_error and len(images) < MAX_IMAGES and (image := _image(part.get("data") or part.get("blob"))):
            images.append(image)
        else:
            facts = " ".join(str(part[key]) for key in ("name", "uri", "mimeType") if part.get(key))
            texts.append(f"[{block.get('type')} not shown: {facts}]")
    if result.get("structuredContent") is not None and not any(block.get("type") == "text" for block in blocks):
        texts.append(json.dumps(result["structuredContent"], ensure_ascii=False))
    text = "\n".join(texts)
    return McpResult(text if text.strip() else "[image]" if images else "[no output]", images, is_error)


def _image(encoded: Any) -> Image | None:
    """The bytes decide the type, since a provider refuses a whole request over one mislabelled image."""
    try:
        data = base64.b64decode(encoded) if isinstance(encoded, str) and len(encoded) <= MAX_IMAGE else b""
    except ValueError:
        return None
    kind = re.match(_IMAGE, data)
    return Image(f"image/{kind.lastgroup}", base64.b64encode(data).decode()) if kind else None
