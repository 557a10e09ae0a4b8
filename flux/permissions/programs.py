"""What flux knows of common programs: which only read, and which arguments make them do more."""

import re
from fnmatch import fnmatch
from itertools import pairwise

# Readers whose operands are never files.
WITHOUT_FILES = {
    "echo", "printf", "pwd", "true", "false", "tr", "seq", "sleep", "basename", "dirname", "which", "type", "whoami",
    "id", "uname", "nproc",
}  # fmt: skip
# Readers that take patterns, which may look like paths.
WITH_PATTERNS = {"grep", "egrep", "fgrep", "rg", "find", "fd", "sed", "awk", "jq", "git", "date"}
_READERS = WITHOUT_FILES | WITH_PATTERNS | {
    "cat", "tac", "head", "tail", "wc", "nl", "ls", "tree", "stat", "file", "du", "df", "cut", "paste", "sort", "uniq",
    "comm", "cmp", "diff", "column", "fold", "rev", "od", "xxd", "hexdump", "strings", "base64", "realpath", "readlink",
    "md5sum", "sha1sum", "sha256sum", "shasum", "cksum", "less", "more", "bat", "zcat", "cd", "test", "[",
}  # fmt: skip
_GIT_READERS = {
    "status", "log", "show", "diff", "blame", "grep", "shortlog", "describe", "whatchanged", "ls-files", "ls-tree",
    "rev-parse", "rev-list", "cat-file", "merge-base", "show-ref", "for-each-ref", "check-ignore", "diff-tree",
    "branch", "tag", "remote", "reflog", "stash list", "stash show", "worktree list",
}  # fmt: skip

# Options that write a file, run a program, or open files that the command line does not name.
_HAZARDS = {
    "find": "-exec -execdir -ok -okdir -delete -fprint -fprint0 -fprintf -fls -files0-from -L -follow",
    "fd": "-x -X -L --exec --exec-batch --follow",
    "rg": "-z -L --pre --hostname-bin --search-zip --follow",
    "sort": "-o -T --output --compress-program --temporary-directory --files0-from",
    "sed": "-i -I -f --in-place --file",
    "awk": "-f -i -l -E -o -p -d --file --include --load --exec --pretty-print --profile --dump-variables",
    "tree": "-o -R -l",
    "file": "-C -f --compile --files-from",
    "wc": "--files0-from",
    "du": "--files0-from",
    "date": "-s --set",
    "base64": "-o --output",
    "less": "-o -O -k --log-file --LOG-FILE --lesskey-file --lesskey-src --lesskey-content",
    "bat": "--pager --generate-config-file",
    "printf": "-v",  # bash evaluates the subscript of the variable that -v names
    "test": "-v -R",
    "[": "-v -R",
    "make": "-E -f --eval --file --makefile",
    "git": "--output --ext-diff --upload-pack --receive-pack --exec",
    "git diff": "--no-index",
    "git grep": "-O --open-files-in-pager --no-index --untracked",
    "git branch": "-d -D -m -M -c -C -f -u -t --delete --move --copy --force --track --set-upstream-to "
    "--unset-upstream --edit-description",
    "git tag": "-d -a -s -u -f -m -F -e --delete --annotate --sign --force --message --file --edit",
}
# Options that make a search open every file in a folder, hidden and ignored ones included.
RECURSIVE = {
    **dict.fromkeys(["grep", "egrep", "fgrep"], "-r -R -d --recursive --dereference-recursive --directories"),
    "rg": "-u -. --unrestricted --hidden",
}
FOLLOWS_LINKS = "-R -S --dereference-recursive"
SLASH_AS_SEPARATOR = {"cut": "-d/", "paste": "-d/", "sort": "-t/", "awk": "-F/"}
_GIT_LISTS = ("-l", "--list", "--contains", "--no-contains", "--merged", "--no-merged", "--points-at")
_SED_ADDRESS = r"(?:[0-9$+~]+|/(?:[^/\\\n[]|\\.|\[[^]/[\n]+\])*/I?)"
_SED_FIELD = r"(?:(?!(?P=cut))[^\\\n[]|\\.|\[(?:(?!(?P=cut))[^][\n])+\])*+(?P=cut)"
_SED_PRINTS = (
    rf"(?:[\s;{{}}]*+(?:{_SED_ADDRESS}(?:,{_SED_ADDRESS})?)? *+!? *+"
    rf"(?:[pdq={{]|s(?P<cut>[/|#,:@]){_SED_FIELD}{_SED_FIELD}[gpiI0-9]*+))*+[\s;}}]*"
)


