"""Exit codes, CSV columns and JSON keys keep their meaning and their place."""

import json

import pytest
from outputs import check_columns, check_keys, table_of
from release_inputs import link_inputs
from support import ROOT
from versions import PRESENT

pytestmark = pytest.mark.unsanitized

SEARCH = "--engine cpu -o out -t two.bank"
BAD_INPUTS = [
    "--no-such-flag",
    "no-such-command",
    f"{SEARCH}",
    f"{SEARCH} -i",
    f"{SEARCH} -i absent.binary",
    f"{SEARCH} -i empty.binary",
    f"{SEARCH} -i cut.binary",
    f"{SEARCH} -i notes.txt",
    f"{SEARCH} -i a.fil",
    f"{SEARCH} -i a.binary -i other.binary",
    f"{SEARCH} -i a.binary -W",
    f"{SEARCH} -i a.binary -W -l absent.zap",
    f"{SEARCH} -i a.binary -W -l bad.zap",
    f"{SEARCH} -i a.binary -f 16001",
    f"{SEARCH} -i a.binary -f fast",
    f"{SEARCH} -i a.binary -A 2",
    f"{SEARCH} -i a.binary -P 11",
    f"{SEARCH} -i a.binary -B 250001",
    f"{SEARCH} -i a.binary --nthreads -1",
    "-i a.binary -o out -t absent.bank",
    "-i a.binary -o out -t bad.bank",
    "-i a.binary -o absent/out -t two.bank --engine cpu",
    "-i a.binary -o out -t two.bank --engine abacus",
    "-i a.binary -o out -t two.bank --kernels none",
    "devices --no-such-flag",
    "selftest --engine abacus",
    "validate a.cand",
    "validate a.cand original.cand",
    "validate a.cand cut.cand",
    "validate a.cand absent.cand",
    "validate --tolerance 0.5 a.cand a.cand",
    "bank -o out",
    "bank --duration 60 --coverage 2 -o out",
    "bank --duration 60 --period 900:600 -o out",
    "bank --duration 60 --check absent.bank",
    "bank --duration 60 --check bad.bank",
    "dedisperse a.fil -o out",
    "dedisperse a.fil --dm 60:20 -o out",
    "dedisperse a.fil --dm 40 --format none -o out",
    "dedisperse absent.fil --dm 40 -o out",
    "dedisperse notes.txt --dm 40 -o out",
    "fold a.tim -o out",
    "fold a.fil --frequency 81.3 -o out",
    "fold a.tim --result a.cand --row 1000 -o out",
    "fold a.tim --result cut.cand -o out",
    "fold absent.tim --frequency 81.3 -o out",
    "info",
    "info absent.fil",
    "info notes.txt",
    "info --lag-window none-such a.wapp",
    "sift",
    "sift absent.cand",
    "sift cut.cand",
    "sift a.cand -o absent/out.csv",
    "simulate",
    "simulate -o out.unknown",
    "simulate --duty 2 -o out.tim",
    "simulate --into absent.tim -o out.tim",
    "survey a.fil -o out",
    "survey a.fil --dm 40",
    "survey a.fil a.tim --dm 40 -o out",
    "survey absent.fil --dm 40 -o out",
    "survey a.tim -t bad.bank -o out",
    "survey a.tim -t two.bank --no-orbits -o out",
]


@pytest.mark.parametrize("line", BAD_INPUTS)
def test_bad_input_gives_the_same_exit_code(release, inputs, tmp_path, line):
    then = release.run(*line.split(), cwd=link_inputs(inputs, tmp_path / "then"), expect=None)
    assert then.returncode > 0
    PRESENT.run(*line.split(), cwd=link_inputs(inputs, tmp_path / "now"), expect=then.returncode)


@pytest.mark.parametrize("results", ["surveyed/results", "original.cand"])
@pytest.mark.parametrize("flag", ["--output", "--members"])
def test_the_tables_of_sift(release, inputs, tmp_path, flag, results):
    release.run("sift", flag, tmp_path / "then.csv", results, cwd=inputs)
    PRESENT.run("sift", flag, tmp_path / "now.csv", results, cwd=inputs)
    then, now = table_of(tmp_path / "then.csv"), table_of(tmp_path / "now.csv")
    check_columns(then[0], now[0], rel=1e-3)


def test_the_table_of_a_new_survey(release, inputs, tmp_path):
    """A new survey may choose other trials, so its numbers are only near the release's."""
    line = "survey long10.tim long20.tim -t two.bank --fold 1 --engine cpu -o"
    release.run(*line.split(), tmp_path / "then", cwd=inputs)
    PRESENT.run(*line.split(), tmp_path / "now", cwd=inputs)
    then, now = (table_of(tmp_path / name / "candidates.csv")[0] for name in ("then", "now"))
    assert then["orbit_radius_lt_s"] > 0
    assert list(now)[: len(then)] == list(then)
    for key in ("frequency_hz", "period_ms", "search_frequency_hz"):
        assert now[key] == pytest.approx(then[key], rel=1e-3), key
    for key in ("significance", "fold_snr", "pulse_width", "search_orbit_period_s"):
        assert now[key] == pytest.approx(then[key], rel=0.2), key
    assert all((tmp_path / "now" / now[key]).is_file() for key in ("ephemeris", "result"))


@pytest.mark.parametrize(
    "name",
    [
        *("a.fil", "a.wapp", "beams.wapp", "a.tim", "a.dat", "a.binary", "a.bin4"),
        *("two.bank", "mains.zap", "a.cand", "original.cand"),
        pytest.param(ROOT / "tests/fuzz/seeds/psrfits/lost_row", id="psrfits"),
        pytest.param(ROOT / "tests/faults/five-format-1.checkpoint", id="checkpoint"),
    ],
)
def test_the_keys_of_info(release, inputs, name):
    (then,), (now,) = (
        json.loads(version.run("info", "--json", "--values", 3, name, cwd=inputs).stdout)
        for version in (release, PRESENT)
    )
    check_keys(then, now)
