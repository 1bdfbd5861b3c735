"""Whether the candidate list can be trusted, in seeded beams with pulsars and interference.

A pulsar counts if a significant candidate without a flag for interference lies within 0.3% of its
spin. Any other such candidate is false. docs/interference.md describes the beams.
"""

import csv
import resource
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

from flags import part_parser
from random_beams import DM_STEP, HIGHEST_DM, write_beam
from surveys import SIGNIFICANT

SPIN_TOLERANCE = 0.003
LEAST_FOUND, MOST_SPOILT = 0.95, 0.05
HARMLESS_FLAGS = {"inferred_spin"}
SHOWN = ["frequency_hz", "dm", "significance", "fold_snr", "flags"]


class Verdict(NamedTuple):
    n_pulsars: int
    n_found: int
    n_false: int
    cpu_s: float
    text: str


def cpu_s() -> float:
    usages = map(resource.getrusage, [resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN])
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def trusted_rows(report: Path) -> list[dict[str, str]]:
    with (report / "candidates.csv").open(newline="") as table:
        return [
            row
            for row in csv.DictReader(table)
            if float(row["significance"]) >= SIGNIFICANT
            and set(row["flags"].split()) <= HARMLESS_FLAGS
        ]


def try_beam(seed: int, command: list[str], kept: Path | None) -> Verdict:
    started_s = cpu_s()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        pulsars, interference = write_beam(folder / "beam.fil", seed)
        survey = [*command, str(folder / "beam.fil"), "-o", str(folder / "report")]
        run = subprocess.run(survey, capture_output=True, text=True, check=False)
        if run.returncode != 0:
            raise RuntimeError(f"the survey of beam {seed} failed:\n{run.stderr}")
        rows, missed = trusted_rows(folder / "report"), []
        for pulsar in pulsars:
            errors = [abs(float(row["frequency_hz"]) / pulsar.spin_hz - 1) for row in rows]
            if min(errors, default=1) <= SPIN_TOLERANCE:
                del rows[errors.index(min(errors))]
            else:
                missed.append(pulsar)
        n_found = len(pulsars) - len(missed)
        lines = [f"beam {seed}: {n_found} of {len(pulsars)} found, {len(rows)} false"]
        if missed or rows:
            lines += [f"{'MISSED' if one in missed else 'found'}: {one}" for one in pulsars]
            lines += [f"FALSE: {', '.join(f'{key} {row[key]}' for key in SHOWN)}" for row in rows]
            lines += interference
            if kept:
                (folder / "log.txt").write_text(run.stderr)
                shutil.copytree(folder, kept / str(seed), dirs_exist_ok=True)
    return Verdict(len(pulsars), n_found, len(rows), cpu_s() - started_s, "\n    ".join(lines))


def main() -> int:
    parser = part_parser(__doc__)
    parser.add_argument("--beams", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=3000)
    parser.add_argument("--seeds", type=int, nargs="+", help="only these beams")
    parser.add_argument("--depth", default="0.05", help="of the search for orbits")
    parser.add_argument("--jobs", type=int, default=2, help="beams at a time, a thread each")
    parser.add_argument("--keep", type=Path, help="a folder for the beams that go wrong")
    options = parser.parse_args()
    seeds = options.seeds or range(options.first_seed, options.first_seed + options.beams)
    command = [str(options.build / "periastron"), "survey", "--dm", f"0:{HIGHEST_DM}:{DM_STEP}"]
    command += ["--depth", options.depth, "--engine", "cpu", "--nthreads", "1"]

    verdicts = []
    with ProcessPoolExecutor(options.jobs) as pool:
        for verdict in pool.map(partial(try_beam, command=command, kept=options.keep), seeds):
            print(verdict.text, flush=True)
            verdicts.append(verdict)
    n_pulsars = sum(verdict.n_pulsars for verdict in verdicts)
    n_found = sum(verdict.n_found for verdict in verdicts)
    n_spoilt = sum(verdict.n_false > 0 for verdict in verdicts)
    print(f"pulsars found: {n_found} of {n_pulsars}")
    print(f"beams with a false candidate: {n_spoilt} of {len(verdicts)}")
    print(f"CPU seconds a beam: {sum(verdict.cpu_s for verdict in verdicts) / len(verdicts):.1f}")
    is_right = n_found >= LEAST_FOUND * n_pulsars and n_spoilt <= MOST_SPOILT * len(verdicts)
    if not is_right:
        print("wrong answer: too few pulsars, or too many false candidates", file=sys.stderr)
    return 0 if is_right else 1


if __name__ == "__main__":
    sys.exit(main())
