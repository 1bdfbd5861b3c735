import fcntl
import os
import re
import shutil
import signal
import subprocess
import time

import numpy as np
import pytest
from pulsar_data import (
    Pulsar,
    candidates_of,
    par_phases,
    pint_phases,
    plots_of,
    write_channels,
    write_series,
)
from series_files import DELAY_S, pulses
from support import PROGRAM, TESTDATA, periastron, shared_file

WAPP = TESTDATA / "wapp" / "sim_3lev.wapp"
MHZ = 430 - 1.0 * np.arange(8)
SIGNIFICANT = 2
ON_CPU = ["--engine", "cpu", "--nthreads", "2"]


def survey(folder, *arguments, expect=0):
    return periastron("survey", *arguments, *ON_CPU, "-o", folder, expect=expect)


def significant(folder):
    return [row for row in candidates_of(folder) if row["significance"] >= SIGNIFICANT]


def contents(folder):
    """All that a survey wrote, but for the results' dates."""
    return {
        str(path.relative_to(folder)): re.sub(rb"% Date: .*", b"", path.read_bytes())
        for path in folder.rglob("*")
        if path.is_file()
    }


def test_the_wapp_sample_gives_its_pulsar(tmp_path):
    done = survey(tmp_path, WAPP, "--dm", "0:150")
    (best,) = significant(tmp_path)
    assert best["rank"] == 1 and best["flags"] == ""
    assert best["frequency_hz"] == pytest.approx(81.3, abs=0.01)
    assert best["dm"] == pytest.approx(75, abs=0.5)
    assert best["orbit_radius_lt_s"] == 0
    assert (tmp_path / best["ephemeris"]).exists() and (tmp_path / best["result"]).exists()
    assert not (tmp_path / "scratch").exists()
    assert "81.30" in done.stdout


@pytest.mark.parametrize("name", ["presto/GBT_J1807-0847.dat", "sigproc/GBT_J1807-0847.tim"])
def test_the_gbt_data_give_j1807(tmp_path, name):
    survey(tmp_path, shared_file(f"data/{name}"), "--fold", 1)
    best = candidates_of(tmp_path)[0]
    assert best["frequency_hz"] == pytest.approx(6.1083, abs=1e-4)
    assert best["dm"] == pytest.approx(112.38, abs=0.01)
    assert best["significance"] > 1000 and best["flags"] == ""


@pytest.mark.parametrize("spin, duty, snr", [(1.3, 0.03, 2000), (31, 0.05, 500)])
def test_a_very_bright_pulsar_is_one_source_at_its_dm(tmp_path, spin, duty, snr):
    pulsar = ["--spin", spin, "--duty", duty, "--snr", snr, "--dm", 60]
    shape = ["--samples", 1 << 15, "--sample-time-us", 512, "--channels", 32]
    periastron("simulate", *pulsar, *shape, "-o", tmp_path / "a.fil")
    survey(tmp_path / "out", tmp_path / "a.fil", "--dm", "0:90:15", "--no-orbits", "--fold", 1)
    (best,) = significant(tmp_path / "out")
    assert best["frequency_hz"] == pytest.approx(spin, abs=0.001)
    assert best["dm"] == pytest.approx(60, abs=2) and best["flags"] == ""


def test_a_slow_pulsar_is_told_from_stronger_interference_by_its_fold(tmp_path):
    mhz, n_samples = 1490 - 6.0 * np.arange(16), 1 << 15
    times_s = 1e-3 * np.arange(n_samples)[:, None]
    turns = 1.37 * (times_s - 30 * DELAY_S * mhz**-2.0)
    data = np.random.default_rng(1).standard_normal((n_samples, 16))
    data += 0.8 * pulses(turns, 0.06) + 0.5 * np.sin(2 * np.pi * 50 * times_s)
    path = write_channels(tmp_path / "a.fil", data, 1e-3, mhz)
    survey(tmp_path / "out", path, "--dm", "0:45:15", "--no-orbits", "--fold", 2, "--no-mask")
    pulsar, mains = significant(tmp_path / "out")[:2]
    assert pulsar["frequency_hz"] == pytest.approx(1.37, abs=0.002) and pulsar["flags"] == ""
    assert pulsar["search_frequency_hz"] == pytest.approx(1.37, abs=0.02)
    assert pulsar["dm"] == pytest.approx(30, abs=6)
    assert mains["frequency_hz"] == pytest.approx(50, abs=0.002) and mains["flags"] == "zero_dm"


