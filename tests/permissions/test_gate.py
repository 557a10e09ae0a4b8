import subprocess
import sys
from pathlib import Path

import pytest

from flux.config import MODES, PermissionSettings
from flux.errors import FluxError
from flux.permissions.gate import Action, Gate
from flux.permissions.secret_files import is_secret
from flux.project import worktrees
from flux.project.identity import identify

ALLOWED = ["git log", "git show", "git diff", "git branch", "git grep", "make test", "CI=1 npm test", "timeout 9 make",
           "env", "xargs", "cat", "cd", "cut", "echo", "find", "grep", "head", "ls", "printf", "rg", "sed", "sort",
           "uniq", "awk", "diff", "./cat", "git -C src log", "git -C .. log"]  # fmt: skip


@pytest.fixture
def gate(flux):
    for name in ("a.txt", "src/b.py", ".env", ".env.example", "trap/--output=x", "bare/HEAD", "../outside/file"):
        (flux.project / name).parent.mkdir(exist_ok=True)
        (flux.project / name).touch()
    for name, target in {"out": "../outside", "alias": ".env", "hooks": ".git/hooks", "loop": "loop"}.items():
        (flux.project / name).symlink_to(target)

    def make(allow=(), deny=(), cwd=flux.project):
        return Gate(identify(cwd), cwd, PermissionSettings(list(allow), list(deny)))

    return make


def decisions(gate, action):
    """In plan, ask, edit and yolo."""
    return " ".join(gate.judge(action, mode).decision for mode in MODES)


def wrong(gate, commands, expected):
    """The commands, one on a line or in a list, that are not judged as expected."""
    commands = commands if isinstance(commands, list) else [line.strip() for line in commands.strip().split("\n")]
    return {text: got for text in commands if (got := decisions(gate, Action(command=text))) != expected}


def test_reading(flux, gate):
    gate = gate()
    gate.readable.append(flux.scratch / "skill")
    free = ["a.txt", "missing", ".env.example", "out/../project/a.txt", "../skill/SKILL.md", gate.readable[0] / "log"]
    asked = ["../outside/file", "out/file", "out/../home", "../project2/x", ".env", "src/.ENV.local", "alias",
             "loop/../out/file", "nul\0", gate.readable[0] / "../settings.toml"]  # fmt: skip
    for names, expected in ((free, "allow allow allow allow"), (asked, "ask ask ask allow")):
        assert {n: decisions(gate, Action(reads=[flux.project / n])) for n in names} == dict.fromkeys(names, expected)
    assert decisions(gate, Action()) == "allow allow allow allow"


def test_writing(flux, gate):
    gate = gate()
    (flux.project / ".mcp.json").symlink_to("servers.json")
    free = ["a.txt", "new/deep/file", ".gitignore", ".github/x.yml", "a.git"]
    asked = [".git/config", ".GIT/config", "src/.git", "src/x/.Flux/config.toml", ".mcp.json", "src/.MCP.json",
             "hooks/pre-commit", "servers.json", "out/new", "../x", "src/../.git/x",
             gate.readable[0] / "x"]  # fmt: skip
    for names, expected in ((free, "deny ask allow allow"), (asked, "deny ask ask allow")):
        assert {n: decisions(gate, Action(writes=[flux.project / n])) for n in names} == dict.fromkeys(names, expected)
    assert gate.judge(Action(writes=[flux.project / "a.txt"]), "ask").rules == []
    assert gate.judge(Action([flux.project / ".env"], [flux.project / "a.txt"]), "edit").decision == "ask"


def test_a_worktree_under_fluxs_home_is_the_project(flux, gate):
    flux.git("commit", "-qm", "first", "--allow-empty")
    tree = worktrees.create(identify(flux.project), "")
    verdicts = [
        gate(cwd=tree).judge(Action(writes=[p]), "edit") for p in (tree / "a", tree / ".git", flux.project / "a")
    ]
    assert [verdict.decision for verdict in verdicts] == ["allow", "ask", "ask"]


