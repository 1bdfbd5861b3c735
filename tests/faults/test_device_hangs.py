"""Drivers that hang or take the process down."""

import os
import signal
import time

import pytest
from rig import CHECKPOINTING, ONE_AT_A_TIME, Rig, fault, sound_trace

# Short, yet long enough for a warm start on a busy machine.
DEADLINE_S = 4
IMPATIENT = {"PERIASTRON_DEVICE_DEADLINE": str(DEADLINE_S)}
LAUNCH = "clEnqueueNDRangeKernel"
unsanitized, long = pytest.mark.unsanitized, pytest.mark.long


@pytest.fixture
def rig(tmp_path):
    sound_trace()
    return Rig(tmp_path)


def test_a_driver_that_never_wakes(tmp_path):
    rig = Rig(tmp_path)
    rig.search({"PERIASTRON_DEVICE_DEADLINE": "0.5"} | fault("hang", "clGetPlatformIDs"))
    assert len(rig.warnings) == 1 and rig.fell_back("the driver hangs: no answer in 0.5 s")


@unsanitized
@pytest.mark.parametrize(
    ("call", "first"),
    [
        (LAUNCH, 50),
        pytest.param("clCreateContext", 1, marks=long),
        pytest.param("clBuildProgram", 1, marks=long),
        pytest.param("clEnqueueWriteBuffer", 1, marks=long),
        pytest.param("clFlush", 2, marks=long),
        pytest.param("clGetEventInfo", 3, marks=long),
        pytest.param("clFinish", 1, marks=long),
    ],
)
def test_every_wait_has_a_deadline(tmp_path, call, first):
    sound_trace()
    rig = Rig(tmp_path, n_pairs=2)
    rig.search(IMPATIENT | ONE_AT_A_TIME | fault("hang", call, first), *CHECKPOINTING)
    assert len(rig.warnings) == 1 and rig.fell_back("the driver hangs"), rig.log


@unsanitized
def test_a_kernel_that_never_ends_is_awaited_asleep_with_little_queued(rig):
    started_s = time.monotonic()
    rig.search(IMPATIENT | ONE_AT_A_TIME | fault("stall", LAUNCH))
    assert rig.fell_back("the driver hangs")
    assert rig.trace.calls["clGetEventInfo"] < 200 * (time.monotonic() - started_s)
    assert rig.trace.calls["clFlush"] <= 2 and not rig.trace.calls["clFinish"]


@long
def test_time_spent_suspended_is_no_hang(rig):
    process = rig.start(IMPATIENT | fault("freeze", LAUNCH, first=20))
    os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
    time.sleep(DEADLINE_S + 1)
    process.send_signal(signal.SIGCONT)
    rig.check_rows(rig.wait(process))
    assert not rig.warnings


def test_teardown_holds_up_neither_the_result_nor_the_exit(rig):
    rig.search({"PERIASTRON_DEVICE_DEADLINE": "1e6"} | fault("hang", "clFinish"))
    assert not rig.warnings


@unsanitized
def test_the_result_is_on_disk_before_any_teardown(rig):
    rig.attempt(fault("crash", "clReleaseMemObject"))
    assert rig.rows() == rig.right_rows


def test_after_three_crashes_without_progress_the_device_is_left_alone(tmp_path):
    rig = Rig(tmp_path)
    crash = fault("crash", "clCreateProgramWithSource")
    for start in range(3):
        assert rig.attempt(crash, *CHECKPOINTING) == -signal.SIGKILL
        assert ("ended abruptly" in rig.log) == (start > 0)
        assert ("plain kernels" in rig.log) == (start == 2)
    rig.search(crash, *CHECKPOINTING)
    assert rig.fell_back("The last 3 starts") and not rig.trace.calls


@long
def test_crashes_with_progress_between_do_not_count(tmp_path):
    crash = ONE_AT_A_TIME | fault("crash", sound_trace().kernels[0], first=8)
    rig = Rig(tmp_path, 40)
    for _ in range(4):
        assert rig.attempt(crash, *CHECKPOINTING) == -signal.SIGKILL
    rig.search({}, *CHECKPOINTING)
    assert "Resuming" in rig.log and not rig.warnings and rig.engines[0].startswith("OpenCL")


@pytest.mark.parametrize("text", ["", "\0\0\0", "periastron device journal 1: any -1\n9 x\n"])
def test_a_damaged_journal_counts_as_none(tmp_path, text):
    rig = Rig(tmp_path)
    rig.journal.write_text(text)
    rig.search(rig.without("libOpenCL.so.1"), "-c", "saved")
    assert rig.fell_back("no OpenCL library") and "abruptly" not in rig.log
