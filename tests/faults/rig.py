"""A small task whose right rows are known, and ways to make its device or its host misbehave."""

import fcntl
import functools
import os
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import pytest
from small_task import Task, header, samples
from support import BUILD, PROGRAM, ROOT, periastron, rows_of

# For the stand-in client, which imports its neighbours by their bare names.
sys.path.append(str(ROOT / "tests" / "cli"))

LAYER = BUILD / "shims" / "faulty_device.so"
MAX_LOG_BYTES = 8192
NO_MEMORY, BUILD_FAILED = -4, -11
READ_ONLY = 4
FALLBACK = "falling back to FFTW on the CPU"
INFO_NAMES = {
    "type": 0x1000,
    "group_size": 0x1004,
    "largest_buffer": 0x1010,
    "memory": 0x101F,
    "local_memory_type": 0x1022,
    "local_memory": 0x1023,
    "name": 0x102B,
    "vendor": 0x102C,
    "driver": 0x102D,
    "profile": 0x102E,
    "version": 0x102F,
    "extensions": 0x1030,
    "doubles": 0x1032,
}
GPU = 4


def fault(kind, call, first=1, count=1, **more):
    """Settings for tests/shims/faulty_device.c."""
    settings = {"kind": kind, "call": call, "first": first, "count": count, **more}
    return {f"FAULT_{name.upper()}": str(value) for name, value in settings.items()}


def host_fault(kind, first, count=1):
    """Settings for tests/shims/faulty_host.c."""
    return {
        "LD_PRELOAD": str(BUILD / "shims" / "faulty_host.so"),
        "HOST_FAULT": kind,
        "HOST_FAULT_FIRST": str(first),
        "HOST_FAULT_COUNT": str(count),
    }


def pose(**facts):
    return {f"FAULT_INFO_{INFO_NAMES[name]:X}": str(value) for name, value in facts.items()}


# So little memory that a launch takes one template, which makes launches countable.
ONE_AT_A_TIME = pose(memory=8 << 20)
CHECKPOINTING = ("-c", "saved", "--checkpoint-interval", "0")
WHITENED = ("-W", "-l", "zaps")  # Only a whitened series is screened in float16.


def bank_text(n_templates):
    generator = random.Random(5)
    return "".join(
        f"{generator.uniform(20, 60):.3f} {generator.uniform(0, 0.1):.4f} "
        f"{generator.uniform(0, 6):.3f}\n"
        for _ in range(n_templates)
    )


