"""Creates BOINC jobs for the work units in a folder (*.bin4, *.binary, gzipped or not).

Run it as often as you like: a work unit is known by its contents, and gets jobs only once for a
bank or search in stages, zap list and set of flags.
"""

from __future__ import annotations

import argparse
import fcntl
import json
import math
import os
import re
import sqlite3
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from itertools import chain
from pathlib import Path

import costs
import staging
from inputs import (
    GREATEST_DEPTH,
    LEAST_DEPTH,
    Search,
    Unit,
    UnitReader,
    read_search,
    type_of,
    unit_id,
)
from ledger import count_open_jobs, open_ledger, transaction
from project import PROJECT, STATE, Refused
from staging import Job, Terms

CONFIG = PROJECT / "config.xml"
SETTINGS = (
    ("-f", "--f0", "highest spin frequency, Hz", 250.0),
    ("-A", "--false-alarm", "false-alarm chance for one spectrum", 0.04),
    ("-P", "--padding", "padded length over the samples", 1.0),
    ("-B", "--box", "running-median width, bins", 1000),
)

ORBIT_FLAGS = ("--period", "--pulsar-mass", "--companion-mass", "--alpha", "--eccentricity")


def read_config() -> str:
    if not CONFIG.exists():
        raise Refused(f"{CONFIG}: no such file; run the copy that is in the project's bin folder")
    return re.sub("<!--.*?-->", "", CONFIG.read_text(errors="replace"), flags=re.DOTALL)


def config_warnings(config: str, app: str, terms: Terms) -> Iterator[str]:
    """Settings with which BOINC would accept the jobs, and quietly do something else."""
    one_each = re.search(r"<one_result_per_user_per_wu(/>|>\s*[1-9])", config)
    if staging.quorum_of(terms) > 1 and not one_each:
        yield "one_result_per_user_per_wu is off, so volunteers can confirm their own results"
    commands = [command.split() for command in re.findall("<cmd>(.*?)</cmd>", config, re.DOTALL)]
    fixes_credit = any(app in words and "--credit_from_wu" in words for words in commands)
    if terms.credit and not fixes_credit:
        yield "the validator lacks --credit_from_wu, and so ignores --credit"
    if fixes_credit and not terms.credit:
        yield "the validator has --credit_from_wu, so jobs without --credit earn nothing"


