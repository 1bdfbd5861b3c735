"""Every platform gives Linux's rows, and takes up the others' checkpoints."""

import re
import subprocess

import pytest
from builds import long, program_for, run_to_a_new_checkpoint, templates_resumed
from faults.rig import Rig
from search.test_same_rows import ON_THE_CPU, ON_THE_DEVICE, search, usual_rows
from support import BUILD, case_flags, periastron, rows_of, shared_file

# Each of the three hands a checkpoint to each other one.
RELAY = ["linux", "arm64", "windows", "arm64", "linux", "windows", "linux"]


@pytest.mark.parametrize(
    ("platform", "vectors", "case"),
    [
        *(("windows", "avx512", case) for case in ["plain", "odd", "five", "bright", "sample"]),
        *(("windows", vectors, "five") for vectors in ["plain", "avx2"]),
        *(("arm64", "neon", case) for case in ["plain", "five"]),
        *(long("arm64", "neon", case) for case in ["odd", "bright"]),
        long("arm64", "plain", "five"),
        *(long("old-linux", "avx512", case) for case in ["plain", "odd", "five", "sample"]),
    ],
)
def test_rows_on_the_cpu(platform, vectors, case, tmp_path):
    flags = [*case_flags(case), *ON_THE_CPU, "--nthreads", 2, "-o", tmp_path / "out"]
    log = periastron(*flags, program=program_for(platform), env={"PERIASTRON_VECTORS": vectors})
    assert "[WARN" not in log.stderr and ("neon" in log.stderr) == (vectors == "neon")
    assert rows_of(tmp_path / "out") == usual_rows(case)


@pytest.mark.parametrize("case", ["plain", long("sample")])
def test_rows_on_a_device_under_wine(case):
    assert search(case_flags(case), *ON_THE_DEVICE, program=program_for("windows")) == usual_rows(
        case
    )


def check_relay(flags, cwd, tmp_path, right_rows):
    saved, result = tmp_path / "saved", tmp_path / "out"
    flags = [*flags, *ON_THE_CPU, "--nthreads", "1", "-o", result]
    logs = [run_to_a_new_checkpoint(platform, flags, saved, cwd) for platform in RELAY[:-1]]
    logs.append(periastron(*flags, "-c", saved, cwd=cwd, program=program_for(RELAY[-1])).stderr)
    counts = [templates_resumed(log) for log in logs]
    assert counts == sorted(set(counts)) and "[WARN" not in logs[-1], logs
    assert rows_of(result) == right_rows


def test_a_checkpoint_goes_from_each_platform_to_each_other(tmp_path):
    rig = Rig(tmp_path, n_templates=3000, flags=["-W", "-l", "zaps"])
    check_relay(rig.command[:-2], tmp_path, tmp_path, rig.right_rows[0])


@pytest.fixture
def arecibo():
    folder = shared_file("reference/arecibo")
    return [*(folder / "flags").read_text().split(), "-t", "top.bank"], folder


@pytest.mark.long
@pytest.mark.parametrize("platform", ["windows", "arm64", "old-linux"])
def test_arecibo_work_unit(platform, arecibo, tmp_path):
    flags, folder = arecibo
    if platform == "arm64":  # Each template takes qemu several seconds.
        templates = (folder / "top.bank").read_text().splitlines()
        (tmp_path / "bank").write_text("\n".join(templates[::12]))
        flags += ["-t", tmp_path / "bank"]
    rows = search(flags, *ON_THE_CPU, cwd=folder, program=program_for(platform), timeout=7200)
    assert rows and rows == search(flags, *ON_THE_CPU, cwd=folder)


@pytest.mark.long
def test_arecibo_checkpoint_goes_from_each_platform_to_each_other(arecibo, tmp_path):
    flags, folder = arecibo
    check_relay(flags, folder, tmp_path, search(flags, *ON_THE_CPU, cwd=folder))


@pytest.mark.long
@pytest.mark.parametrize("prefix", ["narrowing", "cpu_sieve", "cpu_kernels_follow", "cpu_keeps"])
def test_neon_loops_against_their_plain_twins(prefix):
    periastron(prefix, program=program_for("arm64", "unit_tests"), timeout=3600)


@pytest.mark.long
def test_old_linux_needs_only_glibc_2_17():
    program_for("old-linux")
    needs = subprocess.check_output(["readelf", "-Vd", BUILD / "old-linux/periastron"], text=True)
    assert max(int(minor) for minor in re.findall(r"GLIBC_2\.(\d+)", needs)) <= 17
    assert not re.search("GLIBCXX|GCC_|RPATH|RUNPATH", needs)