def test_a_binary_is_found_with_a_bank_and_not_without(tmp_path):
    pulsar = Pulsar(71.3, 20, period_s=900, radius_lt_s=0.4, phase_rad=0.6, width=0.25, snr=16)
    path = write_channels(tmp_path / "a.fil", pulsar.observe(1 << 17, 2e-3, MHZ), 2e-3, MHZ)
    bank = tmp_path / "near.bank"
    bank.write_text("1000 0 0\n700 0.1 5\n880 0.383 0.58\n")
    survey(tmp_path / "without", path, "--dm", "10:30:10", "--no-orbits", "--fold", 0)
    assert not significant(tmp_path / "without")
    survey(tmp_path / "with", path, "--dm", "10:30:10", "-t", bank, "--fold", 1)
    (best,) = significant(tmp_path / "with")
    assert best["dm"] == pytest.approx(20, abs=2)
    par = tmp_path / "with" / best["ephemeris"]
    assert abs(par_phases(par, pulsar.pulse_times_s(262), MHZ[0])).max() < 0.05


@pytest.mark.long
def test_a_15_minute_orbit_goes_from_raw_wapp_to_pint(tmp_path):
    path, spin_hz, period_s, radius_lt_s, phase_rad = tmp_path / "a.wapp", 97.3, 900, 0.2, 0.7
    periastron(
        "simulate",
        *["--spin", spin_hz, "--orbit", f"{period_s}:{radius_lt_s}:{phase_rad}", "--dm", 150],
        *["--snr", 20, "--duty", 0.15, "--sample-time-us", 1024, "--channels", 16, "-o", path],
    )
    survey(tmp_path / "without", path, "--dm", "130:170:20", "--no-orbits", "--fold", 0)
    assert not significant(tmp_path / "without")
    survey(tmp_path / "with", path, "--dm", "130:170:20", "--fold", 1)
    (best,) = significant(tmp_path / "with")
    assert best["rank"] == 1
    assert best["frequency_hz"] == pytest.approx(spin_hz, abs=0.1)
    assert best["dm"] == pytest.approx(150, abs=3)

    turns = np.round(np.linspace(1, 267, 40) * spin_hz)
    times_s = turns / spin_hz
    for _ in range(6):
        times_s = turns / spin_hz - radius_lt_s * np.sin(2 * np.pi * times_s / period_s + phase_rad)
    top_mhz = 1490 - 100 / 32
    phases = pint_phases(tmp_path / "with" / best["ephemeris"], times_s, top_mhz, "55000.25")
    assert len(phases) == 40 and abs(phases).max() < 0.04


@pytest.mark.parametrize("n_surveys", [3, pytest.param(300, marks=pytest.mark.long)])
def test_noise_is_significant_in_at_most_one_survey_in_a_hundred(tmp_path, n_surveys):
    """With 300 surveys, a true rate of 1% passes 99.6% of the time, and one of 5% seldom."""
    n_alarms = 0
    for seed in range(n_surveys):
        noise = np.random.default_rng(seed).standard_normal((1 << 13, len(MHZ)))
        path = write_channels(tmp_path / "a.fil", noise, 1e-3, MHZ)
        survey(tmp_path / "out", path, "--dm", "5:25:5", "--no-orbits", "--fold", 0, "--overwrite")
        n_alarms += bool(significant(tmp_path / "out"))
    print(f"{n_alarms} of {n_surveys} surveys of noise had a significant source")
    assert n_alarms <= 8 * n_surveys // 300


