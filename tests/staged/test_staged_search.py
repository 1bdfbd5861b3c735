"""The search in stages, as a work unit and in a survey."""

import fcntl
import json
import os
import re
import signal
import subprocess
import time
from unittest import mock
from xml.etree import ElementTree

import numpy as np
import pytest
from pulsar_data import candidates_of
from rig import FALLBACK, NO_MEMORY, Rig, every_call, fail_calls, fault, pose, some_or_all
from support import BUILD, PROGRAM, ROOT, TESTDATA, periastron, rows_of, shared_file
from test_search_under_boinc import Client

FIVE = ["-i", TESTDATA / "five/input.bin4", "-W", "-l", TESTDATA / "five/rfi.zap", "-f", 400]
ON_CPU = ["--stages", "--engine", "cpu", "--overwrite"]
SIGNIFICANT = 2


def significant(folder):
    return [row for row in candidates_of(folder) if row["significance"] >= SIGNIFICANT]


def series_with(path, duration_s, *pulsars):
    """Each pulsar is a spin, an S/N, a width and an orbit."""
    shape = ["--duration", duration_s, "--sample-time-us", 1000]
    for seed, (spin_hz, snr, duty, orbit) in enumerate(pulsars):
        flags = ["--spin", spin_hz, "--snr", snr, "--duty", duty, "--orbit", orbit]
        into = path.with_name(f"{seed}.tim")
        periastron("simulate", *flags, *shape, "--seed", seed + 1, "-o", into)
        shape = ["--into", into]
    return into.rename(path)


def survey(folder, *arguments, expect=0):
    return periastron("survey", *arguments, "--engine", "cpu", "-o", folder, expect=expect)


def test_a_work_unit_has_the_same_rows_with_any_vectors_threads_and_build(tmp_path):
    periastron(*FIVE, *ON_CPU, "-o", tmp_path / "a")
    rows = rows_of(tmp_path / "a")
    assert float(rows[0].split()[0]) == pytest.approx(339.316, rel=0.003)
    assert float(rows[0].split()[5]) > 40 and float(rows[1].split()[5]) < 8
    periastron(
        *FIVE, *ON_CPU, "--nthreads", 1, "-o", tmp_path / "b", env={"PERIASTRON_VECTORS": "plain"}
    )
    assert rows_of(tmp_path / "b") == rows
    # In the sanitized run this is another compiler's too.
    periastron(*FIVE, *ON_CPU, "-o", tmp_path / "c", program=ROOT / "build/slim/periastron")
    assert rows_of(tmp_path / "c") == rows


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--stages", "-t", TESTDATA / "five/templates.bank"], "not both"),
        (["--depth", 2, "-t", TESTDATA / "five/templates.bank"], "--depth needs --stages"),
        (["--stages", "--period", "1:2"], "more than 16 orbits"),
        (["--stages", "--depth", 0], "--depth"),
    ],
)
def test_a_bad_request_is_refused(tmp_path, flags, cause):
    assert cause in periastron(*FIVE, *flags, "-o", tmp_path / "a", expect=4).stderr
    assert not list(tmp_path.iterdir())


@pytest.fixture(scope="module")
def stopped(tmp_path_factory):
    """A command, its rows, and a checkpoint from part of the way."""
    folder = tmp_path_factory.mktemp("stopped")
    series = series_with(folder / "a.tim", 300, (61.7, 14, 0.1, "900:0.2:1"))
    command = ["-i", series, "-f", 100, *ON_CPU, "--nthreads", 1, "--depth", 0.5]
    periastron(*command, "-o", folder / "whole")
    saving = ["-c", folder / "saved", "--checkpoint-interval", 0, "-o", folder / "never"]
    for _ in range(20):
        with subprocess.Popen(list(map(str, [PROGRAM, *command, *saving]))) as process:
            while process.poll() is None and not (folder / "saved").exists():
                time.sleep(0.001)
            process.send_signal(signal.SIGKILL)
        if (folder / "saved").exists():
            break
    return command, rows_of(folder / "whole"), (folder / "saved").read_bytes()


@pytest.mark.parametrize(
    ("spoil", "flags", "says"),
    [
        (bytes, [], "Resuming from checkpoint"),
        (lambda saved: saved[:-9], [], "its checksum is wrong"),
        (lambda saved: b"PERICKPT" + saved[8:], [], "not one of a search in stages"),
        (bytes, ["--depth", 0.4], "other flags"),
    ],
)
def test_a_killed_work_unit_goes_on_to_the_same_rows(tmp_path, stopped, spoil, flags, says):
    command, rows, saved = stopped
    (tmp_path / "saved").write_bytes(spoil(saved))
    done = periastron(*command, *flags, "-c", tmp_path / "saved", "-o", tmp_path / "out")
    assert says in done.stderr and not (tmp_path / "saved").exists()
    assert flags or rows_of(tmp_path / "out") == rows


