"""Devices that report success and return wrong numbers."""

import re

import pytest
from rig import (
    CHECKPOINTING,
    GPU,
    ONE_AT_A_TIME,
    WHITENED,
    Rig,
    fault,
    pose,
    some_or_all,
    sound_trace,
)
from support import ROOT

unsanitized = pytest.mark.unsanitized


def series_buffer(trace):
    return max(trace.inputs, key=lambda number: trace.sizes[number])


def blindness(first):
    """From then on the screen is told to look nowhere, and passes its own checks."""
    trace = sound_trace()
    settings = fault("blind", trace.kernels[-1], first=first, buffer=trace.inputs[-1])
    return ONE_AT_A_TIME | settings


def test_no_kernel_uses_fast_functions_or_prints():
    for path in (ROOT / "kernels").glob("*.cl"):
        assert not re.search(r"\b(native_\w+|half_(sin|cos|sqrt)|printf)\s*\(", path.read_text())
    assert "-cl-fast-relaxed-math" not in (ROOT / "src/opencl/program.c").read_text()


@unsanitized
def test_the_log_names_the_driver_and_a_digest_that_every_engine_shares(tmp_path):
    sound_trace()
    rig = Rig(tmp_path)
    rig.search(pose(driver="31.4.15"))
    digest = re.search(r"digest \w{8}", rig.log)[0]
    assert "driver 31.4.15" in rig.engines[0] and len(rig.log.splitlines()) <= 4
    rig.search({}, "--engine", "cpu")
    assert digest in rig.log


def spoilings(trace):
    """Each kernel left out; each buffer spoilt before each kernel, or once if it is only read."""
    cases = [fault("skip", kernel, first=4) for kernel in trace.kernels]
    for buffer, flags in enumerate(trace.flags):
        is_work_buffer = flags == trace.flags[0]
        for kernel in trace.kernels if is_work_buffer else trace.kernels[:1]:
            cases += [fault(kind, kernel, first=4, buffer=buffer) for kind in ("zero", "garble")]
    return cases


def sweep(rig, cases, posture):
    n_noticed = 0
    for settings in cases:
        rig.search(posture | settings)
        assert rig.trace.n_faults == 1
        n_noticed += bool(rig.warnings)
    print(f"{len(cases)} spoilt runs gave the right rows; {n_noticed} had to be repaired")
    assert n_noticed > 0


@some_or_all("choose")
def test_any_buffer_may_be_spoilt_and_any_kernel_skipped(tmp_path, choose):
    sweep(Rig(tmp_path, 5), choose(spoilings(sound_trace()), 6), ONE_AT_A_TIME)


@pytest.mark.long
def test_the_checks_also_hold_in_float16(tmp_path):
    rig = Rig(tmp_path, 5, n_samples=32768, flags=WHITENED)
    posture = ONE_AT_A_TIME | pose(type=GPU)
    rig.search(posture)
    assert "float16" in rig.engines[-1] and not rig.warnings
    sweep(rig, spoilings(rig.trace)[::3], posture)


@unsanitized
def test_a_device_that_is_wrong_from_the_start_gets_no_work(tmp_path):
    trace = sound_trace()
    rig = Rig(tmp_path)
    settings = fault("dim", trace.kernels[0], buffer=series_buffer(trace))
    rig.search(ONE_AT_A_TIME | settings, "--no-fallback")
    [warning] = rig.warnings
    assert "failed a known-answer test" in warning and rig.templates_kept() == 0


@pytest.mark.long
def test_a_device_that_goes_blind_loses_only_the_work_since_its_last_check(tmp_path):
    rig = Rig(tmp_path, 130)
    rig.search(blindness(first=115))
    assert len(rig.warnings) == 1 and rig.fell_back("known-answer test", "missing"), rig.log
    assert 90 <= rig.templates_kept() < 115


def test_blindness_in_the_last_templates_is_caught_before_the_result(tmp_path):
    rig = Rig(tmp_path)
    rig.search(blindness(first=10))
    assert rig.fell_back("known-answer test")


@unsanitized
def test_no_checkpoint_holds_unchecked_work(tmp_path):
    rig = Rig(tmp_path)
    assert rig.attempt(blindness(first=9), *CHECKPOINTING, "--no-fallback") == 5
    rig.search({}, *CHECKPOINTING, "--engine", "cpu")
    assert "Resuming" in rig.log and not rig.warnings


@unsanitized
def test_a_device_that_goes_blind_and_then_dies_is_not_believed(tmp_path):
    rig = Rig(tmp_path)
    rig.search(blindness(first=5) | {"FAULT_DIES_AFTER": str(4 * len(sound_trace().kernels))})
    assert rig.fell_back("CL_OUT_OF_RESOURCES") and rig.templates_kept() == 0


def passing_swell(first):
    """One template's sums are too high, and agree with each other."""
    trace = sound_trace()
    settings = fault("swell", trace.kernels[0], first, buffer=series_buffer(trace), heals=1)
    return ONE_AT_A_TIME | settings


def test_plausible_sums_between_two_checks_do_not_bear_recomputing(tmp_path):
    """A swell can be harmless: its batch may be redone because it raised the spectrum's peak."""
    rig = Rig(tmp_path)
    for first in range(5, 14):
        rig.search(passing_swell(first))
        if rig.warnings:
            break
    assert rig.fell_back("did not bear recomputing") and rig.templates_kept() == 0


@unsanitized
def test_a_later_start_stays_off_a_device_that_lied(tmp_path):
    rig = Rig(tmp_path)
    assert rig.attempt(blindness(first=6), "-c", "saved", "--no-fallback") == 5
    rig.search({}, "-c", "saved")
    assert rig.fell_back("wrong numbers earlier") and not rig.trace.calls
