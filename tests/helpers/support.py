"""Paths and small helpers for the tests that run the program."""

import fcntl
import os
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("PERIASTRON_BUILD", "build")
PROGRAM = BUILD / "periastron"
TESTDATA = ROOT / "testdata"
SHARED = ROOT.parent / "shared"


def lacks_history():
    """Whether this is a tarball or a shallow clone."""
    if not (ROOT / ".git").exists():
        return True
    question = ["git", "rev-parse", "--is-shallow-repository"]
    return subprocess.check_output(question, cwd=ROOT, text=True).strip() == "true"


def processor_lacks(instruction_set):
    return instruction_set not in Path("/proc/cpuinfo").read_text().split()


# The reasons for a skip that no installation can remove, each with the check that it is true.
EXCUSES = {
    r"needs the outside data \.\./shared/.*": lambda: not SHARED.exists(),
    r"needs the git history": lacks_history,
    r"the processor lacks (avx2|avx512f)": processor_lacks,
}


def is_excused(reason):
    return any(
        (match := re.fullmatch(pattern, reason)) and is_true(*match.groups())
        for pattern, is_true in EXCUSES.items()
    )


def shared_file(name):
    """Outside data, which is not part of the project. Skips the test where it is missing."""
    path = SHARED / name
    if not path.exists():
        pytest.skip(f"needs the outside data ../shared/{name}")
    return path


def periastron(*arguments, expect=0, env=None, cwd=None, program=PROGRAM, timeout=600):
    """Runs the program and checks its exit code, unless `expect` is None."""
    done = subprocess.run(
        [program, *map(str, arguments)],
        capture_output=True,
        text=True,
        errors="replace",
        env={**os.environ, **(env or {})},
        cwd=cwd,
        timeout=timeout,
        check=False,
    )
    assert expect is None or done.returncode == expect, f"exit {done.returncode}\n{done.stderr}"
    return done


# TSan cannot see how libraries that were built without it keep their own threads in step.
UNDER_TSAN = {"TSAN_OPTIONS": "halt_on_error=1 ignore_noninstrumented_modules=1"}


def built_with_tsan(name, *variables):
    """A program's path. Tests share the objects, so they take turns."""
    folder = BUILD / "threads"
    variables = [f"BUILD={folder}", "CC=clang", "CFLAGS=-O1 -g1 -fsanitize=thread", *variables]
    with open(BUILD / "threads.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        subprocess.run(["make", "-s", *variables, folder / name], cwd=ROOT, check=True)
    return folder / name


def case_flags(name):
    """The flags of a case in testdata, with absolute paths and without -o."""
    folder = TESTDATA / name
    words = (folder / "flags").read_text().split()
    return [str(folder / word) if (folder / word).is_file() else word for word in words]


def rows_of(result):
    """The rows of a finished result file, as text."""
    lines = Path(result).read_text().splitlines()
    assert lines[-1] == "%DONE%"
    return [line for line in lines if line and not line.startswith("%")]
