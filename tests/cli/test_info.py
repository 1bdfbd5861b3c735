"""The info command itself, and interference lists."""

import struct
import unicodedata
import zlib

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import TESTDATA, periastron, rows_of
from telescope_files import info, read, refusal, write_sigproc

CASE = TESTDATA / "five"


def test_the_files_of_a_search(tmp_path):
    names = ["input.bin4", "templates.bank", "rfi.zap", "reference.cand"]
    (unit, bank, zaps, result), _ = info(*(CASE / name for name in names))
    assert (unit["format"], unit["samples"], unit["dm"], unit["bits"]) == (
        "work unit",
        2**18,
        71,
        4,
    )
    assert isinstance(unit["samples"], int) and unit["has_data"] is True
    templates = np.loadtxt(CASE / "templates.bank")
    assert (bank["kind"], bank["templates"]) == ("bank", len(templates))
    assert bank["largest_radius_lt_s"] == pytest.approx(templates[:, 1].max())
    assert (zaps["ranges"], zaps["lowest_hz"], zaps["highest_hz"]) == (3, 59.9, 120.2)
    rows = rows_of(CASE / "reference.cand")
    assert (result["kind"], result["rows"]) == ("result", len(rows))
    assert result["best_frequency_hz"] == pytest.approx(float(rows[0].split()[0]))

    for name, kind in [("reference.cand", "result"), ("templates.bank", "bank")]:
        (tmp_path / "renamed").write_bytes((CASE / name).read_bytes())
        assert read(tmp_path / "renamed")["kind"] == kind


def test_a_result_that_is_named_after_its_work_unit(tmp_path):
    path = tmp_path / "input.bin4_0"
    text = (CASE / "reference.cand").read_text()
    path.write_text(text)
    assert read(path)["kind"] == "result"
    path.write_text("% ERP git id: unknown\n" + text.replace("%DONE%", ""))
    assert "incomplete" in refusal(path)


def test_a_checkpoint(tmp_path):
    body = struct.pack("<8sIIQIII", b"PERICKPT", 1, 0, 2**64 - 2, 0xABC, 500, 120).ljust(80, b"\0")
    path = tmp_path / "progress"
    path.write_bytes(body + struct.pack("<I", zlib.crc32(body)))
    got = read(path)
    assert (got["kind"], got["templates"], got["templates_done"]) == ("checkpoint", 500, 120)
    assert (got["series_fingerprint"], got["bank_checksum"]) == ("fffffffffffffffe", "00000abc")
    path.write_bytes(body + bytes(4))
    assert "damaged" in refusal(path)


def test_text_output():
    lines = periastron("info", "--values", 2, TESTDATA / "wapp/sim_3lev.wapp").stdout.splitlines()
    assert ["Format", "raw", "WAPP"] in [line.split() for line in lines]
    assert [len(line.split()) for line in lines[-2:]] == [64, 64]
    assert "--lag-window" in periastron("info", "--help").stdout


def test_a_bad_file_does_not_hide_the_others(tmp_path):
    (tmp_path / "empty").touch()
    (tmp_path / "arrivals.tim").write_text("FORMAT 1\n")
    paths = [tmp_path / name for name in ("empty", "arrivals.tim", "absent", ".")]
    records, _ = info(*paths, CASE / "rfi.zap", expect=2)
    causes = ["is empty", "unknown format", "No such file", "not a plain file"]
    assert all(cause in record["error"] for cause, record in zip(causes, records[:4], strict=True))
    assert records[4]["ranges"] == 3


@pytest.mark.parametrize(
    "flags", [[], ["--beam", 8, "x"], ["--lag-window", "box", "x"], ["--values"], ["--what", "x"]]
)
def test_bad_flags(flags):
    assert periastron("info", *flags, expect=4).stdout == ""


@pytest.mark.parametrize(
    "name",
    [bytes(range(first, first + 64)) for first in (1, 64, 128, 192)]
    + ['é"\\\U0001f52d\x9b2J\u202e'.encode(), b"\xed\xa0\x80\xf4\x90\x80\x80\xc0\xaf\xe2\x82x"],
)
def test_any_bytes_in_a_header_stay_text(tmp_path, name):
    path = write_sigproc(tmp_path / "a\x1b[2J\n.fil", [[1, 2]], source_name=name, src_raj=np.nan)
    got = read(path)
    assert got["file"] == str(path)
    assert got["source"].replace("\ufffd", "") == name.decode(errors="ignore")
    text = periastron("info", path).stdout
    assert text.splitlines()[0].endswith("a?[2J?.fil")
    other = write_sigproc(tmp_path / "other.fil", [[1, 2]])
    text += periastron("info", "--join", path, other, expect=4).stderr
    assert "\ufffd" not in text
    assert not [c for c in text if c != "\n" and unicodedata.category(c) in ("Cc", "Cf")]


@pytest.mark.parametrize(
    ("name", "flags", "text", "ranges"),
    [
        ("a.zap", [], "50 51\n", [[50, 51]]),
        ("a.zaplist", [], "# f w\n  50 1\nB 60 2\nB70 0\n", [[49.5, 50.5], [59, 61], [70, 70]]),
        ("a.zaplist", ["--zap-format", "peasoup"], "50 1\n", [[49, 51]]),
        ("a.txt", ["--zap-format", "birds"], "50 1\n", [[49.5, 50.5]]),
        ("a.birds", [], "10 1 2\n30 2 2 1 1\n", [[9.5, 10.5], [19.5, 20.5], [29, 31], [58, 62]]),
        ("A.BIRDS", [], '\ufeffFreq,Width,N\r\n\r\n10,1,1 # a\r\n"30"\t2', [[9.5, 10.5], [29, 31]]),
        ("a.birds", [], "# none\n", []),
    ],
)
def test_interference_lists(tmp_path, name, flags, text, ranges):
    (tmp_path / name).write_bytes(text.encode())
    assert_allclose(read(*flags, tmp_path / name)["values"], ranges)


def test_catalogue_pulsars_are_left_out_with_a_warning(tmp_path):
    (tmp_path / "a.birds").write_text("P 1937+21 8\n60 1\n")
    got = read(tmp_path / "a.birds")
    assert (got["ranges"], "pulsar catalogue" in got["log"]) == (1, True)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("60 1\n50\n", "line 2: a frequency and a width are needed"),
        ("60,5 0,1\n", "decimal comma"),
        ("nan 1\n", "not a number"),
        ("6O 1\n", "'6O' is not a number"),
        ("60 -1\n", "width"),
        ("60 1 2.5\n", "not a whole number"),
        ("60 1 1000000\n61 1 1000000\n", "limit"),
        ("only words\n", "no row of numbers"),
    ],
)
def test_bad_interference_lists(tmp_path, text, cause):
    (tmp_path / "bad.birds").write_text(text)
    assert cause in refusal(tmp_path / "bad.birds", expect=4)
