"""Work that a release left half done is carried on, and not begun again."""

import json
import re
import shutil
import signal
import sys

import numpy as np
import pytest
from faults.rig import CHECKPOINTING, Rig, fault, host_fault
from outputs import check_columns, table_of
from support import BUILD, ROOT, case_flags, rows_of
from telescope_files import write_sigproc
from versions import PRESENT

from boinc import stand_in_project

pytestmark = pytest.mark.unsanitized

ON_CPU = ("--engine", "cpu", "--nthreads", 1)
MEDIAN = ["-W", "-B", 1000]


def kill_at_first_checkpoint(release, flags, folder):
    """Kills the search at each file operation in turn, until it leaves some progress."""
    for operation in range(1, 100):
        settings = host_fault("kill", operation)
        release.run(*flags, *CHECKPOINTING, cwd=folder, env=settings, expect=-signal.SIGKILL)
        if (folder / "saved").exists():
            (saved,) = json.loads(release.run("info", "--json", folder / "saved").stdout)
            if saved["templates_done"] > 0:
                return saved
    pytest.fail("the release saved no progress")


@pytest.mark.parametrize("case", ["plain", "five"])
def test_a_checkpoint(release, tmp_path, case):
    flags = [*case_flags(case), *ON_CPU]
    release.run(*flags, "-o", tmp_path / "whole")
    saved = kill_at_first_checkpoint(release, [*flags, "-o", "out"], tmp_path)
    assert saved["templates_done"] < saved["templates"] and saved["contenders"] > 0
    log = PRESENT.run(*flags, "-o", "out", *CHECKPOINTING, cwd=tmp_path).stderr
    assert re.search(rf"Resuming from checkpoint .* after {saved['templates_done']}\b", log), log
    assert rows_of(tmp_path / "out") == rows_of(tmp_path / "whole")
    assert not (tmp_path / "saved").exists()


@pytest.mark.parametrize(("name", "more"), [("a.tim", []), ("a.fil", []), ("a.fil", MEDIAN)])
def test_a_checkpoint_of_a_telescope_file(release, tmp_path, name, more):
    """Its sums came from other arithmetic, so only they can show that the input is the same."""
    for seed, path in enumerate([name, f"other-{name}"]):
        pulsar = ["--spin", 31, "--dm", 20, "--snr", 30, "--samples", 40000, "--channels", 16]
        PRESENT.run("simulate", *pulsar, "--seed", seed, "-o", tmp_path / path)
    (tmp_path / "a.bank").write_text("".join(f"9 0.002 {k / 10}\n" for k in range(40)))
    flags = ["--dm", 20, "-t", "a.bank", *more, *ON_CPU]
    saved = kill_at_first_checkpoint(release, ["-i", name, *flags, "-o", "out"], tmp_path)
    assert saved["templates_done"] < saved["templates"]
    checkpoint = (tmp_path / "saved").read_bytes()
    for path, said in [(name, "Resuming from checkpoint"), (f"other-{name}", "another input")]:
        (tmp_path / "saved").write_bytes(checkpoint)
        search = ["-i", path, *flags, "--overwrite"]
        assert said in PRESENT.run(*search, "-o", "out", *CHECKPOINTING, cwd=tmp_path).stderr
        PRESENT.run(*search, "-o", "whole", cwd=tmp_path)
        assert rows_of(tmp_path / "out") == rows_of(tmp_path / "whole")


@pytest.mark.long
@pytest.mark.parametrize(("name", "more"), [("a.tim", []), ("a.fil", MEDIAN)])
def test_a_checkpoint_of_a_long_observation(release, tmp_path, name, more):
    """The release left the Earth's turning in, so that search must be finished in the same way."""
    pulsar = ["--samples", 1 << 20, "--sample-time-us", 1e6, "--spin", 0.123456, "--duty", 0.3]
    for seed, path in enumerate([name, f"other-{name}"]):
        PRESENT.run("simulate", *pulsar, "--channels", 2, "--seed", seed, "-o", tmp_path / path)
    (tmp_path / "a.bank").write_text("".join(f"9e5 0.2 {k / 2}\n" for k in range(12)))
    flags = ["-t", "a.bank", "--dm", 0, "--overwrite", "-P", 1, *more, *ON_CPU]
    saved = kill_at_first_checkpoint(release, ["-i", name, *flags, "-o", "out"], tmp_path)
    assert saved["templates_done"] < saved["templates"]
    checkpoint = (tmp_path / "saved").read_bytes()

    def search(path, *more):
        log = PRESENT.run("-i", path, *flags, *more, "-o", "out", cwd=tmp_path).stderr
        return "Resuming from checkpoint" in log, rows_of(tmp_path / "out")

    _, as_recorded = search(name, "--site", "none")
    assert search(name, *CHECKPOINTING) == (True, as_recorded)

    # Stopped again, it leaves a checkpoint of our own, which is of the same samples.
    kill_at_first_checkpoint(PRESENT, ["-i", name, *flags, "--site", "none", "-o", "out"], tmp_path)
    assert search(name, *CHECKPOINTING) == (True, as_recorded)

    (tmp_path / "saved").write_bytes(checkpoint)
    other = search(f"other-{name}", *CHECKPOINTING)
    assert other == search(f"other-{name}") != search(f"other-{name}", "--site", "none")


