"""The installed workflow, on a real Slurm and without one, beside `periastron beams`."""

import contextlib
import csv
import json
import math
import os
import re
import shlex
import signal
import subprocess

import numpy as np
import pytest
from pulsar_data import Pulsar, write_channels, write_series
from real_slurm import running_slurm, wait_for
from support import BUILD, PROGRAM, ROOT, periastron

pytestmark = pytest.mark.long

SNAKEMAKE = BUILD / "snakemake/bin/snakemake"
MHZ = np.linspace(1500, 1200, 8)
AWKWARD = "a b;$(touch x) {c} 'd' \"e\" *"
FLAGS = ["--dm", "20:60:0.2", "--no-orbits", "--fold", "1", "-f", "100", "-l", f"{AWKWARD}.txt"]
ON_CPU = ["--engine", "cpu", "--nthreads", 1]
# So that a second more of the estimate is ten more minutes.
TIME_FACTOR = 600


@pytest.fixture(scope="module")
def workflow(tmp_path_factory):
    if not SNAKEMAKE.exists():
        pytest.skip("needs ./build.sh setup-cluster")
    prefix = tmp_path_factory.mktemp("prefix")
    subprocess.run(["make", "-s", "install-workflow", f"PREFIX={prefix}"], cwd=ROOT, check=True)
    return prefix / "share/periastron/workflow"


def write_beam(path, number, n_samples, snr):
    spectra = Pulsar(37.3, dm=40, snr=snr).observe(n_samples, 1e-3, MHZ, seed=number)
    keys = {"nbeams": 4, "ibeam": number, "src_raj": 60000.0, "src_dej": 200000.0 + 300 * number}
    return write_channels(path, spectra, 1e-3, MHZ, **keys)


class Project:
    """A working folder with a long beam, a short one, and one whose header is cut short."""

    def __init__(self, folder, workflow):
        self.folder, self.workflow = folder / "my survey $HOME", workflow
        self.inputs = self.folder / f"in {AWKWARD}"
        self.inputs.mkdir(parents=True)
        (self.folder / FLAGS[-1]).write_text("49.9 50.1\n")
        self.long = write_beam(self.inputs / f"-long {AWKWARD}.fil", 0, 1 << 17, 20)
        self.short = write_beam(self.inputs / "short.fil", 1, 1 << 13, 12)
        self.cut = self.inputs / "cut.fil"
        self.cut.write_bytes(self.short.read_bytes()[:90])
        listing = json.loads(self.run("beams", self.inputs, "--list").stdout)
        self.names = {beam["files"][0]: beam["name"] for beam in listing["beams"]}
        share_minutes = 0.6 * self.estimate(self.long)["searching_seconds"] / 60
        self.config = {
            "inputs": [self.inputs.name],
            "flags": shlex.join(FLAGS),
            "program": str(PROGRAM),
            "threads": 1,
            "share_minutes": share_minutes,
            "time_factor": TIME_FACTOR,
        }

    def run(self, *arguments, **how):
        return periastron(*arguments, cwd=self.folder, **how)

    def estimate(self, path, *flags):
        return json.loads(self.run("survey", path, *FLAGS, *ON_CPU, *flags, "--estimate").stdout)

    def name(self, path):
        return self.names[str(path)]

    @contextlib.contextmanager
    def started(self, *flags, path=None, **config):
        (self.folder / "config.json").write_text(json.dumps(self.config | config))
        command = [SNAKEMAKE, "-s", self.workflow / "Snakefile", "--configfile", "config.json"]
        environment = os.environ | ({"PATH": path} if path else {})
        with open(self.folder / "log", "w") as log:
            run = subprocess.Popen(
                [*command, *flags], cwd=self.folder, env=environment, stdout=log, stderr=log
            )
        try:
            yield run
            run.wait(timeout=900)
        finally:
            run.terminate()  # It then stops its own jobs.
            print(self.log())

    def log(self):
        return (self.folder / "log").read_text()

    def snakemake(self, *flags, **config):
        with self.started(*flags, **config) as run:
            pass
        return run.returncode

    def halt_first_share(self, run):
        """Once it has a result. Returns its process's number, and that file's."""
        name = self.name(self.long)
        result = self.folder / f"report/beams/{name}/shares/1-of-2/results/trial-00001.cand"
        wait_for(lambda: result.exists() or run.poll() is not None, "a result")
        process = int(re.search(r"\]\[(\d+)\]", self.first_shares_log())[1])
        os.kill(process, signal.SIGSTOP)
        return process, result.stat().st_ino

    def first_shares_log(self):
        return (self.folder / f"jobs/{self.name(self.long)}/share-1-of-2.log").read_text()

    def assert_resumed(self, inode):
        done, count = re.search(r"Resuming: (\d+) of (\d+)", self.first_shares_log()).groups()
        assert 0 < int(done) < int(count)
        name = self.name(self.long)
        assert "Resuming: 201 of 201" in (self.folder / f"jobs/{name}/survey.log").read_text()
        assert (
            self.folder / f"report/beams/{name}/results/trial-00001.cand"
        ).stat().st_ino == inode

    def table(self, name):
        return list(csv.DictReader((self.folder / "report" / name).read_text().splitlines()))

    def states(self):
        return {row["beam"]: row["status"] for row in self.table("beams.csv")}

    def assert_equal_to_one_machine(self):
        self.run("beams", self.inputs.name, *FLAGS, "--engine", "cpu", "-o", "one", expect=3)
        of_beams = [f"beams/{self.name(path)}/candidates.csv" for path in (self.long, self.short)]
        for name in ["candidates.csv", "beams.csv", *of_beams]:
            ours, theirs = (self.folder / root / name for root in ("report", "one"))
            assert ours.read_bytes() == theirs.read_bytes()
        best = self.table("candidates.csv")[0]
        assert float(best["frequency_hz"]) == pytest.approx(37.3, abs=0.01)
        assert self.states()[self.name(self.cut)] == "failed"
        assert "cut.fil" in (self.folder / "report/index.html").read_text()
        assert not (self.folder / "x").exists()


