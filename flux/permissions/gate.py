"""The one place that decides whether a tool call runs, is refused, or needs the user's approval."""

import re
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct, field

from flux import files, userfiles
from flux.config import Mode, PermissionSettings
from flux.errors import FluxError
from flux.permissions.places import Places
from flux.project.identity import Project


class Action(Struct):
    """What a call would do. Paths are absolute, with their links not yet resolved."""

    reads: list[Path] = []
    writes: list[Path] = []
    command: str | None = None
    external: str = ""  # an MCP tool's exposed name
    diff: str = ""


class Verdict(Struct):
    decision: Literal["allow", "ask", "deny"]
    reason: str = ""
    rules: list[str] = []  # what "always" would save; empty when nothing safe can be offered


class _Saved(Struct, forbid_unknown_fields=True):
    permissions: PermissionSettings = field(default_factory=PermissionSettings)


_ALLOW = Verdict("allow")
_PLAN = "Plan mode refuses everything that may change something"


class Gate:
    def __init__(self, project: Project, cwd: Path, settings: PermissionSettings) -> None:
        self.readable = [project.artifacts]
        self._project, self._cwd, self._settings = project, cwd, settings
        self._file = project.store / "settings.toml"

    @property
    def rules(self) -> list[str]:
        """The rules that "always" has saved for this project."""
        return self._saved().allow

    def warnings(self) -> list[str]:
        """The user's rules that will not match what they seem meant to."""
        rules = (rule for rule in self._settings.allow + self._settings.deny if not rule.startswith("mcp__"))
        odd = [rule for rule in rules if re.search(r"\*|&&|\s[|>]|;\s|^\w+\(", _bare(rule))]
        return [
            f"The rule `{rule}` has no effect. Give the leading words of one command, as in `git push`." for rule in odd
        ]

    def remember(self, rules: list[str]) -> None:
        try:
            with files.locked(self._file.parent):
                saved = self._saved()
                saved.allow = list(dict.fromkeys(saved.allow + rules))
                userfiles.write_toml(self._file, msgspec.to_builtins(_Saved(saved)))
        except OSError as error:
            raise FluxError(f"The rule was not saved: {error.strerror}. Check {self._file.parent}.") from None

    def judge(self, action: Action, mode: Mode) -> Verdict:
        """The strictest verdict on any part of the action."""
        places = Places(self._project, self._cwd, self.readable)
        verdicts = []
        if action.command is not None or action.external:
            verdicts.append(self._listed(action, mode, places))
        if mode != "yolo":
            verdicts += [_writing(path, mode, places) for path in action.writes]
            verdicts += [Verdict("ask", reason) for reason in map(places.reading, action.reads) if reason]
        return max(verdicts, key=lambda verdict: ("allow", "ask", "deny").index(verdict.decision), default=_ALLOW)

    def _listed(self, action: Action, mode: Mode, places: Places) -> Verdict:
        try:
            saved, broken = self._saved(), ""
        except FluxError as error:
            saved, broken = PermissionSettings(), str(error)
        allow, deny = self._settings.allow + saved.allow, self._settings.deny + saved.deny
        if action.command is None:
            verdict = _external(action.external, mode, allow, deny)
        else:
            verdict = _command(action.command, mode, allow, deny, places)
        # The unread file may hold a deny rule, so nothing runs unasked until it is mended.
        return Verdict("ask", broken) if broken and verdict.decision != "deny" else verdict

    def _saved(self) -> PermissionSettings:
        return userfiles.load(self._file, _Saved).permissions if self._file.exists() else PermissionSettings()


def _writing(path: Path, mode: Mode, places: Places) -> Verdict:
    if mode == "plan":
        return Verdict("deny", f"{_PLAN}.")
    if objection := places.writing(path):
        return Verdict("ask", objection)
    return _ALLOW if mode == "edit" else Verdict("ask", "Changing a file needs approval in ask mode.")


def _external(name: str, mode: Mode, allow: list[str], deny: list[str]) -> Verdict:
    def covers(rule: str) -> bool:
        server = "__".join(name.split("__")[:2])
        return rule.strip() in (name, server, f"{server}__*")

    if rule := next(filter(covers, deny), None):
        return _denied(rule)
    if mode == "plan":
        return Verdict("deny", f"{_PLAN}, and flux cannot tell what an MCP tool does.")
    if mode == "yolo" or any(map(covers, allow)):
        return _ALLOW
    return Verdict("ask", f"{name} is not on the allow list.", [name])


def _command(text: str, mode: Mode, allow: list[str], deny: list[str], places: Places) -> Verdict:
    if deny:
        from flux.permissions import denying

        if rule := denying.first_match(text, _words(deny)):
            return _denied(" ".join(rule))
    if mode == "yolo":
        return _ALLOW
    from flux.permissions import allowing

    review = allowing.review(text, _words(allow), places)
    if mode == "plan" and not review.only_reads:
        return Verdict("deny", f"{_PLAN}: a command runs only if it is on the allow list and is known to only read.")
    return Verdict("ask", review.objection, review.rules) if review.objection else _ALLOW


def _denied(rule: str) -> Verdict:
    return Verdict("deny", f"`{rule}` is on the user's deny list.")


def _words(rules: list[str]) -> list[list[str]]:
    """Each rule as words. A blank rule covers nothing."""
    import shlex

    def split(rule: str) -> list[str]:
        try:
            return shlex.split(rule)
        except ValueError:
            return rule.split()

    return list(filter(None, (split(_bare(rule)) for rule in rules)))


def _bare(rule: str) -> str:
    """Without the `Bash(...)` around it or the `*` at its end, as other agents write rules."""
    return re.sub(r"(?:[ :]|(?<=\w))\*$", "", re.sub(r"(?i)^bash\((.*)\)$", r"\1", rule.strip()))
