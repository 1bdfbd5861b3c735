"""Many beams: the time that `beams` saves, the cost of a big merge, and the flags across beams.

speed  sixteen beams of 1 GiB through `beams`, beside sixteen single surveys. It needs a GPU,
       unless --engine says otherwise
merge  1,000 beams of 1,000 candidates each, with 30 pulsars and 40 interferers
flags  harsh pointings (harsh_pointings.py) through `sift` and `merge`
"""

import argparse
import csv
import json
import math
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import harsh_pointings
import surveys
from flags import part_parser
from part_beam import warm_page_cache
from surveys import SIGNIFICANT, Beam, children_cpu_s

CASES = ["speed", "merge", "flags"]
MOST_TIME_SHARE, MOST_MERGE_S, MOST_MERGE_MIB = 0.8, 60, 1024
N_PULSARS, N_INTERFERERS, N_CANDIDATES = 30, 40, 1000
Row = dict[str, str]


def table_of(path: Path) -> list[Row]:
    with path.open(newline="") as table:
        return list(csv.DictReader(table))


def significant(path: Path) -> list[Row]:
    return [row for row in table_of(path) if float(row["significance"]) >= SIGNIFICANT]


def is_flagged(row: Row) -> bool:
    return bool(set(row["flags"].split()) - {"inferred_spin"})


def is_relative(hz: float, spin_hz: float) -> bool:
    """A harmonic, or a fraction of one."""
    bin_hz = 1 / harsh_pointings.DURATION_S
    return any(
        abs(hz * down - spin_hz * up) < bin_hz * (up + down) * (0.75 if down == 1 else 0.25)
        for down in range(1, 17)
        for up in range(1, 41 if down == 1 else 17)
    )


