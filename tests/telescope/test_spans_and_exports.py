"""Parts of an observation, coherent dedispersion, and what exports keep."""

import csv
import gzip
import struct

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from series_files import DELAY_S, pulses, read_series, search, simulate
from support import periastron
from telescope_files import read, refusal, write_presto, write_psrfits, write_sigproc

SURVEY = ["survey", "--engine", "cpu", "--no-orbits"]
SPAN = ["--start", 0.064, "--length", 0.512]  # Samples 1,000 to 9,000.


def noise(*shape):
    return np.random.default_rng(5).integers(100, 150, shape)


def best_candidate(folder):
    return next(csv.DictReader((folder / "candidates.csv").read_text().splitlines()))


# ---- --start and --length ----


@pytest.mark.parametrize("kind", ["fil", "wapp", "dat", "tim", "bin4"])
def test_a_span_is_those_samples_at_their_own_time(tmp_path, kind):
    path = simulate(tmp_path / f"a.{kind}", samples=10000, channels=4)
    whole, part = read(path), read(*SPAN, path)
    assert_array_equal(part["values"], whole["values"][1000:9000])
    assert part["start_second"] == pytest.approx(whole["start_second"] + 0.064, abs=1e-9)


def test_spans_that_do_not_fit(tmp_path):
    path = write_sigproc(tmp_path / "a.fil", noise(100, 2))
    assert "lasts only 0.1 s" in refusal("--start", 0.1, path, expect=4)
    assert "one sample lasts" in refusal("--length", 1e-4, path, expect=4)
    got = read("--start", 0.03, "--length", 1, path)
    assert got["samples"] == 70 and "only 0.07 s are left" in got["log"]
    periastron("simulate", "--start", 1, "-o", tmp_path / "b.dat", expect=4)


def test_each_command_treats_a_span_as_a_file_of_just_those_samples(tmp_path):
    values = read(simulate(tmp_path / "a.fil", samples=10000, channels=8, snr=40))["values"]
    header = {"tsamp": 64e-6, "tstart": 60000.5}
    pieces = [
        write_sigproc(tmp_path / "1.fil", values[:500], **header),
        write_sigproc(
            tmp_path / "2.fil", values[500:], tsamp=64e-6, tstart=60000.5 + 0.032 / 86400
        ),
    ]
    whole = write_sigproc(tmp_path / "whole.fil", values, **header)
    header["tstart"] += 0.064 / 86400
    cut = write_sigproc(tmp_path / "cut.fil", values[1000:9000], **header)

    def outcomes(folder, one_file, *inputs):
        periastron("dedisperse", *inputs, "--dm=3", "--format=tim", "--name=x", "-o", folder)
        periastron("fold", *inputs, "--dm=3", "--frequency=100", "-o", folder / "fold")
        periastron(*SURVEY, *inputs, "--dm=3", "--fold=1", "-o", folder)
        return (
            read_series(folder / "x_DM3.00.tim").tolist(),
            search(folder, "--dm=3", "-i", one_file, *inputs[2:]).tolist(),
            [line for line in (folder / "fold.par").read_text().splitlines() if line[:2] == "F0"],
            best_candidate(folder)["significance"],
        )

    assert outcomes(tmp_path / "span", whole, *pieces, *SPAN) == outcomes(
        tmp_path / "cut", cut, cut
    )
    again = [*SURVEY, *pieces, "--dm=3", "--fold=1", "-o", tmp_path / "span"]
    assert "Resuming" in periastron(*again, *SPAN).stderr
    assert "Start (s)" in periastron(*again, "--start", 0.07, "--length", 0.512, expect=4).stderr
    values[5000, 0] += 1
    write_sigproc(pieces[1], values[500:], tsamp=64e-6, tstart=60000.5 + 0.032 / 86400)
    assert "checksum" in periastron(*again, *SPAN, expect=4).stderr


