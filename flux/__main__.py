"""The `flux` entry point."""

import gc
import io
import os
import sys


def main() -> None:
    gc.disable()  # start-up makes no garbage, and looking for it costs a tenth of the time
    try:
        _prepare_streams()
        _run()
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception as error:
        from flux.errors import explain
        from flux.styled import render

        sys.exit(render(f"flux: {explain(error)}", False))
    finally:
        gc.freeze()  # so that Python does not search it all on the way out


def _run() -> None:
    if sys.argv[1:] or "_FLUX_COMPLETE" in os.environ:
        from flux.cli.main import flux

        flux(prog_name="flux")
    else:  # with nothing to parse, click is not worth its import
        from flux.cli.chat import Options, chat

        sys.exit(chat(Options()))


def _prepare_streams() -> None:
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # it was closed
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(encoding="utf-8-sig", errors="replace", newline=None)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")


if __name__ == "__main__":
    main()
