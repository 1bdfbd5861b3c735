"""Search-mode PSRFITS files."""

import json
import subprocess

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import PROGRAM
from telescope_files import read, refusal, write_psrfits


def noise(n_rows=3, n_polarisations=1, bits=8, length=8):
    return np.random.default_rng(3).integers(
        0, 2 ** min(bits, 15), (n_rows, length, n_polarisations, 5)
    )


def flat(raw):
    return raw.sum(2).reshape(-1, raw.shape[3])


@pytest.mark.parametrize("bits", [1, 2, 4, 8, 16, 32])
@pytest.mark.parametrize(
    ("kind", "stored", "added"),
    [("AA+BB", 1, 1), ("AABB", 2, 2), ("AABBCRCI", 4, 2), ("IQUV", 4, 1)],
)
def test_every_depth_and_polarisation_with_scales_for_each_row(tmp_path, bits, kind, stored, added):
    raw = noise(3, stored, bits) - (1000 if bits >= 16 else 0)
    random = np.random.default_rng(4)
    scales, offsets = random.uniform(1, 2, (2, 3, 1, stored, 5))
    weights = random.uniform(0, 1, (3, 1, 1, 5))
    columns = {"DAT_SCL": scales, "DAT_OFFS": offsets, "DAT_WTS": weights}
    path = write_psrfits(tmp_path / "a", raw, bits, columns=columns, POL_TYPE=kind, ZERO_OFF=-0.5)
    expected = flat((((raw - 0.5) * scales + offsets) * weights)[:, :, :added])
    assert_allclose(read("--skip", 1, path)["values"], expected[1:], rtol=1e-5, atol=1e-3)


def test_signs_bit_orders_and_rising_bands(tmp_path):
    path, raw = tmp_path / "a", noise() - 128
    assert_array_equal(read(write_psrfits(path, raw, SIGNINT=1))["values"], flat(raw))
    assert_array_equal(
        read("--sample-sign", "signed", write_psrfits(path, raw))["values"], flat(raw)
    )
    raw = noise(bits=1)
    assert_array_equal(
        read(write_psrfits(path, raw, 1, {"BACKEND": "FB_1BIT"}))["values"], flat(raw)
    )
    got = read(write_psrfits(path, raw, columns={"DAT_FREQ": [[10, 20, 30, 40, 50]] * 3}))
    assert (got["highest_mhz"], got["bandwidth_mhz"]) == (50, 50)
    assert_array_equal(got["values"], flat(raw)[:, ::-1])


@pytest.mark.parametrize("centres", [[0.028, 0.036, 0.044], [0, 0, 0], None])
def test_a_later_file_joins_on(tmp_path, centres):
    raw = noise(6)
    first = write_psrfits(tmp_path / "a", raw[:3])
    second = write_psrfits(tmp_path / "b", raw[3:], columns={"OFFS_SUB": centres}, NSUBOFFS=3.0)
    got = read("--join", second, first)
    assert got["start_second"] == pytest.approx(100.25, abs=1e-9)
    assert_array_equal(got["values"], flat(raw))


def test_lost_rows_are_padded(tmp_path):
    got = read(write_psrfits(tmp_path / "a", noise(), columns={"OFFS_SUB": [0.004, 0.028, 0.044]}))
    assert "3 rows were lost" in got["log"]
    expected = np.tile(flat(noise()).mean(0), (6, 8, 1))
    expected[[0, 3, 5]] = noise()[:, :, 0]
    assert_allclose(got["values"], expected.reshape(-1, 5), rtol=1e-6)


def test_the_unused_end_of_the_last_row_is_left_out(tmp_path):
    raw = noise(length=20)
    assert read(write_psrfits(tmp_path / "a", raw, NSTOT=45))["samples"] == 45
    raw[-1, 10:] = 0
    got = read(write_psrfits(tmp_path / "a", raw, NSTOT="*"))
    assert (got["samples"], "10 spectra of zeros" in got["log"]) == (50, True)


def test_whole_rows_of_zeros_at_the_end_are_left_out_too(tmp_path):
    raw = noise(length=20)
    raw[1, 15:] = raw[2] = 0
    assert read(write_psrfits(tmp_path / "a", raw))["samples"] == 35


@pytest.mark.parametrize(("n_zeros", "n_lost_rows"), [(0, 2), (9, 0), (25, 1)])
def test_gaps_between_pieces_are_filled(tmp_path, n_zeros, n_lost_rows):
    raw = noise(6, length=20) + 1 & 255
    flat_first = raw[:3].reshape(60, 5).copy()
    flat_first[60 - n_zeros :] = 0
    first = write_psrfits(tmp_path / "a", flat_first.reshape(3, 20, 1, 5))
    centres = (3.5 + n_lost_rows + np.arange(3)) * 0.02
    second = write_psrfits(tmp_path / "b", raw[3:], columns={"OFFS_SUB": centres})
    got = read("--join", second, first)
    n_missing = n_zeros + 20 * n_lost_rows
    assert f"gap of {n_missing / 1000} s" in got["log"]
    before, after = flat_first[: 60 - n_zeros], flat(raw[3:])
    filling = np.tile(np.vstack([before, after]).mean(0), (n_missing, 1))
    assert_allclose(got["values"], np.vstack([before, filling, after]), rtol=1e-6)


