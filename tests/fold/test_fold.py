import base64
import re
import zlib
from pathlib import Path

import numpy as np
import pytest
from pulsar_data import (
    Pulsar,
    par_phases,
    pint_phases,
    plots_of,
    read_par,
    write_channels,
    write_series,
)
from support import TESTDATA, periastron, shared_file
from telescope_files import write_presto

# So low a band that the top channel itself is 0.9 s late, which shifts the orbit noticeably.
MHZ = 430 - 0.5 * np.arange(8)
N_SAMPLES, SAMPLE_TIME_S = 1 << 18, 1e-3
DURATION_S = N_SAMPLES * SAMPLE_TIME_S
BINARY = Pulsar(61.7, dm=40, period_s=900, radius_lt_s=0.4, phase_rad=4.0, width=0.15, snr=80)


def fold(path, *flags, expect=0):
    name = Path(path).with_name("folded")
    done = periastron("fold", path, *flags, "-o", name, expect=expect)
    return done, name.with_suffix(".par"), name.with_suffix(".svg")


@pytest.fixture(scope="module")
def binary(tmp_path_factory):
    path = tmp_path_factory.mktemp("binary") / "binary.fil"
    write_channels(path, BINARY.observe(N_SAMPLES, SAMPLE_TIME_S, MHZ), SAMPLE_TIME_S, MHZ)
    return fold(path, "--frequency", 61.69, "--dm", 46, "--orbit", "840:0.345:3.93")


def check_predictions(par, phases_from):
    for mhz, delay_s in zip(MHZ[[0, -1]], BINARY.delays_s(MHZ)[[0, -1]], strict=True):
        phases = phases_from(par, BINARY.pulse_times_s(DURATION_S) + delay_s, mhz)
        assert len(phases) == 40
        assert abs(phases).max() < 0.01


def test_a_rough_binary_is_refined_and_its_ephemeris_predicts_the_pulses(binary):
    done, par, svg = binary
    check_predictions(par, par_phases)
    values = read_par(par)
    assert float(values["DM"]) == pytest.approx(40, abs=0.4)
    assert float(values["PB"]) * 86400 == pytest.approx(900, abs=40)
    assert float(values["A1"]) == pytest.approx(0.4, abs=0.04)
    assert "# TOPOCENTRIC" in par.read_text()
    assert 70 < float(re.search(r"S/N +([\d.]+)", done.stdout)[1]) < 85

    plots = plots_of(svg)
    phase = "Pulse phase (turns)"
    assert plots["Pulse profile"] == (phase, "Intensity (σ)")
    assert plots["With the orbit"] == plots["Without the orbit"] == (phase, "Time (s)")
    assert plots["Across the band"] == (phase, "Radio frequency (MHz)")
    assert plots["Strength against DM"] == ("DM (pc/cm³)", "S/N")


