"""Each function of the Python package gives what its command gives."""

import csv
import gc
import json
import pickle
import re
import shutil
import typing
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
import support
from pytest import approx

pytestmark = pytest.mark.unsanitized

QUICK = {"no_orbits": True, "engine": "cpu", "nthreads": 1}
DMS = (45, 105, 30)


def assert_holds(table, path):
    with open(path, newline="") as file:
        rows = list(csv.DictReader(file))
    assert list(table.columns) == list(rows[0]) and len(table) == len(rows)
    for name, column in table.columns.items():
        texts = [row[name] for row in rows]
        if column.dtype.kind == "U":
            assert list(column) == texts
            continue
        for value, text in zip(column, texts, strict=True):
            digits, _, power = text.partition("e")
            last_digit = 10.0 ** (int(power or 0) - len(digits.partition(".")[2]))
            assert value == approx(float(text or "nan"), abs=last_digit, nan_ok=True), name


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    return tmp_path_factory.mktemp("survey") / "Bericht für α"


@pytest.fixture(scope="module")
def found(periastron, beam, report):
    return periastron.survey(beam, dm=DMS, output=report, fold=1, **QUICK)


def test_a_survey_is_the_commands(found, beam, report, tmp_path):
    flags = ["--dm", "45:105:30", "--no-orbits", "--engine", "cpu", "--fold", 1]
    support.periastron("survey", beam, *flags, "-o", tmp_path)
    assert (report / "candidates.csv").read_text() == (tmp_path / "candidates.csv").read_text()
    assert_holds(found.candidates, report / "candidates.csv")
    assert found.candidates["frequency_hz"][0] == approx(43.7, abs=0.02)
    assert "43.7" in repr(found) or "43.6" in repr(found)


def test_sifting_is_the_commands(periastron, found, report, tmp_path):
    printed = support.periastron("sift", report / "results", "-o", tmp_path / "sources.csv").stdout
    sifted = periastron.sift(report / "results")
    assert_holds(sifted.candidates, tmp_path / "sources.csv")
    assert sifted.summary == printed


def test_many_beams_go_on_past_a_damaged_one(periastron, beam, tmp_path, caplog):
    data, report = tmp_path / "data", tmp_path / "report"
    data.mkdir()
    shutil.copy(beam, data)
    (data / "cut.fil").write_bytes(beam.read_bytes()[:50])
    assert len(periastron.beams(data, list=True).beams) == 2

    merged = periastron.beams(data, dm=DMS, output=report, fold=1, **QUICK)
    assert merged.candidates["frequency_hz"][0] == approx(43.7, abs=0.02)
    assert "lacks 1 of 2 beams" in caplog.text and "cut.fil" in caplog.text
    assert_holds(merged.candidates, report / "candidates.csv")
    assert_holds(merged.beams, report / "beams.csv")

    again = periastron.merge(report / "beams", output=tmp_path / "again")
    assert np.array_equal(again.candidates["significance"], merged.candidates["significance"])
    with pytest.raises(ValueError, match="'0,999' is not"):
        periastron.beams(data, devices=(0, 999))


def test_reading_gives_the_files_bytes_and_header(periastron, beam):
    read = periastron.read(beam)
    stored = np.frombuffer(beam.read_bytes()[-8192 * 16 :], np.uint8).reshape(8192, 16)
    assert np.array_equal(read.values, stored) and read.values.dtype == np.float32
    assert read.channel_mhz == approx(1000 - (np.arange(16) - 7.5) * 100 / 16)
    (info,) = json.loads(support.periastron("info", "--json", beam).stdout)
    for key in ("samples", "sample_time_s", "start_mjd", "ra_deg", "highest_mhz"):
        assert read.header[key] == approx(info[key], rel=1e-13)
    assert read.source == info["source"]

    part = periastron.read(str(beam), skip=8000, samples=10)
    assert np.array_equal(part.values, stored[8000:8010])
    assert (part.start_mjd - read.start_mjd) * 86400 == approx(8000 * 512e-6, abs=1e-5)
    assert periastron.read(beam, samples=0).values.shape == (0, 16)


@pytest.mark.parametrize("keywords", [{}, {"start": 1.024, "downsample": 4}, {"barycentre": True}])
def test_dedispersed_series_are_those_of_the_files(periastron, beam, tmp_path, keywords):
    keywords = {"dm": DMS, "engine": "cpu", **keywords}
    trials = periastron.dedisperse(beam, **keywords)
    written = periastron.dedisperse(beam, format="presto", output=tmp_path, **keywords)
    assert list(trials.dm) == list(written.dm) == [45, 75, 105]
    assert written.values.shape == (3, 0) and [series.dm for series in trials[1:]] == [75, 105]
    path = tmp_path / "beam_DM75.00.dat"
    stored = periastron.read(path)
    assert np.array_equal(stored.values, np.fromfile(path, np.float32))
    assert np.array_equal(stored.values, trials[1].values[: len(stored.values)])

    def peak_s(series):
        """When a pulse would arrive at infinite frequency, within the turn."""
        lines = periastron.fold(series, frequency=43.7, nthreads=1).ephemeris.splitlines()
        mjd, mhz = (float(line.split()[1]) for line in lines if line[:6] in ("TZRMJD", "TZRFRQ"))
        return ((mjd - 55000) * 86400 - (mhz and 75 / 2.41e-4 / mhz**2)) % (1 / 43.7)

    assert [peak_s(trials[1]), peak_s(stored)] == approx([peak_s(path)] * 2, abs=1e-4)


