"""Pulsars made with numpy alone, and a plain reader of ephemerides, to test folding against."""

import csv
import fcntl
import re
import subprocess
import xml.etree.ElementTree as ElementTree
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest
from support import ROOT
from telescope_files import write_sigproc

DISPERSION = 1 / 2.41e-4
START_MJD = 60000.5
SVG = "{http://www.w3.org/2000/svg}"
# PINT, and the other independent programs that share its environment.
PINT = ["pint-pulsar==1.1.8", "de421==2008.1", "skyfield==1.53", "skyfield-data==7.0.0"]
PINT += ["priwo==0.0.3", "pypulse==0.1.2"]


@dataclass
class Pulsar:
    """Moves as a real one does: the orbit runs on the time of emission."""

    spin_hz: float
    dm: float = 0
    period_s: float = 1
    radius_lt_s: float = 0
    phase_rad: float = 0
    width: float = 0.08
    snr: float = 40

    @property
    def orbit(self):
        return f"{self.period_s}:{self.radius_lt_s}:{self.phase_rad}"

    def lead_s(self, time_s):
        return self.radius_lt_s * np.sin(2 * np.pi * time_s / self.period_s + self.phase_rad)

    def turns(self, arrival_s):
        emission_s = arrival_s
        for _ in range(4):
            emission_s = arrival_s + self.lead_s(emission_s)
        return self.spin_hz * emission_s

    def pulse_times_s(self, duration_s):
        emission_s = (
            np.round(np.linspace(0.01, 0.99, 40) * duration_s * self.spin_hz) / self.spin_hz
        )
        return emission_s - self.lead_s(emission_s)

    def delays_s(self, mhz):
        return DISPERSION * self.dm * (np.asarray(mhz, float) ** -2.0 - max(mhz) ** -2.0)

    def observe(self, n_samples, sample_time_s, mhz=(1500,), seed=1):
        """[time][channel], in noise of unit variance."""
        times_s = np.arange(n_samples)[:, None] * sample_time_s - self.delays_s(mhz)
        offset = (self.turns(times_s) + 0.5) % 1 - 0.5
        pulses = np.exp(-4 * np.log(2) * (offset / self.width) ** 2)
        pulses *= self.snr / (pulses.std() * np.sqrt(pulses.size))
        return pulses + np.random.default_rng(seed).standard_normal(pulses.shape)


def write_series(path, samples, sample_time_s, dm=0.0, **changes):
    keys = {"data_type": 2, "nbits": 32, "tsamp": sample_time_s, "refdm": float(dm), **changes}
    write_sigproc(path, np.asarray(samples, np.float32).reshape(-1, 1), **keys)
    return path


def write_channels(path, spectra, sample_time_s, mhz, **changes):
    keys = {"nbits": 32, "tsamp": sample_time_s, "fch1": float(mhz[0]), **changes}
    write_sigproc(path, np.asarray(spectra, np.float32), foff=float(mhz[1] - mhz[0]), **keys)
    return path


def read_par(path):
    lines = [line.split() for line in Path(path).read_text().splitlines() if line[0] != "#"]
    assert all(len(words) == 2 for words in lines)
    return dict(lines)


def par_phases(path, times_s, mhz, start_mjd=START_MJD):
    """The phases, from -0.5 to 0.5, that a timing model gives to arrivals at the barycentre."""
    par = read_par(path)

    def seconds(key):
        return float((Decimal(par[key]) - Decimal(start_mjd)) * 86400)

    def emission_s(arrival_s, at_mhz):
        if at_mhz:
            arrival_s = arrival_s - DISPERSION * float(par["DM"]) / at_mhz**2
        time_s = arrival_s
        for _ in range(5 if "BINARY" in par else 0):
            angle = 2 * np.pi * (time_s - seconds("TASC")) / (float(par["PB"]) * 86400)
            time_s = arrival_s - float(par["A1"]) * np.sin(angle)
        return time_s

    zero_s = emission_s(seconds("TZRMJD"), float(par["TZRFRQ"]))
    return (float(par["F0"]) * (emission_s(times_s, mhz) - zero_s) + 0.5) % 1 - 0.5


def pint_python():
    """Installs PINT under build/ on first use, one test at a time."""
    venv = ROOT / "build" / "pint-venv"
    venv.mkdir(parents=True, exist_ok=True)
    with open(venv / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for command in (
            ["/usr/bin/python3", "-m", "venv", venv],
            [venv / "bin/pip", "install", "--quiet", "--no-compile", *PINT],
        ):
            done = subprocess.run(command, capture_output=True, text=True, check=False)
            if done.returncode != 0:
                pytest.skip(f"cannot install {PINT}: {done.stderr.strip()[-200:]}")
    return venv / "bin/python"


def pint_phases(path, times_s, mhz, start_mjd=START_MJD):
    """The same as par_phases(), from PINT."""
    dates = [f"{Decimal(start_mjd) + Decimal(float(time_s)) / 86400:.16f}" for time_s in times_s]
    arrivals = Path(path).with_suffix(".toas")
    arrivals.write_text("FORMAT 1\n" + "".join(f"pulse {mhz} {date} 1.0 @\n" for date in dates))
    script = Path(__file__).with_name("pint_phases.py")
    printed = subprocess.check_output([pint_python(), script, path, arrivals], text=True)
    return np.array(printed.split(), float)


def plots_of(path):
    """{title: (x label, y label)} of a figure, which must be well-formed and finite."""
    text = re.sub(r"base64,[^']*", "", Path(path).read_text())
    assert not re.search(r"\b(nan|inf)\b", text, re.IGNORECASE)
    plots = {}
    for plot in ElementTree.parse(path).iterfind(f"{SVG}g[@class='plot']"):
        words = {word.get("class"): word.text for word in plot.iterfind(f"{SVG}text")}
        plots[words["title"]] = (words["x-label"], words["y-label"])
    return plots


def candidates_of(folder):
    """The rows of candidates.csv, with every number a finite float."""
    with open(Path(folder) / "candidates.csv", newline="") as file:
        rows = list(csv.DictReader(file))
    for row in rows:
        for key, value in row.items():
            if value and key not in ("flags", "ephemeris", "result", "known_pulsar"):
                row[key] = float(value)
                assert np.isfinite(row[key]), key
    return rows
