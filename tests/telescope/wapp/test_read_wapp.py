"""Raw WAPP files, made from known spectra."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import TESTDATA
from telescope_files import cosines, lags_of, read, refusal, wapp_header, write_wapp

ROUNDING = 4e-3  # Counts are whole numbers near 6400.


def spectra(n_dumps=6, n_ifs=1, n_channels=16, seed=1):
    """A sloping band with a strong tone, at a level that varies."""
    random = np.random.default_rng(seed)
    values = random.uniform(0.8, 1.2, (n_dumps, n_ifs, n_channels))
    values *= np.linspace(0.7, 1.3, n_channels) * random.uniform(0.6, 1.4, (n_dumps, n_ifs, 1))
    values[..., 1] += 3
    return values


def test_the_sample_has_its_known_first_spectrum():
    got = read(TESTDATA / "wapp/sim_3lev.wapp", count=1)
    assert (got["samples"], got["channels"], got["header_bytes"]) == (8192, 64, 9533)
    assert_allclose(got["values"][0, :3], [1.13257, 1.15873, 1.11868], atol=1e-5)


@pytest.mark.parametrize(
    ("version", "size"), [(1, 272), (4, 2304), (7, 2440), (8, 2832), (9, 2904)]
)
def test_every_header_version(tmp_path, version, size):
    assert len(wapp_header(version, {}).partition(b"\0")[2]) == size
    got = read(write_wapp(tmp_path / "any.name", spectra(), version))
    assert got["log"] == ""
    assert (got["format"], got["header_version"], got["source"]) == (
        "raw WAPP",
        version,
        "B1937+21",
    )
    assert (got["ra"], got["dec"], got["start_mjd"]) == ("19:39:38.6000", "21:34:59.1000", 54525.25)
    assert (got["sample_time_s"], got["highest_mhz"], got["lowest_mhz"]) == (
        64e-6,
        1486.875,
        1393.125,
    )
    assert_allclose(got["values"], spectra()[:, 0], atol=ROUNDING)


@pytest.mark.parametrize("level", [1, 2])
@pytest.mark.parametrize("n_ifs", [1, 2, 4])
@pytest.mark.parametrize(("lagformat", "dropped", "step"), [(1, 0, 1), (0, 0, 1), (4, 6, 64)])
def test_levels_ifs_and_lag_widths(tmp_path, level, n_ifs, lagformat, dropped, step):
    truth = spectra(n_ifs=n_ifs)
    dropped += 4 if level == 2 and lagformat != 1 else 0
    path = write_wapp(tmp_path / "a", truth, level=level, lagformat=lagformat, lagtrunc=dropped)
    error = read(path)["values"] - truth[:, :2].sum(1)
    assert np.sqrt(np.mean(error**2)) < ROUNDING * step * level


@pytest.mark.parametrize("changes", [{"sum": 1}, {"bandwidth": 25}, {"iflo_flip": None}])
@pytest.mark.parametrize("n_channels", [5, 48])
def test_the_bias_and_any_number_of_lags(tmp_path, changes, n_channels):
    truth = spectra(n_channels=n_channels)
    assert_allclose(
        read(write_wapp(tmp_path / "a", truth, **changes))["values"], truth[:, 0], atol=0.02
    )


@pytest.mark.parametrize("version", [8, 9])
@pytest.mark.parametrize(("inversion", "flip"), [(0, 0), (0, 1), (1, 0), (1, 1)])
def test_band_direction(tmp_path, version, inversion, flip):
    path = write_wapp(tmp_path / "a", spectra(), version, freqinversion=inversion, iflo_flip=flip)
    expected = spectra()[:, 0, :: 1 if inversion != flip else -1]
    assert_allclose(read(path)["values"], expected, atol=ROUNDING)
    assert_allclose(read("--flip-band", path)["values"], expected[:, ::-1], atol=ROUNDING)


@pytest.mark.parametrize(("name", "pedestal"), [("none", 1), ("hann", 0.5), ("hamming", 0.54)])
def test_lag_windows(tmp_path, name, pedestal):
    window = pedestal + (1 - pedestal) * np.cos(np.pi * np.arange(16) / 16)
    got = read("--lag-window", name, write_wapp(tmp_path / "a", spectra()))
    assert_allclose(got["values"], lags_of(spectra()[:, 0]) * window @ cosines(16), atol=ROUNDING)


def test_alfa_beams(tmp_path):
    truth = spectra(n_ifs=2)
    keys = {"isalfa": 1, "alfa_raj": np.arange(1, 8), "alfa_decj": np.arange(10, 17), "timeoff": 5}
    path = write_wapp(tmp_path / "p2030.G1.wapp4.54525.0001", truth, **keys)
    for beam in (6, 7):
        got = read("--beam", beam, path)
        assert (got["beam"], got["ra_deg"], got["dec_deg"], got["log"]) == (beam, 105, 16, "")
        assert got["start_second"] == pytest.approx(21600 + 5 * 64e-6, abs=1e-9)
        assert_allclose(got["values"], truth[beam % 2 :: 2].sum(1), atol=2 * ROUNDING)
    assert "reading beam 6" in read(path)["log"]
    assert "holds ALFA beams 6 and 7, not beam 2" in refusal("--beam", 2, path, expect=4)

    path = path.rename(tmp_path / "renamed")
    assert "does not say which" in read(path)["log"]
    assert_allclose(read("--beam", 3, path)["values"], truth[1::2].sum(1), atol=2 * ROUNDING)

    path = path.rename(tmp_path / "p2030_54525_G1_3.wapp")
    assert [read(path)[key] for key in ("beam", "samples", "dec_deg")] == [3, 6, 13]
    assert "holds beam 3, not beam 2" in refusal("--beam", 2, path, expect=4)


def test_pieces_and_bands_join_in_any_order(tmp_path):
    upper, lower = spectra(), spectra(seed=2)
    paths = [
        write_wapp(tmp_path / "a", lower[2:], cent_freq=1340, freqinversion=0, timeoff=2),
        write_wapp(tmp_path / "b", upper[4:], timeoff=4),
        write_wapp(tmp_path / "c", lower[:2], cent_freq=1340, freqinversion=0),
        write_wapp(tmp_path / "d", upper[:4]),
    ]
    got = read("--join", *paths)
    assert (got["bandwidth_mhz"], got["lowest_mhz"], got["start_second"]) == (200, 1293.125, 21600)
    assert_allclose(got["values"], np.hstack([upper[:, 0], lower[:, 0, ::-1]]), atol=ROUNDING)
    late = write_wapp(tmp_path / "late", upper[4:], timeoff=5)
    assert "gap of 6.4e-05 s" in read("--join", paths[3], late)["log"]


@pytest.mark.parametrize(
    ("date", "sample_us", "start_mjd"),
    [
        ("20001011", 64, 51828.25),
        ("20001012", 63.92, 51829.25),
        ("20001017", 63.32, 51834.25),
        ("20010228", 64.04, 51968.25),
        ("20010417", 64, 52015.75),
        ("20010511", 64, 52040.25),
        ("20010517", 64, 52045.75),
    ],
)
def test_early_faults_are_corrected(tmp_path, date, sample_us, start_mjd):
    got = read(write_wapp(tmp_path / "a", spectra(1), 1, obs_date=date))
    assert (got["sample_time_s"] * 1e6, got["start_mjd"]) == pytest.approx(
        (sample_us, start_mjd), 1e-12
    )
    assert ("known fault" in got["log"]) == (sample_us != 64 or start_mjd % 1 != 0.25)


def test_a_dropout_becomes_the_mean_and_a_cut_dump_is_left_out(tmp_path):
    path = write_wapp(tmp_path / "a", spectra())
    data = path.read_bytes()
    path.write_bytes(data[: -2 * 64] + bytes(64) + data[-64:-3])
    got = read(path)
    assert "sample 4 has an impossible lag 0" in got["log"]
    assert "last 61 bytes are left out" in got["log"]
    assert_allclose(got["values"][4], spectra()[:4, 0].mean(0), atol=ROUNDING)
    path.write_bytes(data[: -6 * 64] + bytes(6 * 64))
    assert "lag 0 is impossible throughout" in refusal(path)


@pytest.mark.parametrize(
    ("changes", "warning"),
    [({"header_size": 7}, "header_size is 7"), ({"isalfa": 1, "freqinversion": 0}, "--flip-band")],
)
def test_doubtful_headers_get_a_warning(tmp_path, changes, warning):
    assert warning in read(write_wapp(tmp_path / "a", spectra(), **changes))["log"]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"obs_type": "PULSAR_FOLDING"}, "folded data"),
        ({"obs_type": "SPECTRA_TOTALPOWER"}, "the mode is SPECTRA_TOTALPOWER"),
        ({"isfolding": 1}, "folded data"),
        ({"lagformat": 3}, "folded data"),
        ({"lagformat": 5}, "lagformat 5 is unsupported"),
        ({"isdual": 1}, "isdual"),
        ({"level": 9}, "level is 9"),
        ({"nifs": 3}, "nifs is 3"),
        ({"num_lags": 0}, "num_lags is 0"),
        ({"num_lags": 2**30}, "1 to 65536 can be read"),
        ({"cent_freq": None}, "no field cent_freq"),
        ({"cent_freq": 10}, "puts channel 10 at -5.625 MHz"),
        ({"bandwidth": 0}, "the bandwidth is 0"),
        ({"wapp_time": 0}, "inconsistent"),
        ({"lagformat": 4}, "8-bit lags cannot hold"),
        ({"obs_date": "20081301"}, "obs_date is '20081301'"),
        ({"start_time": "noon"}, "start_time is 'noon'"),
        ({"timeoff": -1}, "timeoff is -1"),
    ],
)
def test_bad_headers_are_refused_with_the_cause(tmp_path, changes, cause):
    assert cause in refusal(write_wapp(tmp_path / "bad.wapp", spectra(1), 9, **changes))


def test_damaged_header_texts(tmp_path):
    path = write_wapp(tmp_path / "bad.wapp", spectra(1))
    data = path.read_bytes()
    for damaged, cause in [
        (data[:500], "its text does not end"),
        (data[:-100], "the header is cut: it needs"),
        (data.replace(b"};", b"  "), "no whole struct"),
        (data.replace(b"int  nifs", b"struct x nifs"), "'struct x nifs'"),
        (data.replace(b"coeff[192]", b"coeff[12][16]"), "'double coeff[12][16]'"),
    ]:
        path.write_bytes(damaged)
        assert cause in refusal(path)