@pytest.fixture
def project(tmp_path, workflow):
    return Project(tmp_path, workflow)


@pytest.fixture(scope="module")
def slurm(tmp_path_factory, workflow):
    with running_slurm(tmp_path_factory.mktemp("slurm")) as running:
        yield running


def slurm_flags(workflow):
    """This Slurm keeps no accounts, so sacct knows no job."""
    often = ["--slurm-init-seconds-before-status-checks=1", "--seconds-between-status-checks=1"]
    return ["--profile", workflow / "profiles/slurm", "--slurm-status-command=squeue", *often]


def minutes_of(job):
    days, hours, minutes = re.fullmatch(r"(?:(\d+)-)?(?:(\d+):)?(\d+):\d+", job["time"]).groups(0)
    return 1440 * int(days) + 60 * int(hours) + int(minutes)


def test_on_slurm_a_cancelled_job_resumes_and_the_candidates_are_one_machines(project, slurm):
    long, short = project.name(project.long), project.name(project.short)

    def jobs_of(comment):
        return [job for job in slurm.jobs() if job["comment"] == comment]

    first_share = f"rule_share_wildcards_{long}_1_2"
    with project.started(*slurm_flags(project.workflow), path=slurm.path) as run:
        _, inode = project.halt_first_share(run)
        slurm.run("scancel", jobs_of(first_share)[0]["id"])
    assert run.returncode == 1 and "Not every beam is in the report" in project.log()
    project.assert_resumed(inode)
    project.assert_equal_to_one_machine()

    def asked(comment):
        return [(job["state"], job["memory"], minutes_of(job)) for job in jobs_of(comment)]

    def due(state, estimate, seconds, is_retry=False):
        memory_mib = math.ceil((estimate["host_memory_mib"] + 400) * (1.5 if is_retry else 1))
        return state, f"{memory_mib}M", (5 + math.ceil(TIME_FACTOR * seconds / 60)) << is_retry

    large, small = project.estimate(project.long), project.estimate(project.short)
    share_s = large["reading_seconds"] + large["searching_seconds"] / 2
    finishing_s = large["reading_seconds"] + large["finishing_seconds"]
    assert asked(first_share) == [
        due("CANCELLED", large, share_s),
        due("COMPLETED", large, share_s, is_retry=True),
    ]
    assert asked(f"rule_share_wildcards_{long}_2_2") == [due("COMPLETED", large, share_s)]
    assert asked(f"rule_survey_wildcards_{long}") == [due("COMPLETED", large, finishing_s)]
    assert asked(f"rule_survey_wildcards_{short}") == [due("COMPLETED", small, small["seconds"])]


def test_on_slurm_a_job_gets_a_gpu_if_asked(project, slurm):
    """Slurm's GPU is an empty file, and the device that searches is PoCL's."""
    config = {"inputs": [str(project.short)], "gpu": True, "flags": "--dm 40:40 --no-orbits"}
    assert project.snakemake(*slurm_flags(project.workflow), path=slurm.path, **config) == 0
    job = slurm.jobs()[-1]
    assert "TresPerJob=gres:gpu:1" in slurm.run("scontrol", "show", "job", job["id"])
    assert int(job["memory"][:-1]) > 1424
    log = (project.folder / f"jobs/{project.name(project.short)}/survey.log").read_text()
    assert "Engine: OpenCL" in log
    assert float(project.table("candidates.csv")[0]["frequency_hz"]) == pytest.approx(37.3, abs=0.1)


def test_without_slurm_a_killed_job_resumes_and_a_second_run_does_only_what_is_new(project):
    with project.started("--cores", "2") as run:
        process, inode = project.halt_first_share(run)
        os.kill(process, signal.SIGKILL)
    assert run.returncode == 1
    project.assert_resumed(inode)
    project.assert_equal_to_one_machine()

    pages = {page: page.stat().st_mtime_ns for page in project.folder.glob("report/*/*/index.html")}
    write_beam(project.cut, 2, 1 << 13, 0)
    assert project.snakemake("--cores", "2", threads=2, share_minutes=60) == 0
    assert list(project.states().values()) == ["done"] * 3
    assert len(pages) == 2 and all(page.stat().st_mtime_ns == pages[page] for page in pages)


