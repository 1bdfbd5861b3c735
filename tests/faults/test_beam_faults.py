"""A device that fails or lies while it cleans, dedisperses or folds a beam changes no file."""

import fcntl
import re
import shutil

import numpy as np
import pytest
from rig import NO_MEMORY, Rig, every_call, fault, some_or_all
from support import BUILD, periastron

N_SAMPLES, N_CHANNELS = 36000, 64
COMMANDS = {
    "dedisperse": ["--dm", "0:300:20", "--format", "sigproc"],
    "survey": ["--dm", "60:460:200", "--no-orbits", "--fold", "1", "-f", "200", "-P", "1"],
}
# The device's buffers that each kernel is given, counted from the first that its stage makes.
WINDOW, SPECTRA, FLAGS, SUMS, SEALS, SCALES, HALF_SUMS = 0, 1, 4, 6, 8, 10, 12
BAND_SUMS = 14
SERIES, SUBBANDS, SHIFTS, TALLY = range(4)
STAGES = {
    "measure_channels": {
        "measure_channels": [SPECTRA, FLAGS, SUMS, SEALS],
        "normalise_spectra": [SPECTRA, SCALES, HALF_SUMS],
        "rewrite_columns": [FLAGS],
        "sum_bands": [BAND_SUMS],
    },
    "sum_subbands": {
        "sum_subbands": [SUBBANDS, SHIFTS],
        "sum_trials": [SERIES, SUBBANDS, SHIFTS, TALLY],
        "probe_trials": [SERIES, SHIFTS, TALLY],
        "tally_series": [SERIES, TALLY],
    },
    "fold_runs": {"fold_runs": [0, 1, 2]},
}
SUBBANDS_BYTES, FOLD_SUMS_BYTES = 24 << 20, 4 * (130 * 33 * 128 + 1)


def write_beam(path):
    """With a burst in every batch, so that each is looked at twice."""
    pulsar = ["--spin", 31, "--snr", 40, "--dm", 60]
    shape = ["--samples", N_SAMPLES, "--sample-time-us", 256, "--channels", N_CHANNELS]
    periastron("simulate", *pulsar, *shape, "-o", path)
    contents = np.fromfile(path, np.uint8)
    spectra = contents[-N_SAMPLES * N_CHANNELS :].reshape(N_SAMPLES, N_CHANNELS)
    for start in range(9000, N_SAMPLES, 13000):
        spectra[start : start + 4] = np.minimum(spectra[start : start + 4], 225) + 30
    contents.tofile(path)


class BeamRig(Rig):
    """One command, whose right files are the CPU's. `sound` is the trace of an undisturbed run."""

    def __init__(self, folder, command, is_in_parts):
        self.folder, self.output, self.trace_path = folder, folder / "out", folder / "trace"
        write_beam(folder / "beam.fil")
        self.command = [command, "beam.fil", *COMMANDS[command], "--nthreads", "1", "-o", "out"]
        assert "in bursts" in periastron(*self.command, "--engine", "cpu", cwd=folder).stderr
        self.right_files = self.take_files()
        assert len(self.right_files) > 3
        if is_in_parts:
            self.command += ["--device-memory-limit", self.least_device_mib()]
        with open(BUILD / "faults.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            self.run({}, "--no-fallback")
        assert not self.warnings, self.log
        self.sound = self.trace
        # With a survey's margins, a part's window can be larger than so small a beam.
        is_short = self.sound.sizes[WINDOW] < 2 * N_SAMPLES * N_CHANNELS
        assert is_in_parts == (is_short or " parts, " in self.log)

    def least_device_mib(self):
        self.run({}, "--device-memory-limit", 16)
        return re.search(r"the channels need (\d+) MiB", self.log)[1]

    def take_files(self):
        files = {
            str(path.relative_to(self.output)): re.sub(rb"% Date: .*", b"", path.read_bytes())
            for path in self.output.rglob("*")
            if path.is_file()
        }
        shutil.rmtree(self.output)
        return files

    def run(self, settings, *flags):
        assert self.attempt(settings, *flags) == 0, f"{settings}\n{self.log}"
        files = self.take_files()
        wrong = [
            name
            for name in files | self.right_files
            if files.get(name) != self.right_files.get(name)
        ]
        assert not wrong, f"{settings}\n{self.log}"
        assert "[ERROR]" not in self.log, f"{settings}\n{self.log}"


def buffers_of_kernels(trace):
    """The window is there for all of them."""
    starts = {"measure_channels": 0, "sum_subbands": trace.sizes.index(SUBBANDS_BYTES) - SUBBANDS}
    if "fold_runs" in trace.kernels:
        starts["fold_runs"] = trace.sizes.index(FOLD_SUMS_BYTES)
    return {
        kernel: [WINDOW, *(start + buffer for buffer in buffers)]
        for stage, start in starts.items()
        for kernel, buffers in STAGES[stage].items()
        if kernel in trace.kernels
    }


def spoilings(trace):
    """Garbled, a negative move would lead PoCL out of its buffers, and so kill the process."""
    shifts = trace.sizes.index(SUBBANDS_BYTES) - SUBBANDS + SHIFTS
    cases = []
    for kernel, buffers in buffers_of_kernels(trace).items():
        n_launches = trace.calls[kernel]
        cases += [fault("skip", kernel, first) for first in range(1, min(n_launches, 8) + 1)]
        # The second fold has buffers of its own.
        for first in [1] if kernel == "fold_runs" else sorted({min(2, n_launches), n_launches}):
            for buffer in buffers:
                kinds = ["zero"] if buffer == shifts else ["zero", "garble"]
                cases += [fault(kind, kernel, first, buffer=buffer) for kind in kinds]
    return cases


def failures(trace):
    cases = []
    for kernel in buffers_of_kernels(trace):
        for first in sorted({1, trace.calls[kernel]}):
            cases += [fault("lose", kernel, first), fault("error", kernel, first)]
            cases += [fault("error", kernel, first, count, code=NO_MEMORY) for count in (1, 0)]
    calls = {}
    for name, k in every_call(trace):
        calls.setdefault(name, []).append(k)
    for name, ks in calls.items():
        cases += [fault("error", name, k) for k in ks[:: len(ks) // 6 + 1]]
    return cases


def sweep(rig, cases):
    n_noticed = 0
    for settings in cases:
        rig.run(settings)
        n_noticed += bool(rig.warnings)
    print(f"{len(cases)} runs gave the right files; {n_noticed} had to be repaired")
    assert n_noticed >= len(cases) // 3


@pytest.fixture(
    scope="module",
    params=[
        pytest.param(("dedisperse", True), id="dedisperse-in-parts"),
        pytest.param(("survey", False), id="survey"),
        pytest.param(("survey", True), id="survey-in-parts", marks=pytest.mark.long),
    ],
)
def rig(request, tmp_path_factory):
    return BeamRig(tmp_path_factory.mktemp("beam"), *request.param)


@some_or_all("choose")
def test_any_buffer_of_a_beam_may_be_spoilt_and_any_kernel_skipped(rig, choose):
    sweep(rig, choose(spoilings(rig.sound), 2))


def test_a_device_that_loses_the_flags_of_a_burst_is_not_believed(rig):
    rig.run(fault("zero", "measure_channels", first=2, buffer=FLAGS))
    assert "not those of the samples asked for" in rig.warnings[0]


@some_or_all("choose")
def test_any_call_for_a_beam_may_fail(rig, choose):
    sweep(rig, choose(failures(rig.sound), 2))
