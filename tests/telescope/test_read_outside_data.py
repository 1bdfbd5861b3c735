"""Files that telescopes and other programs wrote, against independently known values."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import shared_file
from telescope_files import cosines, info, lags_of, read


def data(name, *flags, count=10**6):
    return read(*flags, shared_file("data/" + name), count=count)


PARKES = {"samples": 4096, "sample_time_s": 512e-6, "channels": 832, "highest_mhz": 4030}
BURST = {"samples": 5120, "sample_time_s": 1.26646875e-3, "channels": 336, "highest_mhz": 1465}
SIMULATED = {"channels": 64, "sample_time_s": 128e-6, "start_mjd": 54142 + 10 / 24}
GBT = {"telescope": "GBT", "dm": 112.3802, "sample_time_s": 163.84e-6, "barycentred": False}
RAMP = ({"samples": 16, "channels": 1}, list(range(16)))

# Each file's facts, and its first values.
KNOWN = {
    "presto/GBT_J1807-0847.dat": (GBT | {"samples": 131072}, [444259, 445709, 445747]),
    "presto/1937_DM71.02_zerodm.inf": ({"has_data": False, "dm": 71.02}, []),
    "presto/M28A_bary.inf": ({"samples": 6700000000, "barycentred": True, "band": "X-ray"}, []),
    "presto/Lband_DM62.00.inf": ({"samples": 134400, "barycentred": True, "on_off_pairs": 2}, []),
    "presto/fake_presto_radio.dat": RAMP,
    "presto/fake_presto_radio_breaks.dat": RAMP,
    "presto/fake_presto_xray.dat": RAMP,
    "sigproc/GBT_J1807-0847.tim": (
        GBT | {"samples": 131130, "header_bytes": 318},
        [-28, 110, -190],
    ),
    "sigproc/Lband_DM0.00.tim": ({"samples": 66250, "dm": 0, "duration_s": 4.77, "bits": 32}, []),
    "sigproc/28.fil": (BURST | {"lowest_mhz": 1130}, [165, 106, 109]),
    "sigproc/parkes_1bit.fil": (PARKES | {"bits": 1}, []),
    "sigproc/parkes_2bit.fil": (PARKES | {"bits": 2}, []),
    "sigproc/parkes_4bit.fil": (PARKES | {"channel_width_mhz": 4}, [7, 8, 8, 5]),
    "sigproc/fake.fil": ({"stored_channel_order": "rising", "bits": 8}, []),
    "sigproc/fake_sigproc_float32.tim": RAMP,
    "sigproc/fake_sigproc_int8.tim": RAMP,
    "sigproc/fake_sigproc_uint8.tim": RAMP,
    "sigproc/fake_sigproc_uint8_nosignedkey.tim": RAMP,
    "psrfits/28.fits": (BURST | {"rows": 7, "samples_per_row": 789}, [165, 106, 109]),
    "psrfits/parkes_4bit.sf": (
        {"samples": 4096, "channels": 416, "highest_mhz": 4028, "lowest_mhz": 708, "bits": 4},
        [381615.9, 586630.2, 684803.0],
    ),
    "psrfits/test_4pol.fits": ({"source": "B0950+08", "channels": 512, "samples": 200}, []),
    "lists/47tuc.zaplist": ({"ranges": 104}, []),
    "lists/Lband.birds": ({"ranges": 4}, [28.71, 28.81, 57.47, 57.57, 59.975, 60.025, 119.95]),
    "wapp/sim_3lev.wapp": (SIMULATED | {"header_version": 8, "summed": True, "bits": 16}, []),
    "wapp/sim_9lev.wapp": (SIMULATED | {"header_bytes": 5455, "levels": 9, "ifs": 2}, []),
    "wapp/x0000.SIM.wapp2.54142.0002": (SIMULATED | {"header_bytes": 9671, "samples": 512}, []),
}


@pytest.mark.parametrize("name", KNOWN)
def test_known_facts_and_first_values(name):
    facts, first_values = KNOWN[name]
    got = data(name, count=16)
    assert {key: got[key] for key in facts} == pytest.approx(facts, rel=1e-12)
    assert_allclose(got["values"].ravel()[: len(first_values)], first_values, rtol=2e-7)


def test_every_file_is_read():
    folders = ["lists", "presto", "psrfits", "sigproc", "wapp"]
    paths = [path for name in folders for path in shared_file(f"data/{name}").iterdir()]
    paths = [path for path in paths if path.suffix != ".par"]
    records, _ = info("--values", 1, *paths)
    assert len(records) == len(paths) > len(KNOWN)


def test_the_same_burst_in_two_formats():
    fil, fits = (data(name, "--skip", 4700) for name in ("sigproc/28.fil", "psrfits/28.fits"))
    assert_array_equal(fil["values"], fits["values"])


def test_bit_order_and_band_order():
    one, two, four = (data(f"sigproc/parkes_{n}bit.fil", count=64)["values"] for n in (1, 2, 4))
    assert np.corrcoef(one.ravel(), four.ravel())[0, 1] == pytest.approx(0.80, abs=0.03)
    assert np.corrcoef(two.ravel(), four.ravel())[0, 1] == pytest.approx(0.92, abs=0.03)
    assert_array_equal(data("sigproc/fake.fil", count=1)["values"][0, :-4:-1], [65, 72, 69])
    assert data("psrfits/test_4pol.fits")["values"].mean() == pytest.approx(18.27, abs=0.005)


@pytest.mark.long
@pytest.mark.parametrize("name", ["presto/GBT_J1807-0847.dat", "sigproc/GBT_J1807-0847.tim"])
def test_the_real_pulsar_is_there(name):
    got = data(name)
    series = got["values"].ravel()
    power = np.abs(np.fft.rfft(series - series.mean(), 2**20)) ** 2
    step_hz = 1 / (2**20 * got["sample_time_s"])
    spins_hz = np.arange(4, 8, 1e-4)
    summed = sum(power[np.rint(k * spins_hz / step_hz).astype(int)] for k in range(1, 17))
    assert spins_hz[summed.argmax()] == pytest.approx(6.1083, abs=5e-4)


@pytest.mark.parametrize(
    ("name", "flags", "reference"),
    [
        ("sim_3lev.wapp", [], "sim_3lev.sigproc.fil"),
        ("x0000.SIM.wapp2.54142.0002", ["--beam", 2], "x0000_54142_35999_0002_SIMULATED_2.fil"),
        ("x0000.SIM.wapp2.54142.0002", ["--beam", 3], "x0000_54142_35999_0002_SIMULATED_3.fil"),
    ],
)
def test_wapp_agrees_with_sigproc(name, flags, reference):
    """SIGPROC's channels lie half a channel further along, so the lags are transformed again."""
    ours = lags_of(data("wapp/" + name, *flags, count=1024)["values"]) @ cosines(64, shift=0)
    assert_allclose(ours, data("wapp/" + reference, count=1024)["values"], atol=4e-5, rtol=0)


@pytest.mark.long
@pytest.mark.parametrize(("bits", "rms"), [(4, 0.0072), (8, 0.0018)])
def test_wapp_agrees_with_wapp2psrfits(bits, rms):
    theirs = data(f"wapp/sim_3lev.w2p{bits}.fits")
    ours = data("wapp/sim_3lev.wapp", count=7812)
    for key in ("highest_mhz", "lowest_mhz", "start_second", "ra", "dec"):
        assert ours[key] == pytest.approx(theirs[key], rel=1e-9)
    assert np.std(ours["values"] - theirs["values"]) < 1.05 * rms


def test_nine_levels_give_the_simulated_band():
    got = data("wapp/sim_9lev.wapp")
    band = got["values"].mean(0)[::-1] / 2
    on_sigprocs_grid = lags_of(band) @ cosines(64, shift=0)
    assert on_sigprocs_grid.mean() == pytest.approx(1.033, abs=5e-4)
    assert got["lowest_mhz"] + band.argmax() * got["channel_width_mhz"] == 1425.546875
    slope = np.polyfit(np.arange(24, 64), band[24:], 1)[0]
    assert 64 * slope == pytest.approx(0.4, abs=0.03)
