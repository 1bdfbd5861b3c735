"""Runs each C test in a process of its own."""

import subprocess

import pytest
from support import BUILD, ROOT

UNIT_TESTS = BUILD / "unit_tests"
EXIT_SKIPPED = 77
# The sanitizers cannot see into kernels; tests/faults runs the host's side of OpenCL under them.
MARKS = {"long_": pytest.mark.long, "opencl_": pytest.mark.unsanitized}


def unit_test_names():
    names = subprocess.check_output([UNIT_TESTS, "--list"], text=True).split()
    return [
        pytest.param(name, marks=[mark for start, mark in MARKS.items() if name.startswith(start)])
        for name in sorted(names)
    ]


@pytest.mark.parametrize("name", unit_test_names())
def test_unit(name):
    done = subprocess.run(
        [UNIT_TESTS, "--exactly", name], cwd=ROOT, capture_output=True, text=True, check=False
    )
    if done.returncode == EXIT_SKIPPED:
        pytest.skip(done.stderr.strip())
    assert done.returncode == 0, done.stdout + done.stderr
