"""A survey removes interference or flags it, and keeps the pulsar, however bright or near."""

import re

import numpy as np
import pytest
from pulsar_data import Pulsar, candidates_of, write_channels, write_series
from series_files import search
from support import periastron, rows_of
from telescope_files import write_presto, write_sigproc

N_SAMPLES, SAMPLE_S = 1 << 15, 256e-6
MHZ = 1500 - 6.0 * np.arange(32)
SECONDS = np.arange(N_SAMPLES)[:, None] * SAMPLE_S
PULSAR = Pulsar(37.3, dm=60, snr=30)
SLOPE = np.linspace(1.5, 0.5, len(MHZ))
ON_CPU = ["--engine", "cpu", "--nthreads", 1]


def only(*channels):
    return np.isin(np.arange(len(MHZ)), channels)


def wandering_mains():
    turns = 60 * SECONDS + 0.4 * np.sin(SECONDS / 2)
    return SLOPE * sum(0.2 / h * np.sin(2 * np.pi * h * turns) for h in (1, 2, 3))


INTERFERENCE = {
    "mains": (0.3 * np.sin(2 * np.pi * 50 * SECONDS), "undispersed"),
    "wandering mains": (wandering_mains(), "undispersed"),
    "noise diode": (0.3 * SLOPE * (np.arange(N_SAMPLES)[:, None] % 50 < 25), "undispersed"),
    "tone": (0.2 * only(13, 14) * np.sin(2 * np.pi * 216.67 * SECONDS), "narrow-band"),
    "radar": (0.6 * only(3, 4) * (SECONDS * 91.7 % 1 < 0.1), "narrow-band"),
}


def survey(path, *flags):
    """The log, and the significant candidates."""
    folder = path.with_name("out")
    log = periastron("survey", path, "--no-orbits", *ON_CPU, "--fold", 3, *flags, "-o", folder)
    return log.stderr, [row for row in candidates_of(folder) if row["significance"] >= 3]


def beam_with(folder, interference, pulsar=PULSAR):
    sky = pulsar.observe(N_SAMPLES, SAMPLE_S, MHZ) + interference
    return write_channels(folder / "a.fil", sky, SAMPLE_S, MHZ)


def masked_percent(folder):
    page = (folder / "out/index.html").read_text()
    return float(re.search(r"Masked: ([\d.]+)% of the samples", page)[1])


def check_leads(rows, pulsar, least_snr):
    assert rows[0]["frequency_hz"] == pytest.approx(pulsar.spin_hz, rel=0.003)
    assert rows[0]["flags"] == "" and rows[0]["fold_snr"] > least_snr


@pytest.mark.parametrize("name", INTERFERENCE)
def test_periodic_interference_is_zapped(tmp_path, name):
    interference, kind = INTERFERENCE[name]
    log, rows = survey(beam_with(tmp_path, interference), "--dm", "0:90:3")
    assert int(re.search(rf"(\d+) {kind}", log)[1]) > 0
    check_leads(rows, PULSAR, 25)
    assert all(row["flags"] and row["significance"] < 30 for row in rows[1:])


@pytest.mark.parametrize(
    ("interference", "flag"),
    [
        (0.05 * np.sin(2 * np.pi * 50 * SECONDS), "zero_dm"),
        (INTERFERENCE["tone"][0], "narrow_band"),
        (0.3 * (abs(SECONDS - 5) < 0.3) * np.sin(2 * np.pi * 50 * SECONDS), "brief"),
    ],
    ids=["zero_dm", "narrow_band", "brief"],
)
def test_a_fold_names_what_is_left_although_no_trial_is_at_dm_0(tmp_path, interference, flag):
    path = beam_with(tmp_path, interference)
    log, rows = survey(path, "--dm", "12:60:12", "--no-mask", "--fold", 12)
    assert "zapping" not in log
    check_leads(rows, PULSAR, 25)
    assert flag in rows[1]["flags"].split() and all(row["flags"] for row in rows[1:])


@pytest.mark.parametrize(
    "pulsar",
    [
        Pulsar(173.7, dm=2.6, width=0.15, snr=300),
        Pulsar(3.95, dm=3, width=0.04, snr=300),
        Pulsar(1.4, dm=8, width=0.03, snr=150),
        Pulsar(11.2, dm=10, width=0.4, snr=100),
    ],
    ids=lambda pulsar: f"{pulsar.spin_hz} Hz",
)
def test_a_bright_nearby_pulsar_survives_beside_mains(tmp_path, pulsar):
    log, rows = survey(beam_with(tmp_path, wandering_mains(), pulsar), "--dm", "0:16:1")
    assert "zapping" in log
    check_leads(rows, pulsar, 30)
    assert rows[0]["dm"] == pytest.approx(pulsar.dm, rel=0.2) and rows[0]["significance"] > 300
    assert masked_percent(tmp_path) < 0.5


