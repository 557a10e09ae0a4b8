"""Speed and memory of output trimming: python -m tests.bench.trimming [MEGABYTES] [STREAM...]

Each stream runs in a process of its own, with an error planted in its middle. Only the time inside the trimmer counts.
"""

import multiprocessing
import random
import resource
import sys
import tempfile
import time
from pathlib import Path

from flux.trimming.capture import Capture
from tests.trimming.samples import NOISE, word

CHUNK = 2**16
POOL = 8 * 2**20  # this much is generated, and repeated with its letters and digits shuffled
PLANTED = b"\nsrc/planted.c:7:3: error: the needle is here\n"

STREAMS = {
    **NOISE,
    "mixed": lambda rng, n: rng.choice(list(NOISE.values()))(rng, n),
    "one error, many places": lambda rng, n: f"src/{word(rng)}.c:{n}:1: error: expected ';' before '}}' token",
    "distinct errors": lambda rng, n: f"app.py:{n}:1: error: name '{word(rng)}{word(rng)}' is not defined",
    "seq": lambda rng, n: str(n),
    "yes": lambda rng, n: "y",
}
RAW = {
    "one line": lambda rng: " ".join(word(rng) for _ in range(POOL // 30)).encode(),
    "redrawn bar": lambda rng: "".join(f"\r{n % 100}%|{'█' * (n % 30):30}| {n}" for n in range(50_000)).encode(),
    "binary": lambda rng: rng.randbytes(POOL),
}


def chunks(name, size):
    rng = random.Random(1)
    if name in RAW:
        pool = RAW[name](rng)
    else:
        pool = bytearray()
        while len(pool) < min(POOL, size) // (8 if name == "yes" else 1):
            pool += STREAMS[name](rng, len(pool)).encode() + b"\n"
    sent = 0
    while sent < size:
        # No keyword of the streams holds these, so each round brings new names and numbers to the same kinds of line.
        fresh = bytes(pool).translate(
            bytes.maketrans(b"jqxz789", bytes(rng.sample(b"jqxz", 4) + rng.sample(b"789", 3)))
        )
        for start in range(0, min(len(fresh), size - sent), CHUNK):
            chunk = fresh[start : start + CHUNK]
            if sent <= size // 2 < sent + len(chunk):
                yield PLANTED.replace(b"\n", b" ") if name == "one line" else PLANTED
            sent += len(chunk)
            yield chunk


def measure(name, size):
    with tempfile.TemporaryDirectory() as folder:
        capture = Capture("make", Path(folder), trim=True, limit=30_000)
        spent = 0.0
        for chunk in chunks(name, size):
            start = time.process_time()
            capture.feed(chunk)
            spent += time.process_time() - start
        start = time.process_time()
        result = capture.finish()
        spent += time.process_time() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    found = "kept" if "the needle is here" in result.text else "LOST"
    return f"{name:24}{result.size / 1e6 / spent:6.0f}{peak:9.0f}{len(result.text.encode()):12,}  {found}"


def main():
    size = int(sys.argv[1]) * 10**6 if sys.argv[1:] else 10**8
    print(f"{f'{size // 10**6} MB of':24}  MB/s  peak MB  bytes sent  planted error")
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for name in sys.argv[2:] or [*STREAMS, *RAW]:
            print(pool.apply(measure, (name, size)), flush=True)


if __name__ == "__main__":
    main()
