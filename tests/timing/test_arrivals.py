"""Folding at an ephemeris, arrival times, barycentric ephemerides and folds for other programs."""

import json
import os
import re
import shutil
import struct
import subprocess
from decimal import Decimal

import numpy as np
import pytest
from pulsar_data import (
    DISPERSION,
    Pulsar,
    par_phases,
    pint_python,
    read_par,
    write_channels,
    write_series,
)
from support import ROOT, periastron, shared_file

MHZ = 430 - 1.0 * np.arange(8)
GBT = {"telescope_id": 6, "src_raj": 180738.0, "src_dej": -84743.7}
PSRCHIVE = "psrchive=2025.08.21"
SPIN = """PSR J1807-0847
RAJ 18:07:38
DECJ -08:47:43.7
PMRA 30
PMDEC -20
F0 97.123456789012345
F1 -3e-14
F2 2e-25
PEPOCH 56000
DM 30
TZRMJD 56000.25
TZRFRQ 1400
TZRSITE gbt
UNITS TDB
"""
KEPLER = "PB 0.1\nA1 1.4\nT0 56000.03\nECC 0.6\nOM 125\nOMDOT 2.5\nPBDOT -2.1\nGAMMA 0.002\n"
ORBITS = {
    "BT": KEPLER,
    "DD": KEPLER + "M2 1.4\nSINI 0.99\nA1DOT 1e-12\n",
    "ELL1": "FB0 1.2e-4\nFB1 3e-19\nA1 1.4\nTASC 56000.03\nEPS1 8e-4\nEPS2 -5e-4\n",
}


def fold(path, *flags, expect=0):
    name = path.with_name(path.stem + "-fold")
    return periastron("fold", path, *flags, "-o", name, expect=expect), name


def fact(done, name):
    return float(re.search(rf"{name} +(?:at phase )?(-?[\d.]+)", done.stdout)[1])


def arrivals_of(name, start_mjd=60000.5):
    """Columns: MHz, seconds after the start, and the error in seconds."""
    lines = name.with_suffix(".toa").read_text().splitlines()
    assert lines[0] == "FORMAT 1"
    rows = [line.split() for line in lines[1:] if not line.startswith("C ")]
    return np.array(
        [[w[1], (Decimal(w[2]) - Decimal(start_mjd)) * 86400, float(w[3]) / 1e6] for w in rows],
        float,
    ).T


def pulses(turns, snr, width=0.08, seed=1):
    shape = np.exp(-4 * np.log(2) * (((turns + 0.5) % 1 - 0.5) / width) ** 2)
    noise = np.random.default_rng(seed).standard_normal(shape.shape)
    return shape * snr / (shape.std() * np.sqrt(shape.size)) + noise


def ask_pint(requests):
    script = [pint_python(), ROOT / "tests/helpers/pint_timing.py"]
    asked = json.dumps(requests, default=str)
    return json.loads(subprocess.check_output(script, input=asked, text=True))


def write_grid(path, starts_mjd, times_s, mhz):
    dates = [Decimal(start) + Decimal(float(t)) / 86400 for start in starts_mjd for t in times_s]
    lines = (f"pulse {one} {date:.16f} 1 gbt\n" for date in dates for one in mhz)
    path.write_text("FORMAT 1\n" + "".join(lines))
    return path


