"""Slow pulsars in a survey: one row each, at the true period, and none for what is no pulsar."""

import numpy as np
import pytest
from pulsar_data import Pulsar, candidates_of, read_par, write_channels, write_series
from support import periastron

N_SAMPLES, SAMPLE_TIME_S = 1 << 15, 4.096e-3
TIMES_S = np.arange(N_SAMPLES) * SAMPLE_TIME_S
DURATION_S = N_SAMPLES * SAMPLE_TIME_S


def noise(seed=1, knee_hz=0.5, slope=1):
    hz = np.maximum(np.fft.rfftfreq(2 * N_SAMPLES, SAMPLE_TIME_S), 0.5 / DURATION_S)
    white = np.random.default_rng(seed).standard_normal(2 * N_SAMPLES)
    return np.fft.irfft(np.fft.rfft(white) * np.hypot(1, (knee_hz / hz) ** slope))[:N_SAMPLES]


def pulses(period_s, snr, duty, phase=0.3, varies=False):
    turns = TIMES_S / period_s - phase
    train = np.exp2(-4 * ((turns - np.rint(turns)) / duty) ** 2)
    train *= snr / (train.std() * np.sqrt(N_SAMPLES))
    strengths = np.random.default_rng(5).exponential(size=int(turns[-1]) + 3)
    return train * strengths[np.rint(turns).astype(int) + 1] if varies else train


def bursts(*places, snr=40, width_s=0.03):
    shapes = [np.exp2(-4 * ((TIMES_S - place * DURATION_S) / width_s) ** 2) for place in places]
    return sum(snr * shape / np.linalg.norm(shape) for shape in shapes)


def survey(path, *flags):
    folder = path.with_name("out")
    periastron(
        "survey", path, "--no-orbits", "--engine", "cpu", "--overwrite", "-o", folder, *flags
    )
    return [row for row in candidates_of(folder) if row["significance"] >= 2]


def survey_series(folder, samples, *flags):
    path = write_series(folder / "a.tim", samples, SAMPLE_TIME_S, dm=60)
    return survey(path, "--fold", 0, *flags)


def periods_s(rows):
    return sorted(1 / row["frequency_hz"] for row in rows)


def test_a_narrow_pulse_in_red_noise_is_found_and_folded(tmp_path):
    samples = noise() + pulses(7.73, 20, 0.005)
    (row,) = survey_series(tmp_path, samples, "--fold", 1)
    assert 1 / row["frequency_hz"] == pytest.approx(7.73, rel=2e-4)
    assert row["fast_folding_snr"] == pytest.approx(19, abs=3) and not row["flags"]
    par = read_par(tmp_path / "out" / row["ephemeris"])
    assert float(par["F0"]) == pytest.approx(row["frequency_hz"]) and "BINARY" not in par
    without = survey_series(tmp_path, samples, "--no-fast-folding")
    assert all(row["frequency_hz"] > 0.2 and row["fast_folding_snr"] == "" for row in without)


SKIES = {
    "the shortest period": ([0.505], lambda: pulses(0.505, 12, 0.02)),
    "three and a half turns": ([38.1], lambda: pulses(38.1, 20, 0.003)),
    "a broad pulse": ([0.83], lambda: pulses(0.83, 15, 0.3)),
    "bright": ([2.917], lambda: pulses(2.917, 1000, 0.01)),
    "bright and broad": ([4.41], lambda: pulses(4.41, 300, 0.1)),
    "bright and varying": ([1.713], lambda: pulses(1.713, 300, 0.02, varies=True)),
    "two peaks": ([3.3], lambda: pulses(3.3, 100, 0.01) + pulses(3.3, 70, 0.015, 0.35)),
    "an interpulse": ([2.2], lambda: pulses(2.2, 40, 0.02) + pulses(2.2, 28, 0.02, 0.8)),
    "in reach of both searches": ([0.7145], lambda: pulses(0.7145, 60, 0.015)),
    "faint beside bright": (
        [1.37, 5.81],
        lambda: pulses(1.37, 400, 0.02) + pulses(5.81, 15, 0.01),
    ),
    "a varying interpulse": (
        [3.227, 4.258],
        lambda: (
            pulses(3.227, 900, 0.017)
            + pulses(4.258, 700, 0.023, varies=True)
            + pulses(4.258, 440, 0.023, 0.79, varies=True)
        ),
    ),
    "an interpulse that varies with its pulse": (
        [1.817],
        lambda: pulses(1.817, 45, 0.018, varies=True) + pulses(1.817, 30, 0.018, 0.8, varies=True),
    ),
    "faint beside varying": (
        [2.864, 7.31],
        lambda: pulses(2.864, 700, 0.023, varies=True) + pulses(7.31, 30, 0.01),
    ),
    "too fast, but hidden by a varying one": (
        [0.3801, 2.864],
        lambda: pulses(2.864, 900, 0.023, varies=True) + pulses(0.3801, 30, 0.1),
    ),
    "at a multiple of a fast one's period": (
        [0.0437, 6.118],
        lambda: pulses(0.0437, 100, 0.2) + pulses(6.118, 30, 0.02),
    ),
    "a late harmonic": ([0.9], lambda: pulses(0.9, 60, 0.06) + pulses(0.9 / 37, 11, 0.45)),
    "beside a harmonic of a broad one": (
        [0.3618, 4.358],
        lambda: pulses(4.358, 500, 0.1, varies=True) + pulses(0.3618, 60, 0.05),
    ),
    "fast beside slow": (
        [0.02713, 3.47],
        lambda: pulses(3.47, 40, 0.01) + pulses(0.02713, 16, 0.25),
    ),
    "beside bursts": ([6.1], lambda: pulses(6.1, 14, 0.01) + bursts(0.2, 0.53, snr=100)),
    "beside a dropout": ([2.6], lambda: pulses(2.6, 14, 0.01) - 2000 * (TIMES_S[999] == TIMES_S)),
}