@pytest.mark.parametrize("spin_hz", [5.13, 5.41, 6.87])
def test_strong_mains_does_not_capture_the_fold_of_a_faint_pulsar(tmp_path, spin_hz):
    pulsar = Pulsar(spin_hz, dm=60, snr=16)
    _, rows = survey(beam_with(tmp_path, INTERFERENCE["mains"][0], pulsar), "--dm", "40:80:20")
    check_leads(rows, pulsar, 12)
    assert rows[0]["fold_snr"] < 20 and rows[0]["dm"] == pytest.approx(60, abs=8)


def test_undispersed_bursts_like_its_pulses_are_still_masked(tmp_path):
    times_s = np.random.default_rng(2).uniform(0, 8.3, 14)
    bursts = 1.5 * np.exp(-0.5 * ((SECONDS - times_s) / 0.006) ** 2).sum(1, keepdims=True)
    _, rows = survey(beam_with(tmp_path, bursts), "--dm", "0:90:10")
    check_leads(rows, PULSAR, 25)
    assert len(rows) == 1 and masked_percent(tmp_path) > 3


def test_a_scintillating_pulsar_is_not_narrow_in_band(tmp_path):
    pulsar = Pulsar(13.1, dm=15, snr=200)
    sky = pulsar.observe(N_SAMPLES, SAMPLE_S, MHZ)
    noise = Pulsar(1, snr=0).observe(N_SAMPLES, SAMPLE_S, MHZ)
    scintle = np.exp(-0.5 * ((np.arange(len(MHZ)) - 9) / 3.5) ** 2)
    path = write_channels(tmp_path / "a.fil", noise + scintle * (sky - noise), SAMPLE_S, MHZ)
    log, rows = survey(path, "--dm", "0:30:3")
    assert "zapping" not in log
    check_leads(rows, pulsar, 45)


def diode(hz, height, duty):
    """It switches within a sample."""
    edges = np.arange(N_SAMPLES + 1)[:, None] * SAMPLE_S * hz
    turns_on = np.floor(edges) * duty + np.minimum(edges % 1, duty)
    return height * SLOPE * np.diff(turns_on, axis=0) / (SAMPLE_S * hz)


@pytest.mark.parametrize(
    ("switching", "flags"), [((1, 3, 0.5), []), ((25, 8, 0.1), ["--downsample", 2])]
)
def test_a_strong_diode_is_subtracted(tmp_path, switching, flags):
    log, rows = survey(beam_with(tmp_path, diode(*switching)), "--dm", "0:60:30", *flags)
    percent_on = int(re.search(r"noise diode, that is on for (\d+)%", log)[1])
    assert percent_on == pytest.approx(100 * switching[2], abs=3)
    check_leads(rows, PULSAR, 27)
    assert len(rows) == 1 and masked_percent(tmp_path) < 0.5


def test_a_nearby_pulsar_with_square_pulses_is_no_diode(tmp_path):
    turns = 3.9 * (SECONDS - Pulsar(1, dm=3).delays_s(MHZ))
    path = beam_with(tmp_path, 2 * (turns % 1 < 0.15), Pulsar(1, snr=0))
    log, rows = survey(path, "--dm", "3")
    assert "Measuring a switched signal" in log and "subtracting" not in log
    check_leads(rows, Pulsar(3.9), 100)


@pytest.mark.parametrize(
    "pulsar", [Pulsar(11.2, dm=68, width=0.02, snr=2500), Pulsar(5.1, dm=200, width=0.02, snr=1500)]
)
def test_bright_pulses_are_not_masked_channel_by_channel(tmp_path, pulsar):
    _, rows = survey(beam_with(tmp_path, 0, pulsar), "--dm", pulsar.dm)
    check_leads(rows, pulsar, 200)
    assert len(rows) == 1 and masked_percent(tmp_path) < 0.5


