"""Runs the compiler as a user of act would."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


class Compiler:
    def __init__(self, command_file):
        self.command = Path(command_file).read_text().splitlines()

    def run(self, *arguments):
        """Gives whether it succeeded, and all that it printed."""
        done = subprocess.run([*self.command, *arguments], stdout=subprocess.PIPE,
                              stderr=subprocess.STDOUT, text=True, env={**os.environ, "LC_ALL": "C"})
        return done.returncode == 0, done.stdout


def report(check, subjects):
    """Runs `check`, which gives a complaint or None, on each subject. Gives the exit status."""
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        complaints = [complaint for complaint in pool.map(check, subjects) if complaint]
    print(*complaints, f"{len(complaints)} of {len(subjects)} failed", sep="\n")
    return 1 if complaints or not subjects else 0
