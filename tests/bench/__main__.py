"""Every benchmark, against flux as installed from its wheel: python -m tests.bench [NAME...]"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.installing import build, install

NAMES = ["launch", "repl", "history", "trimming", "checkpoints", "providers"]

with tempfile.TemporaryDirectory() as scratch:
    flux = os.environ.get("FLUX_BIN") or install(build(Path(scratch))["wheel"], Path(scratch) / "venv")
    for name in sys.argv[1:] or NAMES:
        print(f"\n## {name}\n", flush=True)
        subprocess.run([sys.executable, "-m", f"tests.bench.{name}"], env=os.environ | {"FLUX_BIN": flux}, check=True)
