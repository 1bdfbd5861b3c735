"""What the Snakefile's jobs run, and how much memory and time they ask for."""

from __future__ import annotations

import dataclasses
import json
import math
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

REPORT = Path("report")
BEAMS = REPORT / "beams"
JOBS = Path("jobs")
FAILURE = "failure.txt"

# Besides the survey's own: for the two Snakemake processes in a job, and for a GPU's driver.
SNAKEMAKE_MIB = 400
DRIVER_MIB = 1024
START_MINUTES = 5
# From one attempt to the next.
MEMORY_GROWTH = 1.5
TIME_GROWTH = 2.0
ESTIMATES_AT_ONCE = 4

Share = tuple[int, int]  # As in --share K/N.


class Refusal(Exception):
    """Its text says all that the user needs."""


@dataclasses.dataclass(frozen=True)
class Settings:
    """config.yaml explains each."""

    inputs: list[str] = dataclasses.field(default_factory=list)
    flags: str = ""
    program: str = "periastron"
    threads: int = 4
    gpu: bool = False
    share_minutes: float = 60.0
    time_factor: float = 3.0
    retries: int = 2
    most_minutes: int = 1440
    most_memory_mib: int = 65536

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> Settings:
        defaults = dataclasses.asdict(cls())
        given = dict(config)
        if isinstance(given.get("inputs"), str):
            given["inputs"] = [given["inputs"]]
        for name, value in given.items():
            if name not in defaults:
                raise Refusal(f"config: there is no '{name}', only {', '.join(defaults)}")
            check_setting(name, value, type(defaults[name]))
        if not given.get("inputs"):
            raise Refusal("config: name the beams' folders or files under 'inputs'")
        return cls(**given)


def check_setting(name: str, value: Any, kind: type) -> None:
    least = 0 if name == "retries" else 1
    if kind is list:
        wanted = "a list of names, each in quotes"
        is_good = type(value) is list and all(type(item) is str for item in value)
    elif kind is float:
        wanted = "a number above 0"
        is_good = type(value) in (int, float) and 0 < value < math.inf
    elif kind is int:
        wanted = f"a whole number from {least}"
        is_good = type(value) is int and value >= least
    else:
        wanted = "true or false" if kind is bool else "one text"
        is_good = type(value) is kind
    if not is_good:
        raise Refusal(f"config: '{name}' takes {wanted}, not {value!r}")


@dataclasses.dataclass(frozen=True)
class Request:
    """All that decides a beam's report."""

    files: list[str]
    flags: list[str]
    versions: list[str]  # Each file's size and time.

    def text(self) -> str:
        return json.dumps(dataclasses.asdict(self))


@dataclasses.dataclass(frozen=True)
class Estimate:
    trials: int
    host_memory_mib: int
    seconds: float
    reading_seconds: float
    searching_seconds: float
    finishing_seconds: float


def error_in(log: str) -> str | None:
    errors = re.findall(r"\[ERROR\] (.*)", log)
    return errors[-1] if errors else None


def split_flags(text: str) -> list[str]:
    try:
        flags = shlex.split(text)
    except ValueError as error:
        raise Refusal(f"config: 'flags': {error}") from None
    if any(flag.startswith("--ov") and "--overwrite".startswith(flag) for flag in flags):
        raise Refusal(
            f"config: with --overwrite no job could resume. Remove the beam's folder in {BEAMS}"
        )
    return flags


def version_of(path: str) -> str:
    """A folder is a catalogue's."""
    files = [path] if not os.path.isdir(path) else Path(path).rglob("*.[pP][aA][rR]")
    facts = [os.stat(file) for file in files if file == path or os.path.isfile(file)]
    return f"{sum(each.st_size for each in facts)} {sum(each.st_mtime_ns for each in facts)}"


def versions_of_any(paths: Iterable[str]) -> list[str]:
    return [version_of(path) for path in paths if os.path.exists(path)]


