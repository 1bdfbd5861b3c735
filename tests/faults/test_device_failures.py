"""Devices that are missing, small, full or broken, and say so."""

import os
import signal
import subprocess

import pytest
from rig import (
    BUILD_FAILED,
    FALLBACK,
    GPU,
    MAX_LOG_BYTES,
    NO_MEMORY,
    ONE_AT_A_TIME,
    Rig,
    every_call,
    fail_calls,
    fault,
    pose,
    some_or_all,
    sound_trace,
)
from support import PROGRAM, TESTDATA, case_flags, periastron

MIB = 1 << 20
LAUNCH = "clEnqueueNDRangeKernel"
CLFFT = ("--kernels", "clfft")
unsanitized = pytest.mark.unsanitized


@pytest.fixture
def rig(tmp_path):
    sound_trace()
    return Rig(tmp_path)


def test_the_program_links_neither_opencl_nor_clfft():
    libraries = subprocess.check_output(["ldd", PROGRAM], text=True)
    assert "fftw" in libraries and "OpenCL" not in libraries and "clFFT" not in libraries


@pytest.mark.parametrize("missing", ["library", "platform", "device"])
def test_without_opencl_the_cpu_searches(tmp_path, missing):
    rig = Rig(tmp_path)
    (tmp_path / "no-vendors").mkdir()
    settings = {
        "library": rig.without("libOpenCL.so.1"),
        "platform": {"OCL_ICD_VENDORS": str(tmp_path / "no-vendors")},
        "device": fault("error", "clGetDeviceIDs", count=0, code=-1),
    }[missing]
    rig.search(settings)
    assert len(rig.warnings) == 1 and rig.fell_back(f"no OpenCL {missing}"), rig.log
    rig.search(settings, "--engine", "auto")
    assert not rig.warnings and f"Searching on the CPU: no OpenCL {missing}" in rig.log
    assert rig.attempt(settings, "--no-fallback") == 5
    assert f"no OpenCL {missing}" in rig.log and not rig.outputs[0].exists()


@unsanitized
def test_without_clfft_its_lengths_go_to_the_cpu(tmp_path):
    rig = Rig(tmp_path, n_pairs=2, flags=["-P", "1.25"])
    rig.search(rig.without("libclFFT.so.2"))
    assert len(rig.warnings) == 1 and rig.fell_back("no clFFT library"), rig.log


@pytest.mark.parametrize(
    ("facts", "need"),
    [
        ({"version": "OpenCL 1.0 CUDA"}, "needs OpenCL 1.1, and has 'OpenCL 1.0 CUDA'"),
        ({"group_size": 128}, "needs work groups of 256"),
        ({"local_memory": 8192}, "needs 16 KiB of local memory"),
        ({"memory": MIB}, "of device memory, and it has 1;"),
        ({"largest_buffer": 4096}, "in one buffer"),
    ],
)
def test_an_unmet_need_is_named(tmp_path, facts, need):
    gtx_260 = {"type": GPU, "name": "GTX 260", "local_memory": 16384, "largest_buffer": 224 * MIB}
    rig = Rig(tmp_path)
    rig.search(pose(**gtx_260 | facts), "--engine", "auto")
    assert len(rig.warnings) == 1 and rig.fell_back("GTX 260", need), rig.log
    assert not rig.trace.sizes


@pytest.mark.long
def test_a_card_with_little_local_memory_works_through_clfft(rig):
    rig.search(pose(type=GPU, local_memory=16384, version="OpenCL 1.1 PoCL"), "--no-fallback")
    assert not rig.warnings and "clfft kernels" in rig.engines[0]


@pytest.mark.long
@pytest.mark.parametrize("kernels", ["portable", "clfft"])
def test_a_card_of_512_mb_with_192_mib_to_give_takes_a_production_task(tmp_path, kernels):
    rig = Rig(tmp_path)
    rig.write("bank", (TESTDATA / "sample" / "templates.bank").read_text().splitlines()[1])
    rig.command = [*case_flags("sample"), "-t", "bank", "-o", "out0"]
    periastron(*rig.command, "--engine", "cpu", cwd=tmp_path)
    rig.right_rows = rig.rows()
    rig.clear()
    card = pose(type=GPU, memory=512 * MIB, largest_buffer=192 * MIB, local_memory=32768)
    rig.search(card | {"FAULT_ROOM": str(192 * MIB)}, "--kernels", kernels, "--no-fallback")
    assert not rig.warnings and max(rig.trace.held) <= 192 * MIB


@unsanitized
@pytest.mark.parametrize("flags", [(), pytest.param(CLFFT, marks=pytest.mark.long)])
def test_the_memory_limit_is_kept(rig, flags):
    """The layer counts every buffer, clFFT's too, and a step down must not hold two sets."""
    settings = pose(type=GPU) | fault("error", LAUNCH, first=9, code=NO_MEMORY) if not flags else {}
    for limit_mib in [4, 9]:
        rig.search(settings, "--device-memory-limit", limit_mib, *flags)
        assert 0 < max(rig.trace.held) <= limit_mib * MIB, rig.log
    rig.search({}, "--device-memory-limit", 1, *flags)
    assert rig.fell_back("--device-memory-limit allows 1") and not rig.trace.sizes
    assert rig.attempt({}, "--device-memory-limit", 1, "--no-fallback", *flags) == 1


