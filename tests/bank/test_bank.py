"""`periastron bank`, judged by a measure of coverage that shares nothing with it."""

import re
import subprocess

import numpy as np
import pytest
from kepler import roemer_delay_s
from support import PROGRAM, periastron, shared_file

SMALL = ["--duration", 60, "--trials", 4000]


def largest_radius(omega, companion=1.6):
    gm_sun, light = 1.32712440018e20, 299792458
    return 0.5 * companion * (gm_sun / omega**2 / (1.2 + companion) ** 2) ** (1 / 3) / light


def mismatches(bank_path, duration, count=1500, f0=400, companion=1.6):
    """Of uniform test signals, each at its best template and frequency."""
    random = np.random.default_rng(7)
    omega = random.uniform(2 * np.pi / 2700, 2 * np.pi / 660, count)
    radius = largest_radius(omega, companion) * random.uniform(size=count)
    time = (np.arange(64) + 0.5) / 64 - 0.5

    def phases(omega, radius, start):
        angle = np.outer(omega, (time + 0.5) * duration) + start[:, None]
        phase = 2 * np.pi * f0 * radius[:, None] * np.sin(angle)
        return phase - phase.mean(1)[:, None] - np.outer(phase @ time / (time @ time), time)

    bank = np.loadtxt(bank_path, ndmin=2)
    templates = phases(2 * np.pi / bank[:, 0], bank[:, 1], bank[:, 2])
    sizes = (templates**2).sum(1)
    shifts = np.exp(2j * np.pi * np.outer(time, np.linspace(-0.3, 0.3, 31))) / len(time)
    lost = []
    for signal in phases(omega, radius, random.uniform(0, 2 * np.pi, count)):
        near = templates[np.argsort(sizes - 2 * templates @ signal)[:6]]
        lost.append(1 - np.abs(np.exp(1j * (signal - near)) @ shifts).max() ** 2)
    return np.array(lost)


def coverages(report):
    """At the mismatch and at two thirds of it; first for the spread asked for, then the other."""
    return [float(share) / 100 for share in re.findall(r"at mismatch [\d.]+: ([\d.]+)%", report)]


@pytest.fixture(scope="module")
def small_bank(tmp_path_factory):
    path = tmp_path_factory.mktemp("bank") / "small.bank"
    return path, periastron("bank", *SMALL, "--nthreads", 1, "-o", path).stdout


def test_the_bank_covers_what_it_reports(small_bank):
    path, report = small_bank
    lost = mismatches(path, 60)
    assert (lost <= 0.3).mean() > 0.885 and (lost <= 0.2).mean() > 0.70
    assert coverages(report)[:2] == pytest.approx(
        [(lost <= 0.3).mean(), (lost <= 0.2).mean()], abs=0.035
    )
    assert len(re.findall(r"^ +\d+ to +\d+(?: +[\d.]+%){4}$", report, re.MULTILINE)) == 4


def test_the_file_holds_only_orbits_in_range_and_no_orbit_first(small_bank):
    period, radius, phase = np.loadtxt(small_bank[0], comments=None, unpack=True)
    assert radius[0] == 0 and 2 < len(radius) < 30
    assert period.min() >= 660 and period.max() <= 2700
    assert (radius <= 1.00001 * largest_radius(2 * np.pi / period)).all()
    assert phase.min() >= 0 and phase.max() <= 2 * np.pi + 1e-6


@pytest.mark.unsanitized
def test_the_seed_decides_the_bank_and_the_threads_do_not(small_bank, tmp_path):
    periastron("bank", *SMALL, "--nthreads", 3, "-o", tmp_path / "same")
    periastron("bank", *SMALL, "--seed", 2, "-o", tmp_path / "other")
    assert (tmp_path / "same").read_text() == small_bank[0].read_text()
    assert (tmp_path / "other").read_text() != small_bank[0].read_text()


def test_check_repeats_the_report_and_sees_a_poor_bank(small_bank):
    path, report = small_bank
    assert periastron("bank", *SMALL, "--check", path).stdout == report
    poor = periastron("bank", "--duration", 120, "--trials", 4000, "--check", path).stdout
    assert coverages(poor)[0] < 0.5
    assert coverages(poor)[0] == pytest.approx((mismatches(path, 120) <= 0.3).mean(), abs=0.04)


def test_check_takes_orbits_far_outside_the_range(tmp_path):
    (tmp_path / "wild").write_text("1000 0 0\n0.001 1e-5 1\n1e8 1e4 2\n")
    report = periastron("bank", "--duration", 5, "--trials", 500, "--check", tmp_path / "wild")
    assert coverages(report.stdout)[0] == 1


@pytest.mark.unsanitized
def test_the_metric_spread_covers_the_rare_orbits(small_bank, tmp_path):
    report = periastron("bank", *SMALL, "--spread", "metric", "-o", tmp_path / "even").stdout
    assert coverages(report)[0] > 0.885 > 0.8 > coverages(small_bank[1])[2]