@pytest.mark.long
def test_pint_places_a_binarys_pulses_and_fits_our_arrivals(tmp_path):
    starts, grid_s = [59313.25, 59314.375, 59321.3125, 59400.125, 59580.75], np.linspace(0, 66, 7)
    grid = write_grid(tmp_path / "grid", starts, grid_s, MHZ)
    pars = [tmp_path / f"{kind}.par" for kind in ORBITS]
    for par in pars:
        par.write_text(f"{SPIN}BINARY {par.stem}\n{ORBITS[par.stem]}")
    phases = ask_pint([{"par": par, "arrivals": grid} for par in pars])

    times_s, requests = np.arange(1 << 18) * 2.5e-4, []
    for par, turns in zip(pars, phases, strict=True):
        lines = ["FORMAT 1\n"]
        for start, day in zip(starts, np.reshape(turns, (5, 7, 8)), strict=True):
            curves = np.polyfit(grid_s, day - day[0, 0] // 1, 5)
            spectra = pulses(
                np.polyval(curves, times_s[:, None]), 100, seed=[len(requests), len(lines)]
            )
            path = write_channels(tmp_path / "a.fil", spectra, 2.5e-4, MHZ, tstart=start, **GBT)
            done, name = fold(path, "--par", par, "--toas", "8:4")
            assert "WARN" not in done.stderr
            assert fact(done, "S/N") > 92 and fact(done, "Pulse width") < 8.6
            assert abs(fact(done, "Peak")) < 0.006, par.stem
            lines += name.with_suffix(".toa").read_text().splitlines(keepends=True)[1:]
        par.with_suffix(".toa").write_text("".join(lines))
        free = ["F0", "DM", "A1"]
        requests.append({"par": par, "arrivals": par.with_suffix(".toa"), "fit": free})

    # The last day again, blind: its own barycentric ephemeris must predict the same pulses.
    spin_hz = (day[-1, 0] - day[0, 0]) / 66
    _, name = fold(path, "--frequency", spin_hz, "--dm", 30)
    grid = write_grid(tmp_path / "day", starts[-1:], grid_s, MHZ)
    *fits, blind = ask_pint([*requests, {"par": name.with_suffix(".bary.par"), "arrivals": grid}])
    print("reduced chi-squared before and after the fit, and arrivals:", fits)
    for before, after, count in fits:
        assert count == 160 and 0.7 < after < 1.35 and 0.7 < before < 1.35
    assert abs((np.array(blind) - day.ravel() + 0.5) % 1 - 0.5).max() < 0.012


def kepler_turns(times_s):
    """The pulsar of PLAIN_PAR at the barycentre, from MJD 60000.5."""
    emission_s, e, omega = times_s, 0.6, np.radians(125)
    for _ in range(4):
        mean = anomaly = 2 * np.pi * (emission_s + 86400 * 100 - 30) / 8640
        for _ in range(8):
            anomaly = anomaly - (anomaly - e * np.sin(anomaly) - mean) / (1 - e * np.cos(anomaly))
        depth = np.sin(omega) * (np.cos(anomaly) - e) + np.cos(omega) * 0.8 * np.sin(anomaly)
        emission_s = times_s - 1.4 * depth
    since_s = emission_s + 86400 * 500.5
    return 41.3 * since_s - 1e-11 * since_s**2 / 2


PLAIN_PAR = "F0 41.3\nF1 -1e-11\nPEPOCH 59500\nDM 30\nBINARY BT\nPB 0.1\nA1 1.4\nE 0.6\nOM 125\n"
PLAIN_PAR += "T0 59900.500347222222222\n"


@pytest.fixture(scope="module")
def eccentric(tmp_path_factory):
    """Passes periastron half-way. Its band is 0.7 s late."""
    times_s = np.arange(1 << 16)[:, None] * 1e-3 - DISPERSION * 30 / MHZ**2
    grid_s = np.linspace(-1, 66, 4000)
    spectra = pulses(np.interp(times_s, grid_s, kepler_turns(grid_s)), 150)
    path = tmp_path_factory.mktemp("eccentric") / "a.fil"
    path.with_suffix(".par").write_text(PLAIN_PAR)
    return write_channels(path, spectra, 1e-3, MHZ, barycentric=1)


def check_arrivals(name, count, offset_turns=0):
    mhz, times_s, errors_s = arrivals_of(name)
    turns = kepler_turns(times_s - DISPERSION * 30 / mhz**2) - offset_turns
    sigmas = ((turns + 0.5) % 1 - 0.5) / 41.3 / errors_s
    assert len(sigmas) == count
    assert 0.65 < np.mean(sigmas**2) < 1.4 and abs(sigmas.mean()) < 4 / np.sqrt(count)


def test_an_eccentric_binary_is_folded_and_timed_at_its_ephemeris(eccentric):
    done, name = fold(eccentric, "--par", eccentric.with_suffix(".par"), "--toas", "25:4")
    assert fact(done, "S/N") > 135 and abs(fact(done, "Peak")) < 0.002
    assert not name.with_suffix(".par").exists()
    check_arrivals(name, 100)


def test_a_wrong_ephemeris_still_gives_right_arrivals(eccentric, tmp_path):
    wrong = PLAIN_PAR.replace("41.3", "41.3007").replace("DM 30", "DM 30.5")
    wrong += "GLEP_1 59000\nGLF0_1 1e-9\nWAVE1 1 2\nWAVE2 1 2\nDMX_0001 0\nEFAC -f a 2\nNTOA 9\n"
    (tmp_path / "a.par").write_bytes(b"\xef\xbb\xbf" + wrong.replace("\n", "\r\n").encode())
    done, name = fold(eccentric, "--par", tmp_path / "a.par", "--toas", "16:8")
    assert done.stderr.strip().endswith("shift the pulse: GLEP_1 GLF0_1 WAVE")
    check_arrivals(name, 128)


def test_half_of_each_form_of_an_orbit_is_the_same_orbit(eccentric, tmp_path):
    def spin_and_peak(terms):
        (tmp_path / "a.par").write_text(
            re.sub(r"(?m)^(E|OM|T0|BINARY) .*\n", "", PLAIN_PAR) + terms
        )
        done, _ = fold(eccentric, "--par", tmp_path / "a.par")
        assert "WARN" not in done.stderr
        return fact(done, "Spin frequency"), fact(done, "Peak")

    node = "59900.465625\n"  # 125 degrees before the periastron.
    eps = f"EPS1 {0.6 * np.sin(np.radians(125))}\nEPS2 {0.6 * np.cos(np.radians(125))}\n"
    whole = spin_and_peak(f"TASC {node}{eps}")
    for terms in (f"TASC {node}ECC 0.6\nOM 125\n", f"T0 {node}{eps}"):
        assert spin_and_peak(terms) == pytest.approx(whole, abs=1e-4)


def test_an_ephemeris_that_does_not_suit_the_data_is_warned_of(tmp_path):
    samples = Pulsar(50).observe(4096, 1e-3)
    path = write_series(tmp_path / "a.tim", samples, 1e-3, dm=10, foff=-300.0, **GBT)
    orbit = "BINARY BT2P\nA1 1\nPB 1\nT0 5e4\n"
    (tmp_path / "a.par").write_text(f"F0 50\nDM 30\nRAJ 18:07:38\nDECJ -11:47:43\n{orbit}")
    log = fold(path, "--par", tmp_path / "a.par")[0].stderr
    assert "3.0 degrees" in log and "at DM 10 and the ephemeris at 30" in log
    assert "shift the pulse: BINARY" in log


def test_arrivals_without_a_date_say_so(tmp_path):
    path = write_series(tmp_path / "a.tim", Pulsar(50.3).observe(4096, 1e-3), 1e-3, tstart=0.0)
    _, name = fold(path, "--frequency", 50.3, "--toas", 1)
    assert "C The data have no date" in name.with_suffix(".toa").read_text()


def test_arrivals_refer_to_the_first_bin_of_a_given_profile(eccentric, tmp_path):
    flags = ["--par", eccentric.with_suffix(".par"), "--toas", "32:2"]
    values = np.loadtxt(fold(eccentric, *flags)[1].with_suffix(".profile"))[:, 1]
    assert values.argmax() == 0
    (tmp_path / "shape").write_text("flux\n" + "\n".join(map(str, np.roll(values, 32)[::2])))
    check_arrivals(fold(eccentric, *flags, "--profile", tmp_path / "shape")[1], 64, -0.25)
    (tmp_path / "shape").write_text("\n".join(map(str, values)).replace(".", ","))
    done, _ = fold(eccentric, *flags, "--profile", tmp_path / "shape", expect=4)
    assert "line 2" in done.stderr and "decimal point" in done.stderr


def test_any_fold_is_timed_and_a_series_at_the_middle_of_its_band(tmp_path):
    pulsar = Pulsar(23.4567, dm=30, period_s=900, radius_lt_s=0.2, snr=90)
    path = write_series(tmp_path / "a.tim", pulsar.observe(1 << 17, 1e-3), 1e-3, dm=30, foff=-300.0)
    done, name = fold(path, "--frequency", 23.4567, "--orbit", pulsar.orbit, "--toas", "64:2")
    assert "allows only 64:1" in done.stderr and "site is unknown" in done.stderr
    assert "TOPOCENTRIC" in name.with_suffix(".toa").read_text()
    assert not name.with_suffix(".bary.par").exists()
    mhz, times_s, errors_s = arrivals_of(name)
    assert 1200 < mhz[0] <= 1500
    turns = pulsar.turns(times_s - DISPERSION * 30 * (mhz**-2 - 1500**-2))
    assert 0.6 < np.mean((((turns + 0.5) % 1 - 0.5) / 23.4567 / errors_s) ** 2) < 1.5

    again, _ = fold(path.rename(tmp_path / "b.tim"), "--par", name.with_suffix(".par"))
    assert fact(again, "S/N") > 0.98 * fact(done, "S/N") and abs(fact(again, "Peak")) < 0.003


def test_noise_and_masked_bands_give_only_comments(tmp_path):
    spectra = Pulsar(50.3, snr=0).observe(1 << 13, 1e-3, MHZ)
    path = write_channels(tmp_path / "a.fil", spectra, 1e-3, MHZ)
    flags = ["--ignore-mhz", "420:424.5", "--toas", "4:4", "--pfd", "--archive"]
    done, name = fold(path, "--frequency", 50.3, "--dm", 10, *flags)
    assert "16 of 16 arrivals are below S/N 5" in done.stderr
    assert not re.search("nan|inf", name.with_suffix(".toa").read_text())


@pytest.mark.parametrize(
    ("par", "flags", "cause"),
    [
        ("DM 3", [], "neither F0 nor P0"),
        ("F0 50\nF1 -1e-9\nDM 3", [], "no PEPOCH"),
        ("F0 50\nDM 3\nDM1 1e-3", [], "neither DMEPOCH nor PEPOCH"),
        ("F0 50\nRAJ 18 07 38\nDECJ -08 47 43", [], "line 2: RAJ: write the angle with colons"),
        ("F0 50\nUNITS UTC", [], "neither TDB nor TCB"),
        ("F0 50\nTZRMJD 2456000.5", [], "TZRMJD is not"),
        ("F0 50\nDM 3\nBINARY DD\nA1 1", [], "an orbit needs"),
        ("F0 50\nDM 3\nA1 1\nPB 1\nT0 5e4\nECC 1.2", [], "eccentricity"),
        ("F0 fifty", [], "line 1: F0: 'fifty' is not a number"),
        ("F0 50", [], "needs --dm"),
        ("F0 50\nDM 3", ["--site", "none"], "site is unknown"),
        ("F0 50\nDM 3", ["--frequency", 50], "takes the place of"),
        ("F0 50\nDM 3", ["--toas", "4:33"], "--toas BANDS"),
        ("F0 5000\nDM 3", [], "Nyquist"),
    ],
)
def test_a_bad_ephemeris_is_refused_with_its_cause(tmp_path, par, flags, cause):
    path = write_channels(tmp_path / "a.fil", Pulsar(50).observe(4096, 1e-3, MHZ), 1e-3, MHZ, **GBT)
    (tmp_path / "a.par").write_text(par)
    assert cause in fold(path, "--par", tmp_path / "a.par", *flags, expect=4)[0].stderr
    assert len(list(tmp_path.iterdir())) == 2


def test_the_real_pulsar_folds_at_the_catalogues_ephemeris_and_at_its_own(tmp_path):
    data = shared_file("data/presto/GBT_J1807-0847.dat")
    entries = shared_file("data/catalogue/psrcat.db").read_text().split("@")
    (entry,) = (text for text in entries if re.search(r"PSRJ +J1807-0847", text))
    (tmp_path / "known.par").write_text(entry.lstrip("-"))
    blind = periastron("fold", data, "--frequency", 6.1, "-o", tmp_path / "a")
    assert float(read_par(tmp_path / "a.bary.par")["F0"]) == pytest.approx(6.107714, abs=6e-5)
    for par in ("known.par", "a.bary.par"):
        done = periastron("fold", data, "--par", tmp_path / par, "-o", tmp_path / "b")
        assert "WARN" not in done.stderr and fact(done, "S/N") > 0.99 * fact(blind, "S/N")
    assert abs(fact(done, "Peak")) < 0.001


def test_a_binarys_two_ephemerides_predict_the_same_pulses(tmp_path):
    """DE421 puts the start 211.363466 s later at the barycentre, and time runs 9.292e-5 faster."""
    pulsar = Pulsar(61.7, dm=40, period_s=300, radius_lt_s=0.2, phase_rad=4, snr=80)
    start = 59313 + 26770.001 / 86400
    spectra = pulsar.observe(1 << 17, 1e-3, MHZ)
    path = write_channels(tmp_path / "a.fil", spectra, 1e-3, MHZ, tstart=start, **GBT)
    _, name = fold(path, "--frequency", 61.7, "--dm", 40, "--orbit", pulsar.orbit)
    times_s, rate = np.linspace(0, 131, 50), 1 + 9.29205e-5
    for mhz in (430, 300):
        here = par_phases(name.with_suffix(".par"), times_s, mhz, start)
        there_s = 211.363466 + rate * times_s
        there = par_phases(name.with_suffix(".bary.par"), there_s, mhz / rate, start)
        assert abs((there - here + 0.5) % 1 - 0.5).max() < 61.7 * 40e-6


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """Two unequal pulses a turn, which cross the band in 17 turns."""
    mhz = 430 - 0.5 * np.arange(70)
    pulsar = Pulsar(61.7, dm=70)
    turns = pulsar.turns(np.arange(1 << 15)[:, None] * 2e-4 - pulsar.delays_s(mhz))
    spectra = pulses(turns, 300, 0.05) + 0.3 * pulses(turns - 0.3, 500, 0.1, seed=2)
    path = tmp_path_factory.mktemp("exported") / "a.fil"
    write_channels(path, spectra, 2e-4, mhz, tstart=59313.25, **GBT)
    return fold(path, "--frequency", 61.7, "--dm", 70, "--toas", 128, "--pfd", "--archive")[1]


def check_profile(seen, name):
    ours = np.loadtxt(name.with_suffix(".profile"))[:, 1]
    assert np.shape(seen) == ours.shape
    assert np.corrcoef(seen, ours)[0, 1] > 0.998 > np.corrcoef(np.roll(seen, 1), ours)[0, 1]


def test_the_files_for_other_programs_are_whole(exported):
    data = exported.with_suffix(".pfd").read_bytes()
    n_dms, n_periods, n_rates, n_bands, n_parts, n_bins, n_channels = struct.unpack_from(
        "<7i", data
    )
    assert (n_bands, n_parts, n_bins, n_channels) == (32, 128, 128, 64)
    at = 48
    for _ in range(4):
        at += 4 + struct.unpack_from("<i", data, at)[0]
    assert data[at : at + 32].split(b"\0")[0] == b"18:07:38.0000"
    n_doubles = 28 + n_dms + n_periods + n_rates + n_parts * n_bands * (n_bins + 7)
    assert len(data) == at + 32 + 8 * n_doubles
    data = exported.with_suffix(".ar").read_bytes()
    assert len(data) % 2880 == 0 and 4 < (len(data) - 128 * (40 + 32 * 276)) / 2880 < 10
    assert b"OBS_MODE= 'PSR " in data and b"TELESCOP= 'gbt " in data


@pytest.mark.long
def test_priwo_and_pypulse_show_our_profile(exported):
    files = [exported.with_suffix(kind) for kind in (".pfd", ".ar")]
    printed = subprocess.check_output(
        [pint_python(), ROOT / "tests/helpers/other_readers.py", *files]
    )
    seen = json.loads(printed.splitlines()[-1])
    check_profile(seen["pfd"], exported)
    check_profile(seen["archive"], exported)
    assert seen["dms"] == pytest.approx([70, 70], abs=0.01)
    assert seen["period"] == pytest.approx(1 / 61.7, rel=1e-5)


@pytest.fixture(scope="module")
def psrchive():
    """Runs a program of PSRCHIVE or TEMPO2, which are installed under build/ on first use."""
    folder = ROOT / "build" / "psrchive"
    install = ["micromamba", "create", "-qy", "-p", folder, "-c", "conda-forge", PSRCHIVE]
    if not (folder / "bin/pat").exists() and (
        not shutil.which("micromamba") or subprocess.run(install, check=False).returncode != 0
    ):
        pytest.skip(f"cannot install {PSRCHIVE} with micromamba")
    places = {"TEMPO2": folder / "share/tempo2", "PSRFITSDEFN": folder / "share/psrheader.fits"}

    def run(program, *flags, cwd):
        command = [folder / "bin" / program, *flags]
        return subprocess.check_output(command, env=os.environ | places, cwd=cwd, text=True)

    return run


@pytest.mark.long
def test_psrchive_shows_our_profile_and_tempo2_times_both(exported, psrchive):
    archive, folder = exported.with_suffix(".ar"), exported.parent
    psrchive("pam", "-DFT", "-e", "std", archive, cwd=folder)
    rows = psrchive("pdv", "-t", archive.with_suffix(".std"), cwd=folder).splitlines()[1:]
    check_profile([float(row.split()[3]) for row in rows], exported)

    flags = ["-F", "-f", "tempo2", "-s", archive.with_suffix(".std"), archive]
    (folder / "theirs.toa").write_text(psrchive("pat", *flags, cwd=folder))
    par = folder / "timed.par"
    par.write_text(exported.with_suffix(".bary.par").read_text() + "EPHEM DE421\n")
    residuals_s = []
    for arrivals in (exported.with_suffix(".toa"), folder / "theirs.toa"):
        flags = [
            "-nofit",
            "-output",
            "general2",
            "-s",
            "SEEN {pre_phase} {err}\n",
            "-f",
            par,
            arrivals,
        ]
        printed = psrchive("tempo2", *flags, cwd=folder)
        turns, errors_us = np.array(re.findall(r"SEEN (\S+) (\S+)", printed), float).T
        residuals_s.append(turns / 61.7)
        assert len(turns) == 128 and np.std(turns / 61.7) < 1.5e-6 * errors_us.mean()
    assert np.corrcoef(*residuals_s)[0, 1] > 0.5  # The same noise, under two templates.


def test_raw_data_and_their_barycentred_series_fold_to_one_phase(tmp_path):
    spectra = Pulsar(61.7, dm=40, snr=300).observe(1 << 16, 2e-4, MHZ)
    path = write_channels(tmp_path / "a.fil", spectra, 2e-4, MHZ, tstart=59313.25, **GBT)
    raw, name = fold(path, "--frequency", 61.7, "--dm", 40)
    par = name.with_suffix(".bary.par")
    for kind, extension in (("presto", "dat"), ("sigproc", "tim")):
        flags = ["--dm", read_par(par)["DM"], "--format", kind, "--engine", "cpu", "--name", kind]
        periastron("dedisperse", path, "--barycentre", *flags, "-o", tmp_path)
        done, _ = fold(next(tmp_path.glob(f"{kind}*.{extension}")), "--par", par)
        assert fact(done, "S/N") > 0.95 * fact(raw, "S/N") and abs(fact(done, "Peak")) < 0.004
