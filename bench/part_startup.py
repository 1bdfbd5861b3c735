"""Times a production task's double-precision parts: reading, whitening and the finalists."""

import subprocess
import sys
import tempfile
from pathlib import Path

from flags import part_parser

TIMES = {
    "yardstick": "yardstick",
    "start_up": "read and whiten, one thread",
    "read": "  read",
    "whiten": "  whiten",
    "plan": "    plan",
    "forward": "    forward FFT",
    "flatten": "    running median and scaling",
    "inverse": "    inverse FFT",
    "whiten_all_threads": "whiten, all threads (wall time)",
    "flatten_widest": "running median and scaling, box 250000",
    "runs": "a template's runs",
    "bins_16": "a finalist of 16 bins",
    "bins_48": "a finalist of 48 bins",
    "spectrum": "a finalist's whole spectrum",
}


def measure(build: Path) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        command = [build / "bench" / "bench_startup", Path(folder) / "noise.bin4"]
        output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    figures = {name: float(value) for name, value in map(str.split, output.splitlines())}
    return figures | {"start_up": figures["read"] + figures["whiten"]}


def main() -> int:
    figures = measure(part_parser(__doc__).parse_args().build)

    print(f"{'Start-up and finalists':<42}{'ms':>9}{'yardsticks':>12}")
    for name, label in TIMES.items():
        print(f"{label:<42}{1e3 * figures[name]:9.2f}{figures[name] / figures['yardstick']:12.4f}")
    speed_up = figures["whiten"] / figures["whiten_all_threads"]
    print(f"{figures['threads']:.0f} threads whiten {speed_up:.2f} times as fast as one")
    print(f"peak memory, one thread: {figures['peak_mib']:.1f} MiB")
    print(f"whitened series, vector against plain code: {figures['whitened_spread']:.1e} rms")
    print(f"finalists' amplitudes, direct sum against FFT: {figures['bins_spread']:.1e} at most")

    is_white = abs(figures["whitened_mean_power"] - 1) < 0.02
    if not (is_white and figures["whitened_spread"] < 1e-13 and figures["bins_spread"] < 1e-13):
        print(f"wrong answer; mean power {figures['whitened_mean_power']}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