def test_info_describes_the_checkpoint(tmp_path, stopped):
    (tmp_path / "saved").write_bytes(stopped[2])
    [facts] = json.loads(periastron("info", "--json", tmp_path / "saved").stdout)
    assert (facts["kind"], facts["version"]) == ("checkpoint in stages", 1)
    assert 0 < facts["stretches_done"] <= facts["stretches"] and facts["contenders"] > 0
    (tmp_path / "saved").write_bytes(stopped[2][:-9])
    done = periastron("info", tmp_path / "saved", expect=None)
    assert done.returncode != 0 and "its checksum is wrong" in done.stderr


def spins_in_unit(series, *flags, least_significance):
    periastron("-i", series, *ON_CPU, "--depth", 0.1, *flags, "-o", series.with_suffix(".cand"))
    rows = [row.split() for row in rows_of(series.with_suffix(".cand"))]
    return [float(row[0]) for row in rows if float(row[5]) > least_significance]


def test_a_pulsar_slower_than_the_search_is_one_row(tmp_path):
    series = series_with(tmp_path / "a.tim", 270, (0.31, 100, 0.01, "3000:0:1"))
    assert spins_in_unit(series, "-f", 30, least_significance=9) == pytest.approx([0.31], rel=0.001)


@pytest.mark.parametrize("seed", [8, 13, 15])
def test_a_faint_narrow_pulse_is_not_moved_to_a_harmonic_and_lost(tmp_path, seed):
    pulsar = ["--spin", 7.3, "--snr", 7.5, "--duty", 0.04, "--seed", seed]
    shape = ["--duration", 100, "--sample-time-us", 1000]
    periastron("simulate", *pulsar, *shape, "-o", tmp_path / "a.tim")
    found = spins_in_unit(tmp_path / "a.tim", "-f", 30, least_significance=7)
    assert found == pytest.approx([7.3], rel=0.001)


