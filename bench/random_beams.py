"""Seeded beams with random pulsars and interference. Shares no code with the program.

Amplitudes are in units of one channel's white noise.
"""

import math
import struct
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Dice = np.random.Generator
Doubles = NDArray[np.float64]
Sky = NDArray[np.float32]  # By channel and time.

N_SAMPLES, SAMPLE_TIME_S = 1 << 20, 256e-6
DURATION_S = N_SAMPLES * SAMPLE_TIME_S
N_CHANNELS, TOP_MHZ, CHANNEL_MHZ = 16, 1460.0, 8.0
MHZ = TOP_MHZ - CHANNEL_MHZ * np.arange(N_CHANNELS)
LOWEST_DM, HIGHEST_DM, DM_STEP = 3, 160, 16
DISPERSION_S_MHZ2 = 1 / 2.41e-4
SOLAR_MASS_S = 4.925490947e-6
SMEARING_S_PER_DM = 2 * DISPERSION_S_MHZ2 * CHANNEL_MHZ / MHZ**3
SWEEP_S_PER_DM = float(SMEARING_S_PER_DM.sum())
TIMES_S = (np.arange(N_SAMPLES) + 0.5) * SAMPLE_TIME_S
PHASE_BITS = 14


def log_uniform(dice: Dice, low: float, high: float) -> float:
    return float(low * (high / low) ** dice.random())


@dataclass(frozen=True)
class Pulsar:
    spin_hz: float
    dm: float
    snr: float  # Of a matched filter in the white noise, after all smearing.
    components: tuple[tuple[float, float, float], ...]  # Height, and phase and width in turns.
    orbit_period_s: float
    orbit_radius_lt_s: float
    modulation: float  # The rms of the single pulses' energy over its mean.

    def __str__(self) -> str:
        shape = "+".join(f"{h:.2f}@{at:.2f}/{width:.3f}" for h, at, width in self.components)
        orbit = f" orbit {self.orbit_period_s:.0f} s {self.orbit_radius_lt_s:.3f} lt-s"
        return (
            f"{self.spin_hz:.5f} Hz DM {self.dm:.1f} S/N {self.snr:.0f} shape {shape}"
            f" modulation {self.modulation:.1f}{orbit if self.orbit_period_s else ''}"
        )


def draw_components(dice: Dice, period_s: float) -> tuple[tuple[float, float, float], ...]:
    """Slow pulsars have narrower pulses. A third have two peaks, and a fifth an interpulse."""
    width = min(0.03 * period_s**-0.25, 0.12) * log_uniform(dice, 0.4, 2.5)
    components = [(1.0, 0.0, width)]
    if dice.random() < 1 / 3:
        components.append((dice.uniform(0.2, 1), min(width * dice.uniform(0.8, 2), 0.3), width))
    if dice.random() < 1 / 5:
        components.append((dice.uniform(0.1, 0.7), dice.uniform(0.45, 0.55), width))
    return tuple(components)


def draw_orbit(dice: Dice) -> tuple[float, float]:
    period_s, companion = log_uniform(dice, 2400, 86400), log_uniform(dice, 0.02, 1.4)
    separation_s = (SOLAR_MASS_S * (1.4 + companion) * (period_s / 2 / math.pi) ** 2) ** (1 / 3)
    return period_s, separation_s * companion / (1.4 + companion) * math.sqrt(
        1 - dice.random() ** 2
    )


def draw_dm(dice: Dice, period_s: float, width_turns: float) -> float:
    """One that the few channels and trials can show, as they would any in a real survey.

    A channel smears the pulse over a fifth of a turn at most, except at the first trial above 0.
    The nearest trial smears it by no more than its width.
    """
    highest = min(max(0.2 * period_s / float(SMEARING_S_PER_DM[-1]), DM_STEP), HIGHEST_DM)
    dm = dice.uniform(LOWEST_DM, highest)
    reach = min(width_turns * period_s / SWEEP_S_PER_DM, DM_STEP / 2)
    trial = max(DM_STEP * round(dm / DM_STEP), 0 if dm < reach else DM_STEP)
    return dm if abs(dm - trial) < reach else trial + dice.uniform(-reach, reach)


