"""A task under the real BOINC client is suspended, restarted, killed and aborted.

The client takes seconds over each step, so the test holds the task with SIGSTOP until the client
has spoken. The task then cannot finish early, however fast it is or however slow the client.
"""

import os
import random
import re
import resource
import signal
from pathlib import Path

import pytest
from real_client import ABORTED, UPLOADED
from stand_in_project import generator_flags, input_of
from support import periastron, rows_of

pytestmark = pytest.mark.unsanitized

SEARCH_CPU_S = 2.2  # For each of two work units: about three times what the steps let through.
ABORTED_BY_USER = 203


class Task:
    """As seen from its slot."""

    def __init__(self, client, name):
        self.client, self.name = client, name
        self.slot = self.until("a slot", self.find_slot)
        self.fractions = []

    def until(self, what, condition):
        return self.client.wait_for(what, condition, period_s=0.02)

    def find_slot(self):
        facts = self.client.folder.glob("slots/*/init_data.xml")
        return next((path.parent for path in facts if self.name in self.text_of(path)), None)

    @staticmethod
    def text_of(path):
        try:
            return path.read_text(errors="replace")
        except FileNotFoundError:
            return ""

    def log(self):
        return self.text_of(self.slot / "stderr.txt")

    def pids(self):
        """One for each start that has got as far as searching."""
        return list(dict.fromkeys(map(int, re.findall(r"\[(\d+)\]\[INFO \] Engine", self.log()))))

    def shown(self, tag):
        """From the screensaver's data."""
        text = "".join(map(self.text_of, self.slot.glob("boinc_EinsteinRadio_*")))
        return float([*re.findall(f"<{tag}>([0-9.]+)</{tag}>", text), 0][0])

    def fraction_done(self):
        fraction = self.shown("fraction_done")
        self.fractions += [fraction] * (fraction > 0)
        return fraction

    def cpu_ticks(self):
        fields = Path(f"/proc/{self.pids()[-1]}/stat").read_text().rpartition(")")[2].split()
        return int(fields[11]) + int(fields[12])

    def signal(self, number):
        os.kill(self.pids()[-1], number)

    def hold_once(self, what, condition):
        self.until(what, condition)
        self.signal(signal.SIGSTOP)

    def release_once_told(self, order):
        """The channel is a byte that says it is full, and the client's latest message."""
        channel = self.slot / "boinc_mmap_file"

        def is_told():
            message = channel.read_bytes()
            if message[1:].startswith(f"<{order}/>".encode()):
                return True
            # An earlier message that is still unread would keep this one out.
            self.signal(signal.SIGCONT if message[0] else signal.SIGSTOP)
            return False

        self.until(order, is_told)
        self.signal(signal.SIGCONT)

    def let_updates_pass(self, count):
        for _ in range(count):
            last = self.shown("update_time")
            self.until("an update", lambda last=last: self.shown("update_time") > last)


def search_a_long_bank(folder):
    """Sizes a bank to this machine's speed. Returns it and its undisturbed rows."""
    chance = random.Random(2)
    bank, result = folder / "long.bank", folder / "undisturbed.cand"
    n_templates = 150
    while True:
        orbits = (
            f"{chance.uniform(300, 900)} {chance.uniform(0, 0.1)} 1\n" for _ in range(n_templates)
        )
        bank.write_text("".join(orbits))
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        flags = [*generator_flags("five"), "-t", bank, "--engine", "cpu", "--nthreads", 1]
        periastron("-i", input_of("five"), *flags, "-o", result, "--overwrite")
        used_s = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
        if used_s > 0.7 * SEARCH_CPU_S:
            return bank, rows_of(result)
        n_templates = int(n_templates * 1.3 * SEARCH_CPU_S / used_s)


def suspend_and_resume(client, task):
    client.tell("suspend", task.name)
    task.release_once_told("suspend")
    task.until("the suspension", lambda: task.shown("suspended"))

    def is_idle():
        fraction, ticks = task.fraction_done(), task.cpu_ticks()
        task.let_updates_pass(2)
        return task.fraction_done() == fraction and task.cpu_ticks() - ticks <= 3

    task.until("the task to idle", is_idle)
    reached = task.fraction_done()
    assert reached < 1
    client.tell("resume", task.name)
    task.hold_once("more progress", lambda: task.fraction_done() > reached)
    assert len(task.pids()) == 1


def restart_the_client(client, task):
    client.ask("<quit/>")
    task.release_once_told("quit")
    client.wait_until_gone()
    client.start()
    task.hold_once("the second start", lambda: len(task.pids()) == 2 and task.fraction_done())


def test_suspend_restart_kill_and_abort(project, scheduler, client, tmp_path):
    bank, undisturbed = search_a_long_bank(tmp_path)
    project.add_unit("five", "first")
    project.add_unit("five", "second", dm=3)
    project.make_work(*generator_flags("five"), "-t", bank)
    (job,) = project.jobs()
    name = scheduler.send(job, 0, "periastron_cpu")
    client.start()
    task = Task(client, name)
    task.hold_once("progress", task.fraction_done)

    suspend_and_resume(client, task)
    restart_the_client(client, task)
    task.signal(signal.SIGKILL)
    task.hold_once("the third start", lambda: len(task.pids()) == 3 and task.fraction_done())
    assert task.fractions == sorted(task.fractions)
    task.signal(signal.SIGCONT)

    doomed_name = scheduler.send(job, 1, "periastron_cpu")
    client.update()
    doomed = Task(client, doomed_name)
    doomed.hold_once("its start", doomed.pids)
    doomed_process = Path(f"/proc/{doomed.pids()[0]}")
    client.tell("abort", doomed_name)
    doomed.release_once_told("abort")
    finished, aborted = client.wait_for_reports(scheduler, name, doomed_name)

    assert (finished.exit_status, finished.state) == (0, UPLOADED), finished.log
    # Neither later start began again from nothing.
    for start in finished.log.split("] Periastron ")[2:]:
        assert re.search("Resuming from checkpoint .* after [1-9]|is skipped", start), finished.log
    assert finished.log.count("] Periastron ") == 3
    assert [rows_of(upload) for upload in project.uploads(job)] == [undisturbed] * 2
    assert (aborted.exit_status, aborted.state) == (ABORTED_BY_USER, ABORTED), aborted.log
    assert re.search("Stopped after|Stopping for the client", aborted.log), "it had to be killed"
    assert not any(upload.exists() for upload in project.uploads(job, 1))
    client.wait_for("the aborted task to end", lambda: not doomed_process.exists())
