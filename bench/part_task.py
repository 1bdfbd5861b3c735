"""Times whole searches on one CPU core, and gives their peak memory."""

import tempfile
from pathlib import Path

import tasks
from flags import part_parser

# Enough for the floors to settle; the time grows with the count from there.
N_TEMPLATES = 60


def main() -> None:
    arguments = part_parser(__doc__, with_arecibo=True).parse_args()
    program = arguments.build.resolve() / "periastron"
    production = tasks.production_task(arguments.arecibo.resolve())
    print(f"{'One thread':<30}{'templates':>10}{'ms each':>9}{'task, s':>9}{'final':>7}{'MiB':>7}")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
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
