"""A count that CFITSIO cannot parse must be refused before CFITSIO sees it."""

import pytest
from support import ROOT, periastron

SOUND = (ROOT / "tests/fuzz/seeds/psrfits/lost_row").read_bytes()
ROW_COUNT = b"NAXIS2  = " + b"3".rjust(20)


def with_row_count(tmp_path, value):
    assert ROW_COUNT in SOUND
    path = tmp_path / "table.fits"
    path.write_bytes(SOUND.replace(ROW_COUNT, b"NAXIS2  = " + value.rjust(20)))
    return path


@pytest.mark.parametrize("value", [b"+   3", b"++3", b"+"])
def test_a_stray_sign_is_refused(tmp_path, value):
    done = periastron("info", with_row_count(tmp_path, value), expect=3)
    assert "the header is damaged" in done.stderr and "NAXIS2" in done.stderr


def test_a_signed_count_is_read(tmp_path):
    signed = periastron("info", with_row_count(tmp_path, b"+3")).stdout
    assert signed == periastron("info", with_row_count(tmp_path, b"3")).stdout
