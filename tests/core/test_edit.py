import random

import pytest

from tests.support.cli import call


@pytest.mark.parametrize("seed", range(3))
def test_random_edits_keep_every_other_byte(flux, serve, seed):
    rng, calls, expected = random.Random(seed), [], {}
    for number in range(40):
        lines = [
            (f"<{n}>{rng.choice(['', ' é', chr(0x2028), chr(12)])}", rng.choice(["\n", "\r\n"])) for n in range(12)
        ]
        start, changed, end = sorted(rng.sample(range(12), 3))
        edited = [(f"new {text}" if n == changed else text, ending) for n, (text, ending) in enumerate(lines)]
        before, after = (b"\xff" + "".join(map("".join, each)).encode() for each in (lines, edited))
        old, new = ("\n".join(text for text, _ in each[start : end + 1]) for each in (lines, edited))
        (flux.project / str(number)).write_bytes(before)
        calls.append(call("edit", path=str(number), old_string=old, new_string=new))
        expected[str(number)] = after
    serve(*calls)
    flux.run("-p", "go", "--mode", "edit")
    assert {name: (flux.project / name).read_bytes() for name in expected} == expected
