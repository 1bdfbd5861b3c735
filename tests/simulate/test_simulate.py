import os
import pty
import signal
import subprocess

import numpy as np
import pytest
from series_files import DELAY_S, matched_snr, pulses, read_series, search, simulate
from support import PROGRAM, periastron
from telescope_files import read

LENGTH = 1 << 16
TIMES = np.arange(LENGTH) * 64e-6


@pytest.mark.parametrize("kind", ["bin4", "binary", "dat", "tim"])
def test_a_series_holds_the_pulsar_asked_for(tmp_path, kind):
    pulsar = {"spin": 47.1, "duty": 0.1, "snr": 100, "orbit": "20:0.03:2", "dm": 12.5}
    path = simulate(tmp_path / f"a.{kind}", samples=LENGTH, **pulsar)
    template = pulses(47.1 * (TIMES + 0.03 * np.sin(2 * np.pi * TIMES / 20 + 2)), 0.1)
    assert matched_snr(read_series(path), template) == pytest.approx(100, abs=4)
    assert read(path, count=1)["dm"] == 12.5


@pytest.mark.parametrize(
    "name, flags",
    [("a.fil", []), ("a.FIL", ["--bits", 32]), ("a.wapp", []), ("a.wapp", ["--levels", 9])],
)
def test_spectra_hold_the_dispersed_pulsar(tmp_path, name, flags):
    band = {"samples": 4096, "channels": 16, "bandwidth_mhz": 8, "centre_mhz": 1000}
    path = simulate(tmp_path / name, *flags, spin=30, duty=0.2, dm=200, snr=150, **band)
    record = read(path)
    assert record["start_mjd"] == 55000.25
    assert "WARN" not in record["log"]
    mhz = 1003.75 - 0.5 * np.arange(16)
    arrivals = TIMES[:4096, None] - 200 * DELAY_S * (mhz**-2 - mhz[0] ** -2)
    spectra = record["values"].reshape(4096, 16)
    flat = spectra / spectra.mean(0)
    assert matched_snr(flat.ravel(), pulses(30 * arrivals, 0.2).ravel()) == pytest.approx(
        150, abs=5
    )


@pytest.mark.parametrize("levels", [3, 9])
def test_the_wapp_reader_recovers_the_spectra_that_went_in(tmp_path, levels):
    """At these settings a filterbank gets the same noise, 96 times as strong."""
    band = {"samples": 200, "channels": 200, "bandwidth_mhz": 100, "sample_time_us": 64}
    truth = read(simulate(tmp_path / "a.fil", bits=32, **band))["values"] / 96
    found = read(simulate(tmp_path / "a.wapp", levels=levels, **band))["values"]
    assert (found / found.mean() - truth / truth.mean()).std() < 0.002
    assert found.mean() == pytest.approx(truth.mean(), rel=0.002)


def test_the_search_finds_the_orbit_with_the_same_numbers(tmp_path):
    pulsar = {"spin": 200, "duty": 0.2, "orbit": "100:0.02:1"}
    path = simulate(tmp_path / "a.bin4", duration=32.768, sample_time_us=250, **pulsar)
    best = search(tmp_path, "-i", path, bank="1000 0 0\n100 0.02 4.1416\n100 0.02 1\n")[0]
    assert best[:4] == pytest.approx([200, 100, 0.02, 1], rel=1e-4)
    assert search(tmp_path, "-i", path)[:, 5].max(initial=0) < best[5] / 2


@pytest.mark.parametrize("kind", ["bin4", "fil", "wapp"])
def test_the_seed_alone_decides_the_file(tmp_path, kind):
    def made(**flags):
        return simulate(tmp_path / f"a.{kind}", samples=20000, **flags).read_bytes()

    assert made(seed=5, nthreads=1) == made(seed=5, nthreads=3) != made(seed=6)


@pytest.mark.parametrize("kinds", ["bin4 bin4", "bin4 binary", "bin4 dat", "dat tim", "tim dat"])
def test_injection_adds_a_pulse_far_smaller_than_a_level(tmp_path, kinds):
    before_kind, after_kind = kinds.split()
    before = simulate(tmp_path / f"a.{before_kind}", samples=LENGTH, snr=0, dm=33)
    after = simulate(tmp_path / f"b.{after_kind}", into=before, spin=20, duty=0.1, snr=10)
    added, template = read_series(after) - read_series(before), pulses(20 * TIMES, 0.1)
    shape = template - template.mean()
    assert added @ shape / np.linalg.norm(shape) == pytest.approx(10, rel=0.06)
    assert np.abs(added[template < 1e-9]).max() < 1e-5
    assert read(after, count=1)["dm"] == 33


@pytest.mark.parametrize(
    "flags, cause",
    [
        (["-o", "b.txt"], "must end in"),
        ([], "-o FILE"),
        (["--orbit", "100:1", "-o", "b.dat"], "PERIOD:RADIUS:PHASE"),
        (["--orbit", "1:1:0", "-o", "b.dat"], "faster than light"),
        (["--spin", 9000, "-o", "b.fil"], "Nyquist"),
        (["--centre-mhz", 40, "-o", "b.fil"], "0 MHz"),
        (["--levels", 4, "-o", "b.wapp"], "3 or 9"),
        (["--duration", 1e5, "-o", "b.bin4"], "more than a series'"),
        (["--into", "a.dat", "-o", "b.bin4"], "too few bits"),
        (["--into", "a.dat", "-o", "b.fil"], "must end in"),
        (["--into", "a.dat", "-o", "./a.dat"], "also an input"),
        (["--into", "a.inf", "-o", "a.dat"], "also part of an input"),
        (["--into", "a.dat", "--samples", 99, "-o", "b.dat"], "--samples does not go with"),
    ],
)
def test_bad_flags_name_their_cause(tmp_path, flags, cause):
    simulate(tmp_path / "a.dat", samples=100)
    assert cause in periastron("simulate", *flags, cwd=tmp_path, expect=4).stderr
    assert sorted(file.name for file in tmp_path.iterdir()) == ["a.dat", "a.inf"]


@pytest.mark.parametrize("name", ["a.tim", "a.bin4", "a.fil"])
def test_ctrl_c_stops_it_and_leaves_nothing(tmp_path, name):
    screen, terminal = pty.openpty()
    command = [PROGRAM, "simulate", "--samples", str(1 << 27), "-o", tmp_path / name]
    with subprocess.Popen(command, stderr=terminal) as running:
        os.close(terminal)
        assert b"Simulating" in os.read(screen, 4096)
        running.send_signal(signal.SIGINT)
    os.close(screen)
    assert running.returncode == 130 and not list(tmp_path.iterdir())
