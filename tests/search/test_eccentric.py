"""A pulsar in an orbit with e = 0.6, made without the program and seen for a whole orbit."""

import csv
import re
import signal
import subprocess
import time
from dataclasses import replace

import numpy as np
import pytest
from faults.rig import GPU, LAYER, pose
from kepler import EccentricPulsar, keplerian_par_phases
from pulsar_data import candidates_of, pint_phases, read_par, write_series
from series_files import matched_snr, pulses, read_series, simulate
from support import PROGRAM, periastron, rows_of

N_SAMPLES, SAMPLE_TIME_S = 1 << 17, 1e-3
DURATION_S = N_SAMPLES * SAMPLE_TIME_S
# So wide that a delay taken at the time of arrival would be a tenth of a turn off.
PULSAR = EccentricPulsar(
    61.7, 0, 130, 0.25, 4.0, width=0.12, snr=40, eccentricity=0.6, periastron_rad=2.2
)
NEAR = replace(PULSAR, radius_lt_s=0.2503, eccentricity=0.601, periastron_rad=2.202)
DECOYS = [
    replace(PULSAR, radius_lt_s=0),
    replace(PULSAR, eccentricity=0),
    replace(PULSAR, periastron_rad=2.2 + np.pi),
    replace(PULSAR, periastron_rad=-2.2),
]
BANK = "".join(f"eccentric {one.orbit.replace(':', ' ')}\n" for one in [*DECOYS, NEAR])
CPU = ("--engine", "cpu")


def search(series, name, *flags, bank=BANK, **how):
    path = series.with_name(name)
    path.with_suffix(".bank").write_bytes(bank.encode())
    done = periastron("-i", series, "-t", path.with_suffix(".bank"), "-o", path, *flags, **how)
    return path, done.stderr


def findings(result):
    return rows_of(result), re.findall(r" ellipses=(\S+)", result.read_text())


@pytest.fixture(scope="module")
def series(tmp_path_factory):
    path = tmp_path_factory.mktemp("eccentric") / "a.tim"
    return write_series(path, PULSAR.observe(N_SAMPLES, SAMPLE_TIME_S), SAMPLE_TIME_S)


@pytest.fixture(scope="module")
def result(series):
    return search(series, "cpu.cand", *CPU)[0]


@pytest.fixture(scope="module")
def par(series, result):
    periastron("fold", series, "--result", result, "-o", series.with_name("folded"))
    return series.with_name("folded.par")


def test_the_search_finds_it_with_the_right_shape(result):
    rows, (ellipses,) = findings(result)
    frequency_hz, period_s, _, _, power, _, n_harmonics = map(float, rows[0].split())
    assert frequency_hz == pytest.approx(61.7, abs=0.005) and period_s == 130
    assert power * np.sqrt(n_harmonics) > 0.6 * PULSAR.snr**2 / 2
    assert len(ellipses.split(",")) == len(rows)
    assert list(map(float, ellipses.split(",")[0].split(":"))) == pytest.approx([0.601, 2.202])


def test_the_fold_measures_the_orbit_and_predicts_the_pulses(par):
    values = read_par(par)
    assert float(values["ECC"]) == pytest.approx(0.6, abs=0.002)
    assert float(values["OM"]) == pytest.approx(np.degrees(2.2), abs=0.3)
    assert float(values["A1"]) == pytest.approx(0.25, abs=0.0015)
    assert abs(keplerian_par_phases(par, PULSAR.pulse_times_s(DURATION_S))).max() < 0.02


@pytest.mark.long
def test_pint_predicts_the_pulses(par):
    assert abs(pint_phases(par, PULSAR.pulse_times_s(DURATION_S), 1500)).max() < 0.02


def test_simulate_makes_the_same_pulsar(tmp_path):
    flags = {"spin": 61.7, "duty": 0.12, "snr": 300, "sample_time_us": 1000, "samples": N_SAMPLES}
    path = simulate(tmp_path / "a.tim", orbit=PULSAR.orbit, **flags)
    turns = PULSAR.turns(np.arange(N_SAMPLES) * SAMPLE_TIME_S)
    best = max(
        matched_snr(read_series(path), pulses(turns + shift, 0.12)) for shift in np.arange(50) / 50
    )
    assert best == pytest.approx(290, abs=10)


def test_sift_and_survey_give_the_shape(series, result, tmp_path):
    periastron("sift", result, "-o", tmp_path / "sifted.csv")
    with open(tmp_path / "sifted.csv", newline="") as file:
        best = next(csv.DictReader(file))
    assert float(best["orbit_eccentricity"]) == pytest.approx(0.601)
    assert float(best["orbit_periastron_rad"]) == pytest.approx(2.202)
    bank = result.with_suffix(".bank")
    periastron("survey", series, "-t", bank, "--fold", 1, *CPU, "-o", tmp_path / "out")
    best = candidates_of(tmp_path / "out")[0]
    assert best["frequency_hz"] == pytest.approx(61.7, abs=0.003) and best["fold_snr"] > 35
    assert best["search_orbit_eccentricity"] == pytest.approx(0.601)
    assert best["orbit_eccentricity"] == pytest.approx(0.6, abs=0.002)


