"""`flux import`."""

import sys
import time
from collections.abc import Callable
from pathlib import Path

import click

from flux.cli.output import show, show_json
from flux.text import count


@click.command("import")
@click.argument("agent", type=click.Choice(["claude", "codex", "pi"], case_sensitive=False))
@click.argument("path", required=False, type=click.Path(path_type=Path, readable=False))
@click.option("--json", "as_json", is_flag=True, help="Print the counts, and every skipped file, as an object.")
def import_(agent: str, path: Path | None, as_json: bool) -> None:
    """Bring in another agent's sessions, from its usual place or from PATH: a file or a folder."""
    from flux.providers.auth import protect_keys
    from flux.sessions.importers import run

    protect_keys()
    found = run.sources(agent, path)
    click.echo(f"Reading {count(len(found), f'{run.AGENTS[agent].NAME} file')}.", err=True)
    report = run.run(agent, found, _progress(len(found)), revive=bool(path and path.is_file()))
    if as_json:
        counts = {outcome: report.imported[outcome] for outcome in ("new", "extended", "branched")}
        skipped = {reason: [str(file) for file in group] for reason, group in report.skipped.items()}
        show_json({**counts, "skipped": skipped, "damaged_lines": report.damaged_lines})
    else:
        show(run.report_lines(report))


def _progress(total: int) -> Callable[[int], None]:
    """A counter that redraws itself on a terminal. Elsewhere it is a line every two seconds."""
    live, shown = sys.stderr.isatty(), time.monotonic()

    def tell(done: int) -> None:
        nonlocal shown
        text = f"{done:,} of {total:,} ({done * 100 // total}%)"
        if done == total:
            click.echo(f"{' ' * len(text)}\r" if live else "", err=True, nl=False)
        elif time.monotonic() - shown > (0.1 if live else 2):
            shown = time.monotonic()
            click.echo(text + ("\r" if live else "\n"), err=True, nl=False)

    return tell
