"""Pointings of time series with interference in every beam, and two pulsars.

Each has mains that wanders, with many harmonics, and one to three other trains of pulses or tones.
Every beam gets each of them with its own gain, and each of the mains' harmonics with its own too. A
faint pulsar lies in one beam. A bright one lies between the beams, and enters all by side lobes.
"""

import math
import struct
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Samples = NDArray[np.float64]

N_SAMPLES, SAMPLE_TIME_S = 2**17, 5e-4
DURATION_S = N_SAMPLES * SAMPLE_TIME_S
TIMES_S = np.arange(N_SAMPLES) * SAMPLE_TIME_S
TOP_HZ = 400
# The delay across the band for a unit of DM, and the trials of a pointing that has several.
SWEEP_S = 2e-4
DMS = (0, 20, 40, 60)
SPACING_ARCMIN, WIDTH_ARCMIN, SIDE_LOBE = 6, 5, 0.05
OFFSETS_ARCMIN = [0j] + [SPACING_ARCMIN * 1j ** (2 * k / 3) for k in range(6)]


class Signal(NamedTuple):
    hz: float
    dm: float  # NaN for one in a narrow band, which is alike at all DMs.
    waves: NDArray[np.complex128]  # [harmonic][sample]
    snrs: Samples  # [beam][harmonic]

    def seen(self, beam: int, dm: float) -> Samples:
        harmonics = np.arange(1, len(self.waves) + 1)
        lag_s = 0 if math.isnan(self.dm) else (dm - self.dm) * SWEEP_S
        weights = self.snrs[beam] * np.sinc(harmonics * self.hz * lag_s)
        return np.asarray((weights @ self.waves).real * math.sqrt(2 / N_SAMPLES))


def waves_of(turns: Samples, hz: float, most: int) -> NDArray[np.complex128]:
    count = max(min(most, int(0.5 / SAMPLE_TIME_S / hz)), 1)
    return np.cumprod(np.broadcast_to(np.exp(2j * np.pi * turns), (count, N_SAMPLES)), axis=0)


def pulses(hz: float, dm: float, duty: float, snrs: Samples, phase: float) -> Signal:
    waves = waves_of(hz * TIMES_S + phase, hz, min(math.ceil(0.8 / duty), 40))
    shape = np.exp(-3.56 * (duty * np.arange(1, len(waves) + 1)) ** 2)
    return Signal(hz, dm, waves, np.outer(snrs, shape / np.linalg.norm(shape)))


def log_uniform(random: np.random.Generator, low: float, high: float) -> float:
    return math.exp(random.uniform(math.log(low), math.log(high)))


def gains(random: np.random.Generator) -> Samples:
    return random.lognormal(0, 0.35, len(OFFSETS_ARCMIN))


def mains(random: np.random.Generator) -> Signal:
    hz = float(random.choice([50, 60]))
    cycles = 2 * np.pi * TIMES_S / DURATION_S
    wander = sum(np.sin(random.uniform(0.5, 4) * cycles + random.uniform(0, 7)) for _ in range(3))
    rates_hz = hz + log_uniform(random, 0.003, 0.05) * np.asarray(wander)
    waves = waves_of(np.cumsum(rates_hz) * SAMPLE_TIME_S, hz, int(random.integers(3, 13)))
    shape = random.uniform(0.2, 1, len(waves)) / np.arange(1, len(waves) + 1) ** 0.5
    own = random.lognormal(0, 0.4, (len(OFFSETS_ARCMIN), len(waves)))
    return Signal(hz, 0, waves, log_uniform(random, 20, 200) * np.outer(gains(random), shape) * own)


def interferer(random: np.random.Generator) -> Signal:
    hz, duty = log_uniform(random, 2, 350), log_uniform(random, 0.02, 0.5)
    dm = math.nan if random.random() < 0.4 else 0
    return pulses(hz, dm, duty, log_uniform(random, 12, 150) * gains(random), random.random())


def pulsar(random: np.random.Generator, snrs: Samples) -> Signal:
    hz, duty = log_uniform(random, 3, 350), log_uniform(random, 0.04, 0.2)
    return pulses(hz, float(random.choice(DMS[1:])), duty, snrs, random.random())


def write_series(path: Path, samples: Samples, dm: float, offset_arcmin: complex) -> None:
    def text(word: str) -> bytes:
        return struct.pack("<i", len(word)) + word.encode()

    def sexagesimal(whole: int, minutes: float) -> float:
        return whole * 1e4 + minutes // 1 * 100 + minutes % 1 * 60

    reals = {"tstart": 60000.5, "tsamp": SAMPLE_TIME_S, "fch1": 1400, "refdm": dm}
    reals["src_raj"] = sexagesimal(6, 30 + offset_arcmin.real / 15)
    reals["src_dej"] = sexagesimal(0, 30 + offset_arcmin.imag)
    counts = {"data_type": 2, "nchans": 1, "nifs": 1, "nbits": 32}
    header = b"".join(text(key) + struct.pack("<d", value) for key, value in reals.items())
    header += b"".join(text(key) + struct.pack("<i", value) for key, value in counts.items())
    data = samples.astype("<f4").tobytes()
    path.write_bytes(text("HEADER_START") + header + text("HEADER_END") + data)


def make(seed: int, folder: Path) -> list[float]:
    """Every third pointing has several DMs. Gives the pulsars' spins, the faint one's first."""
    random = np.random.default_rng(seed)
    n_beams = len(OFFSETS_ARCMIN)
    place = complex(*random.uniform(-0.7, 0.7, 2)) * SPACING_ARCMIN
    widths = np.abs(np.array(OFFSETS_ARCMIN) - place) / WIDTH_ARCMIN
    pattern = np.exp(-2.77 * widths**2) + SIDE_LOBE * random.uniform(0.3, 1, n_beams)
    alone = np.eye(n_beams)[random.integers(n_beams)]
    pulsars = [pulsar(random, log_uniform(random, 14, 60) * alone)]
    pulsars.append(pulsar(random, log_uniform(random, 60, 400) * pattern))
    others = [mains(random)] + [interferer(random) for _ in range(random.integers(1, 4))]
    dms = DMS if seed % 3 == 0 else (DMS[2],)
    if len(dms) == 1:
        pulsars = [signal._replace(dm=DMS[2]) for signal in pulsars]
        others = [signal._replace(dm=math.nan) for signal in others]
    for beam, offset in enumerate(OFFSETS_ARCMIN):
        for dm in dms:
            samples = sum(signal.seen(beam, dm) for signal in pulsars + others)
            noise = random.standard_normal(N_SAMPLES)
            write_series(folder / f"{beam}-{dm}.tim", samples + noise, dm, offset)
    return [signal.hz for signal in pulsars]