@functools.cache
def work_unit(seed, n_samples):
    parts = (samples(100 * part + seed) for part in range(n_samples // 16384))
    return header(n_samples=n_samples) + b"".join(parts)


class Trace:
    """What the layer saw."""

    def __init__(self, path):
        lines = [line.split() for line in path.read_text().splitlines()] if path.exists() else []
        self.calls = Counter(words[1] for words in lines if words[0] == "call")
        self.n_faults = sum(words[0] == "fault" for words in lines)
        buffers = [tuple(map(int, words[1:])) for words in lines if words[0] == "buffer"]
        self.sizes, self.held, self.flags = zip(*buffers, strict=True) if buffers else ((), (), ())
        self.kernels = [name for name in self.calls if not name.startswith("cl")]
        self.inputs = [number for number, flags in enumerate(self.flags) if flags == READ_ONLY]


class Rig(Task):
    """A bundle. The threshold is so low that every template has a part in its rows."""

    def __init__(self, folder, n_templates=12, n_pairs=1, n_samples=16384, flags=(), inputs=()):
        """Without `inputs` it makes n_pairs work units."""
        self.folder = folder
        self.outputs = [folder / f"out{pair}" for pair in range(n_pairs)]
        self.checkpoint, self.journal = folder / "saved", folder / "saved.device"
        self.trace_path = folder / "trace"
        self.write("bank", bank_text(n_templates))
        self.write("zaps", "59.5 60.5\n")
        self.command = ["-t", "bank", "-B", "100", "-A", "0.999", "--nthreads", "1", *flags]
        for pair in range(n_pairs):
            if not inputs:
                self.write(f"in{pair}.binary", work_unit(pair + 1, n_samples))
            self.command += [
                "-i",
                inputs[pair] if inputs else f"in{pair}.binary",
                "-o",
                f"out{pair}",
            ]
        periastron(*self.command, "--engine", "cpu", cwd=folder)
        self.right_rows = self.rows()
        assert all(self.right_rows)
        self.clear()

    def rows(self):
        return [rows_of(output) for output in self.outputs]

    def clear(self):
        for path in [*self.outputs, self.checkpoint, self.journal]:
            path.unlink(missing_ok=True)

    def environment(self, settings):
        layer = {"OPENCL_LAYERS": str(LAYER), "FAULT_TRACE": str(self.trace_path)}
        # On a crowded machine a cold build can outlast the usual deadline.
        patient = {"POCL_MAX_PTHREAD_COUNT": "1", "PERIASTRON_DEVICE_DEADLINE": "1000"}
        return {**os.environ, **layer, **patient, **settings}

    def start(self, settings, *flags, program=PROGRAM):
        self.trace_path.unlink(missing_ok=True)
        return subprocess.Popen(
            [program, *self.command, "--engine", "opencl", *map(str, flags)],
            cwd=self.folder,
            env=self.environment(settings),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
        )

    def wait(self, process):
        try:
            self.log = process.communicate(timeout=1500)[1]
        finally:
            process.kill()
        self.warnings = re.findall(r"\[WARN \] (.*)", self.log)
        self.engines = re.findall(r"Engine: (.*)", self.log)
        self.trace = Trace(self.trace_path)
        return process.returncode

    def attempt(self, settings, *flags):
        """One start, on the device unless the flags say otherwise. Returns its exit code."""
        return self.wait(self.start(settings, *flags))

    def check_rows(self, exit_code, context=""):
        assert exit_code == 0, f"{context}\n{self.log}"
        assert self.rows() == self.right_rows, f"{context}\n{self.log}"

    def search(self, settings, *flags):
        """A start that must end with the right rows and a tidy log. Makes ready for the next."""
        self.check_rows(self.attempt(settings, *flags), settings)
        assert len(self.log) < MAX_LOG_BYTES
        assert all(line.startswith(("[", "------> ")) for line in self.log.splitlines()), self.log
        assert self.log.count(FALLBACK) <= 1 and "[ERROR]" not in self.log, self.log
        assert not self.checkpoint.exists() and not self.journal.exists()
        self.clear()

    def fell_back(self, *words):
        """Whether the last warning says so, with these words, and the CPU took over."""
        said = self.warnings and all(word in self.warnings[-1] for word in (FALLBACK, *words))
        return said and self.engines[-1].startswith("CPU")

    def templates_kept(self):
        return int(re.search(r"(\d+) of \d+ templates are kept", self.log)[1])

    def without(self, library):
        """Settings under which a library cannot be loaded."""
        folder = self.folder / f"without-{library}"
        folder.mkdir(exist_ok=True)
        (folder / library).touch()
        return {"LD_LIBRARY_PATH": str(folder)}


@functools.cache
def sound_trace(*flags, n_templates=12):
    """An undisturbed search on the device. It also fills PoCL's cache, one test at a time."""
    with open(BUILD / "faults.lock", "w") as lock, tempfile.TemporaryDirectory() as folder:
        fcntl.flock(lock, fcntl.LOCK_EX)
        rig = Rig(Path(folder), n_templates)
        rig.search(ONE_AT_A_TIME, "--no-fallback", *flags)
        assert not rig.warnings, rig.log
        return rig.trace


def every_call(trace):
    """Polls are all alike, and their number depends on the machine's load."""
    counts = {name: count for name, count in trace.calls.items() if name.startswith("cl")}
    counts["clGetEventInfo"] = trace.calls["clFlush"]
    return [(name, k) for name, count in counts.items() for k in range(1, count + 1)]


def fail_calls(rig, settings, cases, most_warnings):
    """Each of every_call()'s cases in one of three ways."""
    kinds = [("error", -5), ("error", NO_MEMORY), ("lose", -5)]
    n_faults = 0
    for number, (name, k) in enumerate(cases):
        kind, code = kinds[number % len(kinds)]
        rig.search(settings | fault(kind, name, first=k, code=code))
        n_faults += rig.trace.n_faults
        assert len(rig.warnings) <= most_warnings
    print(f"{n_faults} calls failed, and every result was right")
    assert n_faults >= 0.5 * len(cases)


def some_or_all(name):
    """Runs a sweep twice: a seeded sample among the quick tests, and all of it among the long."""

    def sample(cases, size):
        return random.Random(7).sample(cases, size)

    def everything(cases, size):
        return cases

    whole = pytest.param(everything, id="all", marks=pytest.mark.long)
    return pytest.mark.parametrize(name, [pytest.param(sample, id="some"), whole])