@pytest.mark.parametrize("kind", ["dat", "bin4"])
def test_a_pulsar_is_added_to_a_span(tmp_path, kind):
    path = simulate(tmp_path / f"a.{kind}", samples=10000)
    part = simulate(tmp_path / f"b.{kind}", *SPAN, into=path, snr=0)
    assert_array_equal(read_series(part), read_series(path)[1000:9000])
    assert read(part)["start_second"] == pytest.approx(21600.064, abs=2e-6)


# ---- Coherent dedispersion ----


def test_a_fast_pulsar_is_found_in_coherently_dedispersed_channels(tmp_path):
    mhz, times_s = 1500 - 8.0 * np.arange(16), np.arange(32768)[:, None] * 40e-6
    turns = 641.9 * (times_s - 150.9 * DELAY_S * (mhz**-2 - 1500.0**-2))
    sky = np.random.default_rng(6).normal(128, 16, turns.shape) + 3 * pulses(turns, 0.1)
    columns = {"DAT_FREQ": [mhz] * 32, "OFFS_SUB": None}
    raw = sky.reshape(32, 1024, 1, 16)
    path = write_psrfits(tmp_path / "a", raw, 8, {"CHAN_DM": 150.0}, columns, TBIN=40e-6)
    periastron(*SURVEY, path, "--dm", "147:153", "--fold", 1, "-o", tmp_path)
    best = best_candidate(tmp_path)
    assert float(best["frequency_hz"]) == pytest.approx(641.9, abs=0.2)
    assert float(best["dm"]) == pytest.approx(150.9, abs=0.3)


def test_trials_lie_closest_at_the_dm_of_the_channels(tmp_path):
    def trials(*flags, **header):
        path = write_sigproc(tmp_path / "a", noise(9000, 32), tsamp=2e-5, foff=-4.0, **header)
        listed = periastron("dedisperse", path, "--list", "--dm", "0:200", *flags).stdout
        return np.array(listed.split(), float)

    plain, coherent = trials(), trials(refdm=120.0)
    assert_array_equal(coherent, trials("--channel-dm", 120))
    assert_array_equal(plain, trials("--channel-dm", 0, refdm=120.0))
    assert_array_equal(plain[plain < 60], coherent[coherent < 60])
    assert np.diff(coherent)[np.searchsorted(coherent, 120)] == pytest.approx(plain[1], rel=0.2)


# ---- Exports ----


def export(path, kind, *flags):
    command = ["dedisperse", "--engine=cpu", "--dm=0", "--name=x", "--format", kind, *flags]
    log = periastron(*command, path, "-o", path.parent).stderr
    return read(path.parent / f"x_DM0.00.{kind}") | {"log": log}


@pytest.mark.parametrize(
    ("number", "name"),
    [
        (3, "Nancay"),
        (9, "ATA"),
        (10, "SRT"),
        (11, "LOFAR"),
        (20, "CHIME"),
        (21, "FAST"),
        (30, "MWA"),
    ],
)
def test_exports_keep_a_numbered_telescope(tmp_path, number, name):
    path = write_sigproc(tmp_path / "a", noise(100, 2), telescope_id=number, machine_id=11)
    assert export(path, "tim")["telescope_id"] == number
    assert export(path, "dat")["telescope"] == name
    assert read(tmp_path / "x_DM0.00.tim")["instrument"] == "BG/P"


@pytest.mark.parametrize(
    ("header", "number", "name"),
    [
        ("ARECIBO 305m", 1, "Arecibo"),
        ("PKS", 4, "Parkes"),
        ("KAT-7", 65, "K7"),
        ("Mine", 0, "Mine"),
    ],
)
def test_exports_keep_a_named_telescope(tmp_path, header, number, name):
    path = write_psrfits(tmp_path / "a", noise(2, 50, 1, 2), primary={"TELESCOP": header})
    series = export(path, "tim")
    assert (series["telescope_id"], "no number" in series["log"]) == (number, number == 0)
    assert export(path, "dat")["telescope"] == name


