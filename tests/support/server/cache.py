"""The prompt cache, which decides the bucket that each token of a prompt is billed in."""

import hashlib
import itertools
import time
from collections import Counter

from tests.support.server.exchange import dump

LOOKBACK_BLOCKS = 20
MIN_CACHED_TOKENS = 512


class Cache:
    def __init__(self):
        self._expiry = {}

    def use(self, request, ttl):
        """Read the longest prefix that is in reach of a marker, and write the rest up to each marker."""
        blocks, now, prefixes = request.blocks, time.monotonic(), _prefixes(request)
        upto = list(itertools.accumulate(block.tokens for block in blocks))
        marks = [i for i, b in enumerate(blocks) if b.breakpoint is not None and upto[i] >= MIN_CACHED_TOKENS]
        reach = LOOKBACK_BLOCKS if request.wire == "anthropic" else len(blocks)
        runs = (not (b.kind == a.kind and b.kind.startswith("tool_")) for a, b in itertools.pairwise(blocks))
        position = list(itertools.accumulate(runs, initial=0))  # a run of calls or of results counts once
        seen = {i for mark in marks for i in range(mark + 1) if position[mark] - position[i] < reach}
        hit = max((i for i in seen if self._expiry.get(prefixes[i], 0) > now), default=None)
        done = 0 if hit is None else upto[hit]
        usage = Counter(cache_read=done)
        for mark in marks:
            long = blocks[mark].breakpoint.get("ttl") == "1h"
            self._expiry[prefixes[mark]] = now + ttl * (12 if long else 1)
            if upto[mark] > done and request.wire == "anthropic":
                usage["cache_write_1h" if long else "cache_write"] += upto[mark] - done
                done = upto[mark]
        usage["input"] = upto[-1] - done
        return usage


def _prefixes(request):
    """A hash of the prompt up to each block. The messages' hashes also depend on how the model is to think."""
    digest, prefixes = hashlib.sha256(request.body["model"].encode()), []
    settings = dump([request.body.get(key) for key in ("thinking", "output_config", "tool_choice")]).encode()
    for block in request.blocks:
        digest.update(dump(block.identity).encode())
        if block.role in ("user", "assistant"):
            digest.update(settings)
        prefixes.append(digest.hexdigest())
    return prefixes
