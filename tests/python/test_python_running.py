"""Progress, the log, Ctrl-C, threads, processes, and the command."""

import logging
import os
import signal
import subprocess
import threading
from _thread import interrupt_main
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import support

pytestmark = pytest.mark.unsanitized

QUICK = {"sample_time": 1e-3, "no_orbits": True, "fold": 1, "engine": "cpu", "nthreads": 1}
# Far more work than any test waits for.
ENDLESS = {"sample_time": 1e-2, "depth": 30, "engine": "cpu", "nthreads": 1}


def helpers():
    return [thread for thread in threading.enumerate() if thread.name == "periastron"]


def test_callbacks_come_on_the_callers_thread(periastron, series, caplog):
    reports, threads = [], set()

    def note(stage, fraction_done):
        reports.append((stage, fraction_done))
        threads.add(threading.get_ident())

    with caplog.at_level(logging.INFO, "periastron"):
        periastron.search(series, progress=note, **QUICK)
    assert "Searching" in dict(reports) and all(0 <= done <= 1 for _, done in reports)
    assert threads == {record.thread for record in caplog.records} == {threading.get_ident()}
    assert {record.name for record in caplog.records} == {"periastron"}


def test_an_exception_in_progress_stops_a_survey_that_then_resumes(periastron, series, tmp_path):
    def refuse(stage, fraction_done):
        if stage == "Searching":
            raise LookupError(stage)

    with pytest.raises(LookupError, match="Searching"):
        periastron.survey(series, output=tmp_path, progress=refuse, **QUICK)
    assert helpers() == [] and not (tmp_path / "index.html").exists()
    found = periastron.survey(series, output=tmp_path, **QUICK)
    assert found.candidates["frequency_hz"][0] == pytest.approx(29.7, abs=0.02)


@pytest.mark.parametrize(
    "action, kind", [(interrupt_main, KeyboardInterrupt), (lambda: 1 / 0, ZeroDivisionError)]
)
def test_an_exception_in_the_log_stops_the_work(periastron, caplog, monkeypatch, action, kind):
    """Some notebooks and editors interrupt as interrupt_main() does, without a signal."""
    caplog.set_level(logging.INFO, "periastron")
    monkeypatch.setattr(logging.getLogger("periastron"), "filters", [lambda record: action()])
    with pytest.raises(kind):
        periastron.search(np.random.default_rng(1).normal(size=2**17), **ENDLESS)
    assert helpers() == []


def test_ctrl_c_ends_a_script(python):
    lines = f"""
import logging, numpy, periastron
logging.basicConfig(level=logging.INFO)
periastron.search(numpy.random.default_rng(1).normal(size=2**17), **{ENDLESS})
"""
    with python("-c", lines) as script:
        try:
            assert script.stderr.readline().startswith("INFO:periastron:")
            script.send_signal(signal.SIGINT)
            assert script.wait(timeout=60) == -signal.SIGINT
        finally:
            script.kill()
        log = script.stderr.read()
    assert log.endswith("KeyboardInterrupt\n") and log.count("Traceback") == 1


def test_a_driver_leaves_the_scripts_signals_as_they_were(python, beam):
    """Slurm warns a job with SIGUSR1, which the compiler in PoCL would keep for itself."""
    lines = f"""
import pathlib, re, signal, periastron

def ignored():
    return re.search("SigIgn.*", pathlib.Path("/proc/self/status").read_text())[0]

signal.signal(signal.SIGUSR1, lambda *_: print("warned"))
before = ignored()
periastron.search({str(beam)!r}, dm=75, no_orbits=True, fold=1)
signal.raise_signal(signal.SIGUSR1)
print(ignored() == before)
"""
    printed, log = python("-c", lines).communicate()
    assert printed.split() == ["warned", "True"], log


def test_threads_work_at_once_and_agree(periastron, series):
    everyone = threading.Barrier(3, timeout=60)

    def search(_):
        waits = [everyone.wait]
        return periastron.search(series, progress=lambda *_: waits and waits.pop()(), **QUICK)

    with ThreadPoolExecutor(3) as pool:
        tables = {repr(found.candidates) for found in pool.map(search, range(3))}
    assert tables == {repr(periastron.search(series, **QUICK).candidates)}


def test_forked_processes_keep_off_their_parents_driver(python, beam):
    lines = f"""
import multiprocessing, periastron

def search(engine):
    found = periastron.search({str(beam)!r}, dm=75, no_orbits=True, fold=1, engine=engine)
    return repr(found.candidates)

first = search("auto")
with multiprocessing.get_context("fork").Pool(1) as pool:
    assert pool.map_async(search, ["auto", "cpu"]).get(timeout=60) == [first, first]
    pool.apply_async(search, ["opencl"]).get(timeout=60)
"""
    log = python("-c", lines).communicate()[1]
    assert log.count("had opened OpenCL, so it works on the CPU") == 1, log
    assert log.splitlines()[-1].startswith("periastron.Error: This process was forked"), log


def test_the_command_is_the_program(periastron, python):
    version = python("-m", "periastron", "--version").communicate()[0]
    assert version == support.periastron("--version").stdout and periastron.__version__ in version

    refused = python("-m", "periastron", "survey", "--no-such-flag")
    assert "--no-such-flag" in refused.communicate()[1] and refused.returncode == 4


def test_a_closed_pipe_ends_the_command_as_it_does_the_program(python):
    reading, writing = os.pipe()
    os.close(reading)
    direct = subprocess.run([support.PROGRAM, "--help"], stdout=writing, stderr=subprocess.PIPE)
    command = python("-m", "periastron", "--help", stdout=writing)
    os.close(writing)
    assert command.communicate()[1] == direct.stderr.decode()
    assert command.returncode == direct.returncode != 0
