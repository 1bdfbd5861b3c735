"""`periastron devices` and `periastron selftest`."""

import re

import pytest
from faults.rig import BUILD_FAILED, GPU, LAYER, fault, pose
from support import periastron

HANGING = {**fault("hang", "clGetDeviceInfo"), "PERIASTRON_DEVICE_DEADLINE": "0.5"}


def run(*arguments, settings=None, expect=0):
    layer = {"OPENCL_LAYERS": str(LAYER)} if settings else {}
    return periastron(*arguments, env={**layer, **(settings or {})}, expect=expect, timeout=900)


def verdicts(done):
    return dict(re.findall(r"^  (\w+) +(ok|FAILED|skipped|unusable)", done.stdout, re.MULTILINE))


def without(library, folder):
    (folder / library).touch()
    return {"LD_LIBRARY_PATH": str(folder)}


def test_devices_lists_limits_and_variants():
    settings = pose(
        type=GPU, name="Small card", memory=512 << 20, largest_buffer=128 << 20, local_memory=32768
    )
    text = " ".join(run("devices", settings=settings).stdout.split())
    assert "Device 0: Small card (GPU" in text
    assert "Memory 512 MiB" in text and "Largest buffer 128 MiB Local memory 32 KiB" in text
    assert "portable yes wide no: the wide kernels need 64 KiB" in text and "clfft yes" in text
    assert "--engine auto takes device 0: Small card." in text


def test_devices_says_why_auto_takes_the_cpu():
    text = run("devices", settings=pose(type=2)).stdout
    assert "--engine auto takes the CPU: no GPU" in text
    assert "--engine opencl takes device 0" in text
    text = run("devices", settings=pose(type=GPU, version="OpenCL 1.0 old")).stdout
    assert "Cannot be used: it needs OpenCL 1.1" in text
    assert "--engine auto takes the CPU: no GPU can be used" in text


@pytest.mark.parametrize("extensions", ["cl_khr_icd", "cl_khr_icd cles_khr_int64"])
def test_the_embedded_profile_needs_long_integers(extensions):
    text = run("devices", settings=pose(profile="EMBEDDED_PROFILE", extensions=extensions)).stdout
    assert ("Cannot be used: it needs 64-bit integers" in text) == ("int64" not in extensions)


def test_a_missing_clfft_is_no_fault(tmp_path):
    settings = without("libclFFT.so.2", tmp_path)
    assert re.search("clfft +no: no clFFT library", run("devices", settings=settings).stdout)


@pytest.mark.parametrize("missing", ["library", "platform", "device"])
def test_a_machine_without_opencl_is_sound(missing, tmp_path):
    settings = {
        "library": without("libOpenCL.so.1", tmp_path),
        "platform": {"OCL_ICD_VENDORS": str(tmp_path / "none")},
        "device": fault("error", "clGetDeviceIDs", count=0, code=-1),
    }[missing]
    text = run("devices", settings=settings).stdout
    assert f"no OpenCL {missing}" in text and "--engine auto takes the CPU" in text
    text = run("selftest", settings={**settings, "PERIASTRON_VECTORS": "plain"}).stdout
    assert f"no OpenCL {missing}" in text and "Sound: 1 passed, 0 failed." in text
    assert "NOT SOUND" in run("selftest", "--engine", "opencl", settings=settings, expect=5).stdout


def test_a_hanging_driver_is_reported():
    assert "the driver hangs" in run("devices", settings=HANGING, expect=5).stderr
    text = run("selftest", "--engine", "opencl", settings=HANGING, expect=5).stdout
    assert "FAILED: OpenCL: the driver hangs" in text


def test_selftest_of_the_cpu():
    done = run("selftest", "--engine", "cpu", "--nthreads", 3)
    assert done.stdout.startswith("Periastron 1.") and "threads: 3" in done.stdout
    widest = re.search(r"(\w+) code", done.stdout)[1]
    levels = ["plain", "avx2", "avx512"]
    assert verdicts(done) == dict.fromkeys(levels[: levels.index(widest) + 1], "ok")
    assert len(set(re.findall(r"digest (\w{8})", done.stdout))) == 1
    assert "Device" not in done.stdout and done.stderr == ""


def test_selftest_does_not_fall_back():
    settings = fault("error", "clBuildProgram", count=0, code=BUILD_FAILED)
    done = run("selftest", "--engine", "opencl", settings=settings, expect=5)
    assert verdicts(done) == {"portable": "FAILED"}
    assert "CL_BUILD_PROGRAM_FAILURE" in done.stdout and "NOT SOUND" in done.stdout


@pytest.mark.parametrize("flags", [("-D", 99), ("--kernels", "wide")])
def test_selftest_fails_if_nothing_fits_its_flags(flags):
    settings = {**pose(local_memory=32768), "PERIASTRON_VECTORS": "plain"}
    text = run("selftest", *flags, settings=settings, expect=5).stdout
    assert "no usable device fits the flags" in text


@pytest.mark.parametrize("command", ["devices", "selftest"])
def test_flags(command):
    assert run(command, "--help").stdout.startswith(f"Usage: periastron {command}")
    for flags in (["--bogus"], ["extra"], ["--kernels", "bogus"]):
        assert flags[0] in run(command, *flags, expect=4).stderr


@pytest.mark.long
def test_selftest_of_every_variant():
    found = verdicts(run("selftest"))
    assert found["plain"] == found["portable"] == found["lean"] == found["clfft"] == "ok"
    assert found["wide"] in ("ok", "skipped")


@pytest.mark.long
def test_selftest_shows_a_failure_that_the_search_survives():
    settings = fault("error", "clBuildProgram", code=BUILD_FAILED)
    flags = ["--engine", "opencl", "--kernels", "portable"]
    text = run("selftest", *flags, settings=settings, expect=5).stdout
    assert "right only after a retry" in text and "CL_BUILD_PROGRAM_FAILURE" in text


@pytest.mark.long
def test_a_failure_of_clfft_alone_leaves_the_device_sound():
    settings = fault("error", "pack_for_library", count=0) | pose(local_memory=16384)
    done = run("selftest", "--engine", "opencl", settings=settings)
    assert verdicts(done)["clfft"] == "unusable" and "Sound: 1 passed, 0 failed." in done.stdout
    run("selftest", "--engine", "opencl", "--kernels", "clfft", settings=settings, expect=5)
