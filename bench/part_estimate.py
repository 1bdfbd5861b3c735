"""Sets `survey --estimate` beside the peak memory and the CPU seconds of the surveys themselves.

Each runs on the CPU with the estimate's memory as its limit, must stay within it, and must rank
the beam's pulsar first. CPU seconds are compared with the estimate for one thread.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import surveys
from flags import part_parser
from surveys import Beam, children_cpu_s


class Case(NamedTuple):
    samples: int
    channels: int
    threads: int
    flags: str


CASES = [
    Case(2**17, 64, 1, "--dm 0:600 --no-orbits"),
    Case(2**16, 64, 1, "--dm 0:150:0.05 --no-orbits"),
    Case(2**18, 1024, 4, "--dm 0:300 --no-orbits"),
    Case(2**20, 256, 1, "--dm 0:100 --no-orbits"),
    Case(2**20, 256, 1, "--dm 30:70 --no-orbits --memory-limit 200"),
    Case(2**20, 256, 2, "--dm 46:54:1"),
    Case(2**22, 64, 2, "--dm 40:60 --no-orbits"),
]


def estimate(command: list[str], threads: int) -> Any:
    asked = [*command, "--nthreads", str(threads), "--estimate"]
    return json.loads(subprocess.check_output(asked, stderr=subprocess.DEVNULL))


def measure(program: Path, case: Case, folder: Path) -> bool:
    beam = Beam(case.samples, case.channels, 100, spin_hz=31.7, dm=50, snr=16)
    path, output = folder / "beam.fil", folder / "report"
    beam.simulate(program, path)
    command = [str(program), "survey", str(path), *case.flags.split(), "--engine", "cpu"]
    limit_mib = estimate(command, case.threads)["host_memory_mib"]
    estimated_s = estimate(command, 1)["seconds"]
    before_s = children_cpu_s()
    flags = ["--nthreads", case.threads, "--memory-limit", limit_mib, "-o", output]
    run = surveys.timed([*command, *flags], limit_s=600)
    cpu_s = children_cpu_s() - before_s
    print(
        f"{case.samples:8} x {case.channels:<5}{case.threads:3}  {case.flags:<44}"
        f"{limit_mib:6}{run.peak_mib:7.0f}{estimated_s:8.1f}{cpu_s:7.1f}",
        flush=True,
    )
    found = surveys.candidates_of(output) if run.exit_code == 0 else []
    return bool(found) and beam.holds(found[0]) and run.peak_mib <= limit_mib


def main() -> int:
    build = part_parser(__doc__).parse_args().build
    print(f"{'Beam, threads and flags':<57}MiB estimated, peak; seconds estimated, taken")
    is_right = True
    for case in CASES:
        with tempfile.TemporaryDirectory(dir=build) as name:
            if not measure(build.resolve() / "periastron", case, Path(name)):
                print(f"WRONG: {case} missed its pulsar or passed its limit", file=sys.stderr)
                is_right = False
    return 0 if is_right else 1


if __name__ == "__main__":
    sys.exit(main())