class Bench:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options, self.folder = options, folder
        self.program: Path = options.build.resolve() / "periastron"
        self.faults: list[str] = []

    def run(self, *words: object, program: Path | None = None) -> surveys.Run:
        run = surveys.timed([program or self.program, *words], 3600)
        if run.exit_code != 0:
            sys.exit(f"WRONG: exit code {run.exit_code}\n{run.log}")
        return run

    def speed(self) -> None:
        options, inputs, out = self.options, self.folder / "in", self.folder / "together"
        inputs.mkdir()
        beams = {}
        for n in range(options.beams):
            beam = Beam(options.samples, options.channels, 300, 31.7 + 7.3 * n, 62, 30, seed=n + 1)
            beam.simulate(self.program, path := inputs / f"{n:02}.fil")
            beams[path] = beam
        for path in beams:
            warm_page_cache(path)
        started_s = time.monotonic()
        for path in beams:
            warm_page_cache(path)
        reading_s = time.monotonic() - started_s

        flags = ["--dm", options.dm, "--no-orbits", "--engine", options.engine, "--no-fallback"]
        flags += ["--device", options.device] * (options.engine != "cpu")
        self.run("survey", path, *flags, "-o", self.folder / "warm-up")
        alone = [self.run("survey", path, *flags, "-o", self.folder / path.stem) for path in beams]
        together = self.run("beams", inputs, *flags, "-o", out)

        listing = subprocess.check_output([self.program, "beams", inputs, "--list"], text=True)
        for entry in json.loads(listing)["beams"]:
            path, folder = Path(entry["files"][0]), out / "beams" / entry["name"]
            if not beams[path].holds(surveys.candidates_of(folder)[0]):
                self.faults.append(f"the pulsar of {path.name} is not first")
            lone = self.folder / path.stem
            if significant(folder / "candidates.csv") != significant(lone / "candidates.csv"):
                self.faults.append(f"{path.name} gives other candidates than alone")
        alone_s = sum(run.wall_s for run in alone)
        gib = options.samples * options.channels / 2**30
        print(f"speed: {len(beams)} beams of {gib:.3g} GiB, --dm {options.dm}, no orbits")
        print(f"  one by one   {alone_s:7.2f} s {max(run.peak_mib for run in alone):6.0f} MiB")
        print(f"  together     {together.wall_s:7.2f} s {together.peak_mib:6.0f} MiB")
        print(f"  only reading {reading_s:7.2f} s")
        print(f"  => {together.wall_s / alone_s:.2f} of the time; at most {MOST_TIME_SHARE} wanted")

    def write_surveys(self, beams: Path) -> list[float]:
        """Copies of one real survey, on a grid of tied-array beams, with made-up candidates."""
        model, chance = self.folder / "model", random.Random(1)
        Beam(2**17, 32, 100, 31.7, 62, 30).simulate(self.program, self.folder / "model.fil")
        flags = ["--dm", "0:300:30", "--no-orbits", "--fold", 1, "--engine", "cpu"]
        self.run("survey", self.folder / "model.fil", *flags, "-o", model)
        first = table_of(model / "candidates.csv")[0]
        result = (model / "results/trial-00001.cand").read_text()
        result = re.sub(r" duration_s=\S+", " duration_s=270", result)

        def line(rank: int, hz: float, dm: float, strength: float) -> str:
            values = {"rank": rank, "frequency_hz": hz, "dm": dm, "fold_snr": ""}
            values |= {"significance": max(strength - 9, 0), "single_trial_significance": strength}
            if rank <= 8:
                values["fold_snr"] = math.sqrt(4.6 * strength)
            return ",".join(map(str, (first | values).values())) + "\n"

        side = math.ceil(math.sqrt(self.options.merged))
        pulsars = [
            (chance.uniform(100, 700), side * complex(chance.random(), chance.random()), 10 + n**3)
            for n in range(2, N_PULSARS + 2)
        ]
        lines_hz = [chance.uniform(2, 99) for _ in range(N_INTERFERERS)]
        noise = [line(n + 1, chance.uniform(1, 999), 9, 7) for n in range(N_CANDIDATES)]
        for n in range(self.options.merged):
            place, folder = complex(*divmod(n, side)), beams / f"beam-{n:04}"
            seen = [(hz, 62.0, 10 * top / (1 + abs(place - at) ** 3)) for hz, at, top in pulsars]
            seen = sorted((s for s in seen if s[2] > 11), key=lambda s: -s[2])
            seen += [(5000 + chance.uniform(0, 999), 9, 8)] * (8 - len(seen))
            for hz in lines_hz:
                hz *= chance.gauss(1, 3e-4)
                seen.append((hz, chance.uniform(0, 300), 12 + chance.lognormvariate(4, 0.5)))
            (folder / "results").mkdir(parents=True)
            (folder / "candidates").mkdir()
            rows = [line(rank + 1, *source) for rank, source in enumerate(seen)]
            text = ",".join(first) + "\n" + "".join(rows + noise[len(rows) :])
            (folder / "candidates.csv").write_text(text)
            dec = -244000 - place.imag // 4 * 100 - place.imag % 4 * 15
            where = f"ra_hhmmss={174800 + place.real} dec_ddmmss={dec}"
            placed = re.sub(r"ra_hhmmss=\S+ dec_ddmmss=\S+", where, result)
            (folder / "results/trial-00001.cand").write_text(placed)
            for name in ("survey.txt", "index.html"):
                os.link(model / name, folder / name)
            for rank in range(1, 9):
                figure = folder / f"candidates/candidate-{rank:03}.svg"
                os.link(model / "candidates/candidate-001.svg", figure)
        return [hz for hz, _, _ in pulsars]

    def merge(self) -> None:
        out: Path = self.options.keep or self.folder / "merged"
        spins_hz = self.write_surveys(out / "beams")
        before_s = children_cpu_s()
        run = self.run("merge", out / "beams", "-o", out)
        cpu_s = children_cpu_s() - before_s
        rows = significant(out / "candidates.csv")
        found = Counter(round(float(row["frequency_hz"]), 6) for row in rows if not is_flagged(row))
        if any(found[round(hz, 6)] != 1 for hz in spins_hz):
            self.faults.append("not every pulsar is one unflagged row")
        n_left, n_made = found.total() - N_PULSARS, N_INTERFERERS * self.options.merged
        if n_left > n_made / 1000:
            self.faults.append("over a thousandth of the interference is left unflagged")
        if cpu_s > MOST_MERGE_S or run.peak_mib > MOST_MERGE_MIB:
            self.faults.append("the merge takes too long, or too much memory")
        page_kib = (out / "index.html").stat().st_size / 1024
        print(f"merge: {self.options.merged} beams, {len(rows)} significant sources")
        print(f"  {cpu_s:.1f} s of CPU, {run.wall_s:.1f} s in all, {run.peak_mib:.0f} MiB")
        print(f"  Unflagged rows from {n_made} candidates of interference: {n_left}")
        print(f"  The page has {page_kib:.0f} KiB")

    def judge(self, tally: Counter[str], table: Path, spins_hz: list[float]) -> None:
        rows = [(float(row["frequency_hz"]), row) for row in significant(table)]
        tally["left"] += any(
            not is_flagged(row) and not any(is_relative(hz, spin) for spin in spins_hz)
            for hz, row in rows
        )
        for spin_hz in spins_hz:
            own = [row for hz, row in rows if abs(hz - spin_hz) < 1.3 / harsh_pointings.DURATION_S]
            tally["listed"] += bool(own)
            tally["flagged"] += bool(own) and all("many_beams" in row["flags"] for row in own)

    def flags(self) -> None:
        programs = {"sift": self.program, "the baseline's sift": self.options.baseline}
        tallies: dict[str, Counter[str]] = {}
        flags = ["--no-orbits", "--no-fast-folding", "--fold", 0, "-f", harsh_pointings.TOP_HZ]
        seeds = range(self.options.seed, self.options.seed + self.options.pointings)
        for seed in seeds:
            inputs, out = self.folder / "series", self.folder / "pointing"
            inputs.mkdir()
            spins_hz = harsh_pointings.make(seed, inputs)
            self.run("beams", inputs, *flags, "--engine", "cpu", "--lanes", 1, "-o", out)
            self.judge(tallies.setdefault("merge", Counter()), out / "candidates.csv", spins_hz)
            first_passes = list(out.glob("beams/*/results/trial-?????.cand"))
            for name, program in programs.items():
                if program:
                    self.run("sift", *first_passes, "-o", out / "sift.csv", program=program)
                    self.judge(tallies.setdefault(name, Counter()), out / "sift.csv", spins_hz)
            shutil.rmtree(inputs)
            shutil.rmtree(out)
        print(f"flags: {len(seeds)} pointings of 7 beams, with {2 * len(seeds)} pulsars")
        for name, tally in tallies.items():
            print(
                f"  {name:<20} unflagged interference in {tally['left']} pointings; "
                f"{tally['listed']} pulsars listed, {tally['flagged']} of them as many_beams"
            )
        if tallies["merge"]["listed"] - tallies["merge"]["flagged"] < 0.8 * 2 * len(seeds):
            self.faults.append("the merge loses over a fifth of the pulsars")


