import random
import re

import pytest

from flux.masking import StreamMasker, protect


@pytest.mark.parametrize("seed", range(10))
def test_a_key_is_masked_however_it_is_split(seed):
    rng, key = random.Random(seed), "sk-sk-split-0123456789"
    protect([key])
    data = "".join(rng.choice([key, "sk-", "s", " text\n"]) for _ in range(50)).encode()
    cuts, masker = sorted(rng.sample(range(len(data)), 60)), StreamMasker()
    masked = b"".join(masker.feed(data[a:b]) for a, b in zip([0, *cuts], [*cuts, None], strict=True)) + masker.flush()
    expected = data.replace(key.encode(), b"[flux:masked-key]")
    assert re.fullmatch(b"(?:s|sk|sk-)?\\[".join(map(re.escape, expected.split(b"["))), masked)
