"""The lines under the prompt, and the compaction summary that Ctrl-O shows above it."""

import time

from flux.agent.agent import Agent
from flux.commands import status
from flux.styled import Line, Span, Style, clip, width

_MODE_STYLES: dict[str, Style] = {"plan": "accent", "ask": "", "edit": "warning", "yolo": "error"}
_RECHECK = 1.0  # seconds


class Toolbar:
    """Made anew for each prompt, since its figures cannot change while the prompt waits."""

    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._meters = status.meters(agent)
        self._warning, self._checked = "", 0.0
        self.failure = ""
        self.summary_from: int | None = None  # the first row of the summary that is shown, if it is

    def lines(self, columns: int) -> list[Line]:
        agent = self._agent
        if time.monotonic() - self._checked > _RECHECK:
            self._warning, self._checked = status.cold_warning(agent), time.monotonic()
        model = (agent.model_name or "no model") + ("" if agent.thinking == "default" else f" ({agent.thinking})")
        meters = self._meters.copy()
        if width(" · ".join([model, agent.mode, *meters])) >= columns:
            model = model.rpartition("/")[2]
        while len(meters) > 1 and width(" · ".join([model, agent.mode, *meters])) >= columns:
            meters.pop()
        mode = Span(agent.mode, _MODE_STYLES[agent.mode])
        lines: list[Line] = [[Span(f"{model} · ", "dim"), mode, Span(" · ".join(["", *meters]), "dim")]]
        if agent.session.trouble:
            lines.append(Span(f"Not saving: {agent.session.trouble}", "error"))
        if self.failure:
            lines.append(Span(f"That failed: {self.failure}", "error"))
        if self._warning:
            lines.append(Span(self._warning, "warning"))
        return [clip(line, columns - 1) for line in lines]

    def summary(self, columns: int, rows: int) -> list[Line]:
        import textwrap

        if self.summary_from is None:
            return []
        if not (compaction := self._agent.view().compaction):
            return [Span("Nothing has been compacted yet.", "dim")]
        text = compaction.summary.partition("</flux>")[2].strip()
        lines = [piece for line in text.split("\n") for piece in textwrap.wrap(line, columns - 1) or [""]]
        start = self.summary_from = max(0, min(self.summary_from, len(lines) - rows))
        paging = f"Rows {start + 1}-{start + rows} of {len(lines)}; PgUp and PgDn scroll. " * (len(lines) > rows)
        shown = [Span(line, "bold" if line.startswith("#") else "") for line in lines[start : start + rows]]
        return [*shown, Span(f"{paging}Ctrl-O hides the summary.", "dim")]