def test_the_pictures_show_the_pulse_upright_only_with_the_orbit(binary):
    shares = []
    for text in re.findall(r"base64,([^']*)", binary[2].read_text())[::2]:
        png = base64.b64decode(text, validate=True)
        height = int.from_bytes(png[20:24], "big")
        rows = zlib.decompress(png[png.index(b"IDAT") + 4 :])
        pixels = np.frombuffer(rows, np.uint8).reshape(height, -1)[:, 1:]
        turn = pixels[:, : pixels.shape[1] // 2]
        shares.append(np.mean(abs(turn.argmax(axis=1) / turn.shape[1] - 0.5) < 0.1))
    with_orbit, without_orbit, across_band = shares
    assert with_orbit > 0.95 and across_band == 1 and without_orbit < 0.6


@pytest.mark.long
def test_pint_predicts_the_pulses(binary):
    check_predictions(binary[1], pint_phases)


def test_many_fast_orbits_are_timed_from_emission(tmp_path):
    """The search's own formula would be 0.09 turns off here, twice in each orbit."""
    pulsar = Pulsar(97, period_s=60, radius_lt_s=0.13, phase_rad=1, width=0.2, snr=80)
    path = write_series(tmp_path / "a.tim", pulsar.observe(N_SAMPLES, 1e-3), 1e-3)
    _, par, _ = fold(path, "--frequency", 97, "--orbit", "60.01:0.1295:1.01")
    assert abs(par_phases(par, pulsar.pulse_times_s(DURATION_S), 1500)).max() < 0.01
    assert float(read_par(par)["PB"]) * 86400 == pytest.approx(60, abs=0.002)


@pytest.mark.parametrize(
    ("snr", "flags"),
    [(12, []), (300, []), (12, ["--orbit", "900:0.002:1"]), (300, ["--orbit", "700:0.02:2"])],
)
def test_an_isolated_pulsar_gets_no_orbit(tmp_path, snr, flags):
    pulsar = Pulsar(23.4567, snr=snr)
    path = write_series(tmp_path / "a.tim", 4e5 + 900 * pulsar.observe(1 << 16, 4e-3), 4e-3)
    _, par, svg = fold(path, "--frequency", 23.457, *flags)
    assert "BINARY" not in read_par(par)
    assert abs(par_phases(par, pulsar.pulse_times_s(DURATION_S), 1500)).max() < 0.02
    assert "Phase against time" in plots_of(svg)


def test_a_bright_narrow_pulse_is_not_taken_for_noise(tmp_path):
    samples = Pulsar(37.9, width=0.025, snr=600).observe(1 << 17, 2.5e-4)
    done, _, _ = fold(write_series(tmp_path / "a.tim", samples, 2.5e-4), "--frequency", 37.9)
    assert 400 < float(re.search(r"S/N +([\d.]+)", done.stdout)[1]) < 620


def test_jittering_pulses_are_no_orbit(tmp_path):
    time_s = np.arange(1 << 16) * 2e-3
    random = np.random.default_rng(2)
    jitter = 0.02 * random.standard_normal(600)[np.round(4 * time_s).astype(int)]
    offset = (4 * time_s + jitter + 0.5) % 1 - 0.5
    samples = 30 * np.exp(-((offset / 0.02) ** 2)) + random.standard_normal(len(time_s))
    _, par, _ = fold(write_series(tmp_path / "a.tim", samples, 2e-3), "--frequency", 4)
    assert "BINARY" not in read_par(par)


def test_an_orbit_is_added_where_it_is_a_clear_gain(tmp_path):
    pulsar = Pulsar(23.4567, period_s=1300, radius_lt_s=0.06, phase_rad=1)
    path = write_series(tmp_path / "a.tim", pulsar.observe(1 << 16, 4e-3), 4e-3)
    done, par, _ = fold(path, "--frequency", 23.457)
    assert abs(par_phases(par, pulsar.pulse_times_s(DURATION_S), 1500)).max() < 0.015
    assert "(not fixed)" in done.stdout
    assert "do not fix the orbit" in par.read_text()


def test_a_barycentred_series_is_dated_at_infinite_frequency(tmp_path):
    pulsar = Pulsar(23.4567)
    samples = pulsar.observe(1 << 14, 1e-3)[:, 0]
    write_presto(tmp_path / "a.dat", samples, barycentred=1, epoch="60000.5")
    done, par, _ = fold(tmp_path / "a.dat", "--frequency", 23.46)
    assert "# BARYCENTRIC" in par.read_text() and "barycentric" in done.stdout
    assert abs(par_phases(par, pulsar.pulse_times_s(16), 0)).max() < 0.01


def test_a_row_of_a_result_is_folded(tmp_path):
    case = TESTDATA / "sample"
    flags = ["--result", case / "reference.cand", "-o", tmp_path / "best.par"]
    periastron("fold", case / "input.bin4", *flags)
    values = read_par(tmp_path / "best.par")
    assert float(values["F0"]) == pytest.approx(218.812, abs=0.05)
    assert float(values["PB"]) * 86400 == pytest.approx(842, rel=0.1)
    assert (tmp_path / "best.svg").exists()


def test_the_real_pulsar_is_isolated(tmp_path):
    path = shared_file("data/presto/GBT_J1807-0847.dat")
    periastron("fold", path, "--frequency", 6.1, "-o", tmp_path / "gbt")
    values = read_par(tmp_path / "gbt.par")
    assert float(values["F0"]) == pytest.approx(6.1083, abs=1e-4)
    assert "BINARY" not in values


@pytest.mark.parametrize("kind", ["constant", "spike", "hum", "three turns"])
def test_strange_data_give_finite_files(tmp_path, kind):
    noise = Pulsar(50, snr=0).observe(1 << 13, 1e-3)[:, 0]
    samples = {
        "constant": 0 * noise + 7,
        "spike": np.where(np.arange(len(noise)) == 99, 3e38, 1e-20 * noise),
        "hum": 3e38 * np.sin(2 * np.pi * 0.05 * np.arange(len(noise))),
        "three turns": noise[:60],
    }[kind]
    _, par, svg = fold(write_series(tmp_path / "a.tim", samples, 1e-3), "--frequency", 50)
    assert float(read_par(par)["F0"]) > 0
    assert not re.search(r"\b(nan|inf)\b", par.read_text())
    assert len(plots_of(svg)) >= 4


def test_header_text_stays_text(tmp_path):
    name = b"<b>&'\nF0 1 \xff\x01 \xc3\xa9"
    path = write_series(tmp_path / "a.tim", Pulsar(50).observe(4096, 1e-3), 1e-3, source_name=name)
    _, par, svg = fold(path, "--frequency", 50)
    assert float(read_par(par)["F0"]) == pytest.approx(50, abs=0.01)
    assert plots_of(svg)
    assert "&#60;b&#62;&#38;&#39;" in svg.read_text() and "&#233;" in svg.read_text()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--frequency 50", "needs --dm"),
        ("--dm 1", "give either --frequency"),
        ("--dm 1 --frequency 900", "Nyquist"),
        ("--dm 1 --frequency 0.1", "less than one turn"),
        ("--dm 90000 --frequency 50", "to cross the band"),
        ("--dm 1 --frequency 50 --orbit 900:1", "PERIOD:RADIUS:PHASE"),
        ("--dm 1 --frequency 50 --orbit 900:nan:0", "--orbit"),
        ("--dm 1 --frequency 50 --orbit 900:20:0", "faster than"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(tmp_path, flags, cause):
    path = write_channels(tmp_path / "a.fil", Pulsar(50).observe(4096, 1e-3, MHZ), 1e-3, MHZ)
    done, _, _ = fold(path, *flags.split(), expect=4)
    assert cause in done.stderr
    assert list(tmp_path.iterdir()) == [path]
