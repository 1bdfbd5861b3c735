"""SIGPROC and PRESTO files, the joining of files, and the repair of missing values."""

import bz2
import gzip
import lzma

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from telescope_files import read, refusal, write_presto, write_sigproc


def noise(*shape, bits=8):
    return np.random.default_rng(2).integers(0, 2 ** min(bits, 20), shape)


@pytest.mark.parametrize("bits", [1, 2, 4, 8, 16, 32])
@pytest.mark.parametrize(("n_ifs", "n_channels", "order"), [(1, 1, "<"), (2, 19, "<"), (4, 3, ">")])
def test_every_depth(tmp_path, bits, n_ifs, n_channels, order):
    values = noise(24, n_ifs, n_channels, bits=bits)
    path = write_sigproc(tmp_path / "named.dat", values, order, nbits=bits)
    assert_array_equal(read("--skip", 3, path)["values"], values[3:, :2].sum(1))


def test_an_unnamed_telescope_is_not_called_fake(tmp_path):
    assert "telescope" not in read(write_sigproc(tmp_path / "a", noise(1, 2)))
    assert (
        read(write_sigproc(tmp_path / "a", noise(1, 2), telescope_id=64))["telescope"] == "MeerKAT"
    )


def test_channels_come_highest_first(tmp_path):
    values = noise(4, 3)
    got = read(write_sigproc(tmp_path / "a", values, foff=2.0))
    assert (got["highest_mhz"], got["lowest_mhz"], got["channel_width_mhz"]) == (1504, 1500, 2)
    assert_array_equal(got["values"], values[:, ::-1])
    got = read(write_sigproc(tmp_path / "a", values, table=[430, 420, 400], fch1=None, foff=None))
    assert (got["highest_mhz"], got["lowest_mhz"]) == (430, 400)
    assert_array_equal(got["values"], values)


@pytest.mark.parametrize(
    ("keyword", "flags", "mean"),
    [
        (None, [], 128),
        (0, [], 128),
        (-1, [], 0),
        (1, [], 0),
        (1, [], 128),
        (None, ["--sample-sign", "signed"], 0),
        (-1, ["--sample-sign", "unsigned"], 128),
    ],
)
def test_signed_bytes(tmp_path, keyword, flags, mean):
    values = noise(50, 4, bits=5) - 16 + mean
    assert_array_equal(
        read(*flags, write_sigproc(tmp_path / "a", values, signed=keyword))["values"], values
    )


