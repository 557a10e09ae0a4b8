"""Random command lines go to the gate and to a real bash, in which the only programs are two that log their words."""

import os
import random
import shutil
import subprocess

from flux.config import PermissionSettings
from flux.permissions import shell
from flux.permissions.gate import Action, Gate
from flux.project.identity import identify
from tests.support.fuzzing import EFFORT

ROUNDS = 3000 * EFFORT
PIECES = [
    *["ok ", "ok ", " ", "bad", " bad ", "x", "a=", "2", "-", "\t", "\r", "é"] * 2,
    *[";", "\n", "&&", "||", "|", "&", "'", '"', "\\", "\\\n", "#", "$", "`", "(", ")", "{", "}", "$(", "${", "$'"],
    *[">", "<", "<<", "<<<", ">&", "2>&1", ">/dev/null", "<(", "!", ",", "''", '""', "'; bad'", '"; bad"', "\nx\n"],
    *["$(bad)", "`bad`", "$((", "))", "eval ", "time ", "case x in x) ", ";; esac", "{ ", "; }", "${x:-", "\\\\"],
]
PROGRAMS = """
log() { local IFS=$'\\1'; printf '%s\\0' "$*" >&99; }
ok() { log ok "$@"; }
bad() { log bad; }
command_not_found_handle() { log unknown; }
exec 99>&1 >/dev/null
PATH=/nonexistent
eval "set --; $1"
"""


def lines(seed):
    chance = random.Random(seed)
    return ("ok " + "".join(chance.choices(PIECES, k=chance.randint(1, 9))) for _ in range(ROUNDS))


def ran(text, folder):
    done = subprocess.run(
        [shutil.which("bash"), "-c", PROGRAMS, "bash", text], cwd=folder, input=b"", capture_output=True, timeout=20
    )
    return [call.split("\1") for call in done.stdout.decode().split("\0")[:-1]]


def test_what_is_allowed_runs_only_as_flux_read_it(flux):
    gate = Gate(identify(flux.project), flux.project, PermissionSettings(allow=["ok"]))
    allowed = [text for text in lines(1) if gate.judge(Action(command=text), "ask").decision == "allow"]
    assert len(allowed) > ROUNDS / 20
    for text in allowed:
        read = [[word.text for word in words] for words in shell.parse(text).commands]
        assert all(call in read for call in ran(text, flux.project)), repr(text)
        assert os.listdir(flux.project) == [".git"], repr(text)


def test_what_is_not_denied_never_runs_the_denied_program(flux):
    gate = Gate(identify(flux.project), flux.project, PermissionSettings(deny=["bad"]))
    passed = [
        text for text in lines(2) if "bad" in text and gate.judge(Action(command=text), "yolo").decision == "allow"
    ]
    assert len(passed) > ROUNDS / 50
    assert [text for text in passed if ["bad"] in ran(text, flux.project)] == []
