"""What the model is told of a command's output, and what is saved."""

import json
import random
import re
import subprocess
import sys
import tracemalloc

import pytest

from flux.trimming.capture import Capture
from tests.support.cli import SHARED
from tests.support.fuzzing import EFFORT
from tests.trimming.samples import DIAGNOSTICS, LIMIT, NOISE, PASSES, word

ROUNDS = 60 * EFFORT
GAP = re.compile(r"\[… [^\]]*?(?:: (\d+)(?:-(\d+))?|, not saved)\]")


def noise(kind, number, seed=0):
    rng = random.Random(seed)
    return [NOISE[kind](rng, n) for n in range(number)]


def assert_gaps_lead_to_the_next_line(result):
    """The line shown after each marker is the artifact's line after the range that the marker names."""
    saved = result.artifact.read_text().split("\n")
    shown = result.text.split("\n")[:-1]
    gaps = [(index, gap) for index, line in enumerate(shown) if (gap := GAP.fullmatch(line)) and gap[1]]
    assert gaps
    for index, gap in gaps:
        first, last = int(gap[1]), int(gap[2] or gap[1])
        if index and not shown[index - 1].startswith("[…") and "partly" not in gap[0]:
            assert saved[first - 2] == shown[index - 1]
        if index + 1 < len(shown) and "partly" not in gap[0]:
            assert saved[last] == shown[index + 1]


