"""How quickly a production-size task gives way when the BOINC client asks.

Plays the client through its shared memory, at moments spread from start-up to the final rows.
"""

import argparse
import mmap
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from flags import part_parser

SAMPLE = Path(__file__).resolve().parent.parent / "testdata" / "sample"
CHANNEL_BYTES, N_CHANNELS = 1024, 8
QUIET_S = 0.3
PATIENCE_S = 120


def wait_until(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError("the task did not react")
        time.sleep(0.005)


class Slot:
    """A task's folder. It can be started again after a quit."""

    def __init__(self, folder: Path, options: argparse.Namespace, n_templates: int) -> None:
        self.folder, self.options = folder, options
        folder.mkdir()
        chance = random.Random(1)
        orbits = (
            f"{chance.uniform(660, 2700)} {chance.uniform(0, 0.2)} {chance.uniform(0, 6.28)}\n"
            for _ in range(n_templates)
        )
        (folder / "bank").write_text("".join(orbits))
        flags = (SAMPLE / "flags").read_text().replace("templates.bank", "bank").split()
        self.command = [
            str(options.build.resolve() / "periastron"),
            *(str(SAMPLE / word) if (SAMPLE / word).exists() else word for word in flags),
            *("-o", "out", "-c", "checkpoint"),
        ]

    def start(self, client_pid: int) -> None:
        gpu = f"<gpu_type>{self.options.gpu}</gpu_type>\n" if self.options.gpu else ""
        gpu += "<gpu_device_num>0</gpu_device_num>\n" * bool(gpu)
        gpu += "<gpu_opencl_dev_index>0</gpu_opencl_dev_index>\n" * bool(gpu)
        (self.folder / "init_data.xml").write_text(
            f"<app_init_data>\n<shm_key>-1</shm_key>\n<client_pid>{client_pid}</client_pid>\n"
            f"<checkpoint_period>300</checkpoint_period>\n{gpu}</app_init_data>\n"
        )
        with (self.folder / "boinc_mmap_file").open("w+b") as stream:
            stream.truncate(CHANNEL_BYTES * N_CHANNELS)
            self.channels = mmap.mmap(stream.fileno(), 0)
        self.process = subprocess.Popen(self.command, cwd=self.folder, stdout=subprocess.DEVNULL)
        STARTED.append(self.process)

    def is_over(self) -> bool:
        return self.process.poll() is not None or (self.folder / "out").exists()

    def send(self, order: str) -> None:
        wait_until(lambda: self.channels[0] == 0 or self.is_over())
        message = f"<{order}/>\0".encode()
        self.channels[1 : 1 + len(message)] = message
        self.channels[0] = 1

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def seconds_until_quiet(self) -> float:
        start = busy_at = time.monotonic()
        used = self.cpu_seconds()
        while time.monotonic() - busy_at < QUIET_S and busy_at - start < PATIENCE_S:
            time.sleep(0.01)
            if self.cpu_seconds() - used > 0.015:  # One tick may be the task's polling.
                used, busy_at = self.cpu_seconds(), time.monotonic()
        return busy_at - start

    def seconds_until_exit(self) -> float:
        start = time.monotonic()
        wait_until(lambda: self.process.poll() is not None)
        return time.monotonic() - start

    def rows(self) -> list[str]:
        return (self.folder / "out").read_text().splitlines()[6:]


STARTED: list[subprocess.Popen[bytes]] = []


def time_suspends(slot: Slot) -> list[float]:
    times = []
    slot.start(os.getpid())
    while not slot.is_over():
        slot.send("suspend")
        if slot.process.returncode is None:
            times.append(slot.seconds_until_quiet())
        slot.send("resume")
        time.sleep(0.4)
    return times


def time_quits(slot: Slot) -> list[float]:
    times: list[float] = []
    while True:
        slot.start(os.getpid())
        time.sleep(0.1 + 0.35 * len(times))
        slot.send("quit")
        seconds = slot.seconds_until_exit()
        if slot.process.returncode != 0 or (slot.folder / "out").exists():
            return times
        times.append(seconds)


def time_lost_heartbeat(slot: Slot) -> list[float]:
    """From when BOINC's library notices, which it does every 10 s."""
    client = subprocess.Popen(["true"])
    client.wait()
    slot.start(client.pid)
    log = slot.folder / "stderr.txt"
    wait_until(lambda: log.exists() and "client dead" in log.read_text())
    return [slot.seconds_until_exit()]


def measure(folder: Path, options: argparse.Namespace) -> bool:
    count = 20000 if options.gpu else 100
    by_hand, suspended, quitted = (Slot(folder / name, options, count) for name in "abc")
    orphaned = Slot(folder / "d", options, 30 * count)
    subprocess.run(by_hand.command, cwd=by_hand.folder, capture_output=True, check=True)
    print(f"{'From the client':28}{'times':>6}{'mean (s)':>10}{'worst (s)':>11}{'limit (s)':>11}")
    for name, times, limit_s in (
        ("suspend, until idle", time_suspends(suspended), 1),
        ("quit, until exit", time_quits(quitted), 2),
        ("lost heartbeat, until exit", time_lost_heartbeat(orphaned), 2),
    ):
        mean = sum(times) / len(times)
        print(f"{name:28}{len(times):6}{mean:10.2f}{max(times):11.2f}{limit_s:11}")
    saved = orphaned.process.returncode == 0 and (orphaned.folder / "checkpoint").exists()
    return saved and suspended.rows() == quitted.rows() == by_hand.rows()


def main() -> int:
    parser = part_parser(__doc__)
    parser.add_argument("--gpu", choices=("NVIDIA", "ATI", "intel_gpu"), help="run a GPU task")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        try:
            is_right = measure(Path(folder), options)
        finally:
            for process in STARTED:
                process.kill()
                process.wait()
    if not is_right:
        print("wrong: an interrupted task gave other rows, or left no checkpoint", file=sys.stderr)
    return 0 if is_right else 1


if __name__ == "__main__":
    sys.exit(main())