def test_the_steps_join_in_memory(periastron, beam, found, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    spectra = periastron.read(beam)
    whole = periastron.search(spectra, dm=DMS, fold=1, **QUICK).candidates
    for name in ("frequency_hz", "dm", "significance", "barycentric_frequency_hz"):
        assert whole[name] == approx(found.candidates[name], rel=1e-9, nan_ok=True)

    rising = replace(spectra, values=spectra.values[:, ::-1], channel_mhz=spectra.channel_mhz[::-1])
    trials = periastron.dedisperse(rising, dm=DMS, engine="cpu")
    best = periastron.search(trials, fold=1, **QUICK).candidates[0]
    assert (best["frequency_hz"], best["dm"]) == (approx(43.7, abs=0.02), 75)
    assert list(tmp_path.iterdir()) == []


def test_a_fold_is_the_commands_and_shows_itself(periastron, beam, found, tmp_path):
    best = found.candidates[0]
    folded = periastron.fold(beam, best)
    flags = ["--frequency", best["frequency_hz"], "--dm", best["dm"], "-o", tmp_path / "pulsar"]
    support.periastron("fold", beam, *flags)
    assert folded.ephemeris == (tmp_path / "pulsar.par").read_text()
    assert ElementTree.fromstring(folded._repr_svg_()).tag == "{http://www.w3.org/2000/svg}svg"
    assert folded.fit["fold_snr"] == approx(best["fold_snr"], rel=0.1)
    peak = folded.profile["phase"][folded.profile["intensity"].argmax()]
    assert min(peak, 1 - peak) < 0.05
    for parts in (folded.times, folded.bands):
        assert np.corrcoef(parts.sum(axis=0), folded.profile["intensity"])[0, 1] > 0.95


def test_a_series_is_folded_at_a_candidate_of_another_dm(periastron, beam, found, tmp_path):
    series = periastron.dedisperse(beam, dm=70, engine="cpu")[0]
    periastron.dedisperse(beam, dm=70, engine="cpu", output=tmp_path, format="sigproc")
    for data in (series, replace(series, dm=None), tmp_path.glob("*.tim")):
        assert periastron.fold(data, found.candidates[0], nthreads=1).fit["fold_snr"] > 12


def test_a_candidates_orbit_goes_into_its_fold(periastron, tmp_path):
    flags = "--spin 43.7 --orbit 300:0.1:0.45 --snr 40 --samples 65536 --sample-time-us 2048"
    support.periastron("simulate", *flags.split(), "-o", tmp_path / "binary.tim")
    candidate = {"frequency_hz": 43.7, "dm": float("nan"), "orbit_period_s": 300}
    candidate |= {"orbit_radius_lt_s": 0.1, "orbit_phase_rad": 0.45, "orbit_eccentricity": 0}
    fit = periastron.fold(tmp_path / "binary.tim", candidate).fit
    assert fit["fold_snr"] > 25 and fit["orbit_period_s"] == approx(300, rel=0.1)


def test_names_that_are_no_utf8_come_back(periastron, found, report, tmp_path):
    path = tmp_path / "caf\udce9.cand"
    shutil.copy(report / "results/trial-00002.cand", path)
    candidates = periastron.sift([path]).candidates
    assert candidates["best_result"][0] == str(path)
    assert "caf\ufffd.cand" in (repr(candidates) + candidates._repr_html_()).encode().decode()


def test_results_outlive_their_job_and_can_be_pickled(periastron, beam, found):
    values = periastron.read(beam).values[-1]
    expected = values.copy()
    gc.collect()
    periastron.read(beam, flip_band=True)
    assert np.array_equal(values, expected) and not values.flags.writeable
    assert repr(pickle.loads(pickle.dumps(found)).candidates) == repr(found.candidates)


@pytest.mark.parametrize(
    "task", ["read", "dedisperse", "search", "survey", "beams", "merge", "sift", "fold"]
)
def test_the_typed_keywords_are_the_librarys_settings(periastron, task):
    """A new flag needs its line in python/periastron/_keywords.py."""
    typed = typing.get_type_hints(getattr(periastron._keywords, f"{task.title()}Keywords"))
    settings = periastron.settings(task)
    assert set(typed) - {"progress", "sample_time", "channel_mhz"} == set(settings["name"])
    switches = settings["name"][settings["value"] == ""]
    assert {name for name in typed if typed[name] is bool} == set(switches)


def test_every_function_of_the_header_is_declared(periastron):
    header = (support.ROOT / "include/periastron.h").read_text()
    declared = re.findall(r"^PERIASTRON_API .*?periastron_(\w+)\(([^)]*)\)", header, re.M)
    counts = {name: 0 if words == "void" else words.count(",") + 1 for name, words in declared}
    assert {name: len(types) - 1 for name, types in periastron._library.FUNCTIONS.items()} == counts


def test_the_manuals_examples_run(python, beam, tmp_path):
    page = (support.ROOT / "docs/python.md").read_text()
    checks = """
assert abs(found.candidates["frequency_hz"][0] - 43.7) < 0.02 and folded.fit["fold_snr"] > 12
assert abs(pulsar["frequency_hz"] - 29.7) < 0.02 and again.candidates["dm"][0] == 75
assert len(significant) == 1 and abs(merged["frequency_hz"][0] - 43.7) < 0.3
"""
    shutil.copy(beam, tmp_path)
    examples = "".join(re.findall(r"```python\n(.*?)```", page, re.S))
    script = python("-W", "error", "-c", examples + checks, cwd=tmp_path)
    printed, log = script.communicate()
    assert script.returncode == 0, log
    assert "Searching" in printed and "INFO:periastron:" in log
    assert (tmp_path / "report/index.html").exists()
