"""Barycentred series, against DE421 and against a real pulsar."""

import json
import re
import subprocess
from decimal import Decimal

import numpy as np
import pytest
from pulsar_data import DISPERSION, Pulsar, pint_python, write_channels
from series_files import read_series
from support import ROOT, periastron
from telescope_files import read

MHZ = 430 - 2.0 * np.arange(8)
# The GBT looking at PSR J1807-0847, which the Earth then approached at 0.929e-4 c, says DE421.
GBT = {"telescope_id": 6, "src_raj": 180738.0, "src_dej": -84743.7, "tstart": 59313.309837974}
SITES = {
    "gbt": (882589.289, -4924872.368, 3943729.418),
    "parkes": (-4554231.5, 2816759.1, -3454036.3),
    "fast": (-1668557.0, 5506838.0, 2744934.0),
    "meerkat": (5109360.133, 2006852.586, -3238948.127),
    "2136833:810089:5935285": (2136833, 810089, 5935285),
}


def barycentre(path, *flags, kind="presto", expect=0):
    flags = ["--barycentre", "--format", kind, "--engine", "cpu", "--no-mask", *flags]
    return periastron("dedisperse", path, *flags, "-o", path.parent, expect=expect)


def epoch_of(inf):
    return Decimal(re.search(r"\(MJD\) += +(\S+)", inf.read_text())[1])


def packed(angle):
    units, rest = divmod(abs(angle) * 3600, 3600)
    return float(np.copysign(units * 1e4 + rest // 60 * 100 + rest % 60, angle))


@pytest.mark.long
def test_delays_agree_with_de421(tmp_path):
    random = np.random.default_rng(15)
    cases, ours = [], []
    for index, day in enumerate(np.linspace(47892, 64692, 300).astype(int)):  # 1990 to 2035
        site = list(SITES)[index % len(SITES)]
        ra, dec = random.uniform(0, 360), np.degrees(np.arcsin(random.uniform(-1, 1)))
        start = day + random.integers(1024) / 1024
        keys = {"src_raj": packed(ra / 15), "src_dej": packed(dec), "tstart": float(start)}
        path = write_channels(tmp_path / "a.fil", random.normal(size=(64, 8)), 1e-3, MHZ, **keys)
        barycentre(path, "--dm", 0, "--site", site)
        ours.append(float(epoch_of(tmp_path / "a_DM0.00.inf") - Decimal(start)) * 86400)
        cases.append([*SITES[site], ra, dec, int(day), [(start - day) * 86400]])
    script = [pint_python(), ROOT / "tests/helpers/jpl_delays.py"]
    theirs = json.loads(subprocess.check_output(script, input=json.dumps(cases), text=True))
    errors_s = np.array(ours) - np.ravel(theirs)
    print(f"worst {abs(errors_s).max() * 1e6:.1f} µs, rms {errors_s.std() * 1e6:.1f} µs")
    assert abs(errors_s).max() < 50e-6


def test_a_barycentred_series_has_the_barycentric_spin_and_date(tmp_path):
    pulsar = Pulsar(100.00929, dm=30, width=0.2, snr=60)
    path = write_channels(tmp_path / "a.fil", pulsar.observe(1 << 17, 1e-3, MHZ), 1e-3, MHZ, **GBT)
    barycentre(path, "--dm", 30)
    barycentre(path, "--dm", 30, kind="sigproc")
    samples = read_series(tmp_path / "a_DM30.00.dat")
    assert len(samples) == (1 << 17) + 12
    assert np.array_equal(samples, read_series(tmp_path / "a_DM30.00.tim"))
    spectrum = abs(np.fft.rfft(samples, 1 << 22))
    assert spectrum.argmax() / (1 << 22) / 1e-3 == pytest.approx(100, abs=5e-4)

    presto, sigproc = read(tmp_path / "a_DM30.00.inf"), read(tmp_path / "a_DM30.00.tim")
    assert presto["barycentred"] and sigproc["barycentred"]
    lead_s = (sigproc["start_mjd"] - presto["start_mjd"]) * 86400
    assert lead_s == pytest.approx(DISPERSION * 30 / (430 / 1.0000929) ** 2, abs=2e-5)


@pytest.mark.parametrize(
    ("changes", "flags", "cause"),
    [
        ({"telescope_id": 0}, [], "site is unknown"),
        ({}, ["--site", "none"], "site is unknown"),
        ({"src_raj": 0.0, "src_dej": 0.0}, [], "position on the sky is missing"),
        ({"tstart": 0.0}, [], "date is missing"),
        ({}, ["--site", "moon"], "no observatory's name"),
        ({}, ["--site", "1e6:0:0"], "nor a place on the Earth"),
        ({}, ["--format", "bin4"], "cannot say that it is barycentred"),
    ],
)
def test_what_cannot_be_barycentred_is_refused(tmp_path, changes, flags, cause):
    spectra = Pulsar(50).observe(512, 1e-3, MHZ)
    path = write_channels(tmp_path / "a.fil", spectra, 1e-3, MHZ, **GBT | changes)
    assert cause in barycentre(path, "--dm", 0, *flags, expect=4).stderr
    assert list(tmp_path.iterdir()) == [path]
