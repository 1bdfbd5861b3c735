"""How many binary pulsars `survey` finds, and at what cost.

The pulsars are hidden by ../shared/tools/cluster.py, which shares no code with Periastron. One is
found if a significant candidate lies within 0.3% of its spin. On the CPU, the cost is one core's
time for a series, the whole command included. With a GPU it is the wall time.

Besides the populations, `noise` counts the surveys of pure noise that give a significant
candidate, and `curve` draws the share of `palfa` that is found at each S/N, in stages and with the
production bank.
"""

import argparse
import csv
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import found_curves
import surveys
from flags import ARECIBO, part_parser
from found_curves import Curve, Point
from surveys import SIGNIFICANT, children_cpu_s

PALFA_SERIES = "--population palfa --duration 274.62705 --sample-time-us 65.47619"
PALFA_ORBITS = "--period 660:2700 --pulsar-mass 1.2 --companion-mass 1.6 --alpha 0.5 -f 400"
BRP7_ORBITS = "--period 3600:86400 --pulsar-mass 1.1 --companion-mass 1.6 --alpha 1 -f 500"
# `palfa` in 2^20 samples, and with more pulsars, so that a CPU can afford the whole bank.
CURVE_SERIES = "--population palfa --duration 274.62705 --sample-time-us 261.90476 --pulsars 16"
CURVE_SNRS = (7, 8, 9, 10, 11, 12)
BANK_FLAGS = ("-P", "3", "-f", "400")
TIME_LIMIT_S = 3600
NO_FOLDS = ("--fold", "0")  # They change no significance.
FOURIER_ONLY = (*NO_FOLDS, "--no-fast-folding")


class Population(NamedTuple):
    making: str
    n_series: int
    flags: str = ""


POPULATIONS = {
    "known600": Population("--duration 600", 12),
    "known1800": Population("--duration 1800", 12),
    "known3600": Population("--duration 3600", 12),
    "palfa": Population(f"{PALFA_SERIES} --snr 11", 24, PALFA_ORBITS),
    "brp7": Population("--population brp7 --duration 1800 --snr 13", 12, BRP7_ORBITS),
}
CASES = [*POPULATIONS, "noise", "curve"]


class Score(NamedTuple):
    n_hidden: int
    n_found: int
    n_others: int  # Significant candidates besides one for each pulsar found.
    time_s: float