def test_a_telescope_that_we_cannot_name(tmp_path):
    path = write_sigproc(tmp_path / "a", noise(100, 2), telescope_id=1916)
    assert export(path, "tim")["telescope_id"] == 1916
    assert "no known name" in export(path, "dat")["log"]
    assert export(path, "dat", "--site", "lofar")["telescope"] == "LOFAR"


def test_a_presto_export_is_even_and_spans_a_gap_in_the_band(tmp_path):
    path = write_sigproc(tmp_path / "a", noise(101, 4), table=[1500, 1498, 1400, 1398])
    got = export(path, "dat")
    assert_array_equal(got["values"], export(path, "tim")["values"][:100])
    assert (got["frequency_mhz"], got["bandwidth_mhz"]) == (1500, 104)


def test_a_copy_of_an_artificial_series_can_be_read(tmp_path):
    absent = ["instrument", "object", "ra", "dec", "observers", "epoch", "barycentred", "band"]
    changes = dict.fromkeys(absent) | {"telescope": "None (Artificial Data Set)"}
    path = write_presto(tmp_path / "a.dat", noise(100), **changes)
    assert read(simulate(tmp_path / "b.dat", into=path))["samples"] == 100


# ---- Work units and lists ----


@pytest.mark.parametrize("start", [b"\x1f\x8b\x00", b"\x1f\x8b\x08"])
def test_a_work_unit_may_start_as_gzip_data_do(tmp_path, start):
    path = simulate(tmp_path / "a.bin4", samples=200000)
    expected = read(path, count=100)["values"]
    data = start + path.read_bytes()[3:]
    for content in (data, gzip.compress(data)):
        path.write_bytes(content)
        got = read(path, count=100)
        assert got["sample_time_s"] * 1e6 == pytest.approx(struct.unpack_from("<d", data)[0])
        assert_array_equal(got["values"], expected)


@pytest.mark.parametrize(
    "text",
    [
        '"","low","high"\n"1",A,B\n"2",C,D\n',
        '"";"low";"high"\r\n"mains";A;B\r\n"radar";C;D\r\n',
        '"low" "high"\n"1" A B\n"2" C D\n',
        "low high\n1 A B\n2 C D\n",
        '"1",A,B\n"2",C,D\n',
        ",low,high\n0,A,B\n1,C,D\n",
        ",0,1\n0,A,B\n1,C,D\n",
        "\tlow\thigh\n0\tA\tB\n1\tC\tD\n",
        "    low  high\n0  A  B\n1  C  D\n",
        "Index,low,high\n1,A,B\n2,C,D\n",
        "low high power\nA B 3\nC D 4\n",
        "noisy lines\nA B 3\nC D 4\n",
        '"A","B","3"\n"C","D","4"\n',
    ],
)
@pytest.mark.parametrize(("kind", "numbers"), [("zap", "49 51 99 101"), ("zaplist", "50 2 100 2")])
def test_row_numbers_are_not_frequencies(tmp_path, text, kind, numbers):
    path = tmp_path / f"a.{kind}"
    path.write_text(text.translate(dict(zip(b"ABCD", numbers.split(), strict=True))))
    assert_array_equal(read(path)["values"], [[49, 51], [99, 101]])


def test_row_numbers_that_nothing_marks_get_a_warning(tmp_path):
    (tmp_path / "a.zap").write_text("1,49.9,50.1\n2,99,101\n")
    assert "1 to 49.9 Hz is zapped" in read(tmp_path / "a.zap")["log"]
    (tmp_path / "a.zap").write_text("1 1.1\n2 2.1\n")
    assert read(tmp_path / "a.zap")["log"] == ""


def test_row_numbers_in_a_bank(tmp_path):
    (tmp_path / "a.bank").write_text('"","period","radius","phase"\n"1",900,0.5,1\n')
    assert read(tmp_path / "a.bank")["shortest_period_s"] == 900