def test_an_untidy_bank_gives_the_same_rows(series, result):
    lines = [
        line.replace("eccentric", '"Eccentric"').replace(" ", ",") for line in BANK.splitlines()
    ]
    text = "\ufeffkind,period,radius,phase,e,w\r\n# Note\r\n" + ",more\r\n".join(lines)
    assert findings(search(series, "untidy.cand", *CPU, bank=text)[0]) == findings(result)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("900 0.1 1", "line 6: circular and eccentric templates cannot share"),
        ("eccentric 900 0.1 1 0.5", "line 6: the periastron is missing"),
        ("eccentric 900 0.1 1 1 2", "line 6: the eccentricity is not from 0 to 0.99"),
        ("eccentric 900 0.1 1 0.5 270", "in radians"),
        ("eccentric 900 10 1 0.5 2", "speed of light"),
    ],
)
def test_a_bad_template_is_refused(series, line, words):
    assert words in search(series, "bad.cand", *CPU, bank=BANK + line, expect=4)[1]


def test_a_result_with_another_shape_or_a_lost_row_is_noticed(result, tmp_path):
    other = tmp_path / "other.cand"
    other.write_text(
        result.read_text()
        .replace("ellipses=0.601", "ellipses=0.701")
        .replace("ellipses=0.600", "ellipses=0.700")
    )
    assert "agree" in periastron("validate", "--identical", result, result).stdout
    assert "differ" in periastron("validate", "--identical", result, other, expect=1).stdout
    assert "differ" in periastron("validate", result, other, expect=1).stdout
    other.write_text(result.read_text().replace(rows_of(result)[0] + "\n", ""))
    assert "for each of the" in periastron("sift", other, expect=None).stderr


@pytest.mark.long
def test_a_stopped_search_resumes_to_the_same_rows(series):
    folder = series.parent
    bank = BANK + "".join(f"eccentric {100 + k / 9} 0.2 {k} 0.5 1\n" for k in range(800))
    whole, _ = search(series, "whole.cand", *CPU, bank=bank)
    (folder / "long.bank").write_text(bank)
    saving = ["-c", folder / "saved", "--checkpoint-interval", "0", *CPU, "--nthreads", "1"]
    command = [PROGRAM, "-i", series, "-t", folder / "long.bank", "-o", folder / "long.cand"]
    with subprocess.Popen([*command, *saving]) as running:
        while not (folder / "saved").exists() and running.poll() is None:
            time.sleep(0.01)
        running.send_signal(signal.SIGINT)
    resumed, log = search(series, "long.cand", *saving, bank=bank)
    assert "Resuming" in log and findings(resumed) == findings(whole)


@pytest.mark.long
@pytest.mark.parametrize("env", [{}, {"OPENCL_LAYERS": str(LAYER), **pose(type=GPU)}])
def test_a_device_gives_the_same_rows(series, result, env):
    flags = ("--engine", "opencl", "--no-fallback")
    on_device, log = search(series, f"device{len(env)}.cand", *flags, env=env)
    assert "Engine: OpenCL" in log and "[WARN" not in log
    assert findings(on_device) == findings(result)


@pytest.mark.long
def test_a_built_bank_finds_what_a_circular_one_loses(tmp_path):
    pulsar = replace(PULSAR, period_s=600, radius_lt_s=0.0075, spin_hz=97.3, width=0.3, snr=25)
    series = write_series(tmp_path / "a.tim", pulsar.observe(1 << 18, 2.3e-3), 2.3e-3)
    space = ["--duration", 603, "--period", "550:650", "--companion-mass", 0.06, "--f0", 100]
    significances = []
    for eccentricity in (0, 0.7):
        bank, result = tmp_path / f"{eccentricity}.bank", tmp_path / f"{eccentricity}.cand"
        periastron("bank", *space, "--eccentricity", eccentricity, "--trials", 1000, "-o", bank)
        periastron("-i", series, "-t", bank, "-o", result, *CPU)
        significances.append(float(rows_of(result)[0].split()[5]))
    assert float(rows_of(result)[0].split()[0]) == pytest.approx(97.3, abs=0.003)
    assert significances[1] > significances[0] + 10
    periastron("fold", series, "--result", result, "-o", tmp_path / "folded")
    assert float(read_par(tmp_path / "folded.par")["ECC"]) == pytest.approx(0.6, abs=0.15)
