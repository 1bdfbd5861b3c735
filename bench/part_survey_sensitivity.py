"""The strength with which `survey` finds simulated pulsars, as a ratio to another Periastron's.

The pulsars have DMs of 5 to 1000, which smear a pulse over up to 34 samples, spins of 1 to 700 Hz,
and widths of 2% to 30% of a turn. Each is made bright enough to keep the same S/N after smearing.
Both programs survey the same file, over a few DMs around the truth in steps of their own choice.

The search's strength is its single-trial significance in Gaussian sigmas, which grows as the
amplitude does and allows for the number of harmonics. The fold's S/N alone would hide a loss in the
search. A pulsar that only the baseline finds counts as a ratio of 0. Without a baseline, the ratios
are to the S/N that the pulsar was given.
"""

import argparse
import math
import random
import shutil
import statistics
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import surveys
from flags import part_parser
from surveys import SAMPLE_TIME_S, SIGNIFICANT, Beam

CHANNELS, BANDWIDTH_MHZ = 64, 50
LOWEST_DM, HIGHEST_DM = 5, 1000
# Just above the search's lowest, so that the whole peak lies inside.
LOWEST_SPIN_HZ, HIGHEST_SPIN_HZ = 1.1, 700
LEAST_DUTY, MOST_DUTY = 0.02, 0.3
# Smearing over a whole turn leaves no pulse to find.
MOST_SMEARED_TURNS = 0.7
SEARCHED_HARMONICS = 16
SNR = 20
MOST_LOSS = 0.05
WORST_SHOWN = 4
TIME_LIMIT_S = 600


class Injection(NamedTuple):
    beam: Beam
    dm_range: str

    def __str__(self) -> str:
        beam = self.beam
        return (
            f"seed {beam.seed}: {beam.spin_hz:.1f} Hz, {beam.duty:.0%} wide, DM {beam.dm:.0f}, "
            f"smeared over {beam.smearing_s() / SAMPLE_TIME_S:.1f} samples"
        )


class Strength(NamedTuple):
    """Both are 0 for a pulsar that was missed."""

    search: float = 0
    fold: float = 0


def kept_amplitude(beam: Beam) -> float:
    """The share of the S/N that is left in the searched harmonics after sampling and smearing."""

    def power(harmonic: int) -> float:
        return math.exp(-((math.pi * harmonic * beam.duty) ** 2) / (2 * math.log(2)))

    def kept(harmonic: int) -> float:
        cycles = (harmonic * beam.spin_hz * time_s for time_s in (SAMPLE_TIME_S, beam.smearing_s()))
        return math.prod(math.sin(math.pi * x) / (math.pi * x) for x in cycles) ** 2

    below_nyquist = int(0.5 / (SAMPLE_TIME_S * beam.spin_hz))
    searched = range(1, min(SEARCHED_HARMONICS, below_nyquist) + 1)
    return math.sqrt(sum(power(n) * kept(n) for n in searched) / sum(map(power, range(1, 200))))


def draw_injections(count: int, samples: int, seed: int) -> list[Injection]:
    generator = random.Random(seed)

    def spread() -> list[float]:
        """One from each equal part of 0 to 1, so that few draws cover the range."""
        return [(n + generator.random()) / count for n in generator.sample(range(count), count)]

    injections = []
    for n, (far, fast, wide) in enumerate(zip(spread(), spread(), spread(), strict=True)):
        dm = LOWEST_DM + (HIGHEST_DM - LOWEST_DM) * far**2
        duty = LEAST_DUTY * (MOST_DUTY / LEAST_DUTY) ** wide
        beam = Beam(samples, CHANNELS, BANDWIDTH_MHZ, 0, dm, SNR, duty, seed=1000 * seed + n)
        highest_hz = min(HIGHEST_SPIN_HZ, MOST_SMEARED_TURNS / beam.smearing_s())
        # The root favours fast pulsars, which have the most to lose from coarser samples.
        beam = beam._replace(spin_hz=LOWEST_SPIN_HZ * (highest_hz / LOWEST_SPIN_HZ) ** fast**0.5)
        beam = beam._replace(snr=SNR / kept_amplitude(beam))
        # Uneven sides keep the truth off the grid, so that a coarse step costs what it should.
        blur_dm = math.hypot(beam.smearing_s(), SAMPLE_TIME_S) / beam.sweep_s()
        below, above = (blur_dm * generator.uniform(1, 3) for _ in range(2))
        injections.append(Injection(beam, f"{max(dm - below, 0):.3f}:{dm + above:.3f}"))
    return injections


