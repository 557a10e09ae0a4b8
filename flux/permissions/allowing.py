"""Whether the allow list covers a command line."""

import os
import shlex

from msgspec import Struct

from flux.permissions import programs, shell, wrappers
from flux.permissions.opening import Opening, Uncheckable
from flux.permissions.places import Places
from flux.permissions.proposals import propose
from flux.text import one_line


class Review(Struct):
    objection: str = ""  # why the list does not cover it; empty if it does
    rules: list[str] = []  # adding these would cover it
    only_reads: bool = False  # every part is on the list and changes nothing, though what it reads may need approval


def review(text: str, rules: list[list[str]], places: Places) -> Review:
    try:
        script = shell.parse(text)
        if script.obstacle:
            return Review(f"The command has {script.obstacle}, which no allow rule covers.")
        return _review(script, rules, Opening(places))
    except shell.Unreadable:
        return Review("flux cannot read this command, so no allow rule covers it.")
    except Uncheckable as reason:
        return Review(str(reason))


def _review(script: shell.Script, rules: list[list[str]], opening: Opening) -> Review:
    unlisted, only_reads = [], True
    for words in script.commands:
        start = (wrappers.starts(words) or [0])[-1]
        name, texts = wrappers.program(words[start]), [word.text for word in words]
        # A rule has to reach the program itself: `env` or `xargs` alone would cover everything.
        covering = [rule for rule in rules if len(rule) > start and texts[: len(rule)] == rule]
        if not covering:
            unlisted.append(words)
        reader = programs.is_reader(name, texts[start + 1 :])
        arguments = opening.follow(name, words[start + 1 :]) if reader else texts[start + 1 :]
        hazards = programs.hazards(name, arguments)
        for hazard in hazards:
            if not any(hazard in rule[start + 1 :] for rule in covering):
                return Review(f"`{one_line(hazard, 40)}` can make {name} write, run or open something else.")
        is_installed = os.path.dirname(texts[0]) in ("", "/bin", "/usr/bin")
        only_reads &= reader and is_installed and start == 0 and not hazards
    opening.follow("cat", script.inputs)
    if opening.objection or not unlisted:
        return Review(opening.objection, only_reads=only_reads and not unlisted)
    proposed = list(dict.fromkeys(shlex.join(propose(words)) for words in unlisted))
    first = one_line(shlex.join(word.text for word in unlisted[0]), 60)
    return Review(f"`{first}` is not on the allow list.", proposed if all(proposed) else [])