def test_a_beam_whose_jobs_all_fail_is_named_and_the_rest_are_merged(project):
    blocked = project.folder / "report/beams" / project.name(project.long)
    blocked.mkdir(parents=True)
    (blocked / "shares").touch()
    assert project.snakemake("--cores", "2", retries=1) == 1
    assert project.states()[project.name(project.long)] == "failed"
    assert project.states()[project.name(project.short)] == "done"
    assert "cannot create the folder" in (project.folder / "report/index.html").read_text()


@pytest.mark.parametrize("change", ["flags", "zap list", "refusal"])
def test_a_report_of_other_settings_does_not_pass_for_finished(project, change):
    config = {"inputs": [str(project.short)], "retries": 0}
    if change == "refusal":  # This one needs no --dm.
        samples = Pulsar(37.3).observe(4096, 1e-3)
        config["inputs"].append(str(write_series(project.folder / "a.tim", samples, 1e-3, 40)))
    assert project.snakemake("--cores", "1", **config) == 0
    if change == "zap list":
        (project.folder / FLAGS[-1]).write_text("59.9 60.1\n")
    else:
        config["flags"] = "--dm 0:10 --no-orbits" if change == "flags" else "--no-orbits"
    assert project.snakemake("--cores", "1", **config) == 1
    assert ("needs --dm" if change == "refusal" else "holds another survey") in project.log()
    assert not any(project.folder.glob("report/beams/*/index.html"))


def test_a_typing_error_costs_no_report_and_an_edited_ephemeris_is_heeded(project):
    ephemeris = project.folder / "known/a.par"
    ephemeris.parent.mkdir()
    flags = shlex.join([*FLAGS, "--catalogue", "known"])
    config = {"inputs": [str(project.short)], "flags": flags}
    for name in ("first", "second"):
        ephemeris.write_text(f"PSR {name}\nRAJ 06:00\nDECJ 20:03\nF0 37.3\nDM 40\n")
        assert project.snakemake("--cores", "1", **config) == 0
        assert project.table("candidates.csv")[0]["known_pulsar"] == name
    assert project.snakemake("--cores", "1", **config | {"flags": f"{flags}n"}) == 1
    assert "knownn" in project.log() and any(project.folder.glob("report/beams/*/index.html"))


def test_a_former_beam_is_left_out_and_a_name_that_is_no_text_is_refused(project):
    project.long.unlink()
    project.cut.unlink()
    other = write_beam(project.inputs / "other.fil", 2, 1 << 13, 0)
    assert project.snakemake("--cores", "2") == 0
    other.unlink()
    assert project.snakemake("--cores", "2") == 0
    project.run("beams", project.inputs.name, *FLAGS, "--engine", "cpu", "-o", "one")
    for name in ["candidates.csv", "beams.csv"]:
        assert (project.folder / "report" / name).read_text() == (
            project.folder / "one" / name
        ).read_text()
    write_beam(project.inputs / os.fsdecode(b"\xff.fil"), 3, 1 << 13, 0)
    assert project.snakemake("--cores", "2") == 1
    assert sorted(project.states().values()) == ["done", "failed"] and "not UTF-8" in project.log()


def test_a_dry_run_shows_requests_within_the_limits_and_writes_nothing(project):
    os.truncate(project.long, 1 << 30)
    limits = {"most_memory_mib": 4000, "most_minutes": 777, "share_minutes": 1e6}
    assert project.estimate(project.long)["host_memory_mib"] > 4000
    assert project.snakemake("--dry-run", "--printshellcmds", "--cores", "1", **limits) == 0
    assert "--memory-limit 3600 " in project.log()
    assert "mem_mb=4000," in project.log() and "runtime=777" in project.log()
    assert not (project.folder / "report").exists() and not (project.folder / "jobs").exists()


def test_the_example_has_every_setting_at_its_default(workflow):
    script = (
        "import yaml; from survey_jobs import Settings as S;"
        "example = yaml.safe_load(open('config.yaml'));"
        "assert S.from_config(example) == S(example['inputs'], example['flags']);"
        "assert list(example) == list(vars(S()))"
    )
    subprocess.run([SNAKEMAKE.with_name("python"), "-B", "-c", script], cwd=workflow, check=True)


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"thread": 2}, "there is no 'thread'"),
        ({"threads": 0}, "'threads' takes a whole number from 1, not 0"),
        ({"flags": "--no-such-flag"}, "--no-such-flag"),
        ({"flags": "--dm 0:10 --overw"}, "no job could resume"),
        ({"program": "./absent"}, "cannot run './absent'"),
    ],
)
def test_a_bad_config_is_refused_before_any_job(project, config, message):
    assert project.snakemake("--cores", "1", **config) == 1
    assert message in project.log() and "Traceback" not in project.log()
    assert not (project.folder / "jobs").exists()
