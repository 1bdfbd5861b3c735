"""Times whole surveys of a beam of 4 GiB, beside peasoup and another Periastron if they are given.

  narrow  201 DMs, no orbits
  wide    DMs 0 to 1000, no orbits
  orbits  21 DMs with the default bank
  cpu     DMs 0 to 1000, no orbits, on two cores and a beam a sixteenth the size
  card    as narrow, within the memory of a small card
  long    as narrow, on a longer beam, without and within limits for both memories

The beam's pulsar is in an orbit that hides it from a search without orbits. So each such command
first runs on a twin beam whose pulsar is isolated, and must rank it first; that also fills the
kernel cache. The timed runs must then finish every trial and claim no other source. The other
programs prove themselves on five DMs of the twin. Only the cpu case runs without a GPU.
"""

import argparse
import csv
import math
import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import surveys
from flags import part_parser
from surveys import SIGNIFICANT, Beam, Candidate, Orbit, Run

BEAM = Beam(2**22, 1024, 300, spin_hz=347.1, dm=312, snr=30, orbit=Orbit(1500, 0.09, 1.0))
# Slower, as these channels smear a pulse over a millisecond.
CPU_BEAM = Beam(2**20, 256, 300, spin_hz=81.3, dm=312, snr=30)
DM_RANGES = {"narrow": "262:362:0.5", "wide": "0:1000", "orbits": "307:317:0.5"}
NEAR_PULSAR = "311:313:0.5"
CASES = [*DM_RANGES, "binaries", "cpu", "card", "long"]
CARD_MIB = 2048
WARM_UP_CHANNELS = 8
# nvidia-smi also counts the driver's context, which no program can limit.
CONTEXT_MIB = 640
# Noise gets this far in one survey of 10,000.
BEYOND_CHANCE = 4
HARMONICS = (1, 2, 3, 4, 1 / 2)
TIME_STAMP = re.compile(r"^(\[[^]]*\])+ ")


class Answer(NamedTuple):
    run: Run
    candidates: list[Candidate]
    dms: list[float]
    notes: list[str]
    rows: list[dict[str, str]]  # Those of candidates.csv.


class Input(NamedTuple):
    beam: Beam
    path: Path


def warm_page_cache(path: Path) -> None:
    with path.open("rb", buffering=0) as file:
        # Else the kernel writes a new file out while it is being surveyed.
        os.fsync(file.fileno())
        offsets = range(0, path.stat().st_size, 1 << 22)
        with ThreadPoolExecutor() as pool:
            sum(pool.map(lambda offset: len(os.pread(file.fileno(), 1 << 22, offset)), offsets))


