"""A survey says what the data fix of an orbit, and no more."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from pulsar_data import Pulsar, candidates_of, write_channels, write_series
from support import periastron

N_SAMPLES, SAMPLE_TIME_S = 1 << 17, 1e-3
DURATION_S = N_SAMPLES * SAMPLE_TIME_S
LIGHT_M_S = 299792458
SHORT_ARC = Pulsar(71.3, period_s=3000, radius_lt_s=0.5, phase_rad=0.9, width=0.2, snr=25)
WHOLE_ORBIT = Pulsar(97.7, period_s=110, radius_lt_s=0.015, phase_rad=2, width=0.2, snr=25)
STEADY = Pulsar(41.9, width=0.2, snr=25)


def misses_in_sigmas(row, pulsar, duration_s=DURATION_S):
    times_s = np.linspace(-1, 1, 9) * duration_s / 20
    phase = np.polynomial.Polynomial.fit(times_s, pulsar.turns(duration_s / 2 + times_s), 6)
    hz, second, third = (phase.deriv(order)(0) for order in (1, 2, 3))
    return np.array(
        [
            (row["apparent_frequency_hz"] - hz) / row["apparent_frequency_error_hz"],
            (row["acceleration_m_s2"] + LIGHT_M_S * second / hz) / row["acceleration_error_m_s2"],
            (row["jerk_m_s3"] + LIGHT_M_S * third / hz) / row["jerk_error_m_s3"],
        ]
    )


@pytest.mark.parametrize("n_folds", [0, 1])
@pytest.mark.parametrize(("pulsar", "fixed"), [(SHORT_ARC, 0), (WHOLE_ORBIT, 1), (STEADY, "")])
def test_only_a_short_arc_is_marked(tmp_path, pulsar, fixed, n_folds):
    samples = pulsar.observe(N_SAMPLES, SAMPLE_TIME_S)
    path = write_series(tmp_path / "a.tim", samples, SAMPLE_TIME_S)
    bank, folder = tmp_path / "a.bank", tmp_path / "out"
    bank.write_text(pulsar.orbit.replace(":", " ") + "\n")
    done = periastron(
        "survey", path, "-t", bank, "--engine", "cpu", "--fold", n_folds, "-o", folder
    )
    best = candidates_of(folder)[0]
    fixed = fixed and n_folds  # Only a fold can tell.
    assert best["orbit_is_fixed"] == fixed
    assert best["pulses_stray"] == (0 if n_folds and pulsar is not STEADY else "")
    assert abs(misses_in_sigmas(best, pulsar)).max() < 3.5
    assert best["apparent_frequency_error_hz"] < 0.5 / DURATION_S
    if pulsar is SHORT_ARC:
        assert best["acceleration_m_s2"] > 3 * best["acceleration_error_m_s2"]

    is_loose = fixed == 0
    assert ("(orbit not fixed)" in done.stdout.splitlines()[1]) == is_loose
    row = re.search(r"<tr id='row-1'.*", (folder / "index.html").read_text())[0]
    assert row.count("class='loose'") == 2 * is_loose
    if n_folds:
        par = folder / best["ephemeris"]
        assert ("do not fix the orbit" in par.read_text()) == is_loose
        assert ("not fixed" in par.with_suffix(".svg").read_text()) == is_loose
        written = re.search(r"# +acceleration +(\S+)", par.read_text())[1]
        assert float(written) == best["acceleration_m_s2"]


def folded_at(path, pulsar):
    """The facts, the ephemeris and the figure."""
    flags = ["--frequency", pulsar.spin_hz, "--orbit", pulsar.orbit, "-o", path.with_suffix("")]
    facts = periastron("fold", path, *flags).stdout
    return facts, path.with_suffix(".par").read_text(), path.with_suffix(".svg").read_text()


def test_a_circle_that_an_ellipse_strays_from_is_not_called_fixed(tmp_path):
    pulsar = replace(WHOLE_ORBIT, period_s=80)
    flags = f"--spin {pulsar.spin_hz} --orbit {pulsar.orbit}:0.3:1 --duty 0.2 --snr 60"
    sampling = ["--samples", N_SAMPLES, "--sample-time-us", SAMPLE_TIME_S * 1e6]
    periastron("simulate", *flags.split(), *sampling, "-o", tmp_path / "a.tim")
    facts, *files = folded_at(tmp_path / "a.tim", pulsar)
    assert re.search(r"Projected radius .*\(not fixed\)", facts)
    assert all("the pulses stray" in text for text in [facts, *files])

    bank, folder = tmp_path / "a.bank", tmp_path / "out"
    bank.write_text(pulsar.orbit.replace(":", " "))
    periastron("survey", tmp_path / "a.tim", "-t", bank, "--engine", "cpu", "-o", folder)
    best = candidates_of(folder)[0]
    assert (best["pulses_stray"], best["orbit_is_fixed"]) == (1, 0)


@pytest.mark.parametrize("n_channels", [1, 4])
@pytest.mark.parametrize("n_orbits", [1.7, 2.3])
def test_the_fold_leaves_a_side_lobe_for_the_true_orbit(tmp_path, n_orbits, n_channels):
    """The template has twice the period, and follows the pulses for a fifth of an orbit or so."""
    pulsar = replace(WHOLE_ORBIT, dm=20, period_s=DURATION_S / n_orbits, snr=80)
    peak_s = pulsar.period_s * (2.5 * np.pi - pulsar.phase_rad) / (2 * np.pi)
    phase_rad = np.pi / 2 - np.pi * peak_s / pulsar.period_s
    bank, folder = tmp_path / "a.bank", tmp_path / "out"
    bank.write_text(f"{2 * pulsar.period_s} {3.5 * pulsar.radius_lt_s} {phase_rad % (2 * np.pi)}")
    mhz = 1500 - 50.0 * np.arange(n_channels)
    samples = pulsar.observe(N_SAMPLES, SAMPLE_TIME_S, mhz)
    if n_channels == 1:
        inputs = [write_series(tmp_path / "a.tim", samples, SAMPLE_TIME_S)]
    else:
        inputs = [write_channels(tmp_path / "a.fil", samples, SAMPLE_TIME_S, mhz), "--dm", 20]
    periastron("survey", *inputs, "-t", bank, "--engine", "cpu", "--fold", 1, "-o", folder)
    best = candidates_of(folder)[0]
    assert best["orbit_period_s"] == pytest.approx(pulsar.period_s, rel=0.005)
    assert best["orbit_radius_lt_s"] == pytest.approx(pulsar.radius_lt_s, rel=0.01)
    assert best["fold_snr"] > 0.9 * pulsar.snr and best["orbit_is_fixed"] == 1


@pytest.mark.unsanitized
@pytest.mark.parametrize(("period_s", "phase_rad"), [(55, 3), (55, 4), (70, 0), (70, 1)])
def test_side_lobes_make_one_row_beside_a_neighbour(tmp_path, period_s, phase_rad):
    """The search follows a part of the orbit here and another there. The neighbour is 2% away."""
    pulsar = replace(WHOLE_ORBIT, period_s=period_s, radius_lt_s=0.06, phase_rad=phase_rad, snr=100)
    neighbour = replace(STEADY, spin_hz=1.02 * pulsar.spin_hz, snr=14)
    noise = replace(STEADY, snr=0).observe(N_SAMPLES, SAMPLE_TIME_S)
    samples = sum(one.observe(N_SAMPLES, SAMPLE_TIME_S) for one in (pulsar, neighbour)) - noise
    path = write_series(tmp_path / "a.tim", samples, SAMPLE_TIME_S)
    flags = "--period 100:1300 --companion-mass 0.3 -f 150 --depth 0.2 --no-fast-folding"
    periastron("survey", path, *flags.split(), "--engine", "cpu", "-o", tmp_path / "out")
    rows = [row for row in candidates_of(tmp_path / "out") if row["significance"] >= 2]
    spins_hz = sorted(row["frequency_hz"] for row in rows)
    assert spins_hz == pytest.approx([pulsar.spin_hz, neighbour.spin_hz], abs=0.002)


def test_eclipses_and_twinkling_leave_an_orbit_fixed(tmp_path):
    noise = replace(WHOLE_ORBIT, snr=0).observe(N_SAMPLES, SAMPLE_TIME_S)
    pulses = replace(WHOLE_ORBIT, snr=100).observe(N_SAMPLES, SAMPLE_TIME_S) - noise
    share = np.linspace(0, 1, N_SAMPLES)[:, None]
    brightness = (1 + 0.7 * np.sin(17 * share)) * (abs(share - 0.4) > 0.1)
    path = write_series(tmp_path / "a.tim", noise + brightness * pulses, SAMPLE_TIME_S)
    facts, *_ = folded_at(path, WHOLE_ORBIT)
    assert "fixed by the data" in facts and "not fixed" not in facts


def test_an_orbit_as_faint_as_fitted_noise_is_not_called_fixed(tmp_path):
    pulsar = replace(WHOLE_ORBIT, period_s=60, radius_lt_s=0.045, snr=8)
    samples = pulsar.observe(N_SAMPLES, SAMPLE_TIME_S)
    facts, *_ = folded_at(write_series(tmp_path / "a.tim", samples, SAMPLE_TIME_S), pulsar)
    assert "not fixed: one of many" in facts


@pytest.mark.long
def test_errors_are_honest_after_the_search_in_stages(tmp_path):
    """Up to 0.4 of an orbit. Rows that are not folded have only the search's power to go by."""
    random, misses = np.random.default_rng(1), {0: [], 1: []}
    for seed in range(40):
        period_s = DURATION_S * 10 ** random.uniform(0.4, 1.5)
        radius_lt_s = random.uniform(1e-4, 5e-4) * period_s / (2 * np.pi)
        spin_hz, phase_rad = random.uniform(60, 120), random.uniform(0, 2 * np.pi)
        pulsar = Pulsar(spin_hz, 0, period_s, radius_lt_s, phase_rad, width=0.15, snr=16)
        samples = pulsar.observe(N_SAMPLES, SAMPLE_TIME_S, seed=seed)
        path = write_series(tmp_path / "a.tim", samples, SAMPLE_TIME_S)
        folder = tmp_path / f"out{seed}"
        for n_folds, found in misses.items():
            periastron("survey", path, "--engine", "cpu", "--fold", n_folds, "-o", folder)
            best = candidates_of(folder)[0]
            assert best["frequency_hz"] == pytest.approx(spin_hz, rel=0.003)
            assert best["orbit_is_fixed"] != 1
            found.append(abs(misses_in_sigmas(best, pulsar)))
    for found in map(np.array, misses.values()):
        print((found < 1).mean(axis=0), (found < 3).mean(axis=0))
        assert 0.5 < (found < 1).mean() < 0.85 and (found < 3).mean() > 0.92


