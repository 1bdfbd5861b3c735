"""The CPU engine against the results of the original application."""

import pytest
from support import TESTDATA, case_flags, periastron, rows_of, shared_file


def check_against(reference, result):
    periastron("validate", "--tolerance", 1e-4, reference, result)
    found = {row.split()[0]: row.split() for row in rows_of(result)}
    expected = [row.split() for row in rows_of(reference)]
    assert sorted(found) == sorted(row[0] for row in expected)
    for row in expected:
        twin = found[row[0]]
        assert twin[1:4] + twin[6:] == row[1:4] + row[6:]
        assert list(map(float, twin[4:6])) == pytest.approx(list(map(float, row[4:6])), rel=2e-4)
        assert float(twin[4]) == pytest.approx(float(row[4]), rel=1e-4)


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
