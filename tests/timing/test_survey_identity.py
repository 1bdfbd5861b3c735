"""A survey's barycentric frequencies and names, and long observations."""

import re

import numpy as np
import pytest
from pulsar_data import Pulsar, candidates_of, read_par, write_channels, write_series
from series_files import search, simulate
from support import periastron, shared_file

GBT = {"telescope_id": 6, "src_raj": 180738.0, "src_dej": -84743.7, "tstart": 59313.25}
# From tests/helpers/jpl_delays.py: DE421's delays for that, every two hours.
DELAYS_S = [210.882214, 211.551952, 212.217722, 212.878763, 213.535510, 214.189472, 214.842830]
DELAYS_S += [215.497844, 216.156247, 216.818779, 217.484984, 218.153333, 218.821638]
DELAY = np.polynomial.Chebyshev.fit(np.arange(13) * 7200, DELAYS_S, 10)
DAY_S, SPIN_HZ = 86400, 19.7654321


def survey(path, folder, *flags, **options):
    flags = ["--no-fast-folding", *flags]  # It takes seconds for a whole day.
    return periastron("survey", path, "--engine", "cpu", *flags, "-o", folder, **options)


def known_rows(folder):
    section = re.search(r"id='known'.*?</section>", (folder / "index.html").read_text(), re.S)[0]
    return [re.findall(r"<td.*?>(.*?)</td>", row) for row in re.findall(r"<tr class.*", section)]


@pytest.mark.parametrize("catalogue", ["psrcat.db", "psr_catalog.txt"])
@pytest.mark.parametrize("data", ["presto/GBT_J1807-0847.dat", "sigproc/GBT_J1807-0847.tim"])
def test_the_real_pulsar_is_named_at_its_barycentric_spin(tmp_path, data, catalogue):
    flags = ["--no-orbits", "--fold", 1, "--catalogue", shared_file(f"data/catalogue/{catalogue}")]
    done = survey(shared_file(f"data/{data}"), tmp_path, *flags)
    best = candidates_of(tmp_path)[0]
    assert (best["known_pulsar"], best["known_harmonic"]) == ("J1807-0847", 1)
    assert best["barycentric_frequency_hz"] == pytest.approx(6.107714, abs=6e-5)
    assert best["frequency_hz"] == pytest.approx(6.1083, abs=1e-4)
    ephemeris = read_par(tmp_path / "candidates/candidate-001.bary.par")
    assert float(ephemeris["F0"]) == pytest.approx(best["barycentric_frequency_hz"], abs=1e-8)
    assert "PSR J1807-0847" in done.stdout and known_rows(tmp_path)[0][-1] == "Candidate 1"


def test_the_report_lists_what_was_not_seen_and_links_each_folds_files(tmp_path):
    pulsars = {"seen": (50.3, 20, "47"), "faint": (71, 21, "55"), "far": (33, 300, "50")}
    pulsars["outside"] = (44, 20, "01")  # The GBT's beam is 29 arcminutes wide here.
    for name, (spin_hz, dm, minutes) in pulsars.items():
        text = f"PSR {name}\nRAJ 18:07:38\nDECJ -08:{minutes}:00\nF0 {spin_hz:.6f}\nDM {dm}\n"
        text += "F1 -1e-9\nPEPOCH 58313.25\n" * (name == "faint")
        (tmp_path / f"{name}.par").write_text(text)
    mhz = 430 - np.arange(8.0)
    spectra = Pulsar(50.3047, dm=20).observe(1 << 14, 1e-3, mhz)
    path, folder = write_channels(tmp_path / "a.fil", spectra, 1e-3, mhz, **GBT), tmp_path / ".out"
    flags = ["--dm", "10:30", "--no-orbits", "--fold", 1, "--catalogue", tmp_path]
    survey(path, folder, *flags, "--toas", "2:2", "--pfd", "--archive")
    assert {row[0]: row[-1] for row in known_rows(folder)} == {
        "seen": "Candidate 1",
        "faint": "Not seen",
        "far": "Not seen: its DM was not searched",
    }
    assert {row[0]: row[2] for row in known_rows(folder)}["faint"] == "70.91360"
    links = re.findall(r"href='(candidates/.*?)'", (folder / "index.html").read_text())
    assert len(links) == 6 and all((folder / link).is_file() for link in links)
    assert (folder / "candidates/candidate-001.toa").read_text().count(" gbt -snr") == 4

    done = survey(path, folder, *flags, "--site", "none", "--field-radius", 60)
    assert "Resuming" in done.stderr and "site is unknown" in done.stderr
    best = candidates_of(folder)[0]
    assert (best["known_pulsar"], best["barycentric_frequency_hz"]) == ("seen", "")
    assert len(known_rows(folder)) == 4 and len(list(folder.glob("candidates/*"))) == 2