@pytest.mark.parametrize(
    "flags", [["--duration", 0.001], ["--duration", 10], ["--duration", 600, "--alpha", 0]]
)
def test_one_template_is_enough_where_orbits_do_not_show(tmp_path, flags):
    periastron("bank", *flags, "--trials", 100, "-o", tmp_path / "bank")
    assert np.loadtxt(tmp_path / "bank", ndmin=2)[:, 1].tolist() == [0]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--duration", 3600], "the limit is 2000000"),
        (["--duration", 274.6, "--f0", 1e6], "the limit is 2000000"),
        (["--duration", 100, "--eccentricity", 1], "--eccentricity"),
        (["--duration", 100, "--eccentricity", 0.5, "--spread", "metric"], "uniform spread"),
        (["--duration", 1800, "--period", "3600:86400", "--alpha", 1, "--f0", 600], "2000000"),
        (["--duration", 1e6], "more than 16 orbits"),
        (["--duration", 100, "--companion-mass", 1e6], "speed of light"),
        (["--duration", 100, "--period", "2700:660"], "--period"),
        (["--duration", 100, "--period", "660"], "LOW:HIGH"),
        (["--duration", 100, "--coverage", 1], "--coverage"),
        (["--duration", 100, "--mismatch", 0], "--mismatch"),
        (["--duration", 100, "--spread", "even"], "--spread"),
        (["--duration", "nan"], "--duration"),
        (["--duration", 100, "--check", "other"], "either"),
        ([], "--duration"),
    ],
)
def test_a_bad_request_is_refused_and_leaves_nothing(tmp_path, flags, words):
    assert words in periastron("bank", *flags, "-o", tmp_path / "bank", expect=4).stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.unsanitized
def test_check_gives_the_known_coverage_of_the_production_bank():
    bank = shared_file("reference/arecibo/stochastic_full.bank")
    report = periastron("bank", "--duration", 274.6, "--trials", 30000, "--check", bank).stdout
    assert coverages(report)[:2] == pytest.approx([0.90, 0.71], abs=0.01)


@pytest.mark.long
def test_an_observation_longer_than_the_orbits_is_covered(tmp_path):
    flags = ["--duration", 2000, "--f0", 100, "--companion-mass", 0.02]
    periastron("bank", *flags, "--trials", 100, "-o", tmp_path / "bank")
    assert (mismatches(tmp_path / "bank", 2000, 4000, 100, 0.02) <= 0.3).mean() > 0.89


@pytest.mark.long
def test_a_third_of_the_production_bank_covers_as_much(tmp_path):
    periastron("bank", "--duration", 274.6, "--trials", 100, "-o", tmp_path / "bank")
    lost = mismatches(tmp_path / "bank", 274.6, 20000)
    assert len(np.loadtxt(tmp_path / "bank")) <= 2250
    assert (lost <= 0.3).mean() >= 0.9 and (lost <= 0.2).mean() >= 0.72


def test_the_size_and_time_are_told_before_the_work(tmp_path):
    flags = ["--duration", "1800", "--period", "3600:86400", "--f0", "200", "-o", tmp_path / "b"]
    with subprocess.Popen([PROGRAM, "bank", *flags], stderr=subprocess.PIPE, text=True) as running:
        lines = [running.stderr.readline(), running.stderr.readline()]
        running.kill()
    assert 5e3 < int(re.search(r"Expect about (\d+) templates, in about \d", lines[0])[1]) < 1e5
    assert "Building the bank: 0%" in lines[1]


def test_the_frequency_that_a_refusal_advises_is_taken(tmp_path):
    flags = ["bank", "--duration", "1200", "-o", tmp_path / "bank"]
    advised_hz = re.search(r"about (\S+) Hz", periastron(*flags, expect=4).stderr)[1]
    command = [PROGRAM, *flags, "--f0", advised_hz]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as running:
        line = running.stderr.readline()
        running.kill()
    assert int(re.search(r"Expect about (\d+) templates", line)[1]) > 1e5


@pytest.mark.long
def test_an_eccentric_bank_covers_what_it_reports(tmp_path):
    duration, count, random = 130, 1500, np.random.default_rng(3)
    done = periastron("bank", "--duration", duration, "--eccentricity", 0.6, "-o", tmp_path / "b")
    time = (np.arange(64) + 0.5) / 64 - 0.5

    def phases(period, radius, start, eccentricity, periastron):
        mean = 2 * np.pi * (time[:, None] + 0.5) * duration / period + start + np.pi - periastron
        phase = 2 * np.pi * 400 * roemer_delay_s(mean, radius, eccentricity, periastron).T
        return phase - phase.mean(1)[:, None] - np.outer(phase @ time / (time @ time), time)

    bank = np.loadtxt(tmp_path / "b", usecols=range(1, 6))
    assert bank[0, 1] == 0 and bank[:, 3].max() <= 0.600001
    assert 0.5 < len(bank) / int(re.search(r"about (\d+) templates", done.stderr)[1]) < 2
    omega = random.uniform(2 * np.pi / 2700, 2 * np.pi / 660, count)
    radius = largest_radius(omega) * random.uniform(size=count)
    start, periastron_rad = random.uniform(0, 2 * np.pi, (2, count))
    signals = phases(
        2 * np.pi / omega, radius, start, random.uniform(0, 0.6, count), periastron_rad
    )
    templates = phases(*bank.T)
    kept = [abs(np.exp(1j * (signal - templates)).mean(1)).max() ** 2 for signal in signals]
    assert (np.array(kept) >= 0.7).mean() == pytest.approx(coverages(done.stdout)[0], abs=0.025)
    assert coverages(done.stdout)[0] >= 0.9
