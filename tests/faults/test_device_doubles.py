"""Faults while the device whitens and sums the finalists, whose numbers reach the rows."""

import re
import signal
import subprocess

import numpy as np
import pytest
from rig import (
    BUILD_FAILED,
    CHECKPOINTING,
    GPU,
    NO_MEMORY,
    WHITENED,
    Rig,
    every_call,
    fail_calls,
    fault,
    pose,
    some_or_all,
    sound_trace,
)
from support import BUILD, ROOT
from telescope_files import write_sigproc

# A device that is the CPU leaves this work to the host.
CARD = pose(type=GPU)
ON_HOST = "going on with whitening and the finalists on the host"
KERNELS = {
    name
    for path in (ROOT / "kernels").glob("exact_*.cl")
    for name in re.findall(r"^KERNEL (\w+)\(", path.read_text(), re.M)
}
# Numbered in the order of their making.
DATA, SPARE, SAMPLES = 0, 1, 2
MIB = 1 << 20
unsanitized, long = pytest.mark.unsanitized, pytest.mark.long
each_whitening = pytest.mark.parametrize("whitening", ["median", "curve"])


def make_rig(folder, whitening="median", n_templates=4, n_pairs=1):
    """After one undisturbed search, whose trace it keeps as `sound`."""
    sound_trace()
    if whitening == "median":
        rig = Rig(folder, n_templates, n_pairs, flags=WHITENED)
    else:
        generator = np.random.default_rng(3)
        series = generator.normal(size=16384) + np.cumsum(generator.normal(0, 0.05, 16384))
        series += 0.6 * (np.arange(16384) * 0.0371 % 1 < 0.1)
        write_sigproc(folder / "in.tim", series[:, None], nbits=32, data_type=2, refdm=10.0)
        rig = Rig(folder, n_templates, n_pairs, inputs=["in.tim"] * n_pairs)
    rig.search(CARD, "--no-fallback")
    assert not rig.warnings and "fft_pass" in rig.trace.calls, rig.log
    rig.sound = rig.trace
    return rig


def launches(trace):
    return [(name, k) for name in trace.kernels for k in range(1, trace.calls[name] + 1)]


def sweep(rig, cases):
    """Returns how many were noticed."""
    n_noticed = 0
    for settings in cases:
        rig.search(CARD | settings)
        assert rig.trace.n_faults >= 1, settings
        n_noticed += bool(rig.warnings)
    print(f"{len(cases)} spoilt runs gave the right rows; {n_noticed} had to be repaired")
    return n_noticed


@long
def test_the_sweeps_reach_every_kernel(tmp_path):
    seen = set()
    for whitening in ("median", "curve"):
        (tmp_path / whitening).mkdir()
        seen |= set(make_rig(tmp_path / whitening, whitening).sound.kernels)
    assert len(KERNELS) > 10 and seen >= KERNELS


@each_whitening
@some_or_all("choose")
def test_any_launch_may_be_skipped_and_any_buffer_spoilt(tmp_path, whitening, choose):
    rig = make_rig(tmp_path, whitening)
    cases = [fault("skip", name, k) for name, k in launches(rig.sound)]
    cases += [fault("skip", name, count=0) for name in rig.sound.kernels]
    for number, name in enumerate(name for name in rig.sound.kernels if name in KERNELS):
        for buffer in range(len(rig.sound.sizes)):
            kind = ("zero", "garble")[(number + buffer) % 2]
            cases.append(fault(kind, name, rig.sound.calls[name], buffer=buffer))
    assert sweep(rig, choose(cases, 4)) > 0


@each_whitening
@some_or_all("choose")
def test_one_bit_may_flip_for_good_or_for_one_launch(tmp_path, whitening, choose):
    """A sign keeps the energy, and the other bit changes a value by a thousandth."""
    rig = make_rig(tmp_path, whitening)
    cases = [
        fault("flip", name, k, buffer=buffer, bit=64 * 4321 + bit, heals=heals)
        for name, k in launches(rig.sound)
        if name in KERNELS
        for buffer in (DATA, SPARE, SAMPLES)
        for bit, heals in [(63, k % 2), (42, 1)]
    ]
    assert sweep(rig, choose(cases, 5)) > 0


