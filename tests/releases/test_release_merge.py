"""Surveys that a release finished can be merged."""

import pytest
from survey_folders import table_of
from versions import PRESENT

pytestmark = pytest.mark.unsanitized


def test_a_releases_survey_and_a_new_one(release, tmp_path):
    for seed, program in enumerate([release, PRESENT]):
        pulsar = ["--spin", 31, "--dm", 20, "--snr", 30 - 10 * seed, "--samples", 40000]
        PRESENT.run("simulate", *pulsar, "--seed", seed, "-o", tmp_path / f"{seed}.tim")
        flags = ["--no-orbits", "--fold", 1, "--engine", "cpu", "-o", tmp_path / f"beams/{seed}"]
        program.run("survey", tmp_path / f"{seed}.tim", *flags)
    PRESENT.run("merge", tmp_path / "beams", "-o", tmp_path)
    best = table_of(tmp_path / "candidates.csv")[0]
    old = table_of(tmp_path / "beams/0/candidates.csv")[0]
    assert best["beam_names"] == "0;1" and float(best["frequency_hz"]) == pytest.approx(31, abs=0.1)
    assert (best["frequency_hz"], best["fold_snr"]) == (old["frequency_hz"], old["fold_snr"])