@pytest.mark.parametrize(("bits", "keyword"), [(16, -1), (16, 1), (4, -1), (4, 1)])
def test_signed_samples_of_other_depths(tmp_path, bits, keyword):
    values = noise(50, 4, bits=bits // 2) - 2 ** (bits // 2 - 1)
    path = write_sigproc(tmp_path / "a", values % 2**bits, nbits=bits, signed=keyword)
    assert_array_equal(read(path)["values"], values)
    path = write_sigproc(tmp_path / "a", values + 2 ** (bits - 1), nbits=bits, signed=1)
    assert_array_equal(read(path)["values"], values + 2 ** (bits - 1))


def test_samples_that_look_signed_get_a_warning(tmp_path):
    path = write_sigproc(tmp_path / "a", noise(50, 4) - 128, nbits=16)
    assert "look signed" in read(path)["log"]
    got = read("--sample-sign", "signed", path)
    assert (got["log"], got["values"].min() < 0) == ("", True)


@pytest.mark.parametrize(
    ("bits", "means", "flags", "added", "remark"),
    [
        (32, [50, -3, 0, 0], [], 1, "those of I, Q, U and V"),
        (8, [60, 0, 0, 0], [], 1, "those of I, Q, U and V"),
        (8, [200, 130, 128, 128], [], 1, "those of I, Q, U and V"),
        (16, [900, 500, 0, 0], [], 2, "levels of powers"),
        (8, [128, 128, 128, 128], [], 2, "assumed"),
        (8, [128, 128, 128, 128], ["--polarisations", "stokes"], 1, ""),
    ],
)
def test_four_ifs_are_told_apart_by_their_levels(tmp_path, bits, means, flags, added, remark):
    values = noise(100, 4, 6, bits=4) - 8 + np.array(means)[:, None]
    got = read(*flags, write_sigproc(tmp_path / "a", values, nbits=bits))
    assert_array_equal(got["values"], values[:, :added].sum(1))
    assert remark in got["log"] and bool(remark) == bool(got["log"])


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("value", [0, 3, 12, -1, 0.0, 2.5, "", "Smith", "nbits", "a b\n", b"\1\0"])
def test_unknown_keywords_are_passed_over(tmp_path, order, value):
    extras = {"MJD_hour": value, "refdm": 7.5, "x": value, "last": value}
    got = read(write_sigproc(tmp_path / "a", noise(4, 4), order, **extras))
    assert "unknown keywords MJD_hour, x, last\n" in got["log"]
    assert got["channel_dm"] == 7.5
    assert_array_equal(got["values"], noise(4, 4))


def test_a_filterbank_may_count_no_folded_pulses(tmp_path):
    assert_array_equal(
        read(write_sigproc(tmp_path / "a", noise(4, 4), npuls=0))["values"], noise(4, 4)
    )


def test_keywords_of_unusual_sizes(tmp_path):
    path = write_sigproc(tmp_path / "a", noise(4, 4), marker=0x7777, byte=0x7878, nsamples=0x7979)
    data = path.read_bytes().replace(b"ww\0\0", b"", 1).replace(b"xx\0\0", b"\1", 1)
    path.write_bytes(data.replace(b"yy\0\0", b"\4" + bytes(7), 1))
    assert_array_equal(read(path)["values"], noise(4, 4))
    path.write_bytes(data[: data.index(b"byte") + 5])
    assert "cut or damaged" in refusal(path)


@pytest.mark.parametrize("module", [gzip, bz2, lzma])
def test_a_compressed_file_is_named_as_such(tmp_path, module):
    path = write_sigproc(tmp_path / "a.fil.gz", noise(4, 4))
    path.write_bytes(module.compress(path.read_bytes()))
    assert "is compressed with" in refusal(path, expect=2)
    assert "is compressed with" in refusal("--join", path, expect=2)


def test_a_series_may_keep_its_filterbanks_channel_count(tmp_path):
    got = read(write_sigproc(tmp_path / "a.tim", noise(64, 1), data_type=2, nchans=32, refdm=7.5))
    assert [got[key] for key in ("samples", "channels", "dm", "bandwidth_mhz")] == [64, 1, 7.5, 32]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"data_type": 3}, "folded"),
        ({"npuls": 5}, "folded"),
        ({"nbits": 3}, "nbits is 3"),
        ({"nbits": None}, "nbits is 0"),
        ({"nifs": 0}, "nifs is 0"),
        ({"nchans": -4}, "-4 channels"),
        ({"tsamp": float("nan")}, "the sample time"),
        ({"foff": 0.0}, "neither rise nor fall"),
        ({"fch1": None}, "channel 0 at 0 MHz"),
        ({"table": [1500, 1400]}, "lists 2 frequencies"),
    ],
)
def test_bad_sigproc_headers(tmp_path, changes, cause):
    assert cause in refusal(write_sigproc(tmp_path / "bad.fil", noise(4, 4), **changes))


def test_cut_sigproc_files(tmp_path):
    path = write_sigproc(tmp_path / "cut.fil", noise(4, 4))
    data = path.read_bytes()
    path.write_bytes(data[:-1])
    assert read(path)["samples"] == 3
    assert "last 3 bytes are left out" in read(path)["log"]
    path.write_bytes(data[:-16])
    assert read(path)["has_data"] is False
    path.write_bytes(data[:-17])
    assert "the header is cut" in refusal(path)
    path.write_bytes(data[:16] + b"\xff" * 8)
    assert "damaged at byte 16" in refusal(path)


# ---- Missing values ----


def test_missing_values_become_the_local_mean_however_they_are_read(tmp_path):
    values = noise(3072, 3) + np.repeat([0.0, 1000.0, 5000.0], 1024)[:, None]
    values[[7, 1500], 0] = np.nan, -np.inf
    values[2048:, 1] = values[:, 2] = np.nan
    expected = values.copy()
    expected[7, 0] = np.nanmean(values[:1024, 0])
    expected[1500, 0] = np.delete(values[1024:2048, 0], 1500 - 1024).mean()
    expected[2048:, 1] = values[:2048, 1].mean()
    expected[:, 2] = 0
    path = write_sigproc(tmp_path / "a", values, nbits=32)
    got = read(path)
    assert got["log"].count("sample 0 is NaN or infinite") == 1
    assert_allclose(got["values"], expected, rtol=1e-6)
    assert_array_equal(read("--skip", 1500, path, count=1)["values"], got["values"][1500:1501])


