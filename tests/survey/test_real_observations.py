"""In real data, the only significant candidates without a flag are the known pulsars."""

import pytest
from pulsar_data import candidates_of
from support import periastron, shared_file

J1807 = [6.1083]
# A lone series at DM 0, such as Lband_DM0.00.tim, cannot tell interference from a pulsar.
OBSERVATIONS = [
    ("presto/GBT_J1807-0847.dat", None, J1807),
    ("sigproc/GBT_J1807-0847.tim", None, J1807),
    ("sigproc/28.fil", "0:600", []),
    pytest.param("psrfits/28.fits", "0:600", [], marks=pytest.mark.long),
    ("psrfits/parkes_4bit.sf", "0:100", []),
    ("psrfits/test_4pol.fits", "0:1", []),
    pytest.param("sigproc/parkes_1bit.fil", "0:100", [], marks=pytest.mark.long),
    pytest.param("sigproc/parkes_2bit.fil", "0:100", [], marks=pytest.mark.long),
    pytest.param("sigproc/parkes_4bit.fil", "0:100", [], marks=pytest.mark.long),
]


@pytest.mark.unsanitized
@pytest.mark.parametrize(("name", "dms", "spins_hz"), OBSERVATIONS)
def test_only_the_known_pulsars_are_claimed(tmp_path, name, dms, spins_hz):
    flags = ["--engine=cpu", "--no-orbits", "--fold=2", *(["--dm", dms] if dms else [])]
    periastron("survey", shared_file(f"data/{name}"), *flags, "-o", tmp_path)
    rows = [row for row in candidates_of(tmp_path) if row["significance"] >= 2 and not row["flags"]]
    assert [row["frequency_hz"] for row in rows] == pytest.approx(spins_hz, rel=1e-4)
