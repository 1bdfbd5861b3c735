"""`survey --estimate` foretells the survey from the headers."""

import json
import os
import re
import subprocess
import sys

import pytest
from series_files import simulate
from support import PROGRAM, periastron

QUICK = ["--dm", "0:600:25", "--no-orbits", "--fold", 1, "--engine", "cpu", "--nthreads", 2]


def estimate(*arguments, **more):
    return json.loads(periastron("survey", *arguments, "--estimate", **more).stdout)


def peak_mib(*arguments):
    # From a small process, since a child's peak begins at its parent's size.
    script = (
        "import os, sys; child = os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]);"
        "_, status, usage = os.wait4(child, 0); print(usage.ru_maxrss); sys.exit(status > 0)"
    )
    command = [sys.executable, "-S", "-c", script, PROGRAM, "survey", *map(str, arguments)]
    return int(subprocess.check_output(command).split()[-1]) / 1024


@pytest.fixture(scope="module")
def beam(tmp_path_factory):
    path = tmp_path_factory.mktemp("beam") / "a.fil"
    return simulate(path, samples=1 << 16, sample_time_us=128, channels=64, spin=31.7, dm=400)


@pytest.fixture(scope="module")
def huge_beam(beam):
    """A header, and a hole where 2^26 spectra would be."""
    path = beam.with_name("huge.fil")
    header = beam.read_bytes()[: -(64 << 16)]
    path.write_bytes(header)
    os.truncate(path, len(header) + (64 << 26))
    return path


def test_it_writes_nothing_and_its_parts_add_up(beam, tmp_path):
    flags = [*QUICK, "--engine", "opencl", "-o", "out"]
    found = estimate(beam, *flags, cwd=tmp_path, env={"XDG_CACHE_HOME": str(tmp_path)})
    assert not any(tmp_path.iterdir())
    assert found["trials"] == 25 and found["engine"] == "opencl"
    parts = [found[f"{part}_seconds"] for part in ["reading", "searching", "finishing"]]
    assert min(parts) > 0 and sum(parts) == pytest.approx(found["seconds"], abs=0.002)


def test_its_memory_holds_the_beam_whole(beam, tmp_path):
    found = estimate(beam, *QUICK)
    limit = found["host_memory_mib"]
    assert found["device_memory_mib"] == 0
    log = periastron("survey", beam, *QUICK, "--memory-limit", limit, "-o", tmp_path).stderr
    assert "held whole, and read once" in log
    assert f"estimated time {found['seconds']:.0f} s" in log
    assert estimate(beam, *QUICK, "--memory-limit", 10 * limit) == found


@pytest.mark.unsanitized
@pytest.mark.parametrize("dms", ["0:600:25", pytest.param("0:150:0.05", marks=pytest.mark.long)])
def test_its_memory_bounds_the_peak(beam, tmp_path, dms):
    arguments = [beam, *QUICK, "--dm", dms, "--length", 2, "-o", tmp_path]
    limit = estimate(*arguments)["host_memory_mib"]
    assert limit / 4 < peak_mib(*arguments, "--memory-limit", limit) <= limit


def test_it_grows_with_the_beam_and_falls_with_the_means(huge_beam):
    whole = estimate(huge_beam, *QUICK)
    levels_mib = 2 * 64 << 6
    assert levels_mib < whole["host_memory_mib"] < 3 * levels_mib
    on_gpu = estimate(huge_beam, *QUICK, "--engine", "opencl")
    assert on_gpu["device_memory_mib"] > levels_mib
    assert on_gpu["host_memory_mib"] < whole["host_memory_mib"]
    assert on_gpu["seconds"] < whole["seconds"]
    assert estimate(huge_beam, *QUICK, "--nthreads", 1)["seconds"] > 1.5 * whole["seconds"]
    in_parts = estimate(huge_beam, *QUICK, "--memory-limit", levels_mib)
    assert in_parts["host_memory_mib"] == levels_mib and in_parts["seconds"] > whole["seconds"]


def test_shares_cost_about_the_same(huge_beam):
    flags = [*QUICK, "--dm", "0:600:1"]
    shares = [estimate(huge_beam, *flags, "--share", f"{k}/4") for k in range(1, 5)]
    whole = estimate(huge_beam, *flags)
    assert sum(share["trials"] for share in shares) == whole["trials"] == 601
    for share in shares:
        assert share["searching_seconds"] == pytest.approx(whole["searching_seconds"] / 4, rel=0.05)
        assert share["finishing_seconds"] == 0


def test_it_refuses_what_the_survey_would(beam):
    log = periastron("survey", beam, *QUICK, "--memory-limit", 1, "--estimate", expect=4).stderr
    assert re.search(r"need \d+ MiB of memory", log)
    assert "needs --dm" in periastron("survey", beam, "--estimate", expect=4).stderr