@pytest.mark.long
def test_tight_orbits_are_often_fixed_and_seldom_wrongly(tmp_path):
    """Half an orbit to three. The search follows about one, and so often stops on a side lobe."""
    random, verdicts = np.random.default_rng(1), Counter()
    flags = "--period 100:1300 --companion-mass 0.3 -f 150 --fold 1 --no-fast-folding --overwrite"
    for seed in range(200):
        spin_hz, period_s = random.uniform(20, 140), DURATION_S / random.uniform(0.5, 3)
        radius_lt_s = 3 * 20 ** random.uniform() / (2 * np.pi * spin_hz)
        width, snr = random.choice([0.1, 0.25]), random.choice([15, 25, 50, 150])
        pulsar = Pulsar(spin_hz, 0, period_s, radius_lt_s, random.uniform(0, 7), width, snr)
        samples = pulsar.observe(N_SAMPLES, SAMPLE_TIME_S, seed=seed)
        path = write_series(tmp_path / "a.tim", samples, SAMPLE_TIME_S)
        periastron("survey", path, *flags.split(), "--engine", "cpu", "-o", tmp_path / "out")
        best = candidates_of(tmp_path / "out")[0]
        found = [best["orbit_period_s"], best["orbit_radius_lt_s"]]
        is_right = found == pytest.approx([period_s, radius_lt_s], rel=0.1)
        verdicts[is_right, best["orbit_is_fixed"] == 1] += 1
    print("Right, and called fixed:", verdicts)
    assert verdicts[True, True] > 0.45 * verdicts.total()
    assert verdicts[False, True] < 0.05 * verdicts.total()
