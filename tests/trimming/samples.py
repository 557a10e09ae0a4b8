"""Made-up noise and diagnostics in the manner of common tools, for the tests and the benchmark."""

LIMIT = 30_000
PASSES = "".join(f"test_error_{n} (suite.Case) ... ok\n" for n in range(400))
SYLLABLES = [consonant + vowel for consonant in "bgjklmpqrstvxz" for vowel in "aiou"]
PROSE = "the a of to worker queue page batch table index shard node reply token sent moved opened closed for in"


def word(rng):
    return "".join(rng.choices(SYLLABLES, k=rng.randint(3, 4)))


def stamp(n):
    return f"2026-03-01T{n // 3600 % 24:02}:{n // 60 % 60:02}:{n % 60:02}.{n % 997:03}Z"


NOISE = {
    "compiler commands": lambda rng, n: f"gcc -O2 -Wall -Werror -Iinclude -c src/{word(rng)}.c -o build/{n}.o",
    "crates": lambda rng, n: f"   Compiling {word(rng)} v0.{n % 40}.{n % 7}",
    "passing tests": lambda rng, n: f"tests/test_{word(rng)}.py::test_error_{word(rng)} PASSED   [{n % 100:3}%]",
    "coloured tests": lambda rng, n: f"    \x1b[32m✓\x1b[39m \x1b[2mreports error in {word(rng)} ({n % 9} ms)\x1b[22m",
    "server log": lambda rng, n: (
        f"{stamp(n)} INFO [api] GET /users/{word(rng)} 200 {rng.random() * 90:.1f}ms req={rng.getrandbits(48):x}"
    ),
    "JSON records": lambda rng, n: (
        f'{{"time":"{stamp(n)}","level":"info","msg":"done","user":"{word(rng)}","ms":{n % 700},"error":null}}'
    ),
    "logfmt records": lambda rng, n: f'ts={stamp(n)} level=debug msg="cache hit" key={rng.getrandbits(64):x} failed=0',
    "prose": lambda rng, n: " ".join(rng.choices(PROSE.split(), k=rng.randint(5, 14))),
}

DIAGNOSTICS = [
    lambda rng, n: [f"src/{word(rng)}.c:{n}:5: error: '{word(rng)}' undeclared", f"  {n} |   use(it);", "     |   ^~~"],
    lambda rng, n: [f"warning: unused variable: `{word(rng)}`", f"  --> src/lib.rs:{n}:9"],
    lambda rng, n: [
        "Traceback (most recent call last):",
        f'  File "/app/{word(rng)}.py", line {n}, in run',
        f"    return rows[{n}]",
        f"KeyError: {n}",
    ],
    lambda rng, n: [f"--- FAIL: Test{word(rng).title()} (0.00s)", f"    sum_test.go:{n}: Sum = {n}; want {n + 1}"],
    lambda rng, n: [f"not ok {n} - {word(rng)}", f"#          got: '{n}'", f"#     expected: '{n + 1}'"],
    lambda rng, n: [f"  ● {word(rng)}", f"    Expected: {n}", f"    Received: {n + 1}", f"      at (a.test.js:{n}:3)"],
    lambda rng, n: [f"pkg/{word(rng)}.py:{n}:0: C0114 Module has no docstring"],
    lambda rng, n: [f'{{"time":"{stamp(n)}","level":"error","msg":"charge declined","order":{n}}}'],
    lambda rng, n: [f'{{"level":50,"time":{1772000000000 + n},"msg":"lease {n} ran out"}}'],
    lambda rng, n: [f"{stamp(n)} INFO [api] GET /users/{n} 503 1.0ms req=4f"],
    lambda rng, n: [f"{stamp(n)} WARN pool is {n}% full"],
    lambda rng, n: [f'Exception in thread "main" java.lang.IllegalStateException: {n}', f"\tat a.B.run(B.java:{n})"],
    lambda rng, n: [
        f"AssertionError: lists differ at {n}",
        *(f"{sign}   {n + i}," for i in range(20) for sign in "-+"),
    ],
]