class Bench:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options, self.folder = options, folder
        self.program = options.build.resolve() / "periastron"
        devices = subprocess.check_output([self.program, "devices"], text=True)
        self.on_cpu = options.cpu or "auto takes the CPU" in devices
        self.engine = ["--engine", "cpu", "--nthreads", "1"] if self.on_cpu else ["--no-fallback"]
        self.yardstick_s = float(subprocess.check_output([options.build / "bench/bench_yardstick"]))

    def make(self, population: Population, numbers: Sequence[int]) -> list[Path]:
        sky = self.folder / "sky"
        shutil.rmtree(sky, ignore_errors=True)
        command = [sys.executable, self.options.cluster, "make", sky]
        command += ["--series", str(population.n_series), "--seed", str(self.options.seed)]
        command += population.making.split()
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda n: subprocess.check_call([*command, "--only", str(n)]), numbers))
        return [sky / f"s{number:02}.tim" for number in numbers]

    def survey(self, series: Path, flags: Sequence[object]) -> Score:
        output, before_s = self.folder / "report", children_cpu_s()
        command = [self.program, "survey", series, *flags, *self.engine, "-o", output]
        run = surveys.timed([*command, "--overwrite"], TIME_LIMIT_S)
        if run.exit_code != 0:
            sys.exit(f"the survey of {series.name} ended with {run.exit_code}:\n{run.log[-1500:]}")
        time_s = children_cpu_s() - before_s if self.on_cpu else run.wall_s
        with series.with_suffix(".truth.csv").open(newline="") as table:
            spins_hz = [float(row["spin_hz"]) for row in csv.DictReader(table)]
        candidates = surveys.candidates_of(output)
        seen_hz = [one.frequency_hz for one in candidates if one.significance >= SIGNIFICANT]
        missed = [spin for spin in spins_hz if all(abs(hz / spin - 1) >= 0.003 for hz in seen_hz)]
        n_found = len(spins_hz) - len(missed)
        if self.options.verbose and (missed or len(seen_hz) > n_found):
            print(f"  {series.name}: missed {missed}, saw {seen_hz}", flush=True)
        return Score(len(spins_hz), n_found, len(seen_hz) - n_found, time_s)

    def scores(self, population: Population, *flag_sets: Sequence[object]) -> list[list[Score]]:
        """For each set of flags. The series are made a few at a time, to spare the disk."""
        n_series = min(population.n_series, self.options.most_series)
        results: list[list[Score]] = [[] for _ in flag_sets]
        at_once = len(os.sched_getaffinity(0))
        for first in range(0, n_series, at_once):
            for series in self.make(population, range(first, min(first + at_once, n_series))):
                for scores, flags in zip(results, flag_sets, strict=True):
                    scores.append(self.survey(series, flags))
        return results

    def flags_of(self, population: Population) -> list[str]:
        return [*population.flags.split(), "--depth", str(self.options.depth)]

    def tell(self, label: str, scores: Sequence[Score]) -> Score:
        """Prints and returns the total counts, and the median time."""
        n_hidden, n_found, n_others, _ = map(sum, zip(*scores, strict=True))
        time_s = statistics.median(score.time_s for score in scores)
        cost = f" of CPU, {time_s / self.yardstick_s:.1f} yardsticks" if self.on_cpu else ""
        counts = f"{n_found} of {n_hidden} found, {n_others} others"
        print(f"{label}{counts}; {time_s:.2f} s{cost}", flush=True)
        return Score(n_hidden, n_found, n_others, time_s)

    def population(self, name: str) -> bool:
        [scores] = self.scores(POPULATIONS[name], self.flags_of(POPULATIONS[name]))
        total = self.tell(f"{name:<10}", scores)
        return total.n_found >= 0.75 * total.n_hidden and total.n_others <= 2

    def noise(self) -> bool:
        """Half as the palfa case is searched, and half with no flag."""
        n_series = self.options.noise_series // 2
        n_false = 0
        for making, flags in ((PALFA_SERIES, PALFA_ORBITS), ("--duration 600", "")):
            population = Population(f"{making} --pulsars 0", n_series, flags)
            [scores] = self.scores(population, [*self.flags_of(population), *NO_FOLDS])
            n_false += sum(score.n_others > 0 for score in scores)
        print(f"noise     {n_false} of {2 * n_series} surveys gave a significant candidate")
        return bool(n_false <= max(0.04 * n_series, 2))

    def curve(self) -> bool:
        bank = self.options.arecibo / "stochastic_full.bank"
        searches: dict[str, Sequence[object]] = {
            "In stages": [*self.flags_of(POPULATIONS["palfa"]), *FOURIER_ONLY],
            "Every template of the production bank": ["-t", bank, *BANK_FLAGS, *FOURIER_ONLY],
        }
        points: dict[str, list[Point]] = {name: [] for name in searches}
        for snr in sorted(self.options.snrs):
            # Other pulsars and other noise at each S/N, so that the points are independent.
            making = (
                f"{CURVE_SERIES} --snr {snr} --seed {round(1e4 * self.options.seed + 10 * snr)}"
            )
            sets = self.scores(Population(making, self.options.curve_series), *searches.values())
            for name, scores in zip(searches, sets, strict=True):
                total = self.tell(f"S/N {snr:<5g}{name:<40}", scores)
                points[name].append(Point(snr, total.n_found, total.n_hidden))
        curves = [Curve(name, points[name]) for name in searches]
        for curve in curves:
            print(f"{curve.name}: half are found at S/N {curve.snr_for(0.5):.1f}")
        self.options.figure.write_text(found_curves.draw(curves))
        print(f"Drawn in {self.options.figure}")
        staged, exhaustive = (sum(point.n_found for point in curve.points) for curve in curves)
        return staged >= exhaustive > 0


def main() -> int:
    parser = part_parser(__doc__, with_arecibo=True)
    add = parser.add_argument
    add("cases", nargs="*", help=f"any of {', '.join(CASES)}; the populations by default")
    add("--cluster", type=Path, default=ARECIBO.parents[1] / "tools/cluster.py", help="its path")
    add("--seed", type=int, default=1)
    add("--depth", type=float, default=1, help="passed on to the survey")
    add("--cpu", action="store_true", help="use one core although there is a GPU")
    add("--most-series", type=int, default=1000, help="of each population")
    add("--noise-series", type=int, default=300)
    add("--snrs", type=float, nargs="+", default=CURVE_SNRS, help="the curve's points")
    add("--curve-series", type=int, default=2, help="for each of those points")
    add(
        "--figure", type=Path, help="the curve's SVG file; found.svg in the build folder by default"
    )
    add("--verbose", action="store_true", help="name each series with a miss or a stranger")
    options = parser.parse_args()
    options.figure = options.figure or options.build / "found.svg"
    if unknown := set(options.cases) - set(CASES):
        parser.error(f"no such case: {', '.join(sorted(unknown))}")
    if not options.cluster.exists():
        print(f"skipped: it needs {options.cluster}")
        return 0
    with tempfile.TemporaryDirectory(dir=options.build) as name:
        bench = Bench(options, Path(name))
        print(f"The yardstick is {1e3 * bench.yardstick_s:.0f} ms")
        special = {"noise": bench.noise, "curve": bench.curve}
        wrong = [
            case
            for case in options.cases or POPULATIONS
            if not (special[case]() if case in special else bench.population(case))
        ]
    if wrong:
        print(f"WRONG: {', '.join(wrong)}", file=sys.stderr)
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