@pytest.fixture(scope="module")
def batched(tmp_path_factory):
    """The arguments of a survey of several trials, and what it writes."""
    folder = tmp_path_factory.mktemp("batched")
    spectra = Pulsar(31.7, dm=30, snr=20).observe(1 << 15, 1e-3, MHZ)
    path = write_channels(folder / "a.fil", spectra, 1e-3, MHZ)
    arguments = [path, "--dm", "20:40:2", "--fold", "1", "--no-orbits"]
    survey(folder / "out", *arguments)
    assert significant(folder / "out")[0]["dm"] == pytest.approx(30, abs=1)
    return arguments, folder / "out"


def interrupt_at(arguments, folder, name, number):
    """Sends the signal once the named file appears. Returns the exit code."""
    command = [PROGRAM, "survey", *arguments, *ON_CPU, "-o", folder]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
        while run.poll() is None and not (folder / name).exists():
            time.sleep(0.001)
        run.send_signal(number)
    return run.returncode


def test_a_killed_survey_resumes_to_the_same_files(tmp_path, batched):
    arguments, undisturbed = batched
    moments = ["survey.txt", "results", *(f"results/trial-{n:05}.cand" for n in (2, 7, 11))]
    codes = [interrupt_at(arguments, tmp_path, name, signal.SIGKILL) for name in moments]
    assert -signal.SIGKILL in codes
    interrupt_at(arguments, tmp_path, "candidates", signal.SIGKILL)
    assert "Resuming: 11 of 11" in survey(tmp_path, *arguments).stderr
    assert contents(tmp_path) == contents(undisturbed)


@pytest.mark.parametrize("moment", ["survey.txt", "results/trial-00002.cand"])
def test_a_stopped_survey_resumes_to_the_same_files(tmp_path, batched, moment):
    arguments, undisturbed = batched
    assert interrupt_at(arguments, tmp_path, moment, signal.SIGINT) in (130, 0)
    survey(tmp_path, *arguments)
    assert contents(tmp_path) == contents(undisturbed)


def test_lost_and_damaged_results_are_searched_again(tmp_path, batched):
    arguments, undisturbed = batched
    folder = shutil.copytree(undisturbed, tmp_path / "copy")
    (folder / "results/trial-00005.cand").write_text("% User")
    (folder / "results/trial-00010.cand").unlink()
    shutil.copy(folder / "results/trial-00001.cand", folder / "results/trial-00011.cand")
    # What a power cut leaves of files that had not reached the disk.
    cut, empty, zeroed = (folder / f"results/trial-{n:05}.cand" for n in (6, 7, 8))
    cut.write_text(cut.read_text().removesuffix("%DONE%\n"))
    empty.write_text("")
    zeroed.write_bytes(bytes(zeroed.stat().st_size))
    log = survey(folder, *arguments).stderr
    assert "Resuming: 5 of 11" in log and "trial-00005.cand" in log and cut.name in log
    assert contents(folder) == contents(undisturbed)


@pytest.mark.parametrize("flags", ["--scratch-limit 1", "--memory-limit 64"])
def test_limits_may_change_when_a_survey_is_resumed(tmp_path, batched, flags):
    arguments, undisturbed = batched
    folder = shutil.copytree(undisturbed, tmp_path / "copy")
    (folder / "results/trial-00004.cand").unlink()
    assert "Resuming: 10 of 11" in survey(folder, *arguments, *flags.split()).stderr
    assert contents(folder) == contents(undisturbed)


@pytest.mark.parametrize(
    ("flags", "setting"),
    [
        ("--dm 20:42:2", "DM trials"),
        ("-f 300", "Highest spin"),
        ("-P 3", "padding"),
        ("--no-mask", "Masking"),
        ("--ignore-mhz 424:425", "Ignored"),
        ("--downsample 2", "Downsampling"),
        ("--flip-band", "Band order"),
    ],
)
def test_other_settings_are_never_mixed_in(batched, flags, setting):
    arguments, folder = batched
    before = contents(folder)
    log = survey(folder, *arguments, *flags.split(), expect=4).stderr
    assert "holds another survey" in log and setting in log
    assert contents(folder) == before


