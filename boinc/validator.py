"""The scripts for BOINC's script_validator, run by judge.sh. Reasons go to the daemon's log.

Exit status: 0 valid, or a match; 1 invalid, or no match; 3 the server is at fault, try later.
"""

from __future__ import annotations

import argparse
import re
import sys
from pathlib import Path

from ledger import open_ledger, task_of_upload
from project import PROGRAM, Refused, run
from results import check_facts, read_result

# Statuses that neither Python nor a shell gives. judge.sh turns them into 1 and 2.
REFUSED, BAD_USAGE = 11, 12
TRY_LATER = 3
LOGGED_REASONS = 3


def agree(first: Path, second: Path, *flags: str) -> None:
    done = run(PROGRAM, "validate", *flags, first.absolute(), second.absolute())
    *reasons, verdict = done.stdout.splitlines() or [""]
    if done.returncode == 1 and verdict.startswith("The results differ"):
        if len(reasons) > LOGGED_REASONS:
            reasons[LOGGED_REASONS:] = [f"and {len(reasons) - LOGGED_REASONS} more lines"]
        raise Refused("\n".join([f"{first} against {second}:", *reasons, verdict]))
    if done.returncode == 2 and re.search(": line [0-9]+: ", done.stderr):
        raise Refused(done.stderr.strip())
    if done.returncode != 0:
        raise OSError(f"{PROGRAM} ended with status {done.returncode}: {done.stderr.strip()}")


def check(files: list[Path]) -> None:
    ledger = open_ledger()
    for path in files:
        result = read_result(path)
        task = task_of_upload(ledger, path)
        if task:
            check_facts(result, task.facts(), str(path))


def compare(files: list[Path], *flags: str) -> None:
    if len(files) % 2:
        raise Refused("the two results have different numbers of files")
    half = len(files) // 2
    for first, second in zip(files[:half], files[half:], strict=True):
        # The program cannot tell a bad result from a server that cannot read it.
        for path in (first, second):
            read_result(path)
        agree(first, second, *flags)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "mode",
        choices=("check", "identical", "tolerant"),
        help="check one result's files, or compare the first half of the files with the second",
    )
    parser.add_argument("--tolerance", help="as for `periastron validate`, in the tolerant mode")
    parser.add_argument("files", nargs="+", type=Path)
    try:
        options = parser.parse_args()
    except SystemExit as end:
        return BAD_USAGE if end.code else 0
    try:
        if options.mode == "check":
            check(options.files)
        elif options.mode == "identical":
            compare(options.files, "--identical")
        else:
            compare(options.files, *(["--tolerance", options.tolerance] * bool(options.tolerance)))
    except Refused as reason:
        print(f"periastron validator: {reason}", file=sys.stderr)
        return REFUSED
    except Exception as fault:
        print(f"periastron validator: cannot judge now: {fault!r}", file=sys.stderr)
        return TRY_LATER
    return 0


if __name__ == "__main__":
    sys.exit(main())
