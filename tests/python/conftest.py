"""These tests use the package that `make python` has put together."""

import importlib
import os
import subprocess
import sys

import numpy as np
import pytest
import support

PACKAGE = support.BUILD / "python"


@pytest.fixture(scope="session")
def periastron():
    """Not imported at the top, since the sanitized run collects these files too."""
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(PACKAGE)
        return importlib.import_module("periastron")


@pytest.fixture
def python(monkeypatch):
    """Starts another Python that has the package."""
    monkeypatch.setenv("PYTHONPATH", str(PACKAGE))

    def start(*arguments, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        command = [sys.executable, *map(os.fspath, arguments)]
        return subprocess.Popen(command, text=True, **{**pipes, **options})

    return start


@pytest.fixture(scope="session")
def series():
    """4 s of a 29.7 Hz pulsar, a millisecond apart. Read-only, like a mapped file."""
    turns = np.arange(4096) * 1e-3 * 29.7
    values = np.float32(np.random.default_rng(1).normal(size=4096) + 1.5 * (turns % 1 < 0.1))
    values.flags.writeable = False
    return values


@pytest.fixture(scope="session")
def beam(tmp_path_factory):
    """A pulsar of 43.7 Hz at DM 75, in 8,192 spectra of 16 channels."""
    path = tmp_path_factory.mktemp("beam") / "beam.fil"
    flags = "--spin 43.7 --dm 75 --snr 30 --samples 8192 --sample-time-us 512 --channels 16"
    support.periastron("simulate", *flags.split(), "--centre-mhz", 1000, "-o", path)
    return path