@unsanitized
@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        (fault("flip", "fft_pass", 3, buffer=DATA, bit=64 * 4321 + 63), "not that of its series"),
        (fault("skip", "running_medians", 1), "two scalings"),
        (fault("flip", "narrow_series", 2, buffer=SAMPLES, bit=64 * 99), "series was altered"),
        (fault("skip", "narrow_series", 1), "series was altered"),
        (fault("skip", "add_blocks"), "altered or left out"),
    ],
)
def test_the_host_takes_over_the_doubles_and_the_device_goes_on_screening(
    tmp_path, settings, complaint
):
    rig = make_rig(tmp_path, n_pairs=2)
    rig.search(CARD | settings, "--no-fallback")
    [warning] = rig.warnings
    assert complaint in warning and ON_HOST in warning and rig.engines[-1].startswith("OpenCL")
    assert rig.trace.calls["level_series"] == 1


@some_or_all("choose")
def test_any_call_may_fail(tmp_path, choose):
    rig = make_rig(tmp_path, n_templates=2)
    fail_calls(rig, CARD, choose(every_call(rig.sound), 5), most_warnings=4)


@long
@pytest.mark.parametrize("kernel", ["fft_pass", "sum_bins"])
def test_a_hang_costs_no_task(tmp_path, kernel):
    rig = make_rig(tmp_path, n_pairs=2)
    rig.search(CARD | fault("hang", kernel) | {"PERIASTRON_DEVICE_DEADLINE": "4"})
    assert len(rig.warnings) == 1 and rig.fell_back("the driver hangs"), rig.log


@unsanitized
def test_without_doubles_or_room_or_a_build_the_host_whitens(tmp_path):
    rig = make_rig(tmp_path)
    for settings, flags in [(pose(doubles=0), ()), ({}, ("--device-memory-limit", 4))]:
        rig.search(CARD | settings, "--no-fallback", *flags)
        assert not rig.warnings and not KERNELS & set(rig.trace.kernels)
    assert max(rig.trace.held) <= 4 * MIB
    rig.search(CARD | fault("error", "clBuildProgram", code=BUILD_FAILED), "--no-fallback")
    assert len(rig.warnings) == 1 and ON_HOST in rig.warnings[0]


@unsanitized
def test_a_shortage_gives_smaller_batches_and_then_the_doubles_memory(tmp_path):
    rig = make_rig(tmp_path)
    rig.search(CARD | {"FAULT_ROOM": str(max(sound_trace().held) + MIB // 2)}, "--no-fallback")
    assert "smaller batches" in rig.warnings[0] and ON_HOST in rig.warnings[-1]


@unsanitized
def test_a_bundle_sets_up_once(tmp_path):
    rig = make_rig(tmp_path, n_pairs=3)
    calls = rig.sound.calls
    assert calls["level_series"] == 3 and calls["clBuildProgram"] == 2
    assert calls["clCreateKernel"] <= len(KERNELS) + len(sound_trace().kernels)


@unsanitized
def test_a_screen_that_goes_blind_in_a_later_series_is_caught(tmp_path):
    rig = make_rig(tmp_path, n_pairs=2)
    last = rig.sound.calls["screen_sums"]
    ranges = rig.sound.inputs[-1]
    rig.search(CARD | fault("blind", "screen_sums", last, buffer=ranges))
    assert rig.fell_back("known-answer test"), rig.log


@unsanitized
def test_checkpoints_pass_between_the_devices_whitening_and_the_hosts(tmp_path):
    rig = make_rig(tmp_path, n_templates=30)
    crash = fault("crash", "screen_sums", 9)
    for first, second in [({}, pose(doubles=0)), (pose(doubles=0), {})]:
        assert rig.attempt(CARD | first | crash, *CHECKPOINTING) == -signal.SIGKILL
        rig.search(CARD | second, *CHECKPOINTING)
        assert "Resuming" in rig.log and not rig.warnings


@unsanitized
@pytest.mark.parametrize(
    "settings",
    [
        fault("skip", "measure_knots", 3),
        fault("error", "screen_sums", 4),
        pytest.param(fault("lose", "fft_pass", 30), marks=long),
        pytest.param(fault("error", "resample", 3, code=NO_MEMORY), marks=long),
        pytest.param(fault("skip", "narrow_series", 4), marks=long),
    ],
)
def test_samples_that_are_lost_with_a_context_are_asked_for_again(tmp_path, settings):
    sound_trace()
    done = subprocess.run(
        [BUILD / "unit_tests", "opencl_series_on_a_device"],
        env=Rig(tmp_path, 1).environment(settings),
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0 and " 0 made again" not in done.stdout, done.stdout + done.stderr
