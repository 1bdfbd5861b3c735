"""Whole surveys for the benchmarks: their inputs, how they are timed, and what they found."""

import csv
import math
import os
import re
import resource
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

SAMPLE_TIME_S = 64e-6
CENTRE_MHZ = 1440
DISPERSION_S_MHZ2 = 4148.808
SIGNIFICANT = 2


class Orbit(NamedTuple):
    period_s: float = 0
    radius_lt_s: float = 0
    phase_rad: float = 0

    def speed(self) -> float:
        """The most along the line of sight, as a share of light's."""
        return 2 * math.pi * self.radius_lt_s / self.period_s if self.period_s else 0

    def doppler(self, time_s: float) -> float:
        angle = 2 * math.pi * time_s / self.period_s if self.period_s else 0
        return 1 + self.speed() * math.cos(angle + self.phase_rad)


class Candidate(NamedTuple):
    frequency_hz: float
    dm: float
    orbit: Orbit
    significance: float
    single_trial_significance: float = math.nan
    fold_snr: float = math.nan


class Beam(NamedTuple):
    """A simulated filterbank with one pulsar."""

    samples: int
    channels: int
    bandwidth_mhz: float
    spin_hz: float
    dm: float
    snr: float
    duty: float = 0.05
    orbit: Orbit = Orbit()
    seed: int = 1

    def duration_s(self) -> float:
        return self.samples * SAMPLE_TIME_S

    def sweep_s(self) -> float:
        """The delay across the band for a unit of DM."""
        low, high = CENTRE_MHZ - self.bandwidth_mhz / 2, CENTRE_MHZ + self.bandwidth_mhz / 2
        return DISPERSION_S_MHZ2 * (low**-2 - high**-2)

    def smearing_s(self) -> float:
        return self.dm * self.sweep_s() / self.channels

    def simulate(self, program: Path, path: Path) -> None:
        flags: dict[str, object] = {
            "--samples": self.samples,
            "--channels": self.channels,
            "--bandwidth-mhz": self.bandwidth_mhz,
            "--spin": self.spin_hz,
            "--dm": self.dm,
            "--snr": self.snr,
            "--duty": self.duty,
            "--seed": self.seed,
            "-o": path,
        }
        if self.orbit.period_s:
            flags["--orbit"] = ":".join(map(str, self.orbit))
        words = [str(word) for pair in flags.items() for word in pair]
        subprocess.run([program, "simulate", *words], check=True)

    def holds(self, candidate: Candidate, harmonics: Sequence[float] = (1,)) -> bool:
        """Whether the candidate is the pulsar, at one of these multiples of its spin."""
        # Over part of an orbit a template trades its speed for spin, so compare what is observed.
        seen_hz = candidate.frequency_hz * candidate.orbit.doppler(self.duration_s() / 2)
        slack_hz = self.spin_hz * self.orbit.speed() + 1 / self.duration_s()
        turns_off = abs(candidate.dm - self.dm) * self.sweep_s() * self.spin_hz
        return turns_off < 0.5 and any(
            abs(seen_hz - harmonic * self.spin_hz) < max(harmonic, 1) * slack_hz
            for harmonic in harmonics
        )


class Run(NamedTuple):
    wall_s: float
    peak_mib: float
    exit_code: int
    timed_out: bool
    log: str


def timed(command: Sequence[object], limit_s: float) -> Run:
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        started_s = time.monotonic()
        with subprocess.Popen(list(map(str, command)), stdout=log, stderr=log) as process:
            # Popen.kill() may reap the child, and its peak memory would be lost with that.
            timer = threading.Timer(limit_s, os.kill, (process.pid, signal.SIGKILL))
            timer.start()
            try:
                _, status, usage = os.wait4(process.pid, 0)
            finally:
                timer.cancel()
            wall_s = time.monotonic() - started_s
        log.seek(0)
        code = os.waitstatus_to_exitcode(status)
        return Run(wall_s, usage.ru_maxrss / 1024, code, code < 0 and wall_s >= limit_s, log.read())


def candidates_of(folder: Path) -> list[Candidate]:
    with (folder / "candidates.csv").open(newline="") as table:
        return [
            Candidate(
                float(row["frequency_hz"]),
                float(row["dm"]),
                Orbit(*(float(row[f"orbit_{field}"]) for field in Orbit._fields)),
                float(row["significance"]),
                float(row["single_trial_significance"]),
                float(row["fold_snr"] or "nan"),
            )
            for row in csv.DictReader(table)
        ]


def searched_dms(folder: Path) -> list[float]:
    """The DMs of a survey's finished results."""
    texts = (path.read_text() for path in folder.glob("results/trial-?????.cand"))
    found = (re.search(r"\bdm=(\S+)", text) for text in texts if "%DONE%" in text)
    return sorted(float(match[1]) for match in found if match)


def children_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
