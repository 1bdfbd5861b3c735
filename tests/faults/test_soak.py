"""Kills searches at random moments and damages their checkpoints. `make soak` does it at length."""

import itertools
import os
import random
import signal
import time
from pathlib import Path

import pytest
from rig import CHECKPOINTING, GPU, ONE_AT_A_TIME, Rig, fault, host_fault, pose, sound_trace
from support import TESTDATA, case_flags, periastron

IS_FULL = os.environ.get("PERIASTRON_SOAK") == "full"
ON_THE_CPU = ("--engine", "cpu", *CHECKPOINTING)


def kill_at_random(rig, generator, span_s, device_share):
    """One start. Most kills are timed from the engine's opening, where there is work to lose."""
    on_device = generator.random() < device_share
    flags = ["--engine", "opencl" if on_device else "cpu", "--nthreads", generator.randint(1, 3)]
    flags += ["-c", "saved", "--checkpoint-interval", generator.choice([0, 0, 0.01])]
    settings = pose(type=GPU) if generator.random() < 0.5 else {}
    waits_for_engine, delay_s = generator.random() < 0.8, generator.uniform(0, span_s)
    process = rig.start(settings, *flags)
    while waits_for_engine and (line := process.stderr.readline()) and "Engine:" not in line:
        assert "damaged" not in line
    time.sleep(delay_s * (4 if on_device else 1))
    process.kill()
    return rig.wait(process), on_device


@pytest.mark.unsanitized
@pytest.mark.parametrize(("n_pairs", "device_share"), [(1, 0), (3, 0), (1, 0.4), (4, 0.3)])
def test_killed_tasks_end_with_the_same_rows(tmp_path, n_pairs, device_share):
    generator = random.Random(f"{n_pairs} {device_share}")
    sound_trace()
    rig = Rig(tmp_path, 60, n_pairs, flags=["-W", "-l", "zaps"])
    started_s = time.monotonic()
    rig.search({}, *ON_THE_CPU)
    span_s = (time.monotonic() - started_s) / 3
    n_kills = n_device_kills = n_tasks = 0
    while n_kills < (250 if IS_FULL else 4):
        exit_code, on_device = kill_at_random(rig, generator, span_s, device_share)
        if exit_code == -signal.SIGKILL:
            n_kills, n_device_kills = n_kills + 1, n_device_kills + on_device
            assert "damaged" not in rig.log and "cannot be trusted" not in rig.log, rig.log
            continue
        rig.check_rows(exit_code)
        rig.clear()
        n_tasks += 1
        span_s *= 0.98  # So that a machine that has become quicker still gets its kills.
    rig.check_rows(rig.attempt({}, *ON_THE_CPU))
    print(f"{n_kills} kills ({n_device_kills} on the device) in {n_tasks + 1} tasks; none lost")


def crash_half_way(rig):
    crash = ONE_AT_A_TIME | fault("crash", sound_trace().kernels[0], first=12)
    assert rig.attempt(crash, *CHECKPOINTING) == -signal.SIGKILL
    return rig.checkpoint.read_bytes()


@pytest.mark.unsanitized
def test_a_checkpoint_moves_between_engines(tmp_path):
    rig = Rig(tmp_path, 30)
    crash_half_way(rig)
    rig.search({}, *ON_THE_CPU)
    assert "Resuming" in rig.log and not rig.warnings

    for first in itertools.count(1):
        rig.attempt(host_fault("kill", first), *ON_THE_CPU)
        if rig.checkpoint.exists():
            break
    rig.search({}, "-c", "saved", "--no-fallback")
    assert "Resuming" in rig.log and not rig.warnings


@pytest.mark.unsanitized
def test_a_checkpoint_cut_or_flipped_at_any_offset_is_reported(tmp_path):
    """A narrow band keeps the file short. tests/search flips every bit of a long one."""
    rig = Rig(tmp_path, flags=["-f", "7", "-B", "10"])
    whole = crash_half_way(rig)
    assert 100 < len(whole) < 1500
    generator = random.Random(3)
    offsets = range(len(whole)) if IS_FULL else generator.sample(range(len(whole)), 8)
    for offset in offsets:
        flipped = bytearray(whole)
        flipped[offset] ^= 1 << generator.randrange(8)
        for damaged in (whole[:offset], flipped):
            rig.checkpoint.write_bytes(damaged)
            rig.search({}, "--engine", "cpu", "-c", "saved")
            [warning] = rig.warnings
            assert "saved" in warning and "damaged" in warning and "Resuming" not in rig.log
    print(f"{2 * len(offsets)} damaged checkpoints of {len(whole)} bytes; no row changed")


def test_a_checkpoint_of_format_1_still_resumes(tmp_path):
    """Release 1.0.0 wrote the file, part way through testdata/five. Never make it anew."""
    saved, result = tmp_path / "saved", tmp_path / "out"
    saved.write_bytes(Path(__file__).with_name("five-format-1.checkpoint").read_bytes())
    log = periastron(*case_flags("five"), "-o", result, "-c", saved, "--engine", "cpu").stderr
    assert "Resuming from checkpoint" in log and "[WARN ]" not in log
    periastron("validate", "--tolerance", "1e-4", result, TESTDATA / "five" / "reference.cand")
