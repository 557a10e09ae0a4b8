"""What a checkpoint costs beside `git status`: python -m tests.bench.checkpoints [FILES]"""

import os
import random
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from flux.project.checkpoints import Checkpoints
from flux.project.identity import identify

RUNS = 9


def make_repository(root, count):
    chance = random.Random(0)
    words = [chance.randbytes(4).hex() for _ in range(2000)]
    names = [root / f"part{n // 400}" / f"module{n // 20}" / f"file{n}.py" for n in range(count)]
    for path in names:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(" ".join(chance.choices(words, k=chance.randint(50, 1000))))
    (root / ".gitignore").write_text("".join(f"*.out{n}\nbuild{n}/\n" for n in range(50)))
    time.sleep(1.1)  # git distrusts the timestamps of files as new as its index
    who = ["-c", "user.name=bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0"]
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "first"]):
        subprocess.run(["git", *who, *command], cwd=root, check=True)
    return names


def measure(action, runs=RUNS):
    """The median milliseconds on the clock and of CPU, children included."""

    def cpu():
        return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))

    samples = []
    for _ in range(runs):
        wall, used = time.perf_counter(), cpu()
        action()
        samples.append((time.perf_counter() - wall, cpu() - used))
    return [1000 * statistics.median(column) for column in zip(*samples, strict=True)]


def main(count):
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, "project").resolve()
        os.environ.update(HOME=scratch, FLUX_HOME=f"{scratch}/flux")
        names = make_repository(root, count)
        project = identify(root)
        store = Checkpoints(project)

        def edit_and_snapshot():
            for path in random.sample(names, 5):
                path.write_text(str(time.time()))
            store.snapshot()

        rows = {
            "git status": measure(lambda: subprocess.run(["git", "status", "-s"], cwd=root, capture_output=True)),
            "the checkout's first checkpoint": measure(store.snapshot, 1),
            "a process's first checkpoint": measure(lambda: Checkpoints(project).snapshot()),
            "checkpoint, nothing changed": measure(store.snapshot),
            "checkpoint, 5 files changed": measure(edit_and_snapshot),
        }
        print(f"{f'{count:,} files':34}{'ms':>8}{'CPU ms':>8}{'x status':>10}")
        for name, (wall, cpu) in rows.items():
            print(f"{name:34}{wall:8.0f}{cpu:8.0f}{wall / rows['git status'][0]:10.1f}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 20_000)