def git_command(arguments: list[str]) -> tuple[list[str], str, list[str]]:
    """git's own options, the subcommand (two words for such as `stash list`), and what follows."""
    at = 0
    while at < len(arguments) and arguments[at].startswith("-"):
        at += 2 if arguments[at] in ("-C", "-c") else 1
    length = 2 if " ".join(arguments[at : at + 2]) in _GIT_READERS else 1
    return arguments[:at], " ".join(arguments[at : at + length]), arguments[at + length :]


def is_reader(name: str, arguments: list[str]) -> bool:
    """Whether the program changes nothing, unless it is given one of its `hazards`."""
    return git_command(arguments)[1] in _GIT_READERS if name == "git" else name in _READERS


def hazards(name: str, arguments: list[str]) -> list[str]:
    """The arguments that make a program write or run something that its name does not suggest."""
    found = flagged(arguments, _HAZARDS.get(name, ""), clusters=name != "find")
    operands = [argument for argument in arguments if argument == "-" or not argument.startswith("-")]
    if name == "git":
        found += _git_hazards(*git_command(arguments))
    elif name in ("uniq", "xxd"):  # a second file is the output
        values = [b for a, b in pairwise(arguments) if re.fullmatch("-[fswlg]", a)]
        found += operands[-1:] if len(operands) - sum(map(str.isdigit, values)) > 1 else []
    elif name == "sed":
        found += [script for script in _sed_scripts(arguments, operands) if not re.fullmatch(_SED_PRINTS, script)]
    elif name == "rg":  # a glob outranks the rule that hidden files are skipped
        globs = [
            re.sub("^(?:-g|--i?glob=)", "", b)
            for a, b in pairwise(["", *arguments])
            if flagged([a, b], "-g --glob --iglob")
        ]
        found += [glob for glob in globs if fnmatch(".env", glob.rpartition("/")[2])]
    elif name == "awk":
        found += [text for text in arguments if re.search(r"system|getline|ARGV|[|@>]", text)]
    elif name in ("less", "more"):
        found += [text for text in operands if text.startswith("+")]
    elif name == "date":
        found += [text for text in operands if re.fullmatch("[0-9.]{4,}", text)]
    return found


def flagged(arguments: list[str], options: str, clusters: bool = True) -> list[str]:
    """The arguments that give one of these options, also in a cluster, shortened, or with a value attached."""
    wanted = options.split()

    def gives(argument: str) -> bool:
        if argument.startswith("--"):
            return argument != "--" and any(option.startswith(argument.partition("=")[0]) for option in wanted)
        if argument.startswith("-") and clusters:
            return any(f"-{letter}" in wanted for letter in argument[1:])
        return argument in wanted

    return list(filter(gives, arguments))


def _git_hazards(own: list[str], command: str, arguments: list[str]) -> list[str]:
    found = [option for option in own if option.startswith("-") and option not in ("-C", "-P", "--no-pager")]
    found += flagged(arguments, _HAZARDS.get(f"git {command}", ""))
    operands = [argument for argument in arguments if not argument.startswith("-")]
    if command in ("branch", "tag") and not any(argument.startswith(_GIT_LISTS) for argument in arguments):
        found += operands[:1]
    elif command == "remote":
        found += [operand for operand in operands[:1] if operand not in ("show", "get-url")]
    elif command == "reflog":
        found += [operand for operand in operands[:1] if operand in ("expire", "delete", "drop", "write")]
    return found


def _sed_scripts(arguments: list[str], operands: list[str]) -> list[str]:
    """sed's scripts. An option that might carry one, or take a value, is returned too and fails as a script."""
    scripts = [b for a, b in pairwise(arguments) if re.fullmatch("-[nErsuz]*e", a)]
    odd = [a for a in arguments if a.startswith("-") and not re.fullmatch("-[nErsuziI]*e?|--quiet|--in-place", a)]
    return odd + (scripts or operands[:1])
