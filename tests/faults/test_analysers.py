"""The kernels under Oclgrind, and the threads under ThreadSanitizer."""

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest
from rig import CHECKPOINTING, GPU, NO_MEMORY, WHITENED, Rig, fault, pose, sound_trace
from support import BUILD, UNDER_TSAN, built_with_tsan

pytestmark = pytest.mark.long


def under_oclgrind(tmp_path):
    [driver] = Path("/usr/lib").glob("**/liboclgrind-rt-icd.so")
    return {
        "OCL_ICD_VENDORS": str(driver),
        "OCLGRIND_CHECK_API": "1",
        "OCLGRIND_DATA_RACES": "1",
        "OCLGRIND_LOCAL_MEM_SIZE": "131072",
        "XDG_CACHE_HOME": str(tmp_path),
    }


@pytest.mark.parametrize(
    ("kernels", "n_samples", "values"),
    [
        ("portable", 32768, "float16"),
        ("wide", 16384, "float32"),
        ("lean", 32768, "float16"),
        ("clfft", 16384, "float32"),
    ],
)
def test_the_kernels_are_clean_under_oclgrind(tmp_path, kernels, n_samples, values):
    """As a driver, since the `oclgrind` command serves only programs that link OpenCL. It is slow,
    so the run is cut off once the known-answer test has been passed."""
    rig = Rig(tmp_path, n_templates=1, n_samples=n_samples, flags=WHITENED)
    settings = under_oclgrind(tmp_path)
    settings |= pose(type=GPU, doubles=0) | fault("crash", "resample", first=2)
    assert rig.attempt(settings, "--kernels", kernels) == -signal.SIGKILL, rig.log
    ours_or_compilers = r"\[.*|\d+ warnings generated\."
    for line in rig.log.splitlines():
        assert re.fullmatch(ours_or_compilers, line), rig.log[:4000]
    assert not rig.warnings and "Oclgrind" in rig.engines[0]
    assert f"{kernels} kernels, {values}" in rig.engines[0]


@pytest.mark.parametrize("tests", ["long_opencl_doubles_in_brief", "long_opencl_beam_in_brief"])
def test_the_other_kernels_are_clean_under_oclgrind(tmp_path, tests):
    done = subprocess.run(
        [BUILD / "unit_tests", tests],
        # Inlining leaves marks that Oclgrind cannot run.
        env=os.environ | under_oclgrind(tmp_path) | {"OCLGRIND_BUILD_OPTIONS": "-fno-inline"},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr[:4000]
    assert re.fullmatch(r"(\d+ warnings? generated\.\n)*", done.stderr), done.stderr[:4000]


def test_the_threads_are_clean_under_tsan(tmp_path):
    sound_trace()
    program = built_with_tsan("slim/periastron")
    rig = Rig(tmp_path, n_pairs=3, flags=["-W", "-l", "zaps"])
    impatient = {"PERIASTRON_DEVICE_DEADLINE": "10"}
    for engine, settings in [
        ("cpu", {}),
        ("opencl", pose(type=GPU)),
        ("opencl", fault("error", "clEnqueueNDRangeKernel", first=30, count=2, code=NO_MEMORY)),
        ("opencl", fault("lose", "clFlush", first=5)),
        ("opencl", fault("stall", "clFlush", first=5) | impatient),
    ]:
        flags = ["--engine", engine, "--nthreads", 4, *CHECKPOINTING]
        rig.check_rows(
            rig.wait(rig.start(UNDER_TSAN | settings, *flags, program=program)), settings
        )
        assert "ThreadSanitizer" not in rig.log
        rig.clear()
