"""What the scripts on a BOINC server share: places, errors and safe writing."""

from __future__ import annotations

import hashlib
import os
import re
import subprocess
from pathlib import Path

# Installed, this folder is PROJECT/bin/periastron.d.
HERE = Path(__file__).resolve().parent
PROJECT = HERE.parent.parent
STATE = PROJECT / "periastron"
PROGRAM = HERE / "periastron"


class Refused(Exception):
    """Bad input. The text names the file and the cause."""


def digest(*parts: object) -> str:
    """80 bits: no two of a project's billions of names will meet."""
    whole = hashlib.sha256()
    for part in parts:
        data = part if isinstance(part, bytes) else str(part).encode()
        whole.update(len(data).to_bytes(8, "little") + data)
    return whole.hexdigest()[:20]


def plain_name(text: str) -> str:
    """Fit for a file name and a shell, which is how BOINC's daemons pass names on."""
    return re.sub(r"[^A-Za-z0-9_.+-]", "_", text).lstrip(".-")[:150]


def write_atomically(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{os.getpid()}.tmp")
    try:
        with temporary.open("wb") as stream:
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def run(*command: object, cwd: Path | None = None) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [str(word) for word in command],
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )


def output_of(*command: object, cwd: Path | None = None) -> str:
    done = run(*command, cwd=cwd)
    if done.returncode != 0:
        raise Refused(f"{command[0]} failed with status {done.returncode}: {done.stderr.strip()}")
    return done.stdout
