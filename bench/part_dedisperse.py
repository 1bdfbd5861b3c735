"""Dedisperses a simulated PALFA beam, and compares subbands with channel-by-channel sums."""

import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from flags import part_parser

SAMPLE_TIME_S = 64e-6
LAGS = 256
FULL_DUMPS = 1 << 22
# The beam repeats a stretch of this length, which costs the same to dedisperse as fresh noise.
STRETCH_DUMPS = 1 << 18
COMPARED_DUMPS = 1 << 15
TRIALS = 628
DM_STEP = 1.594896
DM_RANGE = f"0:1000:{DM_STEP}"
THREADS = 2
PERIOD_SAMPLES = 128
BEAM_TRIAL, BEAM_SNR, BEAM_DUTY = 150, 100, 0.1
# Narrow pulses lose most. These lie all over the range, and at all places in a group of trials.
NARROW_WIDTH_SAMPLES = 2
COMPARED_TRIALS = (8, 17, 39, 78, 151, 313, 470, 627)
MOST_LOSS = 0.05
WORKUNIT_HEADER_BYTES = 1168


def simulate(build: Path, path: Path, dumps: int, trial: int, duty: float, snr: float) -> None:
    flags = {
        "--samples": dumps,
        "--channels": LAGS,
        "--spin": 1 / (PERIOD_SAMPLES * SAMPLE_TIME_S),
        "--dm": trial * DM_STEP,
        "--duty": duty,
        "--snr": snr,
        "--seed": trial,
        "-o": path,
    }
    words = [str(word) for pair in flags.items() for word in pair]
    subprocess.run([build / "periastron", "simulate", *words], check=True)


def make_beam(build: Path, path: Path, dumps: int) -> None:
    simulate(build, path, STRETCH_DUMPS, BEAM_TRIAL, BEAM_DUTY, BEAM_SNR)
    with path.open("r+b") as beam:
        beam.seek(-STRETCH_DUMPS * LAGS * 2, os.SEEK_END)
        start, end = beam.tell(), beam.seek(0, os.SEEK_END)
        # In small pieces, since a child's peak memory counts from its parent's.
        for _ in range(dumps // STRETCH_DUMPS - 1):
            for offset in range(start, end, 1 << 20):
                beam.write(os.pread(beam.fileno(), 1 << 20, offset))
        beam.flush()
        os.fsync(beam.fileno())


def folded_snr(workunit: Path) -> float:
    """From the first stretch of a 4-bit work unit."""
    packed = workunit.read_bytes()[WORKUNIT_HEADER_BYTES:][: STRETCH_DUMPS // 2]
    samples = bytes(half for byte in packed for half in divmod(byte, 16))
    mean = statistics.fmean(samples)
    profile = [statistics.fmean(samples[i::PERIOD_SAMPLES]) for i in range(PERIOD_SAMPLES)]
    noise = statistics.fmean(x * x for x in samples) - mean**2 - statistics.pvariance(profile)
    return math.sqrt(max(statistics.pvariance(profile) * len(samples) / noise - PERIOD_SAMPLES, 0))


def run_beam(build: Path, folder: Path, dumps: int) -> list[str]:
    beam, output = folder / "beam.wapp", folder / "units"
    make_beam(build, beam, dumps)
    command = [str(build / "periastron"), "dedisperse", str(beam), "--dm", DM_RANGE]
    start = time.monotonic()
    with subprocess.Popen(
        [*command, "--nthreads", str(THREADS), "-o", str(output)], stdout=subprocess.DEVNULL
    ) as process:
        _, status, usage = os.wait4(process.pid, 0)
    wall_s, observed_s = time.monotonic() - start, dumps * SAMPLE_TIME_S
    sizes = [path.stat().st_size for path in output.glob("*.bin4")]
    if status != 0 or sizes != [WORKUNIT_HEADER_BYTES + dumps // 2] * TRIALS:
        return [f"dedisperse did not write {TRIALS} whole work units"]
    found, far = (
        folded_snr(output / f"beam_DM{trial * DM_STEP:.2f}.bin4") for trial in (BEAM_TRIAL, 400)
    )
    print(f"{beam.stat().st_size / 2**30:.2f} GiB of raw WAPP to {TRIALS} work units")
    print(f"  time             {wall_s:7.1f} s   {observed_s / wall_s:.1f}x faster than observed")
    print(f"  processor time   {usage.ru_utime + usage.ru_stime:7.1f} s   on {THREADS} threads")
    print(f"  peak memory      {usage.ru_maxrss / 1024:7.0f} MiB")
    print(f"  pulsar's S/N     {found:7.1f}     of {BEAM_SNR} before smearing; {far:.1f} far off")
    beam.unlink()
    return [] if found > 0.85 * BEAM_SNR and far < 0.1 * BEAM_SNR else ["the pulsar is misplaced"]


def compare_methods(build: Path, folder: Path) -> list[str]:
    path = folder / "narrow.wapp"
    reading_s = subbands_s = direct_s = 0.0
    losses = []
    for trial in COMPARED_TRIALS:
        simulate(build, path, COMPARED_DUMPS, trial, NARROW_WIDTH_SAMPLES / PERIOD_SAMPLES, 500)
        arguments = map(str, (path, DM_RANGE, trial, PERIOD_SAMPLES, THREADS))
        words = subprocess.check_output([build / "bench" / "bench_dedisperse", *arguments]).split()
        reading, _, subbands, subbands_snr, direct, direct_snr = map(float, words)
        reading_s += reading
        subbands_s += subbands
        direct_s += direct
        losses.append(1 - subbands_snr / direct_snr)
    observed_s = len(COMPARED_TRIALS) * COMPARED_DUMPS * SAMPLE_TIME_S
    print(f"Against channel by channel with the same vectors, on {observed_s:.1f} s of data")
    print(f"  subbands         {subbands_s:7.2f} s   {direct_s / subbands_s:.1f}x as fast")
    print(f"  direct           {direct_s:7.2f} s   both with {reading_s:.2f} s of reading")
    print(
        f"  signal lost      {100 * max(losses):7.1f} %   at worst, "
        f"{100 * statistics.fmean(losses):.1f} % on average, "
        f"for pulses {NARROW_WIDTH_SAMPLES} samples wide"
    )
    return [] if max(losses) < MOST_LOSS else [f"more than {MOST_LOSS:.0%} of the signal is lost"]


def main() -> int:
    parser = part_parser(__doc__)
    parser.add_argument(
        "--shorten", type=int, choices=(1, 2, 4, 8, 16), default=1, help="divide the beam's length"
    )
    options = parser.parse_args()
    # Beside the build, since the full beam takes 3.3 GiB, which /tmp may hold in memory.
    with tempfile.TemporaryDirectory(dir=options.build) as folder:
        faults = run_beam(options.build, Path(folder), FULL_DUMPS // options.shorten)
        faults += compare_methods(options.build, Path(folder))
    for fault in faults:
        print(f"WRONG: {fault}", file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
