"""Times whole searches and each kernel on the GPU, beside cuFFT where there is one."""

import math
import os
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import tasks
from flags import part_parser
from tasks import PRODUCTION_SAMPLES, PRODUCTION_TEMPLATES, Outcome, Task

REPEATS = 5
ON_GPU = ("--no-fallback",)
# With fewer cores the whole production task takes the CPU minutes.
CORES_FOR_FULL_CHECK = 8
# Bytes that each kernel must read and write for a production template, in float16.
STAGE_MIB = {
    "resample": 8 + 8,
    "pad_with_mean": 0,
    "fft_columns": 8 + 24,
    "fft_rows": 24 + 12,
    "transpose_cells": 12 + 3,
    "screen_sums": 8.5 * 2.5,
}


class Bench:
    def __init__(self, build: Path, folder: Path) -> None:
        self.build, self.folder, self.program = build, folder, build / "periastron"
        self.cufft = folder / "cufft_yardstick"
        if shutil.which("nvcc"):
            source = tasks.ROOT / "bench" / "cufft_yardstick.cu"
            subprocess.run(["nvcc", "-O2", source, "-lcufft", "-o", self.cufft], check=True)

    def yardstick_us(self, length: int) -> float:
        if not self.cufft.exists():
            return math.nan
        done = subprocess.run([self.cufft, str(length)], stdout=subprocess.PIPE, check=False)
        return float(done.stdout) if done.returncode == 0 else math.nan

    def search(self, task: Task, *options: str) -> Outcome:
        return tasks.search(self.program, self.folder, task, *options)

    def median(self, task: Task, *options: str, repeats: int = REPEATS) -> Outcome:
        """The run of median length, after one that fills the kernel cache."""
        self.search(task.first(8), *ON_GPU, *options)
        runs = [self.search(task, *ON_GPU, *options) for _ in range(repeats)]
        for run in runs:
            tasks.require_same_rows(runs[0], run)
        return sorted(runs)[repeats // 2]


def print_row(label: str, outcome: Outcome, task: Task, yardstick_us: float) -> None:
    template_us = 1e6 * outcome.screen_s / len(task.bank)
    print(
        f"{label:<30}{template_us:9.1f}{template_us / yardstick_us:8.3f}{outcome.wall_s:8.2f}"
        f"{outcome.set_up_s:8.2f}{outcome.finalists_s:8.2f}"
        f"{outcome.screen_cpu_s / outcome.screen_s:7.1%}{outcome.peak_mib:7.0f}"
        f"  {outcome.engine.partition('; ')[2]}",
        flush=True,
    )


def measure_production(bench: Bench, task: Task, yardstick_us: float) -> Outcome:
    best = bench.median(task)
    print(f"{best.engine.partition(';')[0]}; the yardstick takes {yardstick_us:.1f} us")
    print(f"{'':<30}{'a template':>17}{'seconds':>24}{'host':>14}")
    print(f"{'':<30}{'us':>9}{'yards':>8}{'task':>8}{'set-up':>8}{'final':>8}{'CPU':>7}{'MiB':>7}")
    print_row("production", best, task, yardstick_us)
    for options in (
        ("--kernels", "portable"),
        ("--nthreads", "1"),
        ("--device-memory-limit", "192"),
        ("--device-memory-limit", "48"),
    ):
        outcome = bench.median(task, *options)
        tasks.require_same_rows(best, outcome)
        print_row("  " + " ".join(options), outcome, task, yardstick_us)
    return best


def measure_others(bench: Bench, production: Task) -> None:
    def noise(n_samples: int, padding: float) -> Task:
        return tasks.noise_task(bench.folder, n_samples, padding, PRODUCTION_TEMPLATES)

    for label, task in {
        "ten times the templates": tasks.lengthened(production, 10 * PRODUCTION_TEMPLATES),
        "2^24 samples, padding 1.5": noise(2**24, 1.5),
        "2^20 samples, padding 1": noise(2**20, 1),
        "bright, with a long bank": tasks.bright_task(PRODUCTION_TEMPLATES),
        "eight times the samples": noise(8 * PRODUCTION_SAMPLES, 3),
    }.items():
        outcome = bench.median(task, repeats=1)
        tasks.check_on_cpu(bench.program, bench.folder, task, outcome)
        print_row(label, outcome, task, bench.yardstick_us(task.padded_length))


def print_stages(bench: Bench, variant: str, yardstick_us: float) -> None:
    output = subprocess.check_output([bench.build / "bench" / "bench_gpu", variant], text=True)
    print(f"\n{variant + ' kernels':<30}{'us':>9}{'yards':>8}{'MiB':>8}{'TB/s':>8}")
    for name, figure in (word.split("=") for word in output.split()):
        mib, time_us = STAGE_MIB.get(name, sum(STAGE_MIB.values())), float(figure)
        rate = mib * 2**20 / time_us / 1e6
        print(f"{name:<30}{time_us:9.1f}{time_us / yardstick_us:8.3f}{mib:8.0f}{rate:8.2f}")


def print_series(bench: Bench) -> None:
    """Series that lie on the device, as a survey's do: empty, with a pulsar, and with a bank."""
    print(flush=True)
    for arguments in ("22 500 1 0", "21 500 1 0", "20 500 1 0", "22 200 1 0.3", "22 20 1917 0.3"):
        subprocess.run([bench.build / "bench" / "bench_series", *arguments.split()], check=True)


def check_production(bench: Bench, task: Task, best: Outcome, arecibo: Path) -> None:
    def search_apart(number: int) -> Outcome:
        (bench.folder / str(number)).mkdir()
        return tasks.search(bench.program, bench.folder / str(number), task, *ON_GPU)

    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(search_apart, range(4)))
    for outcome in together:
        tasks.require_same_rows(best, outcome)
    print(f"\nfour tasks at once: the same rows in {max(run.wall_s for run in together):.2f} s")
    if arecibo.is_dir():
        files = [arecibo / "reference.cand", bench.folder / "0" / "result"]
        subprocess.run([bench.program, "validate", "--tolerance", "1e-4", *files], check=True)
    if (os.cpu_count() or 1) < CORES_FOR_FULL_CHECK:
        tasks.check_on_cpu(bench.program, bench.folder, task, best)
        return
    on_cpu = bench.search(task, "--engine", "cpu")
    tasks.require_same_rows(best, on_cpu)
    print(f"the whole task gives the same rows in {on_cpu.wall_s:.1f} s on: {on_cpu.engine}")


def main() -> None:
    arguments = part_parser(__doc__, with_arecibo=True).parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder, build = Path(name), arguments.build.resolve()
        probe = tasks.search(build / "periastron", folder, tasks.bright_task(50).first(1))
        if not probe.engine.startswith("OpenCL"):
            print("skipped: there is no GPU")
            return
        bench, task = Bench(build, folder), tasks.production_task(arguments.arecibo.resolve())
        yardstick_us = bench.yardstick_us(task.padded_length)
        best = measure_production(bench, task, yardstick_us)
        measure_others(bench, task)
        for variant in sorted({best.engine.partition("; ")[2].split()[0], "portable"}):
            print_stages(bench, variant, yardstick_us)
        print_series(bench)
        check_production(bench, task, best, arguments.arecibo)


if __name__ == "__main__":
    main()