def longest_bundle(config: str) -> int:
    """script_validator cuts its command at 4,096 bytes, and that holds two results' paths."""
    upload_dir = re.search(r"<upload_dir>\s*(.*?)\s*</upload_dir>", config, re.DOTALL)
    if not upload_dir:
        raise Refused(f"{CONFIG}: has no <upload_dir>")
    path_bytes = len(os.fsencode(f" {upload_dir[1]}/3ff/pa_{'0' * 20}_99_r2147483647_99"))
    return max(1, min(costs.MAX_BUNDLE, 4000 // (2 * path_bytes)))


def split(search: Search, unit: Unit, job_s: float) -> list[Job]:
    total = search.n_templates()
    n_parts = min(total, math.ceil(unit.size.core_seconds(total) / job_s))
    edges = [total * part // n_parts for part in range(n_parts + 1)]
    return [Job(search, [unit], edges[i], edges[i + 1] - edges[i], 0) for i in range(n_parts)]


def plan(search: Search, units: Iterable[Unit], job_s: float, most: int) -> Iterator[list[Job]]:
    """Each list covers its units with the whole bank."""
    total = search.n_templates()
    bundle: list[Unit] = []
    for unit in units:
        if unit.size.core_seconds(total) > job_s:
            yield split(search, unit, job_s)
            continue
        seconds = sum(each.size.core_seconds(total) for each in [*bundle, unit])
        if len(bundle) == most or seconds > job_s:
            yield [Job(search, bundle, 0, total, 0)]
            bundle = []
        bundle.append(unit)
    if bundle:
        yield [Job(search, bundle, 0, total, 0)]


class Generator:
    def __init__(self, options: argparse.Namespace, search: Search, terms: Terms) -> None:
        self.options = options
        self.terms = terms
        self.search = search
        self.ledger = open_ledger(create=not options.dry_run)
        self.reader = UnitReader(search)
        self.n_jobs = self.n_known = self.n_refused = 0
        self.to_retry: list[Unit] = []

    def needs_retry(self, key: str) -> bool:
        query = "SELECT 1 FROM tasks WHERE unit = ? AND state = 'failed'"
        return self.ledger.execute(query, (key,)).fetchone() is not None

    def new_units(self, paths: list[Path]) -> Iterator[Unit]:
        seen = set()
        for path in paths:
            try:
                data = path.read_bytes()
                key = unit_id(self.search, path, data)
                is_known = self.ledger.execute("SELECT 1 FROM units WHERE id = ?", (key,))
                if key not in seen and not is_known.fetchall():
                    yield self.reader.read(path, data)
                elif key not in seen and self.options.retry and self.needs_retry(key):
                    self.to_retry.append(self.reader.read(path, data))
                else:
                    self.n_known += 1
                seen.add(key)
            except (Refused, OSError) as reason:
                print(f"periastron_make_work: {reason}; left out", file=sys.stderr)
                self.n_refused += 1

    def retries(self, unit: Unit) -> list[Job]:
        """Unbundled, so that one bad unit no longer takes others with it."""
        query = "SELECT first_template, n_templates, state FROM tasks WHERE unit = ?"
        tasks = self.ledger.execute(query, (unit.id,)).fetchall()
        failed = [(first, count) for first, count, state in tasks if state == "failed"]
        return [Job(self.search, [unit], first, count, len(tasks)) for first, count in failed]

    def record(self, job: Job, arguments: list[str]) -> None:
        for slot, unit in enumerate(job.units):
            self.ledger.execute(
                "INSERT OR IGNORE INTO units VALUES (?, ?, ?)",
                (unit.id, unit.result_path, json.dumps(unit.facts)),
            )
            if job.attempt:
                self.ledger.execute(
                    "UPDATE tasks SET state = 'replaced' WHERE unit = ? AND first_template = ?",
                    (unit.id, job.first_template),
                )
            self.ledger.execute(
                "INSERT INTO tasks VALUES (?, ?, ?, ?, ?, 'open', NULL)",
                (job.name(), slot, unit.id, job.first_template, job.n_templates),
            )
        self.ledger.execute(
            "INSERT INTO pending VALUES (?, ?)", (job.name(), json.dumps(arguments))
        )

    def create_pending(self) -> None:
        for name, arguments in self.ledger.execute("SELECT * FROM pending").fetchall():
            if not self.options.dry_run:
                # An app name that was mistyped last time must not stop every later run.
                staging.create(["--appname", self.options.app, *json.loads(arguments)])
                self.ledger.execute("DELETE FROM pending WHERE job = ?", (name,))
            self.n_jobs += 1

    def submit(self, jobs: list[Job]) -> None:
        """The ledger learns of the jobs before BOINC does, so an interrupted run loses none."""
        for job in jobs:
            print(describe(job))
        if self.options.dry_run:
            self.n_jobs += len(jobs)
            return
        staged = [staging.stage(job, self.terms) for job in jobs]
        with transaction(self.ledger):
            for job, arguments in zip(jobs, staged, strict=True):
                self.record(job, arguments)
        self.create_pending()

    def run(self, paths: list[Path], most: int) -> None:
        self.create_pending()
        depth = self.options.queue_depth
        room = depth - count_open_jobs(self.ledger) if depth else math.inf
        new = plan(self.search, self.new_units(paths), self.options.job_minutes * 60, most)
        batches = chain(new, map(self.retries, self.to_retry))
        while room > 0 and (jobs := next(batches, None)):
            self.submit(jobs)
            room -= len(jobs)
        if room <= 0:
            print(f"The queue is full, with {depth - room} unfinished job(s).")


def describe(job: Job) -> str:
    bounds = job.bounds()
    whitened = job.search.zap_list is not None
    device_mib = max(unit.size.least_device_mib(whitened) for unit in job.units)
    templates = f"templates {job.first_template + 1} to {job.first_template + job.n_templates}"
    return (
        f"{job.name()}: {len(job.units)} work unit(s),"
        f" {templates if job.search.templates else 'in stages'},"
        f" {bounds['rsc_fpops_est'] / costs.CORE_FLOPS / 60:.3g} core-minutes,"
        f" {bounds['rsc_memory_bound'] / costs.MIB:.0f} MiB of memory, {device_mib} MiB on a GPU"
        + " (more than the plan classes ask for)"
        * (device_mib > costs.PLAN_CLASS_GPU_MIB)
    )


def between(low: float, high: float, kind: type[float] = int) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not low <= kind(text) <= high:
            raise argparse.ArgumentTypeError(f"must be from {low} to {high}")
        return kind(text)

    return number


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="periastron_make_work", description=__doc__)
    add = parser.add_argument
    add("folder", type=Path, help="the work units")
    kind = parser.add_mutually_exclusive_group(required=True)
    kind.add_argument("-t", "--template-bank-file", type=Path, metavar="BANK")
    kind.add_argument("--stages", action="store_true", help="search in stages, without a bank")
    depths = between(LEAST_DEPTH, GREATEST_DEPTH, float)
    add("--depth", type=depths, metavar="FACTOR", help="multiplies the work of --stages")
    for flag in ORBIT_FLAGS:
        add(flag, dest=flag, metavar="X", help="as for `periastron search --stages`")
    add("-l", "--zaplist-file", type=Path, metavar="ZAP_LIST", help="goes with -W")
    add("-W", "--whitening", action="store_true", help="whiten and zap")
    for short, long, meaning, usual in SETTINGS:
        add(short, long, dest=short, type=type(usual), default=usual, metavar="X", help=meaning)
    add("--app", default="periastron", help="the project's name for the app (%(default)s)")
    add(
        "--job-minutes",
        type=float,
        default=costs.DEFAULT_JOB_MINUTES,
        metavar="MINUTES",
        help="on one core (%(default)s): shorter tasks are bundled, and longer banks split",
    )
    add(
        "--max-bundle",
        type=int,
        default=costs.MAX_BUNDLE,
        metavar="N",
        help="the most tasks in a job, 1 to %(default)s",
    )
    most = 2**31 - 1
    for flag, check, meaning in (
        ("--quorum", between(1, 10), "results to compare; overrides templates/periastron_in"),
        ("--credit", between(1e-6, 1e9, float), "for each work unit searched with the whole bank"),
        ("--batch", between(0, most), "BOINC's batch number for the jobs"),
        ("--priority", between(-most, most), "higher is sent sooner"),
        ("--queue-depth", between(1, most), "stop when so many jobs are unfinished"),
    ):
        add(flag, type=check, metavar="N", help=meaning)
    add("--retry", action="store_true", help="make new jobs for those that failed")
    add("-n", "--dry-run", action="store_true", help="show the jobs, and change nothing")
    options = parser.parse_args()
    if options.whitening != bool(options.zaplist_file):
        parser.error("-W and -l go together")
    if not options.stages and (options.depth or orbit_flags(options)):
        parser.error("--depth and the flags for orbits need --stages")
    if not 0 < options.job_minutes < math.inf:
        parser.error("--job-minutes must be above 0")
    if not 1 <= options.max_bundle <= costs.MAX_BUNDLE:
        parser.error(f"--max-bundle must be from 1 to {costs.MAX_BUNDLE}")
    return options


def orbit_flags(options: argparse.Namespace) -> list[str]:
    """In one spelling, so that the same search is known again. The program checks the values."""
    words = []
    for flag in (flag for flag in ORBIT_FLAGS if vars(options)[flag] is not None):
        try:
            words += [flag, ":".join(str(float(part)) for part in vars(options)[flag].split(":"))]
        except ValueError:
            raise Refused(f"{flag}: '{vars(options)[flag]}' is not a number") from None
    return words


def search_of(options: argparse.Namespace) -> Search:
    flags = [word for short, *_ in SETTINGS for word in (short, str(vars(options)[short]))]
    depth, orbits = options.depth or 1.0, orbit_flags(options)
    if options.stages:  # Of the settings, only -f then matters.
        flags = ["-f", str(vars(options)["-f"]), "--stages", "--depth", str(depth), *orbits]
    effort = depth * (costs.STAGED_WIDEST_RANGE if orbits else 1)
    return read_search(options.template_bank_file, options.zaplist_file, flags, effort)


def generate(options: argparse.Namespace) -> bool:
    config = read_config()
    terms = Terms(options.quorum, options.credit, options.batch, options.priority)
    for warning in config_warnings(config, options.app, terms):
        print(f"periastron_make_work: warning: {CONFIG}: {warning}", file=sys.stderr)
    most = min(options.max_bundle, longest_bundle(config))
    paths = sorted(path for path in options.folder.iterdir() if type_of(path) and path.is_file())
    paths = [path for path in paths if not path.name.startswith(".")]  # As rsync's partial files.
    if not paths:
        raise Refused(f"{options.folder}: holds no file with .bin4 or .binary in its name")
    search = search_of(options)
    with ExitStack() as stack:
        if not options.dry_run:
            STATE.mkdir(exist_ok=True)
            fcntl.flock(stack.enter_context((STATE / "generator.lock").open("w")), fcntl.LOCK_EX)
        generator = Generator(options, search, terms)
        generator.run(paths, most)
    print(
        f"{'Would create' if options.dry_run else 'Created'} {generator.n_jobs} job(s);"
        f" {generator.n_known} work unit(s) had theirs already, {generator.n_refused} left out."
        f" Results go to {STATE / 'results' / search.id}"
    )
    return generator.n_refused == 0


def main() -> int:
    try:
        return 0 if generate(parse_options()) else 1
    except (Refused, OSError, sqlite3.Error) as reason:
        print(f"periastron_make_work: {reason}", file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(main())