def test_a_device_journal(release, tmp_path):
    """Three crashes rule a device out, whichever versions they happened to."""
    rig, crash = Rig(tmp_path), fault("crash", "clCreateContext")
    for version in (release, release, PRESENT):
        start = rig.start(crash, *CHECKPOINTING, program=version.program)
        assert rig.wait(start) == -signal.SIGKILL and rig.journal.exists()
    rig.search(crash, *CHECKPOINTING)
    assert not rig.trace.calls


SURVEYS = {
    "channels": "a.fil --dm 0:80 --no-orbits",
    "channels in batches": "a.wapp --dm 0:80:2 --scratch-limit 1 --no-orbits --lag-window hann",
    "cleaned channels": "burst.fil --dm 20:60:20 --downsample 2 --ignore-mhz 1400:1410 -f 400 -P 3",
    "series": "series --no-orbits -l harmonic.zap",
    "work units": "a.binary other.binary --no-orbits",
    "built bank": "long10.tim long20.tim long30.tim",
    "given bank": "a.fil --dm 20:60:20 -t two.bank",
}


def undo_half(folder):
    """Leaves a finished survey as a kill would have. Returns the results that it removed."""
    results = sorted(folder.glob("results/*.cand"))
    undone = results[len(results) // 2 :]
    assert 0 < len(undone) < len(results)
    for path in (*undone, folder / "index.html", folder / "candidates.csv"):
        path.unlink()
    shutil.rmtree(folder / "candidates")
    return undone


def stamps(paths):
    return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in paths}


def names_in(folder, pattern="**/*"):
    return {path.relative_to(folder) for path in folder.glob(pattern)}


def best_rows(result):
    return [float(word) for row in rows_of(result)[:3] for word in row.split()]


@pytest.mark.parametrize("name", SURVEYS)
def test_a_survey_folder(release, inputs, tmp_path, name):
    survey = ["survey", *SURVEYS[name].split(), "--fold", 1, *ON_CPU, "-o"]
    whole, half = tmp_path / "whole", tmp_path / "half"
    release.run(*survey, whole, cwd=inputs)
    shutil.copytree(whole, half)
    undone = undo_half(half)
    kept = stamps([*half.glob("results/*"), *half.glob("survey.bank")])

    PRESENT.run(*survey, half, cwd=inputs)
    assert stamps(kept) == kept
    assert names_in(half) >= names_in(whole)
    assert names_in(half, "results/*.cand") == names_in(whole, "results/*.cand")
    # The last digits of a telescope file's powers are not promised. Rounding the channels to whole
    # levels can also move the median that whitens a bin.
    tolerance = 0.05 if "--dm" in SURVEYS[name] else 5e-3
    for result in undone:
        then = whole / result.relative_to(half)
        assert stand_in_project.facts_of(result).startswith(stand_in_project.facts_of(then))
        assert best_rows(result) == pytest.approx(best_rows(then), rel=tolerance)
    then, now = (table_of(folder / "candidates.csv")[0] for folder in (whole, half))
    check_columns(then, now, rel=0.02, abs=0.1)