def main() -> int:
    parser = part_parser(__doc__)
    add = parser.add_argument
    add("cases", nargs="*", help=f"any of {', '.join(CASES)}; all by default")
    add("--baseline", type=Path, help="another periastron, whose sift is judged too")
    add("--engine", default="auto", help="cpu or opencl runs the speed case without a GPU")
    add("--device", type=int, default=0, help="its device (0)")
    add("--beams", type=int, default=16, help="its beams (16)")
    add("--samples", type=int, default=2**20, help="their length (2^20)")
    add("--channels", type=int, default=1024, help="their channels (1024)")
    add("--dm", default="12:112:0.5", help="their DMs, around 62")
    add("--merged", type=int, default=1000, help="beams in the merge case (1000)")
    add("--keep", type=Path, help="a new folder in which to leave that report")
    add("--pointings", type=int, default=40, help="in the flags case (40)")
    add("--seed", type=int, default=201, help="of the first of those (201)")
    options = parser.parse_args()
    if unknown := set(options.cases) - set(CASES):
        parser.error(f"no such case: {', '.join(sorted(unknown))}")
    cases = options.cases or list(CASES)
    devices = subprocess.check_output([options.build / "periastron", "devices"], text=True)
    if "speed" in cases and options.engine == "auto" and "auto takes the CPU" in devices:
        print("skipped, as there is no GPU: speed")
        cases.remove("speed")
    faults = []
    for case in cases:
        # Beside the build, since /tmp may be held in memory.
        with tempfile.TemporaryDirectory(dir=options.build) as name:
            bench = Bench(options, Path(name))
            getattr(bench, case)()
        faults += bench.faults
    for fault in faults:
        print(f"WRONG: {fault}", file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
