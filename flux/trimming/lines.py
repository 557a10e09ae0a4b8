"""The record that the later steps of trimming share."""

from msgspec import Struct

from flux.trimming.grading import Kind


class Line(Struct, gc=False):
    number: int  # in the stream, from 1
    text: bytes
    shape: bytes
    kind: Kind
    unheld: int = 0  # how many more diagnostics of this shape were only counted
    dropped: str | None = None  # why it is left out, in the word that the gap's marker uses

    @property
    def indent(self) -> int:
        return len(self.text) - len(self.text.lstrip())
