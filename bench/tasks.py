"""Whole searches for the benchmarks: their inputs, how they are timed, and how they are checked."""

import math
import os
import random
import re
import struct
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
PRODUCTION_TEMPLATES, PRODUCTION_SAMPLES = 6662, 2**22
SAMPLE_TIME_US = 65.476


class Task(NamedTuple):
    flags: list[str]  # All but -t and -o.
    bank: list[str]
    padded_length: int

    def first(self, n_templates: int) -> "Task":
        return self._replace(bank=self.bank[:n_templates])


class Outcome(NamedTuple):
    wall_s: float
    screen_s: float
    screen_cpu_s: float
    set_up_s: float
    finalists_s: float
    peak_mib: float
    engine: str
    rows: list[str]


def random_bank(n_templates: int) -> list[str]:
    """Orbits spread like those of the production bank."""
    generator = random.Random(n_templates)
    bank = []
    for _ in range(n_templates):
        period_s = 1 / generator.uniform(1 / 2700, 1 / 660)
        radius_lt_s = 0.152 * (period_s / 660) ** (2 / 3) * math.sqrt(generator.random())
        bank.append(f"{period_s:.6f} {radius_lt_s:.9f} {generator.uniform(0, 2 * math.pi):.9f}")
    return bank


def case_task(folder: Path, padded_length: int) -> Task:
    words = (folder / "flags").read_text().split()
    at = words.index("-t")
    bank = (folder / words[at + 1]).read_text().splitlines()
    del words[at : at + 2]
    flags = [str(folder / word) if (folder / word).is_file() else word for word in words]
    return Task(flags, bank, padded_length)


def lengthened(task: Task, n_templates: int) -> Task:
    return task._replace(bank=task.bank + random_bank(n_templates - len(task.bank)))


def production_task(arecibo: Path) -> Task:
    if arecibo.is_dir():
        return case_task(arecibo, 3 * PRODUCTION_SAMPLES)
    print(f"{arecibo} is missing, so the simulated sample stands in for the real work unit")
    sample = case_task(ROOT / "testdata" / "sample", 3 * PRODUCTION_SAMPLES)
    return lengthened(sample, PRODUCTION_TEMPLATES)


def bright_task(n_templates: int) -> Task:
    return lengthened(case_task(ROOT / "testdata" / "bright", 2**22), n_templates)


def noise_task(folder: Path, n_samples: int, padding: float, n_templates: int) -> Task:
    path = folder / f"noise{n_samples}.binary"
    header = struct.pack("<15d3I", SAMPLE_TIME_US, *[0.0] * 13, 1.0, 0, 0, n_samples)
    path.write_bytes(header.ljust(1168, b"\0") + random.Random(1).randbytes(n_samples))
    zaps = ROOT / "testdata" / "sample" / "rfi.zap"
    flags = f"-A 0.08 -P {padding} -f 400 -W".split() + ["-i", str(path), "-l", str(zaps)]
    return Task(flags, random_bank(n_templates), int(n_samples * padding))


def rows_of(result: Path) -> list[str]:
    return [line for line in result.read_text().splitlines() if line and line[0] != "%"]


def search(program: Path, folder: Path, task: Task, *options: str) -> Outcome:
    bank, result = folder / "bank", folder / "result"
    bank.write_text("\n".join(task.bank) + "\n")
    command = [str(program), *task.flags, "-t", str(bank), "-o", str(result), "--overwrite", "-z"]
    started_s = time.monotonic()
    with subprocess.Popen(
        [*command, *options], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as process:
        assert process.stderr
        log = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    wall_s = time.monotonic() - started_s
    times = re.search(r"set-up (\S+) s, screen (\S+) s \((\S+) s of CPU\), finalists (\S+) s", log)
    if status != 0 or not times:
        raise SystemExit(f"the search failed:\n{log}")
    set_up_s, screen_s, screen_cpu_s, finalists_s = map(float, times.groups())
    engine = re.findall(r"Engine: (.*)", log)[-1]
    peak_mib = usage.ru_maxrss / 1024
    return Outcome(
        wall_s, screen_s, screen_cpu_s, set_up_s, finalists_s, peak_mib, engine, rows_of(result)
    )


def require_same_rows(first: Outcome, second: Outcome) -> None:
    if first.rows != second.rows:
        raise SystemExit(f"wrong answer: '{first.engine}' and '{second.engine}' differ")


def check_on_cpu(program: Path, folder: Path, task: Task, outcome: Outcome) -> None:
    """The templates behind the rows, and a few more, must give the same rows on the CPU."""

    def orbit(line: str) -> bytes:
        return struct.pack("3f", *map(float, line.split()[:3]))

    wanted = {orbit(row.split(maxsplit=1)[1]) for row in outcome.rows}
    bank = [line for n, line in enumerate(task.bank) if n < 8 or orbit(line) in wanted]
    require_same_rows(outcome, search(program, folder, task._replace(bank=bank), "--engine", "cpu"))
