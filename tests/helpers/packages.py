"""Packages that are unpacked beside the build, because installing them would change the machine."""

import contextlib
import fcntl
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from support import BUILD


def run_or_skip(*command, cwd):
    if not shutil.which(command[0]):
        pytest.skip(f"needs {command[0]}")
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        pytest.skip(f"{' '.join(map(str, command))} failed: {done.stderr.strip()}")


@contextlib.contextmanager
def alone_with(folder):
    """Other test processes wait."""
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def debian_package(name):
    """The folder with its files. What it depends on must be installed."""
    folder = BUILD / name
    with alone_with(folder):
        if not folder.exists():
            with tempfile.TemporaryDirectory(dir=BUILD) as scratch:
                run_or_skip("apt-get", "download", name, cwd=scratch)
                run_or_skip("dpkg", "--extract", *Path(scratch).glob("*.deb"), "files", cwd=scratch)
                Path(scratch, "files").rename(folder)
    return folder


def conda_package(name):
    """A prefix with a package of conda-forge and all that it depends on."""
    folder = BUILD / name
    with alone_with(folder):
        if not (folder / "complete").exists():
            shutil.rmtree(folder, ignore_errors=True)
            words = ["create", "-qy", "--override-channels", "-c", "conda-forge", "-p", folder]
            run_or_skip("micromamba", *words, name, cwd=BUILD)
            (folder / "complete").touch()
    return folder
