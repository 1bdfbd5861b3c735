"""The same rows from OpenCL implementations that share no code with the usual one's."""

import re
from pathlib import Path

import pytest
from faults.rig import GPU, LAYER, pose
from packages import conda_package, debian_package
from search.test_same_rows import ON_THE_CPU, ON_THE_DEVICE, search, usual_rows
from support import TESTDATA, case_flags, periastron, rows_of

pytestmark = pytest.mark.long


def intel_cpu_runtime():
    prefix = conda_package("intel-opencl-rt")
    return {
        "OCL_ICD_VENDORS": str(prefix / "etc/OpenCL/vendors"),
        "LD_PRELOAD": str(prefix / "lib/libstdc++.so.6"),  # Newer than the system's.
    }


def rusticl():
    """Mesa's, on the CPU."""
    if not Path("/usr/lib/clc/spirv64-mesa3d-.spv").exists():
        pytest.skip("needs the packages libclc-15 and libllvmspirvlib15")
    (library,) = debian_package("mesa-opencl-icd").rglob("libRusticlOpenCL.so.1")
    return {"OCL_ICD_VENDORS": str(library), "RUSTICL_ENABLE": "llvmpipe", "LP_CL": "1"}


@pytest.mark.parametrize(
    ("driver", "name", "kernels", "case"),
    [
        (intel_cpu_runtime, "Intel", "lean", "plain"),
        (intel_cpu_runtime, "Intel", "portable", "bright"),
        (rusticl, "llvmpipe", "lean", "plain"),
        (rusticl, "llvmpipe", "portable", "plain"),
    ],
)
def test_identical_rows(driver, name, kernels, case, tmp_path):
    """As a GPU, so that float16 is used where the data allow."""
    env = driver() | {"OPENCL_LAYERS": str(LAYER)} | pose(type=GPU)
    assert name in periastron("devices", env=env).stdout
    flags = [*ON_THE_DEVICE, "--kernels", kernels, "-o", tmp_path / "out"]
    log = periastron(*case_flags(case), *flags, env=env).stderr
    assert f"{kernels} kernels" in log and "[WARN" not in log, log
    assert rows_of(tmp_path / "out") == usual_rows(case)


@pytest.mark.parametrize("driver", [intel_cpu_runtime, rusticl])
def test_identical_rows_in_stages(driver):
    flags = ["-i", TESTDATA / "plain/input.binary", "--stages", "--depth", 0.01]
    assert search(flags, *ON_THE_DEVICE, env=driver()) == search(flags, *ON_THE_CPU) != []


def test_a_device_on_which_only_clfft_fails_is_sound():
    """Intel's compiler refuses clFFT's kernels."""
    text = periastron("selftest", "--engine", "opencl", env=intel_cpu_runtime()).stdout
    assert re.findall(r"^  (\w+) +ok", text, re.M)[:3] == ["portable", "wide", "lean"]
    assert "Sound: " in text