def test_fluxs_home_is_guarded_inside_a_project_under_any_name(flux, gate, monkeypatch):
    monkeypatch.setenv("FLUX_HOME", str(flux.project / "state"))
    assert gate().judge(Action(writes=[flux.project / "state/config.toml"]), "edit").decision == "ask"
    assert gate().judge(Action(reads=[flux.project / "state/auth.json"]), "edit").decision == "ask"


def test_secret_names():
    secret = [".env", ".env.production", "prod.env", "id_ed25519", "a/tls.KEY", ".aws/credentials", ".netrc"]
    plain = [".env.example", ".env.local.sample", "example.env", "id_rsa.pub", "environment.py", "keys.py", ".envoy"]
    assert [name for name in secret + plain if is_secret(Path("/p", name))] == secret


def test_allowed_readers_run_even_in_plan_mode(gate):
    commands = r"""
        git log --oneline -5 2>&1 | head -n 3
        git log >/dev/null 2>/dev/null; ls && cat a.txt || echo 'no; $(really) > x'
        'git' "log" HEAD@{1} HEAD~2..HEAD -- src/*.py # ; make
        git branch -avv --list 'x*'
        git show HEAD:a.txt
        git -C src log
        grep -n "/api/v1$" src/b.py .env.example
        grep -rn process.env src
        grep -r --include='*.py' x .
        rg --pretty -o x -g '*.py'
        find . -name '*.py' -o -name .git
        cd src && cat b.py
        cut -d/ -f1 < a.txt | sort -t / | uniq -c -f 1 a.txt
        sed -n -e '1,20p;/x/d' -e 's|a|b|g' a.txt
        awk '{print $1}' a.txt
        echo /etc/passwd .env
    """
    assert wrong(gate(ALLOWED), commands, "allow allow allow allow") == {}
    assert wrong(gate(ALLOWED), ["git log \\\n --stat\nls\n"], "allow allow allow allow") == {}


def test_other_allowed_commands_are_refused_in_plan_mode(gate):
    commands = [
        "make test -j4",
        "ls | make test",
        "CI=1 npm test",
        "timeout 9 make all",
        "./cat",
        "sed -i s/a/b/ a.txt",
    ]
    assert wrong(gate([*ALLOWED, "sed -i"]), commands, "deny allow allow allow") == {}


def test_anything_more_than_allowed_plain_commands_asks(gate):
    commands = r"""
        git push
        git logger
        make
        /tmp/git log
        git log; touch x
        git log | sh
        git log & touch x
        git log $(touch x)
        git log "`touch x`"
        cat <(ls)
        cat $FILE
        cat .{env,x}
        cat $'\x2eenv'
        git log > x
        git log 2>>x
        git log &>x
        git log >&x
        cat <>x
        (ls)
        if ls; then ls; fi
        ls () { ls; }
        echo 'unclosed
        echo {a[0]}>/dev/null
        PAGER=x git log
        PATH=.; ls
        env touch x
        ls | xargs cat
        git -c core.pager=x log
        git log --output=x
        git log >/dev/null --output x
        git diff --ext-diff
        git grep -nOtouch x
        git branch -D main
        git branch new
        cd trap && git log *
        find . -exec touch {} +
        find . '-del'ete
        sort -uo x a.txt
        sort --out=x a.txt
        uniq a.txt x
        rg --pre=touch x
        sed -ni p a.txt
        sed 's/a/b/w x' a.txt
        sed -e p -e '1e touch x' a.txt
        sed --expression='w x' p
        sed 'r .env' a.txt
        awk 'BEGIN { system("touch x") }'
        printf -v x y
        make test --eval=x
        git diff --no-index . src
        rg -g '*' KEY
        cat .?/outside/file
    """
    lines = [
        "ls\n\\touch x",
        "ls|ls|ls\ntouch x",
        "echo a\\\n#; touch x",
        'echo "$\\\n(touch x)"',
        "cat <<E\nx\nE",
        "ls\0",
    ]
    assert wrong(gate(ALLOWED), commands, "deny ask ask allow") == {}
    assert wrong(gate(ALLOWED), lines, "deny ask ask allow") == {}
    assert wrong(gate(["", " "]), ["ls"], "deny ask ask allow") == {}


