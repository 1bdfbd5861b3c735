"""The script for BOINC's script_assimilator: files results in PROJECT/periastron/results.

A non-zero status stops the daemon, so only a fault of the server, such as a full disk, gives one.
What went wrong with a job is added to PROJECT/periastron/attention.log.
"""

from __future__ import annotations

import argparse
import sqlite3
import sys
import time
from dataclasses import replace
from pathlib import Path

from ledger import Task, job_and_slot, open_ledger, task_of_upload, transaction
from project import STATE, Refused, plain_name, write_atomically
from results import Result, join_rows, parse_result, read_result

ERROR_BITS = {
    1: "could not be sent",
    2: "too many errors",
    4: "too many results that disagree",
    8: "too many results",
    16: "cancelled",
    32: "no canonical result",
}


def ask_for_attention(text: str) -> None:
    print(f"periastron assimilator: {text}", file=sys.stderr)
    STATE.mkdir(exist_ok=True)
    with (STATE / "attention.log").open("a") as log:
        print(time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()), text, file=log)


def set_state(ledger: sqlite3.Connection, task: Task, state: str, text: str | None = None) -> None:
    ledger.execute(
        "UPDATE tasks SET state = ?, result = ? WHERE job = ? AND slot = ?",
        (state, text, task.job, task.slot),
    )


def file_unit_if_whole(ledger: sqlite3.Connection, task: Task) -> None:
    done = "FROM tasks WHERE unit = ? AND state = 'done'"
    (n_templates,) = ledger.execute(f"SELECT sum(n_templates) {done}", (task.unit,)).fetchone()
    if n_templates != int(task.unit_facts["templates"]):
        return
    texts = ledger.execute(f"SELECT result {done} ORDER BY first_template", (task.unit,))
    parts = [parse_result(text, task.job) for (text,) in texts]
    rows = [part.rows for part in parts]
    # The facts are the generator's: the original writes none, and no host has a say in them.
    whole = Result(parts[0].comments, task.unit_facts, join_rows(rows) if rows[1:] else rows[0])
    write_atomically(task.result_path, whole.text().encode())
    ledger.execute("UPDATE tasks SET result = NULL WHERE unit = ?", (task.unit,))


def file_foreign(upload: Path) -> None:
    job, slot = job_and_slot(upload)
    path = STATE / "results" / "other" / f"{plain_name(job)}_{slot}.cand"
    if not path.exists():
        write_atomically(path, read_result(upload).text().encode())


def file_upload(ledger: sqlite3.Connection, upload: Path) -> None:
    task = task_of_upload(ledger, upload)
    try:
        if task is None:
            file_foreign(upload)
        elif task.state in ("open", "failed"):
            set_state(ledger, task, "done", replace(read_result(upload), facts={}).text())
            file_unit_if_whole(ledger, task)
    except Refused as reason:
        ask_for_attention(f"{reason}; not filed")
        if task:
            set_state(ledger, task, "failed")


def note_failure(ledger: sqlite3.Connection, mask: int, job: str) -> None:
    ledger.execute("UPDATE tasks SET state = 'failed' WHERE job = ? AND state = 'open'", (job,))
    reasons = ", ".join(text for bit, text in ERROR_BITS.items() if mask & bit)
    ask_for_attention(f"job {plain_name(job)} failed: {reasons or mask}")


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="periastron_assimilate",
        description=__doc__,
        usage="%(prog)s WU_ID FILE...\n       %(prog)s --error MASK WU_NAME WU_ID BATCH",
    )
    parser.add_argument("--error", type=int, metavar="MASK", help="the job failed")
    parser.add_argument("words", nargs="+", help=argparse.SUPPRESS)
    options = parser.parse_args()
    try:
        ledger = open_ledger()
        with transaction(ledger):
            if options.error is None:
                for word in options.words[1:]:
                    file_upload(ledger, Path(word))
            else:
                note_failure(ledger, options.error, options.words[0])
    except (OSError, sqlite3.Error) as fault:
        print(f"periastron assimilator: {fault}; stopping, so nothing is lost", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