@pytest.mark.parametrize("sky", SKIES)
def test_each_pulsar_has_one_row_at_its_period(tmp_path, sky):
    expected_s, signal = SKIES[sky]
    rows = survey_series(tmp_path, noise() + signal())
    assert periods_s(rows) == pytest.approx(expected_s, rel=0.002)


def test_the_search_in_stages_leaves_no_relatives_either(tmp_path):
    samples = noise() + pulses(2.917, 100, 0.01) + pulses(0.7145, 40, 0.03)
    path = write_series(tmp_path / "a.tim", samples, SAMPLE_TIME_S, dm=60)
    periastron("survey", path, "--engine", "cpu", "--fold", 0, "-o", tmp_path / "out")
    rows = [row for row in candidates_of(tmp_path / "out") if row["significance"] >= 2]
    assert periods_s(rows) == pytest.approx([0.7145, 2.917], rel=0.002)


def test_a_dozen_in_one_series_are_all_found(tmp_path):
    random = np.random.default_rng(3)
    expected_s = np.sort(np.exp(random.uniform(0, np.log(12), 12)))
    signal = sum(
        pulses(period_s, random.uniform(15, 60), random.uniform(0.008, 0.03), random.uniform())
        for period_s in expected_s
    )
    rows = survey_series(tmp_path, noise() + signal)
    assert periods_s(rows) == pytest.approx(list(expected_s), rel=0.002)


NO_SLOW_PULSAR = {
    "white noise": lambda: noise(2, 0),
    "steep red noise": lambda: noise(3, 3, 1.5),
    "a step": lambda: noise() + 3 * (TIMES_S > 50),
    "one burst": lambda: noise() + bursts(0.4),
    "two faint bursts and a fainter": lambda: (
        noise(4, 0) + bursts(0.3, 0.6, snr=6.5) + bursts(0.9, snr=3)
    ),
    "five bursts": lambda: noise() + bursts(0.11, 0.27, 0.58, 0.66, 0.93),
    "dozens of bursts, three of them in step": lambda: (
        noise() + bursts(0.2, 0.5, 0.8, *np.random.default_rng(3).uniform(size=30), snr=7)
    ),
    "a fast pulsar": lambda: noise() + pulses(0.0893, 300, 0.06),
    "one just too fast": lambda: noise() + pulses(0.31, 100, 0.03),
    "two tones": lambda: noise() + np.sin(2 * np.pi * 50 * TIMES_S) + np.sin(83.1 * TIMES_S),
    "a wandering tone": lambda: (
        noise() + np.sin(2 * np.pi * 50 * TIMES_S + 9 * np.sin(TIMES_S / 20))
    ),
    "a constant": lambda: np.full(N_SAMPLES, 7.0),
}


@pytest.mark.parametrize("sky", NO_SLOW_PULSAR)
def test_other_things_are_not_taken_for_one(tmp_path, sky):
    rows = survey_series(tmp_path, NO_SLOW_PULSAR[sky]())
    assert [row["frequency_hz"] for row in rows if row["fast_folding_snr"]] == []


def test_listed_interference_and_the_highest_spin_are_heeded(tmp_path):
    (tmp_path / "zaps").write_text("0.69 0.71\n")
    samples = noise() + 0.5 * np.sin(2 * np.pi * 0.7 * TIMES_S)
    assert periods_s(survey_series(tmp_path, samples)) == pytest.approx([1 / 0.7], rel=0.002)
    assert survey_series(tmp_path, samples, "-f", 0.5) == []
    samples = noise() + 0.15 * np.sin(2 * np.pi * 0.7 * TIMES_S)
    assert survey_series(tmp_path, samples, "-l", tmp_path / "zaps") == []


@pytest.mark.parametrize("varies", [False, True])
def test_a_listed_range_leaves_no_false_pulsars_beside_a_bright_one(tmp_path, varies):
    (tmp_path / "zaps").write_text("29 35\n")
    rows = survey_series(
        tmp_path, noise() + pulses(4.77, 300, 0.03, varies=varies), "-l", tmp_path / "zaps"
    )
    assert periods_s(rows) == pytest.approx([4.77], rel=0.002)


@pytest.fixture(scope="module")
def beam(tmp_path_factory):
    mhz = 430 - 2.0 * np.arange(16)
    spectra = Pulsar(1 / 2.71, dm=83, width=0.012, snr=25).observe(1 << 15, 1e-3, mhz)
    return write_channels(tmp_path_factory.mktemp("beam") / "a.fil", spectra, 1e-3, mhz)


def test_a_beam_is_searched_at_few_dms(beam):
    (row,) = survey(beam, "--dm", "0:150", "--fold", 1)
    assert 1 / row["frequency_hz"] == pytest.approx(2.71, rel=0.001)
    assert row["dm"] == pytest.approx(83, abs=2) and not row["flags"]
    assert row["fast_folding_snr"] > 20


@pytest.mark.long
def test_a_device_and_a_low_memory_limit_find_the_same(beam):
    flags = ["--dm", "0:150", "--fold", 0]
    usual = survey(beam, *flags)
    assert usual == survey(beam, *flags, "--engine", "opencl", "--no-fallback")
    assert usual == survey(beam, *flags, "--memory-limit", 40, "--nthreads", 1)
