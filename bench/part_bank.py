"""Builds the bank for a production task, and gives its size, time and coverage."""

import re
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from flags import part_parser

REQUEST = (
    "--duration 274.6 --f0 400 --period 660:2700 --pulsar-mass 1.2 --companion-mass 1.6"
    " --alpha 0.5 --mismatch 0.3 --coverage 0.9"
)
MAX_TEMPLATES = 2800


def run_bank(build: Path, *flags: str | Path) -> str:
    command = [build / "periastron", "bank", *REQUEST.split(), *flags]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def check(build: Path, name: str, bank: Path) -> tuple[int, list[float]]:
    """Prints the bank's line, from trials of a seed that built no bank here."""
    report = run_bank(build, "--check", bank, "--seed", "2", "--trials", "200000")
    size = int(re.findall(r"Templates: (\d+)", report)[0])
    shares = [float(share) for share in re.findall(r"at mismatch [\d.]+: ([\d.]+)%", report)]
    print(f"{name:<12}{size:10}" + "".join(f"{share:13.1f}%" for share in shares))
    return size, shares


def main() -> int:
    options = part_parser(__doc__, with_arecibo=True).parse_args()

    with tempfile.TemporaryDirectory() as folder:
        ours = Path(folder) / "ours.bank"
        start = time.monotonic()
        run_bank(options.build, "-o", ours)
        wall_s = time.monotonic() - start
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        titles = ("uniform, 0.3", "uniform, 0.2", "metric, 0.3", "metric, 0.2")
        print(f"{'Coverage':<12}{'templates':>10}" + "".join(f"{title:>14}" for title in titles))
        size, shares = check(options.build, "ours", ours)
    if (production := options.arecibo / "stochastic_full.bank").exists():
        check(options.build, "production", production)
    print(f"built in {wall_s:.1f} s, with {usage.ru_utime + usage.ru_stime:.1f} s of CPU time")

    if size > MAX_TEMPLATES or shares[0] < 90 or shares[1] < 72:
        print("wrong answer: too many templates, or too little coverage", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
