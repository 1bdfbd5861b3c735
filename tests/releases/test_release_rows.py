"""A work unit gives the rows that each release gave, byte for byte."""

import pytest
from support import TESTDATA, case_flags, rows_of
from versions import PRESENT

pytestmark = pytest.mark.unsanitized

CASES = [
    pytest.param(path.parent.name, marks=[pytest.mark.long] * (path.parent.name == "sample"))
    for path in sorted(TESTDATA.glob("*/flags"))
]


def flags_of(case, whitened):
    flags = case_flags(case)
    if "-W" in flags:
        start = flags.index("-W")
        return flags if whitened else flags[:start] + flags[start + 3 :]
    return flags + ["-W", "-l", TESTDATA / "five/rfi.zap"] * whitened


@pytest.mark.parametrize("whitened", [False, True], ids=["raw", "whitened"])
@pytest.mark.parametrize("case", CASES)
def test_a_work_unit_gives_the_same_rows(release, tmp_path, case, whitened):
    then, now = tmp_path / "then.cand", tmp_path / "now.cand"
    release.run(*flags_of(case, whitened), "--engine", "cpu", "-o", then)
    PRESENT.run(*flags_of(case, whitened), "--engine", "cpu", "-o", now)
    assert rows_of(then) and rows_of(now) == rows_of(then)
    # A project's validator sees results of both at once.
    for version in (release, PRESENT):
        version.run("validate", "--identical", then, now)
