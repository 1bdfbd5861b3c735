"""The program's side of BOINC, against a stand-in client that speaks through shared memory.

tests/boinc has the tests with the real client.
"""

import math
import mmap
import os
import re
import subprocess
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest
from small_task import BANK, Task
from support import PROGRAM, rows_of

CHANNEL_BYTES = 1024
CONTROL, STATUS = 0, 5 * CHANNEL_BYTES
ENDLESS_BANK = BANK * 300_000


def wait_for(condition):
    """Patient, since the machine may be busy; returns the condition's first true value."""
    deadline = time.monotonic() + 60
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value


class Client:
    """A project folder with a small task, and a slot whose logical names lead to it."""

    def __init__(self, folder):
        (folder / "project").mkdir()
        self.task = Task(folder / "project")
        self.slot = folder / "slot"
        self.slot.mkdir()
        links = {"in": "in.binary", "out": "out", "out2": "out2", "bank": "bank"}
        for logical, real in links.items():
            (self.slot / logical).write_text(f"<soft_link>../project/{real}</soft_link>\n")
        with open(self.slot / "boinc_mmap_file", "w+b") as file:
            file.truncate(8 * CHANNEL_BYTES)
            self.channels = mmap.mmap(file.fileno(), 0)
        self.app = None

    def start(self, *flags, settings="", pid=None, command=None):
        (self.slot / "init_data.xml").write_text(
            "<app_init_data>\n<shm_key>-1</shm_key>\n"
            f"<client_pid>{pid or os.getpid()}</client_pid>\n"
            f"<project_dir>{self.task.folder}</project_dir>\n{settings}\n</app_init_data>\n"
        )
        self.channels[:] = bytes(len(self.channels))
        command = command or [PROGRAM, "-i", "in", "-o", "out", "-t", "bank", "-B", "100"]
        self.app = subprocess.Popen([*command, *flags], cwd=self.slot)

    def send(self, message):
        wait_for(lambda: self.channels[CONTROL] == 0)
        text = f"<{message}/>\0".encode()
        self.channels[CONTROL + 1 : CONTROL + 1 + len(text)] = text
        self.channels[CONTROL] = 1

    def next_fraction(self):
        """From the next status message, or 0 if it has none."""
        wait_for(lambda: self.channels[STATUS])
        text = self.channels[STATUS + 1 : STATUS + CHANNEL_BYTES].split(b"\0")[0]
        self.channels[STATUS] = 0
        found = re.search(rb"<fraction_done>(.*)</fraction_done>", text)
        return float(found[1]) if found else 0

    def screensaver(self):
        return (self.slot / "boinc_EinsteinRadio_0").read_bytes().split(b"\0")[0].decode()

    def cpu_ticks(self):
        fields = Path(f"/proc/{self.app.pid}/stat").read_text().rsplit(")")[-1].split()
        return int(fields[11]) + int(fields[12])

    def log(self):
        return (self.slot / "stderr.txt").read_text()

    def ends_with(self, exit_code, finished):
        assert self.app.wait(timeout=60) == exit_code, self.log()
        assert (self.slot / "boinc_finish_called").exists() == finished


@pytest.fixture
def client(tmp_path):
    client = Client(tmp_path)
    yield client
    client.app.kill()
    client.app.wait()


