"""The search for slow pulsars: how many it finds, how long one core takes, and its false alarms.

With --riptide PYTHON, an interpreter that has riptide-ffa, that searches the same series too.
"""

import math
import random
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from flags import part_parser

N_SAMPLES, SAMPLE_TIME_S = 1 << 18, 1.024e-3
DURATION_S = N_SAMPLES * SAMPLE_TIME_S
KNEES_HZ = {"white": 0.0, "red": 0.5}
SIGNIFICANT = 2
PEER_EMPTY_SERIES = 100
# Its default bins and widths, and a running median of 4 s. Only the search is timed. It prints what
# ours does, with the S/N in place of the significance.
RIPTIDE = f"""
import sys, time
import numpy as np
from riptide import TimeSeries, ffa_search, find_peaks
for path in sys.stdin:
    series = TimeSeries.from_numpy_array(np.fromfile(path.strip(), np.float32), {SAMPLE_TIME_S})
    start = time.process_time()
    _, found = ffa_search(series, period_min=0.5, period_max={DURATION_S / 3}, rmed_width=4)
    print(time.process_time() - start, end=" ")
    for peak in find_peaks(found, smin=5)[0]:
        print(peak.freq, peak.snr, end=" ")
    print(flush=True)
"""


class Pulsar(NamedTuple):
    spin_hz: float = 1
    duty: float = 0.1
    snr: float = 0


class Outcome(NamedTuple):
    cpu_s: float
    score: float  # The best: at the pulsar's spin, or anywhere if there is none.


def draw_pulsar(dice: random.Random) -> Pulsar:
    """Periods of 0.5 to 30 s, widths of 0.5% to 10% but 4 ms at least, and S/N 6 to 14."""
    period_s = 0.5 * 60 ** dice.random()
    duty = max(0.005 * 20 ** dice.random(), 0.004 / period_s)
    return Pulsar(1 / period_s, duty, dice.uniform(6, 14))


def judge(printed: str, pulsar: Pulsar) -> Outcome:
    cpu_s, *numbers = map(float, printed.split())
    reach_hz = max(0.003 * pulsar.spin_hz, 0.25 / DURATION_S) if pulsar.snr else math.inf
    found = zip(numbers[::2], numbers[1::2], strict=True)
    scores = [score for hz, score in found if abs(hz - pulsar.spin_hz) < reach_hz]
    return Outcome(cpu_s, max(scores, default=0))


def search(
    build: Path, peer: subprocess.Popen[str] | None, seed: int, knee_hz: float, pulsar: Pulsar
) -> dict[str, Outcome]:
    values = ":".join(map(str, [seed, N_SAMPLES, SAMPLE_TIME_S, knee_hz, *pulsar]))
    with tempfile.NamedTemporaryFile() as file:
        command = [str(build / "bench" / "bench_slow"), file.name, values]
        outcomes = {"ours": judge(subprocess.check_output(command, text=True), pulsar)}
        if peer and peer.stdin and peer.stdout:
            print(file.name, file=peer.stdin, flush=True)
            outcomes["riptide"] = judge(peer.stdout.readline(), pulsar)
    return outcomes


def main() -> int:
    parser = part_parser(__doc__)
    parser.add_argument("--riptide", help="a Python that has riptide-ffa")
    parser.add_argument("--pulsars", type=int, default=150, help="in each kind of noise")
    parser.add_argument("--empty", type=int, default=100, help="series of each kind of noise")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    dice = random.Random(options.seed)
    peer = None
    if options.riptide:
        pipe = subprocess.PIPE
        peer = subprocess.Popen(
            [options.riptide, "-c", RIPTIDE], stdin=pipe, stdout=pipe, text=True
        )

    is_right = True
    print("noise   search     threshold       found  false alarms  CPU (s)")
    for kind, knee_hz in KNEES_HZ.items():
        empty = [
            search(
                options.build,
                peer if i < PEER_EMPTY_SERIES else None,
                dice.getrandbits(32),
                knee_hz,
                Pulsar(),
            )
            for i in range(options.empty)
        ]
        injected = [
            search(options.build, peer, dice.getrandbits(32), knee_hz, draw_pulsar(dice))
            for _ in range(options.pulsars)
        ]
        for name in empty[0]:
            alarms = sorted(both[name].score for both in empty if name in both)
            # riptide gives no significance, so it gets the S/N that 1 in 100 of its series pass.
            least = SIGNIFICANT if name == "ours" else alarms[-1 - len(alarms) // 100]
            n_found = sum(both[name].score > least for both in injected)
            n_false = sum(score > least for score in alarms)
            cpu_s = statistics.mean(both[name].cpu_s for both in injected)
            print(
                f"{kind:8}{name:10}{least:10.2f}{f'{n_found} of {len(injected)}':>12}"
                f"{f'{n_false} of {len(alarms)}':>14}{cpu_s:9.3f}",
                flush=True,
            )
            if name == "ours":
                is_right &= n_found >= 0.4 * len(injected) and n_false <= 1 + 0.015 * len(alarms)
    if peer:
        peer.communicate()
    if not is_right:
        print("wrong answer: too few pulsars, or too many false alarms", file=sys.stderr)
    return 0 if is_right else 1


if __name__ == "__main__":
    sys.exit(main())