def test_a_row_without_any_weight_is_a_gap(tmp_path):
    weights = np.repeat([1, 0, 1], 5)
    got = read(write_psrfits(tmp_path / "a", noise(), columns={"DAT_WTS": weights}))
    assert_allclose(got["values"][8:16], [flat(noise()[::2]).mean(0)] * 8, rtol=1e-6)


def test_hundreds_of_pieces_take_few_descriptors(tmp_path):
    raw = noise(300)
    paths = [
        write_psrfits(tmp_path / f"{row}.sf", raw[row : row + 1], columns={"OFFS_SUB": [centre_s]})
        for row, centre_s in enumerate((np.arange(300) + 0.5) * 0.008)
    ]
    limited = ["sh", "-c", 'ulimit -n 64 && exec "$0" "$@"', PROGRAM]
    done = subprocess.check_output([*limited, "info", "--json", "--join", "--values=9999", *paths])
    assert_array_equal(json.loads(done)[0]["values"], flat(raw))
    survey = ["survey", "--engine=cpu", "--no-orbits", "--dm=0", "--fold=1", "-o", tmp_path / "out"]
    subprocess.run([*limited, *survey, *paths], check=True, capture_output=True)


@pytest.mark.parametrize("bits", [1, 2, 4])
def test_signed_samples_of_few_bits(tmp_path, bits):
    raw = noise(bits=bits)
    signed = flat(raw - (raw >= 2 ** (bits - 1)) * 2**bits)
    assert_array_equal(read(write_psrfits(tmp_path / "a", raw, bits, SIGNINT=1))["values"], signed)
    assert_array_equal(read("--sample-sign", "unsigned", tmp_path / "a")["values"], flat(raw))


@pytest.mark.parametrize(("bits", "offset"), [(8, -128), (16, 32768)])
def test_the_offset_with_which_fits_changes_a_columns_sign(tmp_path, bits, offset):
    raw = noise(bits=bits) - (bits == 16) * 20000
    got = read(write_psrfits(tmp_path / "a", raw, bits, TZERO3=offset))
    assert_array_equal(got["values"], flat(raw) + offset)


def test_the_backends_delay_moves_the_start(tmp_path):
    got = read(write_psrfits(tmp_path / "a", noise(), primary={"BE_DELAY": 0.125}))
    assert got["start_second"] == pytest.approx(100.375, abs=1e-9)


@pytest.mark.parametrize(
    ("kind", "flags", "added", "is_guessed"),
    [
        ("STOKE", [], 1, False),
        ("stokes", [], 1, False),
        ("iquv", [], 1, False),
        ("LLRRCRCI", [], 2, False),
        ("XXYYCRCI", [], 2, False),
        ("IQUV", ["--polarisations", "pair"], 2, False),
        ("FULL", [], 1, True),
        (None, [], 1, True),
    ],
)
def test_spellings_of_the_polarisations(tmp_path, kind, flags, added, is_guessed):
    raw = noise(3, 4, bits=3) + np.array([100, 0, 0, 0])[:, None]
    got = read(*flags, write_psrfits(tmp_path / "a", raw, POL_TYPE=kind))
    assert_array_equal(got["values"], flat(raw[:, :, :added]))
    assert ("--polarisations" in got["log"]) == is_guessed


def test_cut_files(tmp_path):
    raw = noise(length=1000)
    path = write_psrfits(tmp_path / "cut.fits", raw)
    data = path.read_bytes()
    path.write_bytes(data[:-4000])
    got = read(path)
    assert "2 of its 3 rows" in got["log"]
    assert_array_equal(got["values"], flat(raw[:2]))
    for size, cause in [(100, "cut"), (2880, "no SUBINT"), (3500, "cut"), (6000, "no whole row")]:
        path.write_bytes(data[:size])
        assert cause in refusal(path)


@pytest.mark.parametrize("name", ["a.fits[1]", "~a.fits", " a.fits", "a.fits+1", "mem:", "stdin"])
def test_names_are_never_interpreted(tmp_path, name):
    write_psrfits(tmp_path / name, noise())
    assert read(name, cwd=tmp_path)["samples"] == 24


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"primary": {"OBS_MODE": "PSR"}}, "folded"),
        ({"primary": {"FITSTYPE": None}}, "not PSRFITS"),
        ({"EXTNAME": "HISTORY"}, "no SUBINT"),
        ({"NAXIS2": "three"}, "damaged at byte 3200"),
        ({"NBITS": 12}, "NBITS is 12"),
        ({"NBITS": 4}, "inconsistent"),
        ({"NSBLK": 9}, "inconsistent"),
        ({"NSBLK": "*"}, "NSBLK is 0"),
        ({"NCHAN": 4}, "DAT_FREQ has 5 values"),
        ({"NPOL": 3}, "NPOL is 3"),
        ({"TBIN": None}, "TBIN"),
        ({"bits": 16, "NBITS": 8}, "type of DATA"),
        ({"columns": {"DAT_FREQ": None}}, "no numeric column DAT_FREQ"),
        ({"columns": {"OFFS_SUB": [0.004, 0.02, 0.012]}}, "at row 3"),
        ({"columns": {"OFFS_SUB": [0.004, 0.012, 1e9]}}, "at row 3"),
    ],
)
def test_bad_headers(tmp_path, changes, cause):
    assert cause in refusal(write_psrfits(tmp_path / "bad.fits", noise(), **changes))