@pytest.mark.parametrize("seed", range(ROUNDS // 2))
def test_planted_diagnostics_survive(capture, seed):
    rng = random.Random(seed)
    kinds = rng.sample(list(NOISE), rng.choice([1, 1, 3]))
    lines = [NOISE[rng.choice(kinds)](rng, n) for n in range(rng.choice([300, 3000, 30_000]))]
    planted = [rng.choice(DIAGNOSTICS)(rng, rng.randrange(1000, 9999)) for _ in range(rng.randint(1, 20))]
    for diagnostic in planted:
        lines.insert(rng.randint(0, len(lines)), "\n".join(diagnostic))
    result = capture(rng.choice(["\n", "\r\n"]).join(lines), chunk=rng.choice([777, 4096, 10**7]))
    assert [line for diagnostic in planted for line in diagnostic if line not in result.text] == []


@pytest.mark.parametrize("kind", [kind for kind in NOISE if kind != "prose"])
@pytest.mark.parametrize("number", [500, 20_000])
def test_noise_goes_and_an_odd_line_stays(capture, kind, number):
    lines = noise(kind, number)
    lines.insert(number * 3 // 4, "the ledger is short by 3 cents")
    result = capture("\n".join(lines))
    assert "the ledger is short by 3 cents" in result.text
    assert len(result.text) < 1500


@pytest.mark.parametrize("case", sorted((SHARED / "logs").glob("*.json")), ids=lambda path: path.stem)
def test_real_logs_keep_their_evidence(capture, case):
    wanted, output = json.loads(case.read_text()), case.with_suffix(".log").read_bytes()
    result = capture(output, wanted["command"])
    assert [text for text in wanted["must_keep"] if text not in result.text] == []
    assert result.text == output.decode() if wanted["verbatim"] else len(result.text) < 10_000


def test_a_real_test_run(capture, tmp_path):
    (tmp_path / "test_it.py").write_text(
        "import unittest\nclass T(unittest.TestCase):\n"
        + "".join(f"    def test_error_{n}(self): self.assertEqual({n}, {n + (n in (7, 8))})\n" for n in range(300))
    )
    ran = subprocess.run([sys.executable, "-m", "unittest", "-v"], cwd=tmp_path, capture_output=True)
    result = capture(ran.stderr)
    for evidence in ("7 != 8", "8 != 9", 'test_it.py", line 10', "Ran 300 tests", "FAILED (failures=2)"):
        assert evidence in result.text
    assert len(result.text) < len(ran.stderr) / 8
    assert result.artifact.read_bytes() == ran.stderr
    assert (result.artifact.stat().st_mode & 0o777, result.artifact.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    assert str(result.artifact) in result.text
    assert_gaps_lead_to_the_next_line(result)


def timed(row):
    return "".join(row.format(n=n, at=f"2026-03-01 10:{n % 60:02}:00") + "\n" for n in range(300))


ROWS = [{"id": n, "level": "error", "at": "2026-03-01 10:00:00"} for n in range(200)]
DATA = {
    "short": PASSES[:2000] + "\x1b[31m\r\n",
    "JSON": json.dumps(ROWS, indent=2),
    "JSON on one line": json.dumps(ROWS),
    "JSON lines": "".join(f'{{"id": {n}, "name": "user{n}"}}\n' for n in range(400)),
    "CSV": "at,level,text\r\n" + "2026-03-01 10:00:00,INFO,loaded\r\n" * 400,
    "CSV with digits in its header": "at,level,p95,2026\n" + timed("{at},INFO,handled batch {n} of 200,{n}"),
    "CSV with no header": timed("{at},Card payment to shop,{n}"),
    "quoted CSV with no header": timed('"{at}","INFO","handled batch {n} of 200"'),
    "rows with bars": "at|host|value\n" + timed("{at}|web {n} eu west|{n}"),
    "metrics": "time  cpu  mem\n" + timed("{at}  {n}   {n}  17"),
    "chat records": timed('{{"sent": "{at}", "user": "u{n}", "message": "see page {n}"}}'),
    "YAML": timed("- name: job{n}\n  level: info\n  created: {n}"),
    "rows after a warning": "WARNING: cache is stale\n" + timed("({n}, 'user{n}', 37)"),
    "rows after a located warning": "/app/q.py:3: DeprecationWarning: old\n" + timed("({n}, 'user{n}', 37)"),
    "packages before a warning": timed("package{n}         1.{n}.0") + "WARNING: You are using pip version 21.1\n",
    "equal rows after a warning": "WARNING: singular\n" + "0 0 0 0 0 0 0 0\n" * 400,
    "rows and a count": timed("({n}, 'user{n}', 37)") + "300 rows, 0 errors\n",
    "table": "".join(f"{n:6} {n * n:9}\n" for n in range(900)),
    "diff": "--- a\n+++ b\n@@ -1,400 +1,0 @@\n" + "-error: gone\n" * 400,
    "source": "".join(f"def f{n}():\n    raise ValueError('failed')\n\n" for n in range(300)),
}


@pytest.mark.parametrize("kind", DATA)
def test_data_passes_unchanged_whatever_prints_it(capture, kind):
    for output in (DATA[kind], f"python dump.py\n{DATA[kind]}"):
        result = capture(output, "make dump")
        assert (result.text, result.artifact) == (output, None)


@pytest.mark.parametrize(
    "command",
    [
        "cat run.log",
        "cd 'a b' && LC_ALL=C /usr/bin/tail -n 400 run.log 2>&1",
        "sed -n 1,400p run.log | head -400",
        "git -C x --no-pager show HEAD:run.log",
        "make test 2>&1 | grep error",
        "cat notes; make test",
        "sudo bash -c 'cat run.log'",
        "find . -name '*.log' | xargs cat",
        "find . -name '*.log' | xargs -I {} cat {}",
        "find . -name '*.log' -exec cat {} +",
        "grep ok run.log; make test",
        "# let's look\ncat run.log",
        "cat run.log # don't trim; it's short",
        "echo '#' a#b \"it's # here\"; cat run.log",
        "cat $'it\\'s.log'",
        "for f in *.log; do\n  cat $f\ndone",
    ],
)
def test_what_was_asked_for_passes_unchanged(capture, command):
    assert capture(PASSES, command).text == PASSES


@pytest.mark.parametrize(
    "command",
    [
        "pytest 2>&1 | tail -400",
        "make |& tee run.log",
        "cat > t.py <<'EOF'\ncat it's\nEOF\npython t.py",
        "sed -i s/a/b/ x.py && pytest -k 'cat or sort'",
        "cat input | ./run",
        "# don't cat it\nmake test",
        "ls -d s && python3 -m unittest -v",
        "python3 -m unittest -v; git status --short",
    ],
)
def test_logs_are_trimmed_through_pipes_and_chains(capture, command):
    assert len(capture(PASSES, command).text) < 400


@pytest.mark.parametrize(
    "command",
    [
        "find s -name '*.c' -exec gcc -c {} +",
        "find s -execdir gcc -c {} \\;",
        "find s -exec gcc -c {} + -exec ls {} +",
        "fd -e c -x gcc -c",
        "find s -print0 | xargs -0 -n 1 gcc -c",
    ],
)
def test_a_tool_run_on_found_files_is_not_a_listing(capture, command):
    output = "".join(f"s/f{n}.c:1:9: warning: unused variable\n" for n in range(2000)) + "s/g.c:1:1: error: nope\n"
    assert "error: nope" in capture(output, command).text


def test_a_listing_beside_a_test_run_stays_whole(capture):
    listing = "".join(f"?? build/part{n}.o\n" for n in range(200))
    result = capture(PASSES + listing, "make test; git status --short")
    assert result.text.startswith(f"[… 400 passing lines: 1-400]\n{listing}")


def test_a_log_file_past_the_limit_keeps_its_errors(capture):
    lines = noise("server log", 2000)
    lines[1000] = "ERROR the disk is full"
    assert lines[1000] in capture("\n".join(lines), "cat server.log").text


@pytest.mark.parametrize(("command", "trim"), [("cat rows", True), ("make test", False)])
def test_long_data_is_cut_by_position(capture, command, trim):
    output = "".join(f"row {n} é\n" for n in range(9000))
    result = capture(output, command, trim=trim)
    assert result.text.startswith(output[:15_000])
    assert output[-7000:] in result.text
    assert_gaps_lead_to_the_next_line(result)


def test_trimming_can_be_turned_off(capture):
    assert capture(PASSES, trim=False).text == PASSES


def test_listings_say_how_many_more_results_there_are(capture):
    result = capture("".join(f"src/{n}.py:1:error\n" for n in range(5000)), "grep -rn error src")
    shown = result.text.count(":1:error")
    assert f"[… {5000 - shown:,} more results: {shown + 1}-5000]" in result.text
    result = capture("".join(f"commit {n:040}\nAuthor: a\n\n    Fix\n\n" for n in range(2000)), "git log", chunk=13)
    assert f"[… {2000 - result.text.count('commit 0'):,} more commits" in result.text


@pytest.mark.parametrize("trim", [True, False])
def test_past_8_mb_the_ends_are_saved_and_the_numbers_are_the_artifacts(capture, trim):
    lines = [f"INFO item {n} went through the usual steps, as the others did before it" for n in range(160_000)]
    for at in (9, 20_000, 80_000, 130_000, 159_000):
        lines[at] = f"error: item {at} is stuck"
    output = "\n".join(lines).encode()
    result = capture(output, trim=trim)
    saved = result.artifact.read_bytes()
    assert saved.startswith(output[: 4 * 2**20])
    assert saved.endswith(output[-4 * 2**20 :])
    assert len(saved) < 8 * 2**20 + 100
    assert_gaps_lead_to_the_next_line(result)
    assert ("item 80000 is stuck" in result.text) == trim
    last = int(GAP.findall(result.text)[-1][1])
    assert saved.decode().split("\n")[last] in result.text


@pytest.mark.parametrize("number", [2000, 40_000])
def test_a_flood_of_diagnostics_becomes_counts(capture, number):
    rng = random.Random(0)
    lines = [f"src/{word(rng)}.c:{n}:1: warning: unused variable" for n in range(number)]
    lines.insert(number * 3 // 4, "src/b.c:1:1: warning: shadowed variable")
    lines.insert(number // 2, "src/a.c:1:1: error: no such type")
    result = capture("\n".join(lines))
    for evidence in ("shadowed variable", "no such type", f"{number:,} like this", "Over the size limit"):
        assert evidence in result.text
    assert len(result.text) < 3000


@pytest.mark.parametrize("number", [3000, 9000, 30_000])
def test_too_many_distinct_errors_say_what_is_missing(capture, number):
    rng = random.Random(0)
    lines = [f"a.py:{n}:1: error: name '{word(rng)}' is not defined" for n in range(number)]
    lines[-1500] = "a.py:1500:1: error: class 'Row' has no members"
    result = capture("\n".join(lines))
    assert lines[-1500] in result.text
    assert re.search(r"with (at least )?[\d,]+ messages not shown", result.text)


def test_a_diagnostic_survives_being_drawn_over(capture):
    bar = "".join(f"\r\x1b[32m{n % 100}%|███| {n}/9000\x1b[0m" for n in range(9000))
    result = capture(f"{bar}\rwarning: loss is NaN{bar}\ndone\n", chunk=5)
    assert result.text.split("\n")[:3] == ["warning: loss is NaN", "99%|███| 8999/9000", "done"]


def test_one_endless_line_takes_no_more_memory_and_keeps_its_error(tmp_path):
    taken = Capture("make", tmp_path, trim=True, limit=LIMIT)
    tracemalloc.start()
    for n in range(800):
        taken.feed(b"fatal error: the needle " if n == 400 else b"x" * 65536)
    result = taken.finish()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "fatal error: the needle" in result.text
    assert peak < 35_000_000


@pytest.mark.parametrize("size", [200, 20_000, 600_000])
@pytest.mark.parametrize(("command", "trim"), [("./run", True), ("cat a.out", True), ("./run", False)])
def test_binary_output_is_named_and_not_shown(capture, size, command, trim):
    output = random.Random(size).randbytes(size)
    result = capture(output, command, trim=trim)
    assert "binary line" in result.text
    assert "\ufffd" not in result.text
    assert result.artifact.read_bytes() == output


@pytest.mark.parametrize("rows", [300, 9000])
def test_a_little_binary_within_data_is_hidden(capture, rows):
    result = capture(b"some text\n" * rows + bytes(range(128, 256)) + b"\nthe end\n", "cat mixed")
    assert "some text\n[binary]\nthe end\n" in result.text


def test_an_error_after_binary_output_survives(capture):
    assert "main.c:3: error: short write" in capture(bytes(range(256)) * 50 + b"main.c:3: error: short write\n").text


def test_text_that_is_not_utf8_is_still_text(capture):
    assert capture("café crème, s'il vous plaît".encode("latin-1")).text.startswith("caf\ufffd cr")


def test_an_artifact_that_cannot_be_saved_is_not_promised(capture, tmp_path):
    (tmp_path / "file").touch()
    result = capture(PASSES + "error: boom\n", folder=tmp_path / "file" / "artifacts")
    assert result.artifact is None
    assert "could not be saved" in result.text
    assert "error: boom" in result.text
    assert str(tmp_path) not in result.text


def test_short_output_loads_no_patterns(tmp_path):
    script = (
        "import sys, pathlib; from flux.trimming.capture import Capture\n"
        "c = Capture('make', pathlib.Path('x'), trim=True, limit=30000); c.feed(b'ok'); print(c.finish().text)\n"
        "print('flux.trimming.grading' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path) == b"ok\nFalse\n"


PIECES = [
    *(
        b"\n",
        b"\r",
        b"\r\n",
        b"\x1b[",
        b"\x1b]0;",
        b"\x1b[31m",
        b"\x1b[1G",
        b"\x1b",
        b"\b",
        b"\0",
        b"\xff",
        b"\xe2\x9c",
    ),
    *(b" ", b"\t", b".", b"..", b"0", b"500", b":", b"{", b"[", b"]", b'"', b",", b"=", b"_", b"-", b"/", b"|", b"a"),
    *(b"error", b"ok", b"INFO ", b"a.c:1", b"expected ", b"got ", b"12:00:00", b'File "', b"/usr/include/", b"@@ "),
]


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_any_bytes_give_a_bounded_result_whatever_the_chunks(capture, seed):
    rng = random.Random(seed)
    pieces = rng.sample(PIECES, rng.randint(1, 15))
    parts = [b"".join(rng.choices(pieces, k=rng.randint(1, 6))) * rng.choice([1, 1, 9, 900]) for _ in range(60)]
    output = b"".join(rng.choices(parts, k=rng.choice([0, 3, 30, 200])))
    options = {"command": rng.choice(["make", "cat x", "ls"]), "trim": seed % 5 > 0, "limit": rng.choice([2000, LIMIT])}
    whole, split = capture(output, chunk=10**7, **options), capture(output, chunk=rng.randint(50, 5000), **options)
    assert whole.text.rpartition("\n")[0] == split.text.rpartition("\n")[0]
    if whole.artifact:
        assert whole.artifact.read_bytes() == output
    else:
        assert whole.text == output.decode(errors="replace")
