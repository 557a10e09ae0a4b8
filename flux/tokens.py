"""Counting tokens: roughly and at once, or with a real vocabulary."""

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

from flux import paths

if TYPE_CHECKING:
    import tiktoken

IMAGE_TOKENS = 1500
_SAMPLE_CHARACTERS = 120_000  # how much `count_each` encodes at most
_PIECE = 2000  # the most that is encoded in one go: merging is quadratic in an unbroken run of characters

# How cl100k_base splits text before merging, which is part of the vocabulary's definition.
_SPLIT = (
    r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+| ?[^\s\p{L}\p{N}]++[\r\n]*+|\s++$|\s*[\r\n]"
    r"|\s+(?!\S)|\s"
)


def rough(text: str) -> int:
    return 3 + (len(text) if text.isascii() else len(text.encode(errors="replace"))) // 4


def count_each(texts: Sequence[str]) -> list[int]:
    """Tokens in each text. When there is a great deal of it, each is estimated from a sample."""
    share = min(1.0, _SAMPLE_CHARACTERS / max(1, sum(map(len, texts))))
    encode = encoding().encode_ordinary
    counts = []
    for text in texts:
        sample = text[: int(len(text) * share)]
        if share < 1 and len(sample) < 100:
            counts.append(rough(text))
            continue
        found = sum(len(encode(sample[start : start + _PIECE])) for start in range(0, len(sample), _PIECE))
        counts.append(round(found * len(text) / max(1, len(sample))))
    return counts


@cache
def encoding() -> "tiktoken.Encoding":
    import binascii
    import gzip

    import tiktoken

    words = gzip.decompress((paths.DATA / "cl100k_base.tiktoken.gz").read_bytes()).split()[::2]
    ranks = dict(zip(map(binascii.a2b_base64, words), range(len(words)), strict=True))
    return tiktoken.Encoding("cl100k_base", pat_str=_SPLIT, mergeable_ranks=ranks, special_tokens={})
