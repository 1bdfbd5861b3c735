"""A survey that is searched in shares finds exactly what one run finds."""

import json
import re
import subprocess

import pytest
from series_files import simulate
from support import PROGRAM, periastron, rows_of

PULSAR = {"spin": 31.7, "dm": 400, "snr": 25, "duty": 0.1}
ON_CPU = ["--engine", "cpu", "--nthreads", 1]
ALL_TIERS = ["--dm", "0:600:25", "--no-orbits", "--fold", 1, *ON_CPU]


def make_beam(path, **more):
    return simulate(path, samples=1 << 15, sample_time_us=128, channels=64, **PULSAR, **more)


def findings(folder):
    """Every file but the page, which has the date."""
    return {
        str(path.relative_to(folder)): rows_of(path) if path.suffix == ".cand" else path.read_text()
        for path in folder.rglob("*")
        if path.is_file() and path.name != "index.html"
    }


def trials_in(folder):
    return sorted(int(path.stem[6:]) for path in folder.glob("results/trial-?????.cand"))


def search_shares_at_once(count, *arguments):
    command = [PROGRAM, "survey", *map(str, arguments), "--share"]
    runs = [subprocess.Popen([*command, f"{k}/{count}"]) for k in range(1, count + 1)]
    assert [run.wait() for run in runs] == [0] * count


@pytest.fixture(scope="module")
def beam(tmp_path_factory):
    return make_beam(tmp_path_factory.mktemp("beam") / "a.fil")


@pytest.fixture(scope="module")
def whole(beam):
    periastron("survey", beam, *ALL_TIERS, "-o", beam.with_name("whole"))
    found = findings(beam.with_name("whole"))
    assert re.search(r"\n1,31\.[67]", found["candidates.csv"])
    return found


def test_shares_at_once_cover_the_trials_and_change_nothing(beam, whole, tmp_path):
    search_shares_at_once(3, beam, *ALL_TIERS, "-o", tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["shares"]
    ranges = [trials_in(tmp_path / f"shares/{k}-of-3") for k in (1, 2, 3)]
    assert sum(ranges, []) == list(range(1, 26))
    # Trials at high DMs are shorter.
    assert 0 < len(ranges[0]) < len(ranges[2])
    estimate = periastron("survey", beam, *ALL_TIERS, "--share", "3/3", "--estimate").stdout
    assert json.loads(estimate)["trials"] == len(ranges[2])

    log = periastron("survey", beam, *ALL_TIERS, "-o", tmp_path).stderr
    assert "Resuming: 25 of 25 trials" in log
    assert findings(tmp_path) == whole and not (tmp_path / "shares").exists()

    periastron("survey", beam, *ALL_TIERS, "-o", tmp_path, "--share", "1/2")
    assert trials_in(tmp_path / "shares/1-of-2") == []


def test_shares_resume_overlap_and_may_be_missing(beam, whole, tmp_path):
    arguments = ["survey", beam, *ALL_TIERS, "-o", tmp_path]
    periastron(*arguments, "--share", "1/2")
    count = len(trials_in(tmp_path / "shares/1-of-2"))
    (tmp_path / "shares/1-of-2/results/trial-00002.cand").unlink()
    assert f"Resuming: {count - 1} of {count} " in periastron(*arguments, "--share", "1/2").stderr
    periastron(*arguments, "--share", "1/4")
    assert "0 of 25 trials" in periastron(*arguments, "--share", "1/1000").stdout
    assert f"Resuming: {count} of 25 " in periastron(*arguments).stderr
    assert findings(tmp_path) == whole


@pytest.mark.parametrize("kind", ["in stages", "series"])
def test_other_searches_are_shared_alike(beam, tmp_path, kind):
    arguments = [beam, "--dm", "375:425:25", "--depth", 0.01, "--fold", 1, *ON_CPU]
    if kind == "series":
        periastron("dedisperse", *arguments[:3], "--format", "presto", "-o", tmp_path / "series")
        arguments = [tmp_path / "series", *ALL_TIERS]
    periastron("survey", *arguments, "-o", tmp_path / "whole")
    search_shares_at_once(2, *arguments, "-o", tmp_path / "shared")
    assert "Resuming: 3 of 3 " in periastron("survey", *arguments, "-o", tmp_path / "shared").stderr
    assert findings(tmp_path / "shared") == findings(tmp_path / "whole")


def test_shares_of_other_settings_or_data_are_refused_and_kept(beam, whole, tmp_path):
    other, out = make_beam(tmp_path / "b.fil", seed=7), tmp_path / "out"
    flags = [*ALL_TIERS, "-o", out]
    periastron("survey", other, *flags, "--share", "9/9")
    kept = findings(out)
    log = periastron("survey", other, *flags, "-f", 100, expect=4).stderr
    assert "9-of-9 holds another survey" in log and "Highest spin" in log
    assert findings(out) == kept

    periastron("survey", beam, *flags, "--share", "8/9")
    log = periastron("survey", beam, *flags, expect=4).stderr
    assert "9-of-9 holds another survey" in log and "Input checksum" in log
    log = periastron("survey", beam, *flags, "-f", 100, "--share", "1/9", expect=4).stderr
    assert f"{out} holds another survey" in log

    assert "Resuming" not in periastron("survey", beam, *flags, "--overwrite").stderr
    assert findings(out) == whole


def test_a_lone_share_of_other_data_is_not_believed(beam, tmp_path):
    flags = [*ALL_TIERS, "-o", tmp_path / "out"]
    periastron("survey", make_beam(tmp_path / "b.fil", seed=7), *flags, "--share", "9/9")
    assert "Input checksum" in periastron("survey", beam, *flags, expect=4).stderr


@pytest.mark.parametrize("value", ["0/3", "4/3", "2", "1.5/3", "1/3x", "/3", "nan/3", "1/1e9"])
def test_a_bad_share_is_refused(beam, tmp_path, value):
    done = periastron("survey", beam, *ALL_TIERS, "-o", tmp_path, "--share", value, expect=4)
    assert "--share takes K/N" in done.stderr and not any(tmp_path.iterdir())


def test_a_share_cannot_overwrite(beam, tmp_path):
    flags = [*ALL_TIERS, "-o", tmp_path, "--share", "1/2", "--overwrite"]
    assert "cannot --overwrite" in periastron("survey", beam, *flags, expect=4).stderr