def test_dense_patches_are_still_masked(tmp_path):
    cells = np.random.default_rng(3).random((N_SAMPLES // 256, len(MHZ))) < 0.01
    _, rows = survey(beam_with(tmp_path, 3 * cells.repeat(256, 0)), "--dm", 60)
    check_leads(rows, PULSAR, 27)
    assert masked_percent(tmp_path) > 3


def test_exports_come_with_a_list_of_their_lines(tmp_path):
    path = beam_with(tmp_path, INTERFERENCE["mains"][0] + INTERFERENCE["tone"][0])
    command = ["dedisperse", path, *ON_CPU, "--dm", "30:60:30", "-o", tmp_path / "units"]
    periastron(*command)
    listed = tmp_path / "units/a_lines_DM30.00-60.00.zap"
    low, high = np.loadtxt(listed).T
    assert all(any((low < hz) & (hz < high)) for hz in (50, 216.67))
    _, rows = survey(tmp_path / "units")
    check_leads(rows, PULSAR, 20)
    assert len(rows) == 1
    beam_with(tmp_path, 0)
    periastron(*command)
    assert not listed.exists()


def test_a_search_of_channels_zaps_its_lines_and_the_users(tmp_path):
    path = beam_with(tmp_path, 0.3 * np.sin(2 * np.pi * 50 * SECONDS))
    (tmp_path / "zaps").write_text("1 45\n55 2000\n")
    flags = ["-i", path, "--dm", 60]
    assert search(tmp_path, *flags)[0, 0] == pytest.approx(37.3, abs=0.05)
    assert search(tmp_path, *flags, "--no-mask")[0, 0] == pytest.approx(50, abs=0.05)
    assert search(tmp_path, *flags, "-W", "-l", tmp_path / "zaps")[:, 5].max(initial=0) < 20


def slow_beam(folder, pulsar, interference):
    """67 s, whose band tells little of a slow pulse's DM."""
    sample_s, mhz = 4.096e-3, 1460 - 8.0 * np.arange(16)
    seconds = np.arange(1 << 14)[:, None] * sample_s
    sky = pulsar.observe(len(seconds), sample_s, mhz) + interference(seconds)
    return write_channels(folder / "a.fil", sky, sample_s, mhz)


def test_a_slow_pulse_of_vague_dm_is_told_from_a_diode_by_its_shape(tmp_path):
    pulsar = Pulsar(0.2371, dm=30, width=0.03, snr=30)
    path = slow_beam(tmp_path, pulsar, lambda seconds: 0.08 * (seconds * 0.871 % 1 < 0.5))
    _, rows = survey(path, "--dm", "0:96:32")
    check_leads(rows, pulsar, 15)
    assert rows[1]["frequency_hz"] == pytest.approx(0.871, rel=0.003)
    assert all("zero_dm" in row["flags"] for row in rows[1:])


def test_a_slow_radar_in_three_channels_is_narrow_in_band(tmp_path):
    def radar(seconds):
        return 2.2 * np.isin(np.arange(16), (5, 6, 7)) * (seconds * 0.4213 % 1 < 0.007)

    _, rows = survey(slow_beam(tmp_path, Pulsar(1, snr=0), radar), "--dm", "32:96:32")
    assert rows and all("narrow_band" in row["flags"] for row in rows)


def test_a_bright_diode_does_not_capture_the_fold_of_a_slow_pulsar(tmp_path):
    pulsar = Pulsar(0.667, dm=150, width=0.06, snr=60)
    path = slow_beam(tmp_path, pulsar, lambda seconds: 1.0 * (seconds * 1.713 % 1 < 0.35))
    periastron("survey", path, "--dm", "0:160:80", "--depth", 0.01, *ON_CPU, "-o", tmp_path / "out")
    check_leads(candidates_of(tmp_path / "out"), pulsar, 15)


def test_the_page_shows_where_channels_and_dropouts_were_masked(tmp_path):
    gone = (abs(SECONDS - 2) < 0.002) | (abs(SECONDS - 6) < 0.2)
    sky = PULSAR.observe(N_SAMPLES, SAMPLE_S, MHZ) * (1 + 9 * only(7))
    path = write_channels(tmp_path / "a.fil", np.where(gone, 0, 50 + sky), SAMPLE_S, MHZ)
    _, rows = survey(path, "--dm", "0:90:10")
    check_leads(rows, PULSAR, 25)
    assert len(rows) == 1
    assert 100 * (1 / 32 + 0.4 / 8.39) - 0.2 < masked_percent(tmp_path) < 14


@pytest.mark.parametrize(
    ("first", "length", "value"),
    [(70000, 10, 0), (50000, 9000, 0), (0, 3000, 0), (99, 2, 1e8), (70000, 12000, 9e5)],
)
def test_a_series_is_mended(tmp_path, first, length, value):
    series = 445404 + 1894 * PULSAR.observe(1 << 17, SAMPLE_S)
    series[first : first + length] = value
    log, rows = survey(write_series(tmp_path / "a.tim", series, SAMPLE_S, dm=60))
    assert f"mended {length} samples" in log and len(rows) == 1
    check_leads(rows, PULSAR, 25)


def test_dozens_of_spikes_at_random_times_are_no_pulsar(tmp_path):
    series, random = PULSAR.observe(1 << 17, SAMPLE_S), np.random.default_rng(4)
    series[random.choice(len(series), 40, replace=False), 0] += np.geomspace(100, 5000, 40)
    path = write_series(tmp_path / "a.tim", series, SAMPLE_S, dm=60)
    log, rows = survey(path)
    assert "mended 40 samples" in log and len(rows) == 1
    check_leads(rows, PULSAR, 25)
    assert search(tmp_path, "-i", path)[0][0] == pytest.approx(37.3, abs=0.05)


def test_declared_gaps_count_for_nothing_whatever_they_hold(tmp_path):
    series = 50 + PULSAR.observe(1 << 16, SAMPLE_S).reshape(8, -1)
    series[:, 6000:] -= 3
    series[3, 6000:] = np.random.default_rng(4).normal(0, 100, 2192)
    pairs = [(first, first + 5999) for first in range(0, 1 << 16, 8192)] + [(65535, 65535)]
    path = write_presto(tmp_path / "a.dat", series.ravel(), pairs, width=SAMPLE_S)
    _, rows = survey(path)
    assert len(rows) == 1
    check_leads(rows, PULSAR, 22)


@pytest.mark.parametrize(("spin_hz", "width"), [(1.1, 0.004), (1.1, 0.3), (150, 0.05)])
def test_a_bright_pulsars_series_is_left_as_it_is(tmp_path, spin_hz, width):
    series = Pulsar(spin_hz, width=width, snr=2000).observe(1 << 16, SAMPLE_S)
    log, rows = survey(write_series(tmp_path / "a.tim", series, SAMPLE_S, dm=60))
    assert "mended" not in log and rows[0]["flags"] in ("", "inferred_spin")


def results_in(folder):
    return candidates_of(folder), {path.name: rows_of(path) for path in folder.glob("results/*")}


def test_a_resumed_survey_zaps_the_same(tmp_path):
    path = beam_with(tmp_path, wandering_mains())
    survey(path, "--dm", "0:90:30")
    whole, page = results_in(tmp_path / "out"), (tmp_path / "out/index.html").read_text()
    for removed in (["trial-00001.cand", "trial-00003.cand"], []):
        for name in removed:
            (tmp_path / "out/results" / name).unlink()
        assert "Resuming" in survey(path, "--dm", "0:90:30")[0]
        assert results_in(tmp_path / "out") == whole
        assert (tmp_path / "out/index.html").read_text() == page


@pytest.mark.long
@pytest.mark.unsanitized
def test_a_device_zaps_the_same(tmp_path):
    path = beam_with(tmp_path, wandering_mains() + INTERFERENCE["tone"][0])
    survey(path, "--dm", "0:60:30")
    on_cpu = results_in(tmp_path / "out")
    log, _ = survey(path, "--dm", "0:60:30", "--engine", "opencl", "--no-fallback", "--overwrite")
    assert "of device memory" in log and "zapping" in log
    assert results_in(tmp_path / "out") == on_cpu


@pytest.mark.long
@pytest.mark.unsanitized
def test_a_device_gets_bytes_without_their_diode(tmp_path):
    sky = 80 + 12 * (PULSAR.observe(N_SAMPLES, SAMPLE_S, MHZ) + diode(10, 4, 0.5))
    path = write_sigproc(tmp_path / "a.fil", sky.round(), tsamp=SAMPLE_S, foff=-6.0)
    check_leads(survey(path, "--dm", 60)[1], PULSAR, 27)
    on_cpu = results_in(tmp_path / "out")
    log, _ = survey(path, "--dm", 60, "--engine", "opencl", "--no-fallback", "--overwrite")
    assert "of device memory" in log and "noise diode" in log
    assert results_in(tmp_path / "out") == on_cpu
