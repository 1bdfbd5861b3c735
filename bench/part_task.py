"""Times whole searches with one thread: a volunteer's bundle on the GPU, and tasks on the CPU."""

import re
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import tasks
from flags import part_parser

# Enough for the floors to settle; the time grows with the count from there.
N_TEMPLATES = 60
BUNDLE_SIZE, BUNDLE_REPEATS = 8, 3
STAGES = ("whitening", "set-up", "screen", "finalists")


def search_bundle(
    program: Path, folder: Path, task: tasks.Task, rows: list[str]
) -> tuple[float, str]:
    """The wall time for each work unit, the program's start included, and the log."""
    at = task.flags.index("-i")
    results = [folder / f"result{number}" for number in range(BUNDLE_SIZE)]
    (folder / "bank").write_text("\n".join(task.bank) + "\n")
    command = [str(program), *task.flags[:at], *task.flags[at + 2 :], "-t", str(folder / "bank")]
    command += [
        "-c",
        str(folder / "checkpoint"),
        "--nthreads",
        "1",
        "--no-fallback",
        "--overwrite",
        "-z",
    ]
    for result in results:
        command += ["-i", task.flags[at + 1], "-o", str(result)]
    started_s = time.monotonic()
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    wall_s = time.monotonic() - started_s
    if done.returncode != 0 or any(tasks.rows_of(result) != rows for result in results):
        raise SystemExit(f"the bundle failed, or gave other rows:\n{done.stderr}")
    return wall_s / BUNDLE_SIZE, done.stderr


def measure_bundle(program: Path, folder: Path, task: tasks.Task) -> None:
    if not tasks.search(program, folder, task.first(1)).engine.startswith("OpenCL"):
        print("The bundle is skipped: there is no GPU")
        return
    alone = tasks.search(program, folder, task, "--nthreads", "1")
    tasks.check_on_cpu(program, folder, task, alone)
    runs = sorted(search_bundle(program, folder, task, alone.rows) for _ in range(BUNDLE_REPEATS))
    each_s, log = runs[BUNDLE_REPEATS // 2]
    medians = [
        statistics.median(map(float, re.findall(rf"{stage} ([\d.]+) s", log))) for stage in STAGES
    ]
    parts = ", ".join(
        f"{stage} {time_s:.3f}" for stage, time_s in zip(STAGES, medians, strict=True)
    )
    print(f"A production work unit in a bundle of {BUNDLE_SIZE}: {each_s:.3f} s ({parts})")
    print(f"The same alone: {alone.wall_s:.2f} s, and {alone.peak_mib:.0f} MiB on the host\n")


def main() -> None:
    arguments = part_parser(__doc__, with_arecibo=True).parse_args()
    program = arguments.build.resolve() / "periastron"
    production = tasks.production_task(arguments.arecibo.resolve())
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        measure_bundle(program, folder, production)
        print(
            f"{'One core':<30}{'templates':>10}{'ms each':>9}{'task, s':>9}{'final':>7}{'MiB':>7}"
        )
        for label, task in {
            "production": production.first(N_TEMPLATES),
            "ten times the templates": production.first(10 * N_TEMPLATES),
            "bright, with a long bank": tasks.bright_task(10 * N_TEMPLATES),
            "eight times the samples": tasks.noise_task(folder, 2**25, 3, 8),
        }.items():
            outcome = tasks.search(program, folder, task, "--engine", "cpu", "--nthreads", "1")
            tasks.check_on_cpu(program, folder, task, outcome)
            print(
                f"{label:<30}{len(task.bank):10}{1e3 * outcome.screen_s / len(task.bank):9.1f}"
                f"{outcome.wall_s:9.2f}{outcome.finalists_s:7.2f}{outcome.peak_mib:7.0f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
