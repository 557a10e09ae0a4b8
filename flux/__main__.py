"""The `flux` entry point."""

import gc


def main() -> None:
    gc.disable()  # start-up makes no garbage, and looking for it costs a tenth of the time
    from flux.cli.main import run

    run()


if __name__ == "__main__":
    main()