def test_an_allowed_reader_asks_before_a_secret_or_a_file_outside(gate):
    commands = """
        cat .env
        cat .e''nv
        cat .e*
        cat .[^x]nv
        cat alias
        cat < .env
        cat ../outside/file
        cat ou?/*
        cat ~/.profile
        ls /
        grep -f../outside/file a.txt
        grep --file=.env a.txt
        grep -r KEY
        grep -rn KEY .
        grep -r a.txt
        grep -r -e a.txt -e KEY --exclude x src/..
        rg -uu KEY
        diff . src
        git show HEAD:gone/.env
        git diff a.txt ../outside/file
        grep x ../outside/f*
        grep -r -A 3 src
        cat */../../outside/file
        git -C .. log
        cd && ls
        cd out; ls
        cd bare && git log
    """
    assert wrong(gate(ALLOWED), commands, "ask ask ask allow") == {}
    assert gate().judge(Action(command="cat .env"), "ask").rules == []


def test_the_deny_list_holds_in_every_mode(gate):
    commands = r"""
        rm x
        ls && /bin/rm x
        \rm x
        r''m x
        "RM" x
        $'\x72m' x
        /bin/r? x
        {rm,x}
        >/dev/null A=1 rm x
        echo "$(rm x)"
        echo `echo \`rm x\``
        echo ${a:-`rm x`}
        echo "$(case a in a) rm x;; esac)"
        cat <(rm x)
        (cd src; rm x) &
        for f in *; do rm $f; done
        ! time -p rm x
        f() { rm x; }; f
        function f { rm x; }
        time { rm x; }
        env -i -u A B=1 rm x
        env -S 'rm x'
        sudo -Eu root nice -n 5 timeout -s KILL 3 rm x
        ls | xargs -I{} -n1 rm {}
        command rm x
        uv run rm x
        find . -name x -exec rm {} \;
        find . -exec sh -c 'rm "$1"' _ {} +
        bash -lc "sh -c 'ls; rm x'"
        eval 'r'm x
        trap 'rm x' EXIT
        watch 'rm x'
        echo 'rm x' | sh
        bash <<< 'rm x'
        X=rm; $X x
        $(which rm) x
        rm x 'unclosed
        git push
        git -C src -c a=b --no-pager push origin
        echo push | xargs git
        git reset HEAD~1 --hard
        chmod 777 x -fR
    """
    gate = gate(["rm", "git"], ["rm", "git push", "git reset --hard", "chmod -R"])
    assert wrong(gate, commands, "deny deny deny deny") == {}
    lines = ["r\\\nm x", "cat <<E\n`rm x`\nE", "sh <<'E'\nrm x\nE", "((a<<2))\nrm x", "$(" * 500 + "rm" + ")" * 500]
    assert wrong(gate, lines, "deny deny deny deny") == {}


def test_the_deny_list_leaves_mere_mentions_alone(gate):
    gate = gate(deny=["rm", "git push", "git reset --hard"])
    commands = [
        "echo rm", "grep -r 'rm -rf' . # rm", "git rm x", "rmdir x", "git commit -m push", "git stash push",
        "git reset --soft", "sudo apt remove rm", "xargs -0 grep rm", "command -v rm", "$PYTHON x.py", "echo '$(rm x)'",
        "git commit -m \"$(cat <<'E'\nDon't push; rm it\nE\n)\"", "bash script.sh rm", "echo $((1<<2)) rm",
    ]  # fmt: skip
    assert [text for text in commands if gate.judge(Action(command=text), "yolo").decision != "allow"] == []