@contextmanager
def two_cores() -> Iterator[None]:
    allowed = os.sched_getaffinity(0)
    cores: dict[str, int] = {}
    for cpu in sorted(allowed):
        siblings = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        cores.setdefault(siblings.read_text() if siblings.exists() else str(cpu), cpu)
    os.sched_setaffinity(0, list(cores.values() if len(cores) > 1 else allowed)[:2])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def used_device_mib() -> float:
    if not shutil.which("nvidia-smi"):
        return math.nan
    query = ["nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]
    words = subprocess.run(query, capture_output=True, text=True, check=False).stdout.split()
    return sum(map(int, words)) if words and all(map(str.isdigit, words)) else math.nan


def with_device_peak(work: Callable[[], Answer]) -> tuple[Answer, float]:
    """The peak is sampled, so it can miss a brief one, and it counts other users of the GPU."""
    samples, done = [used_device_mib()], threading.Event()

    def watch() -> None:
        while not done.wait(0.05):
            samples.append(used_device_mib())

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        answer = work()
    finally:
        done.set()
        watcher.join()
    return answer, max(samples) - samples[0]


def stepped_dms(dm_range: str) -> list[float]:
    low, high, step = map(float, dm_range.split(":"))
    return [low + n * step for n in range(round((high - low) / step) + 1)]


def covers(dms: list[float], dm_range: str) -> bool:
    low, high, *step = map(float, dm_range.split(":"))
    if step:
        return [round(dm, 3) for dm in dms] == [round(dm, 3) for dm in stepped_dms(dm_range)]
    # The steps are the program's choice, so only gaps far beyond any plan's count.
    edges = [low, *dms, high]
    return all(b - a < 2 + 0.02 * b for a, b in zip(edges, edges[1:], strict=False))


def peasoup_bank(bank: Path) -> str:
    """It delays by sin(wt - phase) where we advance by sin(wt + phase), and takes w in rad/s."""
    orbits = (Orbit(*map(float, line.split())) for line in bank.read_text().splitlines())
    return "".join(
        f"{2 * math.pi / period_s!r} {radius_lt_s!r} {(math.pi - phase_rad) % (2 * math.pi)!r}\n"
        for period_s, radius_lt_s, phase_rad in orbits
    )


def peasoup_answer(run: Run, overview: Path) -> Answer:
    # It escapes nothing, so the names and paths before the trials may not be valid XML.
    text = overview.read_text(encoding="latin-1")
    root = ElementTree.fromstring("<peasoup_search>" + text[text.index("<dedispersion_trials") :])
    candidates = []
    for element in root.iterfind("candidates/candidate"):
        field = {child.tag: float(child.text or "nan") for child in element}
        orbit = Orbit(field["pb"] * 86400, field["a1"], math.pi - math.radians(field["phi"]))
        # It lists only what passes its own threshold, and does not count trials.
        candidates.append((field["snr"], Candidate(1 / field["period"], field["dm"], orbit, 0)))
    dms = [float(trial.text or "nan") for trial in root.iterfind("dedispersion_trials/trial")]
    times = (f"{t.tag} {float(t.text or 'nan'):.2f} s" for t in root.iterfind("execution_times/*"))
    best_first = [candidate for _, candidate in sorted(candidates, reverse=True)]
    return Answer(run, best_first, dms, [f"Times: {', '.join(times)}"], [])


def print_row(label: str, answer: Answer, remark: str) -> None:
    run = answer.run
    wall = f"{'over ' if run.timed_out else ''}{run.wall_s:.2f}"
    print(f"  {label:<28}{wall:>12} s{run.peak_mib:8.0f} MiB{len(answer.dms):6} DMs  {remark}")
    print("".join(f"      {note}\n" for note in answer.notes), end="", flush=True)


class Bench:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options, self.folder = options, folder
        self.store: Path = options.scratch or folder
        self.program: Path = options.build.resolve() / "periastron"
        self.engine = ["--engine", options.engine, "--no-fallback"]
        self.beam = BEAM._replace(samples=options.samples, channels=options.channels)
        self.twin = self.beam._replace(orbit=Orbit())
        self.faults: list[str] = []
        self.input = cache(self.prepare)
        self.prove_others = cache(self.run_others_on_twin)

    def prepare(self, beam: Beam) -> Input:
        """Files of an earlier run in the same folder are used again."""
        kind = "binary" if beam.orbit.period_s else "isolated"
        path = self.store / f"{kind}-{beam.spin_hz:g}Hz-{beam.samples}x{beam.channels}.fil"
        if beam == self.beam and self.options.beam:
            path = self.options.beam
        elif not path.exists():
            partial_path = self.folder / f"partial-{path.name}"
            beam.simulate(self.program, partial_path)
            partial_path.rename(path)
        warm_page_cache(path)
        return Input(beam, path)

    def bank(self) -> Path:
        duration = f"{self.beam.duration_s():.6f}"
        path: Path = self.options.bank or self.store / f"{duration}s.bank"
        if not self.options.bank and not path.exists():
            command = [str(self.program), "bank", "--duration", duration, "-o", str(path)]
            subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        return path

    def output(self) -> Path:
        shutil.rmtree(self.folder / "output", ignore_errors=True)
        return self.folder / "output"

    def limit_s(self, program: Path | None = None) -> float:
        ours = program is self.program
        return float(self.options.time_limit if ours else self.options.other_time_limit)

    def survey(self, program: Path, data: Input, dm_range: str, *flags: object) -> Answer:
        output = self.output()
        command = [program, "survey", data.path, "--dm", dm_range, *flags, "-o", output]
        run = surveys.timed(command, self.limit_s(program))
        lines = [TIME_STAMP.sub("", line) for line in run.log.splitlines()]
        notes = list(dict.fromkeys(line for line in lines if line.startswith("Engine:")))[-3:]
        notes += [line for line in lines if "Times:" in line or "are held" in line][-8:]
        dms = surveys.searched_dms(output)
        if run.exit_code != 0:
            return Answer(run, [], dms, notes, [])
        if not covers(dms, dm_range):
            self.faults.append(f"the {len(dms)} results of {program} do not cover DM {dm_range}")
        with (output / "candidates.csv").open(newline="") as table:
            return Answer(run, surveys.candidates_of(output), dms, notes, [*csv.DictReader(table)])

    def peasoup(self, data: Input, dms: list[float], bank: Path | None = None) -> Answer:
        output, dm_file, templates = self.output(), self.folder / "dms", self.folder / "templates"
        dm_file.write_text("".join(f"{dm}\n" for dm in dms))
        # The survey's defaults: padding 2, 16 harmonics, and spins of 1 to 1000 Hz.
        flags = f"--fft_size {2 * data.beam.samples} -n 4 --min_freq 1 --max_freq 1000 -t 1".split()
        if bank:
            templates.write_text(peasoup_bank(bank))
            flags += ["-K", str(templates)]
        command = [self.options.peasoup, "-i", data.path, "--dm_file", dm_file, "-o", output]
        run = surveys.timed([*command, *flags], self.limit_s())
        if run.exit_code != 0:
            return Answer(run, [], [], [], [])
        answer = peasoup_answer(run, output / "overview.xml")
        if len(answer.dms) != len(dms):
            self.faults.append(f"peasoup searched {len(answer.dms)} DMs of {len(dms)}")
        return answer

    def check(self, label: str, answer: Answer, beam: Beam, *, visible: bool = True) -> str:
        """Notes any fault, and returns a few words on the answer."""
        run = answer.run
        if run.timed_out:
            if label not in ("baseline", "peasoup"):
                self.faults.append(f"{label} was stopped after {run.wall_s:.0f} s")
            return "stopped, so not checked"
        if run.exit_code != 0:
            self.faults.append(f"{label} ended with {run.exit_code}:\n{run.log[-1500:]}")
            return "FAILED"
        top = answer.candidates[0] if answer.candidates else None
        if not visible and (not top or top.significance < BEYOND_CHANCE):
            return "all trials done" + ("" if label == "peasoup" else ", no false source")
        if not top:
            self.faults.append(f"{label} found nothing")
            return "WRONG"
        found = f"{top.frequency_hz:.3f} Hz at DM {top.dm:.1f}"
        if label == "peasoup":
            right = beam.holds(top, HARMONICS)
        else:
            right = beam.holds(top) and top.significance >= SIGNIFICANT
            found += f", significance {top.significance:.1f}"
        if not right:
            self.faults.append(f"{label} ranks {found} first")
        return found if right else f"WRONG: {found}"

    def measure(
        self, label: str, work: Callable[[], Answer], beam: Beam, *, visible: bool = True
    ) -> Answer:
        """Prints and returns the run of median length."""
        runs = []
        for _ in range(self.options.repeats if label == "Periastron" else 1):
            answer = work()
            runs.append((answer, self.check(label, answer, beam, visible=visible)))
            if answer.run.exit_code != 0:
                runs = runs[-1:]
                break
        runs.sort(key=lambda pair: pair[0].run.wall_s)
        answer, remark = runs[len(runs) // 2]
        if len(runs) > 1:
            remark += f"; {runs[0][0].run.wall_s:.2f} to {runs[-1][0].run.wall_s:.2f} s"
        print_row(label, answer, remark)
        return answer

    def compare(
        self, label: str, work: Callable[[], Answer], ours: Answer, beam: Beam, *, visible: bool
    ) -> None:
        run = self.measure(label, work, beam, visible=visible).run
        if ours.run.exit_code == 0 and (run.exit_code == 0 or run.timed_out):
            ratio = f"{'over ' if run.timed_out else ''}{run.wall_s / ours.run.wall_s:.2f}"
            print(f"  => Periastron is {ratio}x as fast as {label}")

    def run_others_on_twin(self) -> None:
        if not (self.options.baseline or self.options.peasoup):
            return
        print("\nThe other programs on five DMs of the isolated twin, to check and warm them")
        twin = self.input(self.twin)
        if baseline := self.options.baseline:
            flags = ["--no-orbits", "--fold", "0", *self.engine]
            work = partial(self.survey, baseline, twin, NEAR_PULSAR, *flags)
            self.measure("baseline", work, self.twin)
        if self.options.peasoup:
            work = partial(self.peasoup, twin, stepped_dms(NEAR_PULSAR))
            self.measure("peasoup", work, self.twin)

    def race(self, case: str) -> None:
        dm_range, bank = DM_RANGES[case], self.bank() if case == "orbits" else None
        flags = [*(["-t", str(bank)] if bank else ["--no-orbits"]), *self.engine]
        data, visible = self.input(self.beam), bank is not None
        self.prove_others()
        orbits = f"{len(bank.read_text().splitlines())} templates" if bank else "no orbits"
        print(f"\n{case}: --dm {dm_range}, {orbits}, {self.beam.samples} x {self.beam.channels}")
        if not visible:
            print("  The orbit hides the pulsar, so the command must find it in an isolated twin.")
        first = data if visible else self.input(self.twin)
        warm_up = partial(self.survey, self.program, first, dm_range, *flags)
        self.measure("warm-up" if visible else "warm-up on the twin", warm_up, first.beam)
        work = partial(self.survey, self.program, data, dm_range, *flags)
        ours = self.measure("Periastron", work, self.beam, visible=visible)
        if self.options.peasoup and ours.run.exit_code == 0:
            work = partial(self.peasoup, data, ours.dms, bank)
            self.compare("peasoup", work, ours, self.beam, visible=visible)
        if self.options.baseline:
            work = partial(self.survey, self.options.baseline, data, dm_range, *flags)
            self.compare("baseline", work, ours, self.beam, visible=visible)

    def binaries(self) -> None:
        dm_range, data = DM_RANGES["wide"], self.input(self.beam)
        flags = ["--period", "660:2700", "-f", "400", *self.engine]
        print(f"\nbinaries: --dm {dm_range} {' '.join(flags[:4])}, {self.beam.duration_s():.0f} s")
        warm_up = partial(self.survey, self.program, data, NEAR_PULSAR, *flags)
        self.measure("warm-up", warm_up, self.beam)
        work = partial(self.survey, self.program, data, dm_range, *flags)
        self.measure("Periastron", work, self.beam)

    def cpu(self) -> None:
        beam = CPU_BEAM._replace(samples=self.options.cpu_samples)
        flags = ["--no-orbits", "--engine", "cpu", "--nthreads", "2"]
        data, dm_range = self.input(beam), DM_RANGES["wide"]
        print(f"\ncpu: --dm {dm_range}, no orbits, two cores, {beam.samples} x {beam.channels}")
        with two_cores():
            work = partial(self.survey, self.program, data, dm_range, *flags)
            ours = self.measure("Periastron", work, beam)
            if self.options.baseline:
                work = partial(self.survey, self.options.baseline, data, dm_range, *flags)
                self.compare("baseline", work, ours, beam, visible=True)

    def within(self, label: str, beam: Beam, host_mib: int = 0, device_mib: int = 0) -> Answer:
        """A limit of 0 is none."""
        flags: list[object] = ["--no-orbits", *self.engine]
        flags += ["--memory-limit", host_mib] if host_mib else []
        flags += ["--device-memory-limit", device_mib] if device_mib else []
        work = partial(self.survey, self.program, self.input(beam), self.options.scaling_dm, *flags)
        answer, used_mib = with_device_peak(work)
        device = "not measured" if math.isnan(used_mib) else f"{used_mib:.0f} MiB with its context"
        print_row(label, answer, f"{self.check(label, answer, beam)}; device memory {device}")
        if host_mib and answer.run.peak_mib > host_mib:
            self.faults.append(f"{label} took {answer.run.peak_mib:.0f} MiB of the host's memory")
        if device_mib and used_mib > device_mib + CONTEXT_MIB:
            self.faults.append(f"{label} took {used_mib:.0f} MiB of the device's memory")
        return answer

    def require_same(self, limited: Answer, free: Answer) -> None:
        def significant(answer: Answer) -> list[dict[str, str]]:
            return [row for row in answer.rows if float(row["significance"]) >= SIGNIFICANT]

        if limited.run.exit_code != 0 or free.run.exit_code != 0:
            return
        verdict = "is the same" if limited.rows == free.rows else "differs only in the noise"
        if significant(limited) != significant(free):
            verdict = "DIFFERS"
            self.faults.append("a memory limit changes the significant candidates")
        ratio = limited.run.wall_s / free.run.wall_s
        print(f"  => {ratio:.2f}x the time without a limit; candidates.csv {verdict}")

    def card(self) -> None:
        print(f"\ncard: --dm {self.options.scaling_dm}, no orbits, on the isolated twin")
        self.within("warm-up", self.twin, device_mib=CARD_MIB)
        limited = self.within(f"device within {CARD_MIB} MiB", self.twin, device_mib=CARD_MIB)
        self.require_same(limited, self.within("no limit", self.twin))

    def long(self) -> None:
        times = self.options.longer
        beam = self.twin._replace(samples=times * self.twin.samples)
        host_mib, device_mib = self.options.memory_limit, self.options.device_memory_limit
        print(f"\nlong: --dm {self.options.scaling_dm}, no orbits, on isolated pulsars")
        needed = 1.2 * beam.samples * beam.channels
        kept = any(self.store.glob(f"isolated-*-{beam.samples}x{beam.channels}.fil"))
        if not kept and shutil.disk_usage(self.folder).free < needed:
            print(f"  skipped: it needs {needed / 2**30:.0f} GiB of disk; see --scratch")
            return
        print(f"  Limits in MiB: host {host_mib or 'none'}, device {device_mib or 'none'}")
        self.input(self.twin)
        with ThreadPoolExecutor() as pool:
            making = pool.submit(self.input, beam)
            self.warm_up_for(beam)
            self.within("warm-up", self.twin)
            making.result()
        answers = []
        for name, limits in (("no limit", (0, 0)), ("limited", (host_mib, device_mib))):
            short = self.within(f"1x the length, {name}", self.twin, *limits)
            answers.append(self.within(f"{times}x the length, {name}", beam, *limits))
            long_run, short_run = answers[-1].run, short.run
            if short_run.exit_code == 0 and long_run.exit_code == 0:
                slower = long_run.wall_s / short_run.wall_s
                larger = long_run.peak_mib / short_run.peak_mib
                print(f"  => {times}x the data: {slower:.1f}x the time, {larger:.1f}x host memory")
        self.require_same(answers[1], answers[0])

    def warm_up_for(self, beam: Beam) -> None:
        """Kernels are compiled for a length, which a few of the channels have too."""
        few = min(beam.channels, WARM_UP_CHANNELS)
        strip = beam._replace(channels=few, bandwidth_mhz=beam.bandwidth_mhz * few / beam.channels)
        # A narrow band does not tell the DMs apart, so this is not checked.
        self.survey(self.program, self.input(strip), "0:1:1", "--no-orbits", *self.engine)


def parse_options() -> argparse.Namespace:
    parser = part_parser(__doc__)
    add = parser.add_argument
    add("cases", nargs="*", help=f"any of {', '.join(CASES)}; all by default")
    add("--peasoup", type=Path, help="peasoup, in the version that takes a template bank")
    add("--baseline", type=Path, help="another periastron, such as release 1.0")
    add("--scratch", type=Path, help="keep the beams here for the next run")
    add("--beam", type=Path, help="the beam, if it is simulated already")
    add("--bank", type=Path, help="its bank, if it is built already")
    add("--repeats", type=int, default=3, help="timed runs of this build (3); others get one")
    add("--time-limit", type=float, default=600, help="seconds for a run of this build (600)")
    add("--other-time-limit", type=float, default=300, help="and for another program's (300)")
    add("--engine", default="auto", help="cpu or opencl runs every case without a GPU")
    add("--samples", type=int, default=BEAM.samples, help="the beam's length (2^22)")
    add("--channels", type=int, default=BEAM.channels, help="its channels (1024)")
    add("--cpu-samples", type=int, default=CPU_BEAM.samples, help="the cpu case's length (2^20)")
    add("--scaling-dm", default=DM_RANGES["narrow"], help="the DMs of card and long, around 312")
    add("--longer", type=int, default=10, help="the long beam's length, in beams (10)")
    add("--memory-limit", type=int, default=8192, help="MiB of host memory in long (8192)")
    add("--device-memory-limit", type=int, default=8192, help="and of device memory (8192)")
    options = parser.parse_args()
    if unknown := set(options.cases) - set(CASES):
        parser.error(f"no such case: {', '.join(sorted(unknown))}")
    if min(options.repeats, options.longer) < 1:
        parser.error("--repeats and --longer must be at least 1")
    for name in ("peasoup", "baseline", "beam", "bank"):
        if path := getattr(options, name):
            if not path.is_file():
                parser.error(f"--{name}: there is no file {path}")
            setattr(options, name, path.resolve())
    return options


def main() -> int:
    options = parse_options()
    cases = options.cases or CASES
    devices = subprocess.check_output([options.build / "periastron", "devices"], text=True)
    if options.engine == "auto" and "auto takes the CPU" in devices:
        if skipped := [case for case in cases if case != "cpu"]:
            print(f"skipped, as there is no GPU: {', '.join(skipped)}")
        cases = [case for case in cases if case == "cpu"]
    if options.scratch:
        options.scratch.mkdir(parents=True, exist_ok=True)
    # Beside the build, since /tmp may be held in memory.
    with tempfile.TemporaryDirectory(dir=options.scratch or options.build) as name:
        bench = Bench(options, Path(name))
        for case in cases:
            if case in DM_RANGES:
                bench.race(case)
            else:
                getattr(bench, case)()
    for fault in bench.faults:
        print(f"WRONG: {fault}", file=sys.stderr)
    return 1 if bench.faults else 0


if __name__ == "__main__":
    sys.exit(main())
