"""Times the conversion of raw WAPP lags to spectra: 256 lags of 16 bits, every 64 microseconds."""

import subprocess
import sys
import tempfile
from pathlib import Path

from flags import part_parser

WAYS = {
    "plain": "plain code, one thread",
    "vectors": "vectors, one thread",
    "threads": "vectors, all threads",
}
# Five times the noise that is left in the mean of one block.
LARGEST_ERROR = 0.02


def main() -> int:
    parser = part_parser(__doc__)
    parser.add_argument(
        "--dumps", type=int, default=2**22, help="the default is a PALFA beam, 2 GiB"
    )
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        command = [
            arguments.build / "bench" / "bench_wapp",
            Path(folder) / "beam.wapp",
            str(arguments.dumps),
        ]
        output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    figures = {name: float(value) for name, value in map(str.split, output.splitlines())}

    title = f"Raw WAPP to spectra, {figures['observed_s']:.0f} s observed"
    print(f"{title:<40}{'wall s':>8}{'CPU s':>8}{'x plain':>9}{'x real time':>13}")
    for way, label in WAYS.items():
        wall_s = figures[f"{way}_wall_s"]
        print(
            f"{label:<40}{wall_s:8.2f}{figures[f'{way}_cpu_s']:8.2f}"
            f"{figures['plain_wall_s'] / wall_s:9.1f}{figures['observed_s'] / wall_s:13.0f}"
        )
    if not all(figures[f"{way}_error"] < LARGEST_ERROR for way in WAYS):
        print(f"wrong answer: {figures}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
