"""Printing a subcommand's result."""

import sys
from collections.abc import Iterable
from typing import Any

import msgspec

from flux.styled import Line, has_colour, render


def show(lines: Iterable[Line]) -> None:
    colour = has_colour(sys.stdout)
    sys.stdout.write("".join(f"{render(line, colour)}\n" for line in lines))
    sys.stdout.flush()


def show_json(value: Any) -> None:
    import json

    sys.stdout.write(json.dumps(msgspec.to_builtins(value), indent=2) + "\n")