def gaussian_sigmas(significance: float) -> float:
    """Solves the tail's asymptotic form, as the chance itself can be too small for a float."""
    twice_log = 2 * math.log(10) * significance
    return math.sqrt(twice_log - math.log(2 * math.pi * twice_log))


def survey(program: Path, path: Path, injection: Injection, engine: str) -> Strength:
    output = path.with_name("output")
    shutil.rmtree(output, ignore_errors=True)
    flags = ["--dm", injection.dm_range, "--no-orbits", "--fold", "2", "--engine", engine]
    run = surveys.timed([program, "survey", path, *flags, "-o", output], TIME_LIMIT_S)
    if run.exit_code != 0:
        raise SystemExit(f"{program} failed on {injection}\n{run.log}")
    for candidate in surveys.candidates_of(output):
        # Any DM will do: the range is narrow, and the fold's DM is loose for a wide pulse.
        at_true_dm = candidate._replace(dm=injection.beam.dm)
        if candidate.significance >= SIGNIFICANT and injection.beam.holds(at_true_dm):
            fold = 0 if math.isnan(candidate.fold_snr) else candidate.fold_snr
            return Strength(gaussian_sigmas(candidate.single_trial_significance), fold)
    return Strength()


def mean_text(ratios: list[float]) -> str:
    if len(ratios) < 2:
        return "too few"
    error = statistics.stdev(ratios) / math.sqrt(len(ratios))
    return f"{statistics.fmean(ratios):.3f} +- {error:.3f} over {len(ratios)}"


def report(title: str, pairs: list[tuple[Injection, float, float]]) -> float:
    """Returns the mean ratio of our strengths to theirs."""
    ratios = [(ours / theirs, injection) for injection, ours, theirs in pairs if theirs > 0]
    print(f"{title:<38}{mean_text([ratio for ratio, _ in ratios])}")
    groups = {
        "spins below 100 Hz": [r for r, i in ratios if i.beam.spin_hz < 100],
        "spins from 100 Hz": [r for r, i in ratios if i.beam.spin_hz >= 100],
        "DMs below 250": [r for r, i in ratios if i.beam.dm < 250],
        "DMs from 250": [r for r, i in ratios if i.beam.dm >= 250],
    }
    for label, group in groups.items():
        print(f"  {label:<36}{mean_text(group)}")
    for ratio, injection in sorted(ratios)[:WORST_SHOWN]:
        print(f"  among the worst, {ratio:.3f}  {injection}")
    return statistics.fmean(ratio for ratio, _ in ratios) if ratios else 0


def parse_options() -> argparse.Namespace:
    parser = part_parser(__doc__)
    parser.add_argument("--baseline", type=Path, help="another periastron, such as release 1.0")
    parser.add_argument("--runs", type=int, default=60, help="pulsars (60)")
    parser.add_argument("--samples", type=int, default=2**18, help="the length of each (2^18)")
    parser.add_argument("--seed", type=int, default=1, help="draws the pulsars and the noise (1)")
    parser.add_argument("--engine", default="auto", help="for both programs (auto)")
    options = parser.parse_args()
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    if options.baseline and not options.baseline.is_file():
        parser.error(f"--baseline: there is no file {options.baseline}")
    return options


def main() -> int:
    options = parse_options()
    program = options.build.resolve() / "periastron"
    baseline = options.baseline.resolve() if options.baseline else None
    results = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "pulsar.fil"
        for injection in draw_injections(options.runs, options.samples, options.seed):
            injection.beam.simulate(program, path)
            ours, theirs = survey(program, path, injection, options.engine), Strength(SNR, SNR)
            if baseline:
                theirs = survey(baseline, path, injection, options.engine)
            results.append((injection, ours, theirs))

    found = sum(ours.search > 0 for _, ours, _ in results)
    found_by_baseline = sum(theirs.search > 0 for _, _, theirs in results)
    print(f"Found {found} of {options.runs} pulsars with S/N {SNR} after smearing", end="")
    print(f"; the baseline found {found_by_baseline}" if baseline else "; there is no --baseline")
    against = "the baseline's" if baseline else "the S/N given"
    search = report(f"Search's strength over {against}", [(i, a[0], b[0]) for i, a, b in results])
    fold = report(f"Folded S/N over {against}", [(i, a[1], b[1]) for i, a, b in results])

    faults = []
    if found < 0.9 * options.runs:
        faults.append("more than a tenth of the pulsars are missed")
    if baseline and min(search, fold) < 1 - MOST_LOSS:
        faults.append(f"more than {MOST_LOSS:.0%} of the baseline's strength is lost")
    for fault in faults:
        print(f"WRONG: {fault}", file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