def test_a_survey_folder_is_finished_without_downsampling(release, tmp_path):
    pulsar = ["--spin", 31.7, "--dm", 400, "--snr", 40, "--duty", 0.1, "--channels", 16]
    release.run("simulate", *pulsar, "--samples", 1 << 15, "-o", tmp_path / "a.fil")
    survey = ["survey", tmp_path / "a.fil", "--dm", "340:430:30", "--no-orbits", "--fold", 1]
    survey += [*ON_CPU, "-o"]
    folder = tmp_path / "half"
    release.run(*survey, folder)
    facts = {path: stand_in_project.facts_of(path) for path in folder.glob("results/*.cand")}
    undo_half(folder)
    kept = stamps([*folder.glob("results/*"), folder / "survey.txt"])
    (folder / "scratch").mkdir()
    (folder / "scratch/batch1_DM400.00.tim").write_text("left by a kill")

    assert "Resuming: 2 of 4" in PRESENT.run(*survey, folder).stderr
    assert stamps(kept) == kept and not (folder / "scratch").exists()
    assert all(stand_in_project.facts_of(path).startswith(facts[path]) for path in facts)
    PRESENT.run(*survey, folder, "--overwrite")
    assert not any(stand_in_project.facts_of(path).startswith(facts[path]) for path in facts)


@pytest.mark.parametrize("header", [{"refdm": 60.0}, {"table": [1500, 1490, 1480, 1300]}])
def test_a_survey_folder_keeps_its_trials_whatever_we_now_know_of_the_band(
    release, tmp_path, header
):
    samples = np.random.default_rng(1).integers(100, 150, (4096, 4))
    samples[::50] += 30
    path = write_sigproc(tmp_path / "a.fil", samples, tsamp=1e-4, foff=-10.0, **header)
    survey = ["survey", path, "--dm", "30:90", "--no-orbits", "--fold", 1, *ON_CPU, "-o", tmp_path]
    release.run(*survey)
    undo_half(tmp_path)
    assert "Resuming" in PRESENT.run(*survey).stderr


def test_a_survey_folder_is_finished_without_zapping(release, tmp_path):
    hum = 9 * np.sin(2 * np.pi * 300e-4 * np.arange(8192))[:, None]
    samples = np.random.default_rng(1).integers(100, 150, (8192, 16)) + hum.round().astype(int)
    path = write_sigproc(tmp_path / "a.fil", samples, tsamp=1e-4, foff=-10.0)
    survey = ["survey", path, "--dm", "0:3:1", "--no-orbits", "--fold", 1, *ON_CPU, "-o", tmp_path]
    release.run(*survey)
    undo_half(tmp_path)
    assert "zapping" not in PRESENT.run(*survey).stderr
    assert "zapping" in PRESENT.run(*survey, "--overwrite").stderr


def test_a_survey_folder_still_refuses_other_settings(inputs, tmp_path):
    folder = shutil.copytree(inputs / "surveyed", tmp_path / "half")
    undo_half(folder)
    before = stamps(path for path in folder.rglob("*") if path.is_file())
    for line in ("a.fil --dm 20:60:20 -t other.bank", "a.fil --dm 20:80:20 -t two.bank"):
        PRESENT.run("survey", *line.split(), *ON_CPU, "-o", folder, cwd=inputs, expect=4)
    assert stamps(before) == before


def upgrade(project, dist):
    arguments = ["--program", BUILD / "slim/periastron", "--output", dist]
    stand_in_project.run(sys.executable, "boinc/make_dist.py", *arguments, cwd=ROOT)
    # Removed first, since the project's large files are links to the release's.
    for path in project.folder.glob("bin/periastron*"):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    shutil.copytree(dist / "bin", project.folder / "bin", dirs_exist_ok=True)


def test_a_ledger(release, tmp_path, monkeypatch):
    """One unit has a part done, a part open and a part failed. Another's job is pending."""
    flags = stand_in_project.generator_flags("plain")
    project = stand_in_project.Project(tmp_path / "project", release.program.with_name("dist"))
    done, _, failed = project.split("plain", 3)
    with monkeypatch.context() as hosts:
        hosts.setattr(stand_in_project, "periastron", release.run)
        project.compute(done)
    project.assimilate(done)
    project.script("assimilate", "--error", 2, failed["wu_name"], 17, 0)
    project.add_unit("plain", "pending", dm=9)
    project.install("create_work", "exit 1")
    project.make_work(*flags, expect=1)
    project.install("create_work", project.create_work)

    upgrade(project, tmp_path / "dist")
    for more, n_jobs in (([], 4), (["--retry"], 5), (["--retry"], 5)):
        project.make_work(*flags, *more)
        assert len(project.jobs()) == n_jobs
    for job in project.jobs():
        if job not in (done, failed):
            project.script("check", *project.compute(job))
            project.assimilate(job)
    release.run(*case_flags("plain"), *ON_CPU, "-o", tmp_path / "whole")
    assert [rows_of(result) for result in project.results()] == [rows_of(tmp_path / "whole")] * 2
