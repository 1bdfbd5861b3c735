"""Settings that leave nothing to search are named."""

import pytest
from series_files import simulate
from support import periastron

SEARCH = "search -t bank -i"
SURVEY = "survey --no-orbits"


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (f"{SEARCH} a.dat -f 0.1", "allows only 0.1 Hz"),
        (f"{SEARCH} a.dat -f 0.1 -B 100 -W", "--box leaves out"),
        (f"{SEARCH} a.dat -W -l all.zap", "zap list covers"),
        (f"{SEARCH} a.dat -A 0", "-A 0"),
        (f"{SURVEY} a.dat -f 0.1", "allows only 0.1 Hz"),
        (f"{SURVEY} a.dat --length 0.0005", "too few"),
        (f"{SURVEY} a.fil --dm 0:5:1 -l all.zap", "DM 0 to 5: nothing"),
    ],
)
def test_one_warning_gives_the_cause(tmp_path, command, cause):
    for name in ("a.dat", "a.fil"):
        simulate(tmp_path / name, samples=8192)
    (tmp_path / "bank").write_text("1000 0 0\n")
    (tmp_path / "all.zap").write_text("300 9000\n0 300\n")
    done = periastron(*command.split(), "--engine", "cpu", "-o", "out", cwd=tmp_path)
    assert cause in done.stderr and done.stderr.count(": nothing ") == 1
    assert "-f" not in command.split() or "passes the threshold" not in done.stdout


def test_a_dm_that_outlasts_the_observation_is_refused_with_the_highest_that_fits(tmp_path):
    command = ["dedisperse", simulate(tmp_path / "a.fil", samples=1000), "--list", "--dm"]
    highest = float(periastron(*command, "0:1000", expect=4).stderr.split()[-1])
    assert float(periastron(*command, f"0:{highest}").stdout.split()[-1]) == highest
    periastron(*command, highest + 0.02, expect=4)
