"""The `flux` entry point."""

import gc


def main() -> None:
    gc.disable()  # start-up makes no garbage, and looking for it costs a tenth of the time
    try:
        from flux.cli.main import run

        run()
    except KeyboardInterrupt:
        raise SystemExit(130) from None


if __name__ == "__main__":
    main()