def test_a_series_with_nans(tmp_path):
    assert_array_equal(
        read(write_presto(tmp_path / "a.dat", [1, np.nan, 5]))["values"].T, [[1, 3, 5]]
    )
    assert "no valid samples" in refusal(write_presto(tmp_path / "void.dat", [np.nan] * 3))


# ---- Joining ----

NEXT_MJD = 60000.5 + 0.008 / 86400


def test_overlapping_bands_share_their_channels_and_the_shorter_decides(tmp_path):
    upper, lower = noise(8, 12), noise(6, 12) // 2
    paths = write_sigproc(tmp_path / "a", lower, fch1=1491.0), write_sigproc(tmp_path / "b", upper)
    got = read("--join", *paths)
    assert (got["channels"], got["lowest_mhz"]) == (21, 1480)
    assert "share 3 channels" in got["log"]
    assert "ends with the shorter" in got["log"]
    assert_array_equal(got["values"], np.hstack([upper[:6, :11], lower[:, 2:]]))


def test_bands_that_do_not_touch_and_differ_in_size(tmp_path):
    upper, lower = noise(8, 12), noise(8, 5) // 2
    paths = write_sigproc(tmp_path / "a", lower, fch1=1400.0), write_sigproc(tmp_path / "b", upper)
    table = [*range(1500, 1488, -1), *range(1400, 1395, -1)]
    whole = write_sigproc(tmp_path / "c", np.hstack([upper, lower]), table=table)
    for got in (read("--join", *paths), read(whole)):
        assert (got["lowest_mhz"], got["channel_width_mhz"], got["bandwidth_mhz"]) == (1396, 1, 105)
        assert_array_equal(got["values"], np.hstack([upper, lower]))
    assert "gap of 88 MHz" in read("--join", *paths)["log"]


@pytest.mark.parametrize("late", [0, 1])
def test_bands_that_start_apart_give_the_time_they_share(tmp_path, late):
    values = noise(20, 8)
    paths = [
        write_sigproc(
            tmp_path / str(band),
            values[3 * (band == late) :, 4 * band : 4 * band + 4],
            fch1=1500.0 - 4 * band,
            tstart=60000.5 + 0.003 * (band == late) / 86400,
        )
        for band in range(2)
    ]
    got = read("--join", *paths)
    assert got["start_second"] == pytest.approx(43200.003, abs=2e-6)
    assert_array_equal(got["values"], values[3:])


def test_a_piece_that_one_band_lacks_is_filled(tmp_path):
    values = noise(24, 8).astype(float)
    paths = [
        write_sigproc(
            tmp_path / f"{band}_{piece}",
            values[8 * piece : 8 * piece + 8, 4 * band : 4 * band + 4],
            fch1=1500.0 - 4 * band,
            tstart=60000.5 + 0.008 * piece / 86400,
        )
        for band, piece in [(0, 0), (0, 1), (0, 2), (1, 0), (1, 2)]
    ]
    values[8:16, 4:] = np.delete(values, range(8, 16), 0)[:, 4:].mean(0)
    assert_allclose(read("--join", *paths)["values"], values, rtol=1e-6)