def test_a_bundle_runs_under_its_logical_names(client):
    settings = (
        "<userid>7</userid>\n<hostid>9</hostid>\n<user_name>A&#10;%DONE%</user_name>\n"
        "<host_info>\n<host_cpid>abc</host_cpid>\n</host_info>"
    )
    client.start("-i", "in", "-o", "out2", settings=settings)
    client.ends_with(0, finished=True)
    task = client.task
    task.run(output="by-hand")
    assert rows_of(task.result) == rows_of(task.folder / "out2") == rows_of(task.folder / "by-hand")
    assert task.result.read_text().startswith("% User: 7 (A?%DONE%)\n% Host: 9 (abc)\n")
    assert "soft_link" in (client.slot / "out").read_text()
    assert not list(client.slot.glob("periastron.*"))
    assert "CPU, 1 thread" in client.log()

    text = client.screensaver()
    assert text.startswith("<?xml ")
    assert all(len(re.findall("<[a-z]", line)) <= 1 for line in text.splitlines())
    document = ElementTree.fromstring(text)
    assert " ".join(element.tag for element in document.iter()) == (
        "graphics_info skypos_rac skypos_dec dispersion orb_radius orb_period orb_phase "
        "power_spectrum fraction_done cpu_time update_time boinc_status no_heartbeat suspended "
        "quit_request reread_init_data_file abort_request working_set_size max_working_set_size"
    )
    assert document.findtext("skypos_rac") == f"{math.radians(6.5 * 15):.3f}"
    assert document.findtext("skypos_dec") == f"{math.radians(-0.5):.3f}"
    assert document.findtext("dispersion") == "75.500"
    assert document.findtext("fraction_done") == "1.000"
    assert float(document.findtext("update_time")) == pytest.approx(time.time(), abs=600)
    bars = bytes.fromhex(document.findtext("power_spectrum"))
    assert len(bars) == 40 and bars[20] == 255


@pytest.mark.parametrize(("flags", "exit_code"), [(["-t", "absent"], 3), (["-f", "x"], 4)])
def test_a_failure_reaches_the_client_and_even_a_long_log(client, flags, exit_code):
    (client.slot / "stderr.txt").write_text("From an earlier start\n" * 300)
    client.start(*flags)
    client.ends_with(exit_code, finished=True)
    assert flags[1] in client.log()
    assert "[INFO ]" not in client.log()


def test_suspend_stops_computing_and_quit_saves_a_checkpoint(client):
    client.task.write("bank", ENDLESS_BANK)
    client.start("--nthreads", "2", "-c", "saved")
    wait_for(client.next_fraction)
    client.send("suspend")
    wait_for(lambda: "<suspended>1<" in client.screensaver())

    def is_idle():
        before = client.cpu_ticks()
        time.sleep(0.5)
        return client.cpu_ticks() - before <= 2

    wait_for(is_idle)
    ticks = client.cpu_ticks()
    client.send("resume")
    wait_for(lambda: client.cpu_ticks() > ticks + 10)
    client.send("suspend")
    client.send("quit")
    client.ends_with(0, finished=False)
    assert (client.slot / "saved").exists()
    assert not client.task.result.exists()


def test_progress_counts_pairs_and_survives_a_kill(client):
    client.task.write("bank", ENDLESS_BANK)
    client.task.write("out", "%DONE%\n")
    client.start("-i", "in", "-o", "out2")
    wait_for(lambda: client.next_fraction() > 0.5)
    reached = client.next_fraction()
    client.app.kill()
    client.app.wait()
    client.start("-i", "in", "-o", "out2")
    assert reached <= wait_for(client.next_fraction) < 1
    client.send("abort")
    client.ends_with(194, finished=False)


def test_the_client_sets_the_threads_and_times_the_checkpoints(client):
    client.task.write("bank", ENDLESS_BANK)
    client.start(settings="<ncpus>2.5</ncpus>\n<checkpoint_period>1</checkpoint_period>")
    wait_for((client.slot / "periastron.checkpoint").exists)
    assert client.app.poll() is None
    assert "CPU, 2 threads" in client.log()


def test_a_flag_sets_the_threads_in_spite_of_the_client(client):
    client.task.write("bank", ENDLESS_BANK)
    client.start("--nthreads", "3", settings="<ncpus>2</ncpus>")
    wait_for(lambda: (client.slot / "stderr.txt").exists() and "CPU, " in client.log())
    assert "CPU, 3 threads" in client.log()


def test_quit_is_obeyed_while_the_main_thread_is_stuck(client):
    (client.task.folder / "bank").unlink()
    os.mkfifo(client.task.folder / "bank")
    client.start()
    client.send("quit")
    client.ends_with(0, finished=False)


@pytest.mark.long
def test_a_dead_client_is_noticed(client):
    with subprocess.Popen(["true"]) as gone:
        pass
    client.task.write("bank", ENDLESS_BANK)
    client.start(pid=gone.pid)
    client.ends_with(0, finished=False)
    assert (client.slot / "periastron.checkpoint").exists()
