"""A survey that has several series on one device at once writes the files of one thread's."""

import fcntl
import re
import signal
import time

import pytest
from rig import FALLBACK, NO_MEMORY, fault
from support import BUILD, periastron, rows_of
from test_beam_faults import BeamRig, write_beam

pytestmark = pytest.mark.unsanitized

N_LANES, N_TRIALS = 4, 9
QUICKLY = ["--period", "660:2700", "-f", "60", "--depth", "0.1", "--fold", "0", "--no-fast-folding"]
DMS = ["--dm", "20:100:10"]
LANE_CALLS = (
    "CreateCommandQueue CreateBuffer EnqueueWriteBuffer EnqueueReadBuffer Flush ReleaseEvent"
)
KERNEL_FAULTS = [("skip", "make_channels"), ("lose", "find_seeds"), ("skip", "tally_series")]


class LaneRig(BeamRig):
    def __init__(self, folder, has_channels):
        self.folder, self.output, self.trace_path = folder, folder / "out", folder / "trace"
        write_beam(folder / "beam.fil")
        if not has_channels:
            making = ["dedisperse", "beam.fil", *DMS, "--format", "sigproc", "--engine", "cpu"]
            periastron(*making, "-o", "series", cwd=folder)
        inputs = ["beam.fil", *DMS] if has_channels else ["series"]
        self.command = ["survey", *inputs, *QUICKLY, "-o", "out"]
        periastron(*self.command, "--engine", "cpu", "--nthreads", 1, cwd=folder)
        self.right_files = self.take_files()
        assert sum(name.startswith("results") for name in self.right_files) >= N_TRIALS
        self.command += ["--nthreads", str(N_LANES)]
        with open(BUILD / "faults.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            self.run({}, "--no-fallback")
        assert not self.warnings and self.engines[0].startswith("OpenCL"), self.log
        self.sound = self.trace

    def midway(self, kind, kernel, **more):
        return fault(kind, kernel, (self.sound.calls[kernel] + 1) // 2, **more)

    def fell_back_once(self, *words):
        return self.fell_back(*words) and self.log.count(FALLBACK) == 1


def n_workers(trace):
    """Each lane has one, and so has the searcher, for the second pass's one trial."""
    return trace.calls["clCreateCommandQueue"] - trace.calls["clCreateContext"]


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    return LaneRig(tmp_path_factory.mktemp("lanes"), has_channels=True)


def test_lanes_share_one_context(rig):
    assert rig.sound.calls["clCreateContext"] == 1 and 2 < n_workers(rig.sound) <= N_LANES + 1


@pytest.mark.long
def test_lanes_build_and_launch_no_more_than_one_thread(rig):
    rig.run({}, "--no-fallback", "--nthreads", 1)
    assert n_workers(rig.trace) == 1
    assert rig.trace.calls["clBuildProgram"] == rig.sound.calls["clBuildProgram"]
    assert rig.trace.calls["find_seeds"] == rig.sound.calls["find_seeds"]


@pytest.mark.long
@pytest.mark.parametrize(("limit_mib", "count"), [(1500, 3), (200, 1)])
def test_a_small_device_has_fewer_lanes(rig, limit_mib, count):
    rig.run({}, "--no-fallback", "--device-memory-limit", limit_mib)
    assert n_workers(rig.trace) == count and max(rig.trace.held) <= limit_mib << 20


def test_a_shortage_costs_lanes_and_not_the_device(rig):
    rig.run(rig.midway("error", "try_offsets", code=NO_MEMORY), "--no-fallback")
    [warning] = rig.warnings
    assert f"going on with {N_LANES // 2} series at a time" in warning


def test_a_wrong_answer_in_one_lane_sends_all_to_the_cpu(rig):
    rig.run(rig.midway("skip", "find_seeds"))
    assert rig.fell_back_once("wrong numbers"), rig.log


@pytest.mark.long
def test_separate_series_are_searched_in_lanes_too(tmp_path):
    rig = LaneRig(tmp_path, has_channels=False)
    test_lanes_share_one_context(rig)
    test_a_shortage_costs_lanes_and_not_the_device(rig)
    test_a_wrong_answer_in_one_lane_sends_all_to_the_cpu(rig)


@pytest.mark.long
def test_lanes_go_on_when_the_host_takes_the_channels(rig):
    rig.run(fault("error", "measure_channels", count=0, code=NO_MEMORY))
    assert "the CPU takes over the channels" in rig.warnings[-1] and FALLBACK not in rig.log
    assert n_workers(rig.trace) > 2


@pytest.mark.long
def test_lanes_go_from_tier_to_tier_and_from_batch_to_batch(tmp_path):
    shape = ["--samples", 2**16, "--sample-time-us", 128, "--channels", 64]
    periastron("simulate", "--spin", 31, "--snr", 30, "--dm", 60, *shape, "-o", tmp_path / "a.fil")
    command = ["survey", "a.fil", "--dm", "0:300:7", *QUICKLY, "--depth", 0.01, "--no-fallback"]
    files = {}
    for engine in ("cpu", "opencl"):
        log = periastron(*command, "--engine", engine, "--nthreads", 2, "-o", engine, cwd=tmp_path)
        assert log.stderr.count("Plan: DM") > 1 and "WARN" not in log.stderr
        files[engine] = [rows_of(path) for path in sorted(tmp_path.glob(f"{engine}/results/*"))]
    assert files["cpu"] == files["opencl"] and len(files["cpu"]) > 40


@pytest.mark.long
def test_a_lasting_shortage_ends_on_the_cpu(rig):
    rig.run(fault("error", "find_seeds", count=0, code=NO_MEMORY))
    assert re.findall(r"with (\d+) series", rig.log) == ["2", "1"] and rig.fell_back_once()


@pytest.mark.long
@pytest.mark.parametrize("kind", ["hang", "stall"])
def test_a_hang_holds_up_no_lane_for_good(rig, kind):
    rig.run(rig.midway(kind, "try_offsets") | {"PERIASTRON_DEVICE_DEADLINE": "2"})
    assert rig.fell_back_once("the driver hangs"), rig.log


@pytest.mark.long
def test_without_fallback_a_fault_ends_the_survey_and_the_next_run_goes_on(rig):
    assert rig.attempt(rig.midway("lose", "try_offsets"), "--no-fallback") not in (0, 4)
    assert "--no-fallback forbids" in rig.log
    rig.run({}, "--no-fallback")


@pytest.mark.long
def test_a_stopped_survey_keeps_what_its_lanes_have_finished(rig):
    process = rig.start(fault("freeze", "find_seeds"))
    while process.poll() is None and not is_frozen(process.pid):
        time.sleep(0.01)
    process.send_signal(signal.SIGTERM)
    process.send_signal(signal.SIGCONT)
    assert rig.wait(process) != 0 and not (rig.output / "index.html").exists()
    n_kept = len(list(rig.output.glob("results/*.cand")))
    rig.run({}, "--no-fallback")
    assert n_kept > 0 and f"Resuming: {n_kept} of {N_TRIALS} trials" in rig.log


def is_frozen(pid):
    with open(f"/proc/{pid}/stat") as facts:
        return facts.read().rpartition(")")[2].split()[0] == "T"


@pytest.mark.long
def test_any_call_in_a_lane_may_fail(rig):
    cases = [rig.midway("error", f"cl{name}") for name in LANE_CALLS.split()]
    cases += [rig.midway(kind, kernel) for kind, kernel in KERNEL_FAULTS]
    for settings in cases:
        rig.run(settings)
        assert rig.trace.n_faults > 0 and rig.log.count(FALLBACK) <= 1, f"{settings}\n{rig.log}"