class Jobs:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.requests: dict[str, Request] = {}
        self.estimates: dict[str, Estimate] = {}
        self.refusals: dict[str, str] = {}  # Of the beams that get no job.

    def ask(self, *arguments: str) -> Any:
        """What the program prints as JSON."""
        program = self.settings.program
        try:
            done = subprocess.run(
                [program, *arguments], capture_output=True, errors="replace", check=False
            )
        except OSError as error:
            raise Refusal(f"config: cannot run '{program}': {error.strerror}") from None
        if done.returncode != 0:
            raise Refusal(error_in(done.stderr) or f"{program}: exit code {done.returncode}")
        return json.loads(done.stdout)

    def find_beams(self) -> None:
        flags = split_flags(self.settings.flags)
        shared = versions_of_any(re.sub(r"^(--[^=]+=|-[a-z])", "", flag) for flag in flags)
        for beam in self.ask("beams", "--list", *flags, "--", *self.settings.inputs)["beams"]:
            name, files = beam["name"], beam["files"]
            if beam["error"]:
                self.refusals[name] = beam["error"]
                continue
            try:
                headers = versions_of_any(os.path.splitext(path)[0] + ".inf" for path in files)
                versions = [*map(version_of, files), *headers, *shared]
                self.requests[name] = Request(files, flags + beam["flags"], versions)
            except OSError as error:
                self.refusals[name] = (
                    f"{error.filename}: {error.strerror}, or its name is not UTF-8"
                )
        with ThreadPoolExecutor(ESTIMATES_AT_ONCE) as pool:
            list(pool.map(self.estimate_or_refuse, self.requests))
        for name, reason in sorted(self.refusals.items()):
            print(f"Beam {name} gets no job: {reason}", file=sys.stderr)
        # Most likely the flags are to blame, so the reports from before must stay.
        if not self.sound_beams():
            raise Refusal("No beam can be surveyed. The lines above say why")

    def estimate_or_refuse(self, beam: str) -> None:
        try:
            self.estimate(beam)
        except Refusal as refusal:
            self.refusals[beam] = str(refusal)

    def sound_beams(self) -> list[str]:
        return [beam for beam in self.requests if beam not in self.refusals]

    def request(self, beam: str) -> Request:
        if beam in self.requests:
            return self.requests[beam]
        return Request(**json.loads((JOBS / beam / "request.json").read_text()))

    def arguments(self, beam: str, threads: int, *more_flags: str) -> list[str]:
        request = self.request(beam)
        engine = ["--engine", "opencl" if self.settings.gpu else "cpu", "--nthreads", str(threads)]
        return ["survey", *request.flags, *engine, *more_flags, "--", *request.files]

    def spare_mib(self) -> int:
        return SNAKEMAKE_MIB + (DRIVER_MIB if self.settings.gpu else 0)

    def estimate(self, beam: str) -> Estimate:
        if beam not in self.estimates:
            answer = self.ask(*self.arguments(beam, self.settings.threads, "--estimate"))
            room_mib = max(self.settings.most_memory_mib - self.spare_mib(), 1)
            if answer["host_memory_mib"] > room_mib:
                flags = ["--estimate", "--memory-limit", str(room_mib)]
                answer = self.ask(*self.arguments(beam, self.settings.threads, *flags))
            names = [field.name for field in dataclasses.fields(Estimate)]
            self.estimates[beam] = Estimate(*(answer[name] for name in names))
        return self.estimates[beam]

    def shares(self, beam: str) -> list[Share]:
        """None if one job does it all."""
        estimate = self.estimate(beam)
        wanted = math.ceil(estimate.searching_seconds / 60 / self.settings.share_minutes)
        count = min(wanted, estimate.trials)
        return [(number, count) for number in range(1, count + 1) if count > 1]

    def command(self, beam: str, threads: int, share: Share | None) -> list[str]:
        """The limit does not grow on a retry, or the survey would fill what was added."""
        flags = ["--memory-limit", str(self.estimate(beam).host_memory_mib)]
        flags += ["-o", str(BEAMS / beam)]
        if share:
            flags += ["--share", f"{share[0]}/{share[1]}"]
        return [self.settings.program, *self.arguments(beam, threads, *flags)]

    def memory_mib(self, beam: str, attempt: int) -> int:
        first = self.estimate(beam).host_memory_mib + self.spare_mib()
        return min(math.ceil(first * MEMORY_GROWTH ** (attempt - 1)), self.settings.most_memory_mib)

    def minutes(self, beam: str, share: Share | None, attempt: int) -> int:
        estimate = self.estimate(beam)
        if share:
            seconds = estimate.reading_seconds + estimate.searching_seconds / share[1]
        elif self.shares(beam):
            seconds = estimate.reading_seconds + estimate.finishing_seconds
        else:
            seconds = estimate.seconds
        first = START_MINUTES + math.ceil(self.settings.time_factor * seconds / 60)
        return min(math.ceil(first * TIME_GROWTH ** (attempt - 1)), self.settings.most_minutes)

    def why_unfinished(self, beam: str) -> str:
        logs = sorted((JOBS / beam).glob("*.log"), key=os.path.getmtime, reverse=True)
        errors = (error_in(log.read_text(errors="replace")) for log in logs)
        return next(filter(None, errors), f"a job was killed or never ran; see {JOBS / beam}")

    def note_failures(self) -> None:
        """For `merge`, which names each such beam with its reason."""
        for stale in BEAMS.glob(f"*/{FAILURE}"):
            stale.unlink()
            if not any(stale.parent.iterdir()):
                stale.parent.rmdir()
        for beam in self.refusals:
            (BEAMS / beam / "index.html").unlink(missing_ok=True)
        for beam in {*self.requests, *self.refusals}:
            if not (BEAMS / beam / "index.html").exists():
                (BEAMS / beam).mkdir(parents=True, exist_ok=True)
                reason = self.refusals.get(beam) or self.why_unfinished(beam)
                (BEAMS / beam / FAILURE).write_text(reason + "\n")

    def merge(self) -> None:
        self.note_failures()
        folders = sorted({BEAMS / beam for beam in (*self.requests, *self.refusals)})
        # A command has room for only so many, so they are named only to leave out former beams.
        if folders == sorted(BEAMS.iterdir()):
            folders = [BEAMS]
        command = [self.settings.program, "merge", *map(str, folders), "-o", str(REPORT)]
        if subprocess.run(command, check=False).returncode != 0:
            raise Refusal("Not every beam is in the report. The lines above say why")