def test_memory_that_runs_out_at_a_launch_gives_smaller_batches_and_then_the_cpu(rig):
    least_bytes = max(sound_trace().held)
    rig.search(pose(type=GPU) | {"FAULT_ROOM": str(least_bytes)}, "--no-fallback")
    assert all("smaller batches" in warning for warning in rig.warnings)
    assert ", 1 a launch" in rig.engines[-1] and rig.warnings
    rig.search({"FAULT_ROOM": str(least_bytes - 1)})
    assert rig.fell_back("device memory ran out", "CL_MEM_OBJECT_ALLOCATION_FAILURE (-4)")


@unsanitized
def test_a_fallback_half_way_keeps_the_work_and_the_bundle_remembers(tmp_path):
    first_kernel = sound_trace().kernels[0]
    rig = Rig(tmp_path, n_templates=30, n_pairs=3)
    rig.search(ONE_AT_A_TIME | fault("error", first_kernel, first=28, count=0, code=NO_MEMORY))
    assert len(rig.warnings) == 1 and rig.fell_back() and 3 <= rig.templates_kept() < 30
    assert rig.trace.n_faults == 1 and len(rig.engines) == 2


@unsanitized
def test_a_failed_build_steps_down_once_for_the_whole_bundle(tmp_path):
    sound_trace()
    rig = Rig(tmp_path, n_pairs=2)
    rig.search(fault("error", "clBuildProgram", code=BUILD_FAILED), "--no-fallback")
    [warning] = rig.warnings
    assert "error: the compiler gave up;" in warning and "portable kernels" in warning
    assert "harmless" not in rig.log and rig.trace.calls["clBuildProgram"] == 2


def test_when_no_build_works_every_rung_is_tried(tmp_path):
    rig = Rig(tmp_path, n_pairs=2)
    settings = fault("error", "clBuildProgram", count=0, code=BUILD_FAILED)
    rig.search(settings)
    assert [warning.split("; ")[-1] for warning in rig.warnings] == [
        "going on with the portable kernels in smaller batches",
        "going on with clFFT",
        f"{FALLBACK}, or to our own FFT at the lengths where that is faster",
    ]
    assert rig.attempt(settings, "--no-fallback") == 5 and "--no-fallback forbids" in rig.log


@pytest.mark.long
def test_clfft_takes_over_from_our_fft(rig):
    library_kernels = sound_trace(*CLFFT).kernels
    own = next(name for name in sound_trace().kernels if name not in library_kernels)
    rig.search(fault("error", own, first=3, count=0), "--no-fallback")
    assert len(rig.warnings) == 2 and "clfft kernels" in rig.engines[-1]


@some_or_all("choose")
def test_any_call_may_fail(tmp_path, choose):
    cases = choose(every_call(sound_trace(n_templates=2)), 6)
    fail_calls(Rig(tmp_path, 2), ONE_AT_A_TIME, cases, most_warnings=3)


@pytest.mark.long
def test_calls_inside_clfft_may_fail(tmp_path):
    own, library = sound_trace(n_templates=2).calls, sound_trace(*CLFFT, n_templates=2)
    inside = ["clCreateProgramWithSource", "clBuildProgram", "clCreateKernel", "clCreateBuffer"]
    cases = [
        (name, k)
        for name, k in every_call(library)
        if name in inside or (name not in own and k <= 6) or (name == LAUNCH and k <= 12)
    ]
    rig = Rig(tmp_path, 2)
    for name, k in cases:
        # Not rig.search(), since clFFT prints a line of its own when it fails.
        rig.check_rows(rig.attempt(fault("error", name, first=k), *CLFFT), (name, k))
        assert len(rig.log) < MAX_LOG_BYTES
        rig.clear()
    print(f"{len(cases)} calls failed, and every result was right")


@unsanitized
def test_four_tasks_on_a_device_with_room_for_two(tmp_path):
    """The first two are frozen while they hold their memory, so that all four surely overlap."""
    sound_trace()
    (tmp_path / "seats").write_text("12")
    settings = {"FAULT_SEATS": str(tmp_path / "seats")}
    rigs = []
    for name in "abcd":
        (tmp_path / name).mkdir()
        rigs.append(Rig(tmp_path / name))
    holders = [rig.start(settings | fault("freeze", LAUNCH, first=20)) for rig in rigs[:2]]
    try:
        for holder in holders:
            os.waitid(os.P_PID, holder.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        for rig in rigs[2:]:
            rig.search(settings)
            assert rig.fell_back("device memory ran out"), rig.log
    finally:
        for holder in holders:
            holder.send_signal(signal.SIGCONT)
    for rig, holder in zip(rigs, holders, strict=False):
        rig.check_rows(rig.wait(holder))
        assert not rig.warnings


def test_a_word_in_place_of_a_number_names_the_setting(tmp_path):
    rig = Rig(tmp_path)
    assert rig.attempt({"PERIASTRON_DEVICE_DEADLINE": "yes"}, "-c", "saved") == 4
    assert "PERIASTRON_DEVICE_DEADLINE" in rig.log and "yes" in rig.log
    assert not rig.journal.exists()
