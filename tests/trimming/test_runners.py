"""What test runners print around a failure stays, and what they print around a pass goes."""

import random
import subprocess
import sys

import pytest

from tests.trimming.samples import PASSES, word


def test_doctest_keeps_what_it_got(capture, tmp_path):
    examples = "".join(f">>> {n} + 1\n{n + 1 + (n == 70)}\n" for n in range(150))
    (tmp_path / "m.txt").write_text(examples)
    ran = subprocess.run([sys.executable, "-m", "doctest", "-v", "m.txt"], cwd=tmp_path, capture_output=True)
    result = capture(ran.stdout)
    assert "Expected:\n    72\nGot:\n    71\n" in result.text
    assert len(result.text) < 1000


def items(wrong=None):
    return "".join(f"item {n} costs {2 * n + (n == wrong)}\n" for n in range(40))


CHARGES = "".join(f"INFO     root:test_a.py:9 charged account {n} amount {n * 7 - 20}\n" for n in range(15))
FAILURES = {
    "Go example": f"--- FAIL: Example (0.00s)\ngot:\n{items(20)}want:\n{items()}FAIL\n",
    "values that look like passes": "    a_test.go:8: rows differ:\n        beta PASS\n        ok\n--- FAIL: TestA\n",
    "captured log": f"test_a.py:9: AssertionError\n----- Captured log call -----\n{CHARGES}===== summary =====\n",
    "captured output": f"test_a.py:9: AssertionError\n----- Captured stdout call -----\n{items()}___ test_b ___\n",
}


@pytest.mark.parametrize("kind", FAILURES)
@pytest.mark.parametrize("passes", [1, 50])
def test_the_body_of_a_failure_stays_whole(capture, kind, passes):
    result = capture(PASSES * passes + FAILURES[kind] + PASSES * passes)
    assert FAILURES[kind] in result.text
    assert len(result.text) < len(FAILURES[kind]) + 600


def go_test(name, said, verdict="PASS"):
    logged = "".join(f"    a_test.go:7: {line}\n" for line in said)
    return f"=== RUN   {name}\n{logged}--- {verdict}: {name} (0.00s)\n"


def test_logs_of_passing_go_tests_go(capture):
    tests = [go_test(f"Test{n}", ["seeded fixture"]) for n in range(150)]
    tests[30] = go_test("Test30", ["input 30"], "FAIL")
    tests[60] = go_test("Test60", ["warning: slow disk"])
    tests[90] = go_test("Test90", [f"row {n}" for n in range(9)])
    tests[99] = "=== RUN   TestTwice\n    a_test.go:7: never finished\n" + go_test("TestTwice", ["seeded fixture"])
    result = capture("".join(tests) + "FAIL\n")
    assert [text for text in ("input 30", "slow disk", "row 4", "never finished") if text not in result.text] == []
    assert "seeded fixture" not in result.text


def test_passing_maven_classes_go(capture):
    rng = random.Random(0)
    row = "[INFO] Running a.{0}\n[INFO] Tests run: 3, Failures: {1}, Errors: 0, Skipped: 0, Time elapsed: 1 s - {0}\n"
    total = "[INFO] Tests run: 240, Failures: 1, Errors: 0, Skipped: 0\n"
    result = capture("".join(row.format(word(rng), int(n == 40)) for n in range(80)) + total)
    assert "Tests run: 3, Failures: 1" in result.text
    assert total in result.text
    assert len(result.text) < 800


@pytest.mark.parametrize("end", ["done", "error: gave up"])
def test_one_sentence_over_and_over_becomes_a_count(capture, end):
    result = capture("starting\n" + "waiting for lock on build directory\n" * 300 + f"exiting\n{end}\n")
    assert f"directory\n[… 299 repeated lines: 3-301]\nexiting\n{end}\n" in result.text