class StagedRig(Rig):
    def __init__(self, folder):
        super().__init__(folder, n_templates=1)
        self.command = ["--stages", "-f", "20", "--nthreads", "1", "-i", "in0.binary", "-o", "out0"]
        periastron(*self.command, "--engine", "cpu", cwd=folder)
        self.right_rows = self.rows()
        assert all(self.right_rows)
        self.clear()
        with open(BUILD / "faults.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            self.search({}, "--no-fallback")
        assert self.engines[-1].startswith("OpenCL") and not self.warnings
        self.sound = self.trace


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    return StagedRig(tmp_path_factory.mktemp("staged"))


@pytest.mark.unsanitized
def test_a_small_device_leaves_the_work_to_the_cpu(rig):
    rig.search({}, "--device-memory-limit", 2)
    assert rig.fell_back("the search in stages needs")


@pytest.mark.unsanitized
@pytest.mark.parametrize("is_too_small", [False, True])
def test_under_boinc_a_shortage_is_waited_out_if_it_may_pass(tmp_path, rig, is_too_small):
    client = Client(tmp_path)
    command = [PROGRAM, "-i", "in", "-o", "out", "--stages", "-f", "20", "--engine", "opencl"]
    trouble = fault("error", "clCreateBuffer", count=0, code=NO_MEMORY)
    settings = rig.environment(pose(memory=2 << 20) if is_too_small else trouble)
    with mock.patch.dict(os.environ, settings):
        client.start(command=command)
    client.ends_with(0, finished=is_too_small)
    assert (client.slot / "boinc_temporary_exit").exists() != is_too_small
    assert (FALLBACK in client.log()) == is_too_small
    if is_too_small:
        shown = ElementTree.fromstring(client.screensaver())
        assert shown.findtext("power_spectrum").strip("0") and float(shown.findtext("orb_period"))


@pytest.mark.unsanitized
@some_or_all("choose")
def test_any_call_of_the_stages_may_fail(rig, choose):
    fail_calls(rig, {}, choose(every_call(rig.sound)[::3], 4), most_warnings=2)


@pytest.mark.unsanitized
@some_or_all("choose")
def test_any_kernel_may_be_skipped_and_any_data_lost(rig, choose):
    jobs, survivors, spectrum, seed_rows, step_rows = 0, 2, 10, 11, 12
    cases = [fault("skip", kernel, k) for kernel in rig.sound.kernels for k in (1, 2, 3)]
    inputs = {
        "make_channels": [spectrum],
        "find_seeds": [jobs, seed_rows],
        "try_offsets": [survivors, step_rows],
    }
    cases += [fault("zero", kernel, 2, buffer=n) for kernel in inputs for n in inputs[kernel]]
    for settings in choose(cases, 4):
        rig.search(settings)
        assert rig.fell_back("wrong numbers"), f"{settings}\n{rig.log}"


def test_a_survey_finds_binaries_that_it_is_told_nothing_of(tmp_path):
    pulsars = [(93.41, 15, 0.1, "5400:0.9:1"), (37.77, 15, 0.06, "8800:1.4:4")]
    series = series_with(tmp_path / "a.tim", 900, *pulsars)
    folder = tmp_path / "with"
    log = survey(folder, series, "-f", 150, "--depth", 0.1, "--fold", 2).stderr
    assert re.search(r"the first stage covers (9\d|100)%", log)
    assert "Orbits covered" in (folder / "index.html").read_text()
    found = sorted(significant(folder), key=lambda row: -row["frequency_hz"])
    assert [row["frequency_hz"] for row in found] == pytest.approx([93.41, 37.77], rel=0.003)
    assert min(row["fold_snr"] for row in found) > 10

    # What it leaves serves the other commands.
    periastron("sift", folder / "results", "-o", tmp_path / "sifted.csv")
    assert (tmp_path / "sifted.csv").read_text().count("\n") > 2
    result = folder / "results/trial-00001.cand"
    periastron("fold", series, "--result", result, "-o", tmp_path / "folded")
    survey(tmp_path / "again", series, "-t", folder / "survey.bank", "-f", 150, "--fold", 0)
    again = [row["frequency_hz"] for row in significant(tmp_path / "again")]
    assert sorted(again) == pytest.approx([37.77, 93.41], rel=0.003)


def test_a_bright_binary_is_one_row_and_hides_no_faint_one(tmp_path):
    pulsars = [(41.3, 400, 0.05, "1100:0.2:2"), (67.9, 14, 0.1, "1500:0.15:5")]
    series = series_with(tmp_path / "a.tim", 270, *pulsars)
    survey(tmp_path / "out", series, "--period", "660:2700", "-f", 100, "--depth", 0.2, "--fold", 0)
    found = [row["frequency_hz"] for row in significant(tmp_path / "out")]
    assert found == pytest.approx([41.3, 67.9], rel=0.003)


def test_a_pulsar_that_goes_round_several_times_is_found_in_a_part(tmp_path):
    series = series_with(tmp_path / "a.tim", 400, (23.3, 24, 0.15, "110:0.05:2"))
    flags = ["--period", "90:200", "-f", 30, "--depth", 0.1, "--fold", 0]
    assert "must show in a part" in survey(tmp_path / "out", series, *flags).stderr
    found = [row["frequency_hz"] for row in significant(tmp_path / "out")]
    assert found == pytest.approx([23.3], rel=0.003)


def test_other_orbits_or_depth_make_another_survey(tmp_path):
    series = series_with(tmp_path / "a.tim", 20, (41.3, 15, 0.1, "900:0.1:2"))
    survey(tmp_path / "out", series, "--fold", 0)
    for flags, setting in (
        (["--depth", 2], "Depth"),
        (["--alpha", 1], "Orbits searched in stages"),
        (["--no-orbits", "--depth", 2], "not for --no-orbits"),
    ):
        assert setting in survey(tmp_path / "out", series, *flags, expect=4).stderr


@pytest.mark.parametrize("n_samples", [1, 2, 7, 100, 1021, 30011])
def test_a_series_of_any_length_is_searched(tmp_path, n_samples):
    shape = ["--samples", n_samples, "--sample-time-us", 1000]
    made = periastron("simulate", *shape, "--spin", 40, "-o", tmp_path / "a.tim", expect=None)
    if made.returncode == 0:
        survey(tmp_path / "out", tmp_path / "a.tim", "--fold", 0)
    if n_samples > 1000:
        [found] = significant(tmp_path / "out")
        assert found["frequency_hz"] == pytest.approx(40, abs=300 / n_samples)


@pytest.mark.long
def test_noise_is_significant_in_at_most_one_survey_in_a_hundred(tmp_path):
    """With 300 surveys, a true rate of 1% passes 99.6% of the time, and one of 5% seldom."""
    best = []
    for seed in range(300):
        shape = ["--duration", 270, "--sample-time-us", 2000, "--seed", seed]
        periastron("simulate", *shape, "--snr", 0, "-o", tmp_path / "a.tim")
        flags = ["--period", "660:2700", "-f", 60, "--depth", 0.1, "--fold", 0, "--overwrite"]
        survey(tmp_path / "out", tmp_path / "a.tim", *flags)
        best.append(max(row["significance"] for row in candidates_of(tmp_path / "out")))
    counts = {level: int(np.sum(np.array(best) >= level)) for level in (0.01, 1, SIGNIFICANT)}
    print(f"surveys of noise that reach each significance: {counts}")
    assert counts[SIGNIFICANT] <= 8 and counts[0.01] > 0


@pytest.mark.long
def test_the_arecibo_work_unit_has_the_same_rows_on_the_device(tmp_path):
    folder = shared_file("reference/arecibo")
    flags = ["-i", *folder.glob("*.bin4"), "-W", "-l", *folder.glob("*.zap"), "-f", 400]
    flags += ["--stages", "--period", "660:2700", "--depth", 0.3]
    for engine in ("cpu", "opencl"):
        periastron(*flags, "--engine", engine, "--no-fallback", "-o", tmp_path / engine)
    assert rows_of(tmp_path / "cpu") == rows_of(tmp_path / "opencl") != []
