"""The kernels under Oclgrind, and the threads under ThreadSanitizer."""

import os
import subprocess

import pytest
from rig import CHECKPOINTING, GPU, NO_MEMORY, Rig, fault, pose, sound_trace
from support import BUILD, PROGRAM, ROOT

pytestmark = pytest.mark.long


@pytest.mark.parametrize(("kernels", "n_samples"), [("portable", 32768), ("wide", 16384)])
def test_the_kernels_are_clean_under_oclgrind(tmp_path, kernels, n_samples):
    """One in float16 and one in float32."""
    rig = Rig(tmp_path, n_templates=1, n_samples=n_samples)
    report = tmp_path / "report"
    checks = ["--check-api", "--data-races", "--local-mem-size", "131072", "--log", report]
    flags = ["--engine", "opencl", "--no-fallback", "--kernels", kernels]
    done = subprocess.run(
        ["oclgrind", *checks, PROGRAM, *rig.command, *flags],
        cwd=tmp_path,
        env={**os.environ, "PERIASTRON_DEVICE_DEADLINE": "3000", "XDG_CACHE_HOME": str(tmp_path)},
        capture_output=True,
        text=True,
        check=False,
    )
    assert report.read_text() == ""
    assert done.returncode == 0 and "Oclgrind" in done.stderr and "WARN" not in done.stderr
    assert f"{kernels} kernels, float{16 if n_samples > 16384 else 32}" in done.stderr
    assert rig.rows() == rig.right_rows


def test_the_threads_are_clean_under_tsan(tmp_path):
    sound_trace()
    program = BUILD / "threads" / "slim" / "periastron"
    variables = [f"BUILD={BUILD}/threads", "CC=clang", "CFLAGS=-O1 -g1 -fsanitize=thread"]
    subprocess.run(["make", "-s", *variables, "slim"], cwd=ROOT, check=True)
    rig = Rig(tmp_path, n_pairs=3, flags=["-W", "-l", "zaps"])
    # TSan cannot see how libraries that were built without it keep their own threads in step.
    common = {"TSAN_OPTIONS": "halt_on_error=1 ignore_noninstrumented_modules=1"}
    impatient = {"PERIASTRON_DEVICE_DEADLINE": "10"}
    for engine, settings in [
        ("cpu", {}),
        ("opencl", pose(type=GPU)),
        ("opencl", fault("error", "clEnqueueNDRangeKernel", first=30, count=2, code=NO_MEMORY)),
        ("opencl", fault("lose", "clFlush", first=5)),
        ("opencl", fault("stall", "clFlush", first=5) | impatient),
    ]:
        flags = ["--engine", engine, "--nthreads", 4, *CHECKPOINTING]
        rig.check_rows(rig.wait(rig.start(common | settings, *flags, program=program)), settings)
        assert "ThreadSanitizer" not in rig.log
        rig.clear()