def barycentric_turns(times_s):
    return SPIN_HZ * (times_s + DELAY(times_s))


@pytest.fixture(scope="module")
def whole_day(tmp_path_factory):
    """The Earth bends its phase by two thirds of a turn."""
    grid_s, times_s = np.linspace(0, DAY_S, 5000), np.arange(1 << 23) * (DAY_S / (1 << 23))
    turns = np.interp(times_s, grid_s, barycentric_turns(grid_s))
    samples = 0.0495 * np.cos(2 * np.pi * turns) + np.random.default_rng(1).normal(size=1 << 23)
    path = tmp_path_factory.mktemp("day") / "a.tim"
    return write_series(path, samples, DAY_S / (1 << 23), dm=1e-9, **GBT)


def test_a_long_observation_keeps_its_power_and_its_topocentric_columns(whole_day, tmp_path):
    flags = ["--no-orbits", "-f", 22, "--fold", 1, "--toas", 32]
    survey(whole_day, tmp_path, *flags)
    best = candidates_of(tmp_path)[0]
    # All of it is 101. Whole samples leave the search 94.
    assert best["fold_snr"] > 97 and best["orbit_radius_lt_s"] == 0
    # Between two bins, up to a fifth of the power is lost.
    assert best["single_trial_significance"] > 0.8 * 94**2 / 2 / np.log(10)
    assert best["barycentric_frequency_hz"] == pytest.approx(SPIN_HZ, abs=2e-7)
    mean_hz = (barycentric_turns(DAY_S) - barycentric_turns(0)) / DAY_S
    assert best["frequency_hz"] == pytest.approx(mean_hz, abs=2e-7)

    name = tmp_path / "candidates/candidate-001"
    rows = [line.split() for line in name.with_suffix(".toa").read_text().splitlines()[2:]]
    days, errors_us = np.array([row[2:4] for row in rows], float).T
    times_s = (days - GBT["tstart"]) * DAY_S
    residuals_us = ((barycentric_turns(times_s) + 0.5) % 1 - 0.5) / SPIN_HZ * 1e6
    assert len(rows) == 32 and 0.4 < np.mean((residuals_us / errors_us) ** 2) < 1.8

    for kind in (".par", ".bary.par"):
        done = periastron("fold", whole_day, "--par", name.with_suffix(kind), "-o", tmp_path / "b")
        assert float(re.search(r"S/N +([\d.]+)", done.stdout)[1]) > 98
        assert abs(float(re.search(r"at phase (\S+)", done.stdout)[1])) < 0.01
    assert (
        "Earth's turning" in survey(whole_day, tmp_path, *flags, "--site", "fast", expect=4).stderr
    )


def test_without_a_site_the_loss_is_foretold(whole_day, tmp_path):
    (tmp_path / "bank").write_text("1000 0 0")
    flags = ["-t", tmp_path / "bank", "-f", 22, "--fold", 0]
    done = survey(whole_day, tmp_path / "lost", *flags, "--site", "none")
    survey(whole_day, tmp_path / "kept", *flags)
    lost, kept = (candidates_of(tmp_path / name)[0]["significance"] for name in ("lost", "kept"))
    assert "may smear" in done.stderr and lost < 0.7 * kept


def test_a_long_simulation_turns_with_the_earth_and_a_search_undoes_that(tmp_path):
    path = simulate(
        tmp_path / "a.tim", samples=1 << 20, sample_time_us=1e6, spin=0.123456, snr=60, duty=0.3
    )
    steady, as_recorded = (
        search(tmp_path, "-i", path, "-P", 4, "--site", site)[0] for site in ("arecibo", "none")
    )
    assert steady[0] == pytest.approx(0.123456, abs=3e-7)
    assert steady[4] > 1.1 * as_recorded[4]
