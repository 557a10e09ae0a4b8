"""Building and installing flux from a copy of the checkout."""

import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def copy_checkout(target):
    listed = subprocess.check_output(["git", "ls-files", "-co", "--exclude-standard", "-z"], cwd=ROOT, text=True)
    for name in filter(lambda name: (ROOT / name).is_file(), listed.split("\0")):
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, target / name)
    return target


def build(scratch):
    """An sdist, and a wheel built from it."""
    source, dist = copy_checkout(scratch / "source"), scratch / "dist"
    subprocess.run([sys.executable, "-m", "build", "-o", dist, source], check=True, capture_output=True)
    return {"wheel": next(dist.glob("*.whl")), "sdist": next(dist.glob("*.tar.gz"))}


def install(what, venv):
    subprocess.run([sys.executable, "-m", "venv", venv], check=True)
    subprocess.run([venv / "bin" / "pip", "install", "-q", what], check=True, capture_output=True)
    return str(venv / "bin" / "flux")
