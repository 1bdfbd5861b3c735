"""Times the CPU engine: a production template, its stages, threads, and other sizes."""

import math
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from flags import part_parser

PRODUCTION_LOG2_SAMPLES, PRODUCTION_PADDING = 22, 3
SECONDS_EACH = 1
# The last is no multiple of a large power of two, so FFTW takes it.
OTHER_SIZES = ((20, 1), (24, 1.5), (22, 4), (25, 3), (22, 1.430511475))
# Harmonic l of 16 reads l / 16 of the bins, at one byte each.
SIEVE_BYTES_PER_INDEX = sum(range(1, 17)) / 16


class Run(NamedTuple):
    vectors: str
    figures: dict[str, float]

    def yardsticks(self, name: str = "cpu_s") -> float:
        return self.figures[name] / self.figures["yardstick_s"]


def measure(build: Path, log2_samples: int, padding: float, variants: list[str]) -> list[Run]:
    command = [build / "bench" / "bench_cpu", log2_samples, padding, SECONDS_EACH, *variants]
    done = subprocess.run(
        [str(word) for word in command], stdout=subprocess.PIPE, text=True, check=True
    )
    runs = []
    for line in done.stdout.splitlines():
        words = dict(word.split("=") for word in line.split())
        vectors = words.pop("vectors")
        runs.append(Run(vectors, {name: float(value) for name, value in words.items()}))
    return runs


def title_of(run: Run) -> str:
    return f"{run.vectors}, float{8 * run.figures['sample_bytes']:.0f}"


def print_levels(runs: list[Run]) -> None:
    print(f"{'A production template, one core':<34}{'ms':>9}{'yardsticks':>12}{'opening, ms':>13}")
    print(f"{'yardstick':<34}{1e3 * runs[0].figures['yardstick_s']:>9.1f}{1:>12.3f}")
    for run in runs:
        print(
            f"{title_of(run):<34}{1e3 * run.figures['cpu_s']:>9.1f}{run.yardsticks():>12.3f}"
            f"{1e3 * run.figures['open_s']:>13.0f}"
        )


def stage_work(figures: dict[str, float]) -> dict[str, tuple[float, float]]:
    """Each stage's multiply-adds, at three for each complex point and level, and bytes moved."""
    n_samples, n_points = 2**PRODUCTION_LOG2_SAMPLES, figures["length"] / 2
    n_columns = 2 ** math.ceil(math.log2(figures["length"]) / 2)
    tile_bytes = 2 * figures["sample_bytes"] * n_points
    return {
        "resample": (0, 8 * n_samples / 32),
        "columns": (
            n_points * (3 * math.log2(n_samples / n_columns) + 2),
            figures["sample_bytes"] * n_samples + tile_bytes,
        ),
        "rows": (n_points * (3 * math.log2(n_columns) + 4), tile_bytes + 5 * n_points),
        "sums": (0, SIEVE_BYTES_PER_INDEX * figures["end"]),
    }


def print_stages(run: Run) -> None:
    """The limits are this core's best rates of multiply-adds and of reading 32 MiB."""
    figures = run.figures
    print(
        f"\n{'Stages, ' + title_of(run):<34}{'ms':>9}{'yardsticks':>12}"
        f"{'M mul-adds':>12}{'limit, ms':>11}{'MiB':>7}{'limit, ms':>11}"
    )
    for stage, (operations, moved) in stage_work(figures).items():
        print(
            f"{stage:<34}{1e3 * figures[stage + '_s']:>9.1f}{run.yardsticks(stage + '_s'):>12.3f}"
            f"{operations / 1e6:>12.0f}{1e3 * operations / figures['multiply_add_rate']:>11.1f}"
            f"{moved / 2**20:>7.0f}{1e3 * moved / figures['read_rate']:>11.1f}"
        )


def print_scaling(runs: list[Run]) -> None:
    print(
        f"\n{'Threads, ' + title_of(runs[0]):<34}{'wall ms':>9}{'yardsticks':>12}{'over one':>13}"
    )
    for run in runs:
        wall_s = run.figures["wall_s"]
        print(
            f"{run.figures['threads']:<34.0f}{1e3 * wall_s:>9.1f}{run.yardsticks('wall_s'):>12.3f}"
            f"{runs[0].figures['wall_s'] / wall_s:>12.2f}x"
        )


def print_other_sizes(build: Path) -> None:
    print(f"\n{'Other sizes, one core':<34}{'ms':>9}{'yardsticks':>12}{'ns a point':>13}")
    for log2_samples, padding in OTHER_SIZES:
        (run,) = measure(build, log2_samples, padding, ["best:1"])
        time_s = run.figures["cpu_s"]
        print(
            f"{f'2^{log2_samples} samples, padding {padding:.3g}':<34}{1e3 * time_s:>9.1f}"
            f"{run.yardsticks():>12.3f}{1e9 * time_s / run.figures['length']:>13.2f}",
            flush=True,
        )


def thread_counts() -> list[int]:
    n_cores = len(os.sched_getaffinity(0))
    return sorted({n_cores, *(2**power for power in range(n_cores.bit_length()))})


def main() -> int:
    build = part_parser(__doc__).parse_args().build

    counts = thread_counts()
    variants = ["avx2:1", "avx512:1", "best:1:fine", "plain:1", *(f"best:{n}" for n in counts)]
    runs = measure(build, PRODUCTION_LOG2_SAMPLES, PRODUCTION_PADDING, variants)
    levels, scaling = runs[: -len(counts)], runs[-len(counts) :]
    print_levels(levels)
    for run in levels[:-2] or levels[-1:]:
        print_stages(run)
    print_scaling(scaling)
    print_other_sizes(build)
    return 0


if __name__ == "__main__":
    sys.exit(main())
