"""The share of pulsars found in a real Arecibo work unit, with our bank and the production bank.

Each run draws one orbit, uniform in angular frequency, radius and phase, and adds a pulsar of each
strength in that orbit: 50 to 400 Hz, with a pulse a tenth of a turn wide. The series is whitened,
searched with the production flags, and sifted. A pulsar is found if a significant source has its
fundamental. To save time only each bank's templates nearest to the orbit are searched, but the
significance is corrected for the whole bank. Both banks see the same pulsars.
"""

import argparse
import math
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from flags import part_parser


def count_templates(bank: Path) -> int:
    return len(bank.read_text().splitlines())


def share_text(found: int, runs: int) -> str:
    # The error is that of the rule of succession, which stays above 0 at 0% and at 100%.
    likely = (found + 1) / (runs + 2)
    return f"{100 * found / runs:.0f}% +- {100 * math.sqrt(likely * (1 - likely) / runs):.0f}"


def parse_options() -> argparse.Namespace:
    parser = part_parser(__doc__, with_arecibo=True)
    parser.add_argument("--bank", type=Path, help="our bank, if it is built already")
    parser.add_argument("--runs", type=int, default=60, help="pulsars of each strength (60)")
    parser.add_argument(
        "--nearest", type=int, default=8, help="templates searched (8); 0 is all, for a GPU"
    )
    return parser.parse_args()


def main() -> int:
    options = parse_options()
    patterns = ("*.bin4", "*.zap", "stochastic_full.bank")
    inputs = [path for pattern in patterns for path in sorted(options.arecibo.glob(pattern))[:1]]
    if len(inputs) < len(patterns):
        print(f"Sensitivity: skipped, as {options.arecibo} lacks the Arecibo files; see --arecibo")
        return 0

    with tempfile.TemporaryDirectory() as folder:
        ours = options.bank or Path(folder) / "ours.bank"
        if not options.bank:
            build = [options.build / "periastron", "bank", "--duration", "274.6", "-o", ours]
            subprocess.run(build, stdout=subprocess.DEVNULL, check=True)
        sizes = count_templates(inputs[-1]), count_templates(ours)
        program = options.build / "bench" / "bench_sensitivity"
        command = [program, *inputs, ours, str(options.runs), str(options.nearest)]
        output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout

    found: Counter[tuple[int, float]] = Counter()
    crowded = 0
    for bank_word, strength_word, is_found, is_crowded in map(str.split, output.splitlines()):
        found[int(bank_word), float(strength_word)] += int(is_found)
        crowded += int(is_crowded) and float(strength_word) == 0
    strengths = sorted({strength for _, strength in found})

    print(f"Pulsars found in the Arecibo work unit, of {options.runs} at each strength")
    print(f"{'signal to noise':>15}{f'ours ({sizes[1]})':>16}{f'production ({sizes[0]})':>20}")
    for strength in strengths:
        shares = [share_text(found[bank, strength], options.runs) for bank in (1, 0)]
        print(f"{strength:15g}{shares[0]:>16}{shares[1]:>20}")
    if crowded:
        print(f"In {crowded} searches the 100 rows filled up, which may have hidden faint pulsars")

    for bank in (0, 1):
        if found[bank, 0] > 0.05 * options.runs or found[bank, strengths[-1]] < 0.5 * options.runs:
            print("wrong answer: absent pulsars are found, or bright ones are not", file=sys.stderr)
            return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