@pytest.mark.parametrize(
    ("command", "rules"),
    [
        ("git log --oneline | head -3", ["git log", "head"]),
        ("cd src && make test -j4 2>&1", ["cd", "make test"]),
        ("pytest -q tests/a.py", ["pytest"]),
        ("python3 -m pytest -q", ["python3 -m pytest"]),
        ("python3.12 'my script.py' 5", ["python3.12 'my script.py'"]),
        ("CI=1 timeout 60 npm run build -- -w", ["CI=1 timeout 60 npm run build"]),
        ("uv run --frozen pytest -x", ["uv run --frozen pytest"]),
        ("./check.sh", ["./check.sh"]),
        *(
            (command, [])
            for command in [
                "python3", "python -c 'print(1)'", "/usr/bin/python3.11 -", "python -m", "python -m timeit x",
                "node -e 1",
                "bash -c ls", "sh", "perl -pe 1", "awk 1", "env", "env A=1", "env python", "uv run", "uv run python",
                "npx", "env -S 'python -u'", "deno eval 1", "docker run x", "git", "npm", "sudo ls", "xargs ls", "rm x",
                "ls && python", "ls > x", "find . -delete", "A=1", "python -m pip", "bash < x.sh",
            ]
        ),
    ],
)  # fmt: skip
def test_what_always_offers(gate, command, rules):
    assert gate().judge(Action(command=command), "ask").rules == rules
    gate().remember(rules)
    assert gate().judge(Action(command=command), "ask").decision == ("allow" if rules else "ask")


@pytest.mark.parametrize("unit", ["$(", "[", "*/", "a/", "env ", "eval ", "${a:-", "x" * 20, "cd src;"])
def test_a_line_past_the_limits_asks(gate, unit):
    command = ("" if unit.endswith((" ", ";")) else "cat ") + unit * 15_000
    assert gate(ALLOWED, ["rm"]).judge(Action(command=command), "ask").decision == "ask"


def test_mcp_tools(gate):
    gate = gate(["mcp__a__read", "mcp__b", "mcp__c__*"], ["mcp__b__drop"])
    expected = {
        "mcp__a__read": "deny allow allow allow",
        "mcp__a__read__all": "deny ask ask allow",
        "mcp__b__x": "deny allow allow allow",
        "mcp__bb__x": "deny ask ask allow",
        "mcp__c__x": "deny allow allow allow",
        "mcp__b__drop": "deny deny deny deny",
    }
    assert {name: decisions(gate, Action(external=name)) for name in expected} == expected
    assert gate.judge(Action(external="mcp__d__x"), "ask").rules == ["mcp__d__x"]


def test_eight_processes_lose_no_rule(flux, gate):
    program = (
        "import sys, pathlib; from flux.permissions.gate import *; from flux.project.identity import identify\n"
        "gate = Gate(identify(pathlib.Path.cwd()), pathlib.Path.cwd(), PermissionSettings())\n"
        "for n in range(5): gate.remember([f'make {sys.argv[1]}{n}'])"
    )
    running = [subprocess.Popen([sys.executable, "-c", program, name], cwd=flux.project) for name in "abcdefgh"]
    assert [process.wait() for process in running] == [0] * 8
    assert len(gate().rules) == 40


def test_the_saved_file_can_be_edited_and_a_broken_one_is_left_alone(flux, gate):
    file = identify(flux.project).store / "settings.toml"
    file.write_bytes(b'\xef\xbb\xbf# mine\r\n[permissions]\r\ndeny = ["rm"]  # never\r\n')
    gate().remember(["ls"])
    assert wrong(gate(), ["ls"], "allow allow allow allow") == wrong(gate(), ["rm x"], "deny deny deny deny") == {}
    assert "# mine" in file.read_text() and "# never" in file.read_text()
    file.write_text("[permissions]\ndeny = [rm]\n")
    with pytest.raises(FluxError, match="line 2"):
        gate().remember(["ls"])
    assert file.read_text() == "[permissions]\ndeny = [rm]\n"
    assert "settings.toml" in gate().judge(Action(command="rm x"), "yolo").reason
