"""The record of every job that the generator made, in PROJECT/periastron/ledger.sqlite.

BOINC purges its own records, and tells a script nothing but file names. This is what lets the
generator create nothing twice, and the validator and assimilator know what a file should hold.
"""

from __future__ import annotations

import json
import re
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from project import STATE, Refused
from results import Facts

PATH = STATE / "ledger.sqlite"
VERSION = 1
SCHEMA = f"""
BEGIN IMMEDIATE;
-- A unit is one work unit under one bank, zap list and set of flags.
CREATE TABLE IF NOT EXISTS units (
    id TEXT PRIMARY KEY,
    result_path TEXT NOT NULL,  -- Below PROJECT/periastron.
    facts TEXT NOT NULL         -- JSON, for the whole bank.
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS tasks (
    job TEXT NOT NULL,
    slot INTEGER NOT NULL,      -- The place in the job's bundle.
    unit TEXT NOT NULL,
    first_template INTEGER NOT NULL,
    n_templates INTEGER NOT NULL,
    state TEXT NOT NULL,        -- open, done, failed or replaced
    result TEXT,                -- A part's result, until the join.
    PRIMARY KEY (job, slot)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS tasks_of_unit ON tasks (unit);
-- Staged jobs that create_work has not yet been seen to accept.
CREATE TABLE IF NOT EXISTS pending (job TEXT PRIMARY KEY, arguments TEXT NOT NULL);
PRAGMA user_version = {VERSION};
COMMIT;
"""

# BOINC names an upload JOB_REPLICA_rRANDOM_SLOT. Older servers leave out the random part.
UPLOAD_NAME = re.compile(r"(.+)_[0-9]+_(?:r[0-9]+_)?([0-9]+)")


@dataclass(frozen=True)
class Task:
    job: str
    slot: int
    unit: str
    n_templates: int
    state: str
    result_path: Path
    unit_facts: Facts

    def facts(self) -> Facts:
        return {**self.unit_facts, "templates": str(self.n_templates)}


def open_ledger(create: bool = False) -> sqlite3.Connection:
    """Unless asked to create it, a missing ledger is an empty one in memory."""
    if create:
        STATE.mkdir(exist_ok=True)
    place = PATH if create or PATH.exists() else ":memory:"
    ledger = sqlite3.connect(place, timeout=600, isolation_level=None)
    version = ledger.execute("PRAGMA user_version").fetchone()[0]
    if version == 0:
        ledger.executescript(SCHEMA)
    elif version != VERSION:
        raise sqlite3.DatabaseError(f"{PATH} has version {version}, not {VERSION}")
    if create:  # Release 1.0's ledgers lack it.
        ledger.execute("CREATE INDEX IF NOT EXISTS open_jobs ON tasks (job) WHERE state = 'open'")
    return ledger


def count_open_jobs(ledger: sqlite3.Connection) -> int:
    query = "SELECT count(DISTINCT job) FROM tasks WHERE state = 'open'"
    return int(ledger.execute(query).fetchone()[0])


@contextmanager
def transaction(ledger: sqlite3.Connection) -> Iterator[None]:
    """Locks from the start, so that several daemons take turns."""
    ledger.execute("BEGIN IMMEDIATE")
    with ledger:
        yield


def job_and_slot(upload: Path) -> tuple[str, int]:
    match = UPLOAD_NAME.fullmatch(upload.name)
    if not match:
        raise Refused(f"{upload}: not named as BOINC names an upload")
    return match[1], int(match[2])


def task_of_upload(ledger: sqlite3.Connection, upload: Path) -> Task | None:
    """None for a job that some other generator made."""
    if not UPLOAD_NAME.fullmatch(upload.name):
        return None
    job, slot = job_and_slot(upload)
    found = ledger.execute(
        "SELECT unit, n_templates, state, result_path, facts FROM tasks"
        " JOIN units ON units.id = unit WHERE job = ? AND slot = ?",
        (job, slot),
    ).fetchone()
    if found is None:
        return None
    unit, n_templates, state, result_path, facts = found
    return Task(job, slot, unit, n_templates, state, STATE / result_path, json.loads(facts))
