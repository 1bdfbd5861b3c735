"""The earlier releases, built from the git history, and the present build beside them."""

import fcntl
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest
from support import BUILD, PROGRAM, ROOT, lacks_history, periastron

# Every test in this folder runs against each of these.
RELEASES = {
    "1.0": "9bd9490b779f82968a5afae3ae2c81378deb58e2",
}
# What the make that runs the tests would pass on to a release's.
MAKE_SETTINGS = {"MAKEFLAGS", "MFLAGS", "MAKELEVEL", "BUILD", "WERROR"}


@dataclass(frozen=True)
class Version:
    program: Path

    def run(self, *arguments, **how):
        return periastron(*arguments, program=self.program, **how)


PRESENT = Version(PROGRAM)


def build_release(commit):
    """Builds the program and, in `dist` beside it, the server's files: once, for all workers."""
    if lacks_history():
        pytest.skip("needs the git history")
    folder = BUILD / "releases" / commit
    folder.parent.mkdir(parents=True, exist_ok=True)
    with open(folder.with_suffix(".lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "built").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
            subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
            make = ["make", "-s", f"-j{os.cpu_count()}", "CFLAGS=-O2", f"REVISION={commit}"]
            env = {name: value for name, value in os.environ.items() if name not in MAKE_SETTINGS}
            subprocess.run([*make, "all", "dist"], cwd=folder, env=env, check=True)
            (folder / "built").touch()
    return Version(folder / "build" / "periastron")