def test_inputs_are_known_by_their_contents(tmp_path, batched):
    (path, *flags), undisturbed = batched
    folder = shutil.copytree(undisturbed, tmp_path / "copy")
    renamed = shutil.copy(path, tmp_path / "renamed.fil")
    assert "Resuming: 11 of 11" in survey(folder, renamed, *flags).stderr
    data = bytearray(renamed.read_bytes())
    data[len(data) // 2] ^= 1
    renamed.write_bytes(data)
    assert "Input checksum" in survey(folder, renamed, *flags, expect=4).stderr
    survey(folder, renamed, *flags, "--dm", 30, "--fold", 0, "--overwrite")
    names = {"survey.txt", "candidates.csv", "index.html", "results/trial-00001.cand"}
    assert set(contents(folder)) == names


@pytest.mark.parametrize("lost", ["results/trial-00002.cand", "survey.bank"])
def test_a_changed_input_adds_nothing_to_a_half_done_survey(tmp_path, lost):
    paths = [
        write_channels(tmp_path / name, Pulsar(31.7).observe(4096, 1e-3, MHZ, seed), 1e-3, MHZ)
        for seed, name in enumerate(["a.fil", "other.fil"])
    ]
    folder, flags = tmp_path / "out", ["--dm", "0:4:2", "--fold", 0]
    survey(folder, paths[0], *flags)
    whole = contents(folder)
    (folder / lost).unlink()
    before = contents(folder)
    assert "Input checksum" in survey(folder, paths[1], *flags, expect=4).stderr
    assert contents(folder) == before
    assert "Plan: estimated time" in survey(folder, paths[0], *flags).stderr
    assert contents(folder) == whole


def test_a_folder_in_use_or_with_a_strangers_page_is_left_alone(tmp_path):
    (tmp_path / "index.html").write_text("mine")
    assert "no survey.txt" in survey(tmp_path, WAPP, "--dm", 75, expect=4).stderr
    lock = os.open(tmp_path, os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX)
    assert "another run" in survey(tmp_path, WAPP, "--dm", 75, "--overwrite", expect=3).stderr
    os.close(lock)
    assert contents(tmp_path) == {"index.html": b"mine"}


def test_pieces_are_one_observation(tmp_path):
    spectra = Pulsar(31.7, dm=30, snr=20).observe(1 << 14, 1e-3, MHZ)
    whole = write_channels(tmp_path / "whole.fil", spectra, 1e-3, MHZ)
    early = write_channels(tmp_path / "early.fil", spectra[:10800], 1e-3, MHZ)
    late = write_channels(tmp_path / "late.fil", spectra[10800:], 1e-3, MHZ, tstart=60000.500125)
    survey(tmp_path / "one", whole, "--dm", 30, "--fold", 1, "--no-orbits")
    survey(tmp_path / "two", late, early, "--dm", 30, "--fold", 1, "--no-orbits")
    assert significant(tmp_path / "one") == significant(tmp_path / "two") != []


def test_work_units_of_several_dms_are_sifted_together(tmp_path):
    periastron("dedisperse", WAPP, "--dm", "45:105:15", "-o", tmp_path / "units")
    units = sorted((tmp_path / "units").iterdir())
    again = shutil.copy(units[-1], tmp_path / "again.bin4")
    log = survey(tmp_path / "out", *units, again, "--dm", "0:100", "--fold", 1).stderr
    assert "searched once" in log and "outside --dm" in log
    (best,) = significant(tmp_path / "out")
    assert (best["dm"], best["trials_seen"]) == (75, 4)
    assert best["frequency_hz"] == pytest.approx(81.3, abs=0.01)
    assert "Strength against DM" in plots_of(tmp_path / "out/candidates/candidate-001.svg")


@pytest.mark.parametrize("kind", ["bin4", "presto"])
def test_the_folder_that_dedisperse_wrote_is_surveyed(tmp_path, kind):
    folder = tmp_path / "series"
    folder.mkdir()
    assert "holds no file" in survey(tmp_path / "out", folder, expect=3).stderr
    done = periastron("dedisperse", WAPP, "--dm", "60:90:15", "--format", kind, "-o", folder)
    assert ("starts at 477 Hz" in done.stdout) == (kind == "bin4")
    survey(tmp_path / "out", folder, "--no-orbits", "--fold", 0)
    (best,) = significant(tmp_path / "out")
    assert (best["dm"], best["trials_seen"]) == (75, 3)


def test_a_long_observation_gets_longer_orbits(tmp_path):
    shape = ["--duration", 600, "--sample-time-us", 100000]
    periastron("simulate", *shape, "--spin", 1.1, "-o", tmp_path / "a.tim")
    survey(tmp_path / "out", tmp_path / "a.tim", "--fold", 0)
    assert "periods of 1866.76 to 7636.75 s" in (tmp_path / "out/survey.txt").read_text()


def test_huge_interference_is_flagged_finite_and_ranked_below_a_pulsar(tmp_path):
    hum = np.sin(2 * np.pi * 0.05 * np.arange(1 << 14))
    noise = Pulsar(50, snr=0).observe(1 << 14, 1e-3)[:, 0]
    paths = [
        write_series(tmp_path / "near.tim", 1e33 * noise + 1e38 * hum, 1e-3, dm=0),
        write_series(tmp_path / "far.tim", Pulsar(31.7).observe(1 << 14, 1e-3), 1e-3, dm=80),
    ]
    survey(tmp_path / "out", *paths, "--no-orbits", "--fold", 3)
    pulsar, interference, *_ = candidates_of(tmp_path / "out")
    assert pulsar["frequency_hz"] == pytest.approx(31.7, abs=0.01)
    assert interference["frequency_hz"] == pytest.approx(50, abs=0.01)
    assert "zero_dm" in interference["flags"]
    page = re.sub(r"base64,[^']*", "", (tmp_path / "out/index.html").read_text())
    assert not re.search(r"\b(nan|inf)\b", page)


def test_listed_lines_are_removed(tmp_path):
    path = write_series(tmp_path / "a.tim", Pulsar(50, width=0.5).observe(1 << 14, 1e-3), 1e-3, 9)
    (tmp_path / "mains.birds").write_text("50 2 8\n")
    survey(tmp_path / "out", path, "--no-orbits", "--fold", 0)
    assert significant(tmp_path / "out")
    flags = ["--no-orbits", "--fold", 0, "-l", tmp_path / "mains.birds"]
    assert "Listed interference" in survey(tmp_path / "out", path, *flags, expect=4).stderr
    survey(tmp_path / "out", path, *flags, "--overwrite")
    assert not significant(tmp_path / "out")


def test_a_constant_series_gives_an_empty_report(tmp_path):
    survey(tmp_path / "out", write_series(tmp_path / "a.tim", np.ones(4096), 1e-3))
    assert candidates_of(tmp_path / "out") == []
    assert "No significant source" in (tmp_path / "out/index.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        ([WAPP], 4, "needs --dm LOW:HIGH"),
        ([WAPP, "--dm", "9:1"], 4, "--dm"),
        ([WAPP, "--dm", "1", "--scratch-limit", "0"], 4, "--scratch-limit"),
        ([WAPP, "--dm", "1", "--memory-limit", "0"], 4, "--memory-limit"),
        (["--dm", "1"], 4, "name the files"),
        ([WAPP, "--dm", "1", "-t", WAPP, "--no-orbits"], 4, "not both"),
        ([TESTDATA / "plain/input.binary", WAPP], 4, "separate runs"),
        ([TESTDATA / "plain/input.binary", "--dm", "9000"], 4, "no time series has a DM"),
        ([TESTDATA / "missing.fil"], 3, "missing.fil"),
    ],
)
def test_a_bad_request_writes_nothing(tmp_path, arguments, code, cause):
    assert cause in survey(tmp_path / "out", *arguments, expect=code).stderr
    assert not (tmp_path / "out").exists()