def draw_pulsar(dice: Dice) -> Pulsar:
    period_s = log_uniform(dice, 1e-3, 20)
    components = draw_components(dice, period_s)
    is_binary = dice.random() < (0.6 if period_s < 0.1 else 0.1)
    dm, snr = draw_dm(dice, period_s, components[0][2]), log_uniform(dice, 15, 1000)
    orbit = draw_orbit(dice) if is_binary else (0.0, 0.0)
    modulation = dice.uniform(0, 1) if period_s > 0.03 and dice.random() < 0.5 else 0
    return Pulsar(1 / period_s, dm, snr, components, *orbit, modulation)


def add_pulsar(sky: Sky, pulsar: Pulsar, dice: Dice) -> None:
    turns = TIMES_S * pulsar.spin_hz + dice.random()
    if pulsar.orbit_period_s:
        angle = 2 * math.pi * (TIMES_S / pulsar.orbit_period_s + dice.random())
        turns += pulsar.spin_hz * pulsar.orbit_radius_lt_s * (np.sin(angle) + 1)
    phases = (turns * (1 << PHASE_BITS)).astype(np.int64)
    k = np.arange((1 << PHASE_BITS) // 2 + 1)
    harmonics = np.zeros(len(k), complex)
    for height, at, width in pulsar.components:
        fall = (math.pi * width * k) ** 2 / (4 * math.log(2))
        harmonics += height * width * np.exp(-fall - 2j * math.pi * k * (at + 0.25))
    # A sample and a channel each average the pulse. What lies above Nyquist is aliased.
    harmonics *= np.sinc(k * pulsar.spin_hz * SAMPLE_TIME_S)
    smeared = harmonics * np.sinc(np.outer(SMEARING_S_PER_DM * pulsar.dm * pulsar.spin_hz, k))
    profiles = np.fft.irfft(smeared) * (MHZ[:, None] / TOP_MHZ) ** dice.uniform(-3, 0)
    profiles *= dice.gamma(4, 0.25, (N_CHANNELS, 1)) if dice.random() < 0.3 else 1  # Scintles.
    profiles *= pulsar.snr / math.sqrt(N_SAMPLES * N_CHANNELS * profiles.mean(axis=0).var())
    late_turns = pulsar.dm * DISPERSION_S_MHZ2 * (MHZ**-2 - TOP_MHZ**-2) * pulsar.spin_hz
    energies = None
    if pulsar.modulation:
        spread = pulsar.modulation**2
        energies = dice.gamma(1 / spread, spread, int(turns[-1] + late_turns[-1]) + 3)
        energies = (energies / energies.mean()).astype(np.float32)
    for channel, profile, late in zip(sky, profiles, late_turns, strict=True):
        own = phases - round(late * (1 << PHASE_BITS))
        pulses = profile.astype(np.float32)[own & ((1 << PHASE_BITS) - 1)]
        channel += pulses if energies is None else pulses * energies[own >> PHASE_BITS]


def add_undispersed(sky: Sky, wave: Doubles, dice: Dice) -> None:
    """In every channel, though not equally."""
    series = wave.astype(np.float32)
    for channel, gain in zip(sky, dice.uniform(0.6, 1.4, len(sky)), strict=True):
        channel += np.float32(gain) * series


def with_snr(wave: Doubles, snr: float, n_channels: int = N_CHANNELS) -> Doubles:
    return (wave - float(wave.mean())) * (snr / math.sqrt(N_SAMPLES * n_channels * wave.var()))


def sine(turns: Doubles) -> Sky:
    return np.sin((2 * math.pi * (turns - np.floor(turns))).astype(np.float32))


def some_channels(sky: Sky, dice: Dice, most: int) -> Sky:
    count = dice.integers(1, most + 1)
    return sky[dice.integers(N_CHANNELS - count + 1) :][:count]


def some_samples(dice: Dice, shortest_s: float, longest_s: float) -> slice:
    count = math.ceil(log_uniform(dice, shortest_s, longest_s) / SAMPLE_TIME_S)
    first = int(dice.integers(N_SAMPLES - count))
    return slice(first, first + count)


def add_mains(sky: Sky, dice: Dice) -> str:
    hz, wander_hz = float(dice.choice([50, 60])), log_uniform(dice, 0.002, 0.05)
    snr, n_harmonics = log_uniform(dice, 10, 1000), int(dice.integers(1, 9))
    walk = np.cumsum(dice.standard_normal(64))
    offset_hz = np.interp(TIMES_S, np.linspace(0, DURATION_S, len(walk)), walk / walk.std())
    turns = hz * TIMES_S + np.cumsum(offset_hz) * wander_hz * SAMPLE_TIME_S
    wave = np.zeros(N_SAMPLES)
    for k in range(1, n_harmonics + 1):
        wave += dice.uniform(0.2, 1) / k * sine(k * turns + dice.random())
    add_undispersed(sky, with_snr(wave, snr), dice)
    return f"mains {hz:.0f}±{wander_hz:.3f} Hz, {n_harmonics} harmonics, S/N {snr:.0f}"


def add_tone(sky: Sky, dice: Dice) -> str:
    hz, snr = log_uniform(dice, 0.5, 1500), log_uniform(dice, 20, 1000)
    drift = log_uniform(dice, 1e-6, 1e-3) * (dice.random() < 0.5)
    channels = some_channels(sky, dice, 2)
    wave = sine(hz * TIMES_S * (1 + drift * TIMES_S / DURATION_S / 2) + dice.random())
    channels += with_snr(wave.astype(float), snr, len(channels)).astype(np.float32)
    return f"tone {hz:.4f} Hz, drift {drift:.0e}, in {len(channels)} channels, S/N {snr:.0f}"


def add_radar(sky: Sky, dice: Dice) -> str:
    """Short pulses while a turning antenna points this way, in a few channels or in all."""
    turn_s, pulse_hz = dice.uniform(2, 12), dice.uniform(250, 1200)
    dwell_s, height = log_uniform(dice, 0.005, 0.1), log_uniform(dice, 0.5, 30)
    away_s = (TIMES_S + dice.uniform(0, turn_s)) % turn_s - turn_s / 2
    is_pulse = np.diff(np.floor(TIMES_S * pulse_hz), prepend=0) > 0
    channels = sky if dice.random() < 0.4 else some_channels(sky, dice, 3)
    add_undispersed(channels, height * is_pulse * np.exp2(-4 * (away_s / dwell_s) ** 2), dice)
    return (
        f"radar {1 / turn_s:.5f} Hz for {dwell_s:.3f} s at {pulse_hz:.2f} Hz,"
        f" {height:.1f} high in {len(channels)} channels"
    )


def add_diode(sky: Sky, dice: Dice) -> str:
    hz, height = log_uniform(dice, 0.1, 80), log_uniform(dice, 0.01, 1)
    duty = 0.5 if dice.random() < 0.7 else dice.uniform(0.1, 0.5)
    edges = np.arange(N_SAMPLES + 1) * SAMPLE_TIME_S * hz + dice.random()
    turns_on = np.floor(edges) * duty + np.minimum(edges % 1, duty)
    add_undispersed(sky, height * np.diff(turns_on) / (SAMPLE_TIME_S * hz), dice)
    return f"diode {hz:.5f} Hz, on for {duty:.2f}, {height:.3f} high"


def add_bursts(sky: Sky, dice: Dice) -> str:
    count = round(log_uniform(dice, 1, 100))
    for _ in range(count):
        part = sky[:, some_samples(dice, SAMPLE_TIME_S, 0.2)]
        height = log_uniform(dice, 5, 500) / math.sqrt(part.size)
        add_undispersed(part, np.full(part.shape[1], height), dice)
    return f"{count} bursts"


def add_red_noise(sky: Sky, dice: Dice) -> str:
    """Common to all channels, and equal to the white noise of their sum at the knee."""
    knee_hz, index, n_points = log_uniform(dice, 0.1, 3), dice.uniform(1.5, 3), 1 << 17
    hz = np.maximum(np.fft.rfftfreq(n_points, DURATION_S / n_points), 1 / DURATION_S)
    spectrum = np.fft.rfft(dice.standard_normal(n_points)) * (knee_hz / hz) ** (index / 2)
    coarse = np.fft.irfft(spectrum) * math.sqrt(n_points / N_SAMPLES / N_CHANNELS)
    sky += np.interp(TIMES_S, np.linspace(0, DURATION_S, n_points), coarse).astype(np.float32)
    return f"red noise, knee {knee_hz:.2f} Hz, index {index:.1f}"


def add_bad_channels(sky: Sky, dice: Dice) -> str:
    kinds = [str(kind) for kind in dice.choice(["dead", "loud", "fitful"], dice.integers(1, 3))]
    for kind in kinds:
        channel = sky[dice.integers(N_CHANNELS)]
        if kind == "dead":
            channel[:] = -np.inf
        elif kind == "loud":
            channel += log_uniform(dice, 1, 8) * dice.standard_normal(N_SAMPLES, np.float32)
        for _ in range(20 if kind == "fitful" else 0):
            channel[some_samples(dice, 0.01, 5)] += log_uniform(dice, 0.3, 10)
    return f"channels: {', '.join(kinds)}"


def add_dropouts(sky: Sky, dice: Dice) -> str:
    count = round(log_uniform(dice, 1, 30))
    for _ in range(count):
        channels = sky if dice.random() < 0.7 else some_channels(sky, dice, 8)
        channels[:, some_samples(dice, SAMPLE_TIME_S, 0.3)] = -np.inf
    return f"{count} dropouts"


def add_gap(sky: Sky, dice: Dice) -> str:
    gap, is_padded = some_samples(dice, 1, 20), dice.random() < 0.5
    sky[:, gap] = 0 if is_padded else -np.inf
    length_s = (gap.stop - gap.start) * SAMPLE_TIME_S
    return f"gap of {length_s:.1f} s, {'padded' if is_padded else 'zeros'}"


# Each with the share of beams that have it. Those that wipe out data come last.
INTERFERENCE: list[tuple[Callable[[Sky, Dice], str], float]] = [
    (add_mains, 0.5),
    (add_tone, 0.4),
    (add_tone, 0.2),
    (add_radar, 0.3),
    (add_diode, 0.25),
    (add_bursts, 0.5),
    (add_red_noise, 0.5),
    (add_bad_channels, 0.4),
    (add_dropouts, 0.3),
    (add_gap, 0.2),
]


def write_filterbank(path: Path, sky: Sky) -> None:
    def word(text: str) -> bytes:
        return struct.pack("<i", len(text)) + text.encode()

    whole = {"telescope_id": 6, "data_type": 1, "nbits": 8, "nifs": 1, "nchans": N_CHANNELS}
    real = {"tstart": 60000.5, "tsamp": SAMPLE_TIME_S, "fch1": TOP_MHZ, "foff": -CHANNEL_MHZ}
    real |= {"src_raj": 120000.0, "src_dej": -300000.0}
    header = [word(key) + struct.pack("<i", value) for key, value in whole.items()]
    header += [word(key) + struct.pack("<d", value) for key, value in real.items()]
    sky *= 12
    sky += 96.5
    levels = np.clip(sky, 0, 255, out=sky).astype(np.uint8)
    path.write_bytes(
        b"".join([word("HEADER_START"), *header, word("HEADER_END"), levels.T.tobytes()])
    )


def write_beam(path: Path, seed: int) -> tuple[list[Pulsar], list[str]]:
    """Returns its pulsars, and a line on each kind of interference."""
    dice = np.random.default_rng(seed)
    pulsars = [draw_pulsar(dice) for _ in range(dice.integers(4))]
    sky = dice.standard_normal((N_CHANNELS, N_SAMPLES), np.float32)
    for pulsar in pulsars:
        add_pulsar(sky, pulsar, dice)
    interference = [add(sky, dice) for add, share in INTERFERENCE if dice.random() < share]
    write_filterbank(path, sky)
    return pulsars, interference