def test_pieces_join_across_midnight(tmp_path):
    values = noise(16, 4)
    first = write_sigproc(tmp_path / "a", values[:8], tstart=60001 - 0.004 / 86400)
    second = write_sigproc(tmp_path / "b", values[8:], tstart=60001 + 0.004 / 86400, nbits=16)
    assert_array_equal(read("--join", second, first)["values"], values)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"source_name": "Vela"}, "sources are 'B1937+21' and 'Vela'"),
        ({"src_dej": 10000.0}, "1 degrees apart"),
        ({"nbeams": 13, "ibeam": 2}, "beams"),
        ({"tsamp": 2e-3}, "sample times"),
        ({"nchans": 4}, "8 and 4 channels"),
        ({"foff": -2.0}, "bandwidths"),
        ({"barycentric": 1}, "barycentred"),
        ({"tstart": 60000.5}, "the same band from the same time"),
        ({"tstart": 60000.5 + 0.007 / 86400}, "overlap by 0.00"),
        ({"tstart": 60000.75}, "a gap of 21600 s"),
        ({"fch1": 1492.0}, "different bands that start"),
        ({"fch1": 1497.0, "tstart": 60000.5}, "overlap by 5 MHz"),
    ],
)
def test_files_that_do_not_belong_together(tmp_path, changes, cause):
    first = write_sigproc(tmp_path / "first.fil", noise(8, 8))
    second = write_sigproc(tmp_path / "second.fil", noise(8, 8), **{"tstart": NEXT_MJD, **changes})
    message = refusal("--join", first, second, expect=4)
    assert "first.fil" in message
    assert cause in message


def test_series_that_do_not_belong_together(tmp_path):
    first = write_presto(tmp_path / "first.dat", [1, 2])
    other_dm = write_presto(tmp_path / "second.dat", [1, 2], dm=10)
    assert "DMs are 62.5 and 10" in refusal("--join", first, other_dm, expect=4)
    other_format = write_sigproc(tmp_path / "third.tim", noise(2, 1))
    assert "PRESTO and SIGPROC" in refusal("--join", first, other_format, expect=4)


# ---- PRESTO ----


def test_a_presto_pair_by_either_name_or_both(tmp_path):
    inf = write_presto(tmp_path / "a.dat", np.arange(10), pairs=[(0, 2), (5, 6), (9, 9)])
    for names in ([inf], [tmp_path / "a.dat"], ["--join", inf, tmp_path / "a.dat"]):
        got = read(*names)
        assert (got["source"], got["ra_deg"], got["dec_deg"]) == ("a=b", 22.5, -0.5)
        assert (got["dm"], got["frequency_mhz"], got["barycentred"]) == (62.5, 1447.5, True)
        assert got["start_second"] == pytest.approx(1.25e-12 * 86400, rel=1e-9, abs=0)
        assert got["padding_samples"] == 5
        assert_array_equal(got["values"].ravel(), np.arange(10))


def test_an_inf_as_an_editor_saves_it(tmp_path):
    inf = write_presto(tmp_path / "a.dat", [1, 2])
    expected = read(inf, count=0)
    text = "\ufeff# x = 1\n" + inf.read_text().replace("\n", " \t\r\n\r\n").rstrip()
    (tmp_path / "B.INF").write_bytes(text.encode())
    got = read((tmp_path / "a.dat").rename(tmp_path / "B.DAT"), count=0)
    for key in expected.keys() - {"file", "values"}:
        assert got[key] == expected[key]


def test_an_artificial_series_has_fewer_lines(tmp_path):
    absent = ["instrument", "object", "ra", "dec", "observers", "epoch", "barycentred", "band"]
    changes = dict.fromkeys(absent) | {"telescope": "None (Artificial Data Set)"}
    got = read(write_presto(tmp_path / "a.dat", [1, 2], **changes))
    assert (got["samples"], got["sample_time_s"], got["dm"]) == (2, 0.001, 0)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"bins": 3}, "do not belong together"),
        ({"bins": 1}, "do not belong together"),
        ({"width": "0,001"}, "line 11: bin width: '0,001' is not a number"),
        ({"ra": "noon"}, "line 5: right ascension"),
        ({"observers": None}, "line 9: barycentred flag"),
        ({"breaks": 1}, "no on/off pair"),
        ({"band": None}, "no type of observation"),
    ],
)
def test_bad_inf_files(tmp_path, changes, cause):
    assert cause in refusal(write_presto(tmp_path / "bad.dat", [1, 2], **changes))


def test_half_a_presto_pair(tmp_path):
    inf = write_presto(tmp_path / "half.dat", [1, 2])
    inf.write_text("".join(inf.read_text().splitlines(True)[:9]))
    assert "the header is cut: it ends before the number of bins" in refusal(inf)
    inf.unlink()
    assert "half.inf, is missing" in refusal(tmp_path / "half.dat")
