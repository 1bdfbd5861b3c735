"""The CPU engine against the results of the original application."""

import pytest
from support import TESTDATA, case_flags, periastron, rows_of, shared_file


def check_against(reference, result):
    periastron("validate", "--tolerance", 1e-4, reference, result)
    found, expected = (
        sorted([float(word) for word in row.split()] for row in rows_of(path))
        for path in (result, reference)
    )
    for row, twin in zip(expected, found, strict=True):
        assert twin[0] == pytest.approx(row[0], abs=2e-12)
        assert twin[1:4] + twin[6:] == row[1:4] + row[6:]
        assert twin[4] == pytest.approx(row[4], rel=1e-4)
        assert twin[5] == pytest.approx(row[5], rel=2e-4)


@pytest.mark.parametrize(
    "case",
    ["plain", "odd", "five", "bright", pytest.param("sample", marks=pytest.mark.unsanitized)],
)
def test_simulated_case(case, tmp_path):
    periastron(*case_flags(case), "-o", tmp_path / "out", "--engine", "cpu")
    check_against(TESTDATA / case / "reference.cand", tmp_path / "out")


@pytest.mark.unsanitized
def test_arecibo_work_unit(tmp_path):
    folder = shared_file("reference/arecibo")
    flags = (folder / "flags").read_text().split()
    periastron(*flags, "-t", "top.bank", "-o", tmp_path / "out", "--engine", "cpu", cwd=folder)
    check_against(folder / "reference.cand", tmp_path / "out")
