"""Memory and files that fail: the right rows or a clean error, and nothing leaked or damaged."""

import itertools
import resource
import signal
import subprocess

import pytest
from rig import CHECKPOINTING, GPU, WHITENED, Rig, host_fault, pose, some_or_all, sound_trace
from support import PROGRAM, rows_of

# The sanitizers' allocator takes precedence over a preloaded one.
pytestmark = pytest.mark.unsanitized
ON_THE_CPU = ("--engine", "cpu", *CHECKPOINTING)


@pytest.fixture
def rig(tmp_path):
    return Rig(tmp_path, n_templates=3, n_pairs=2, flags=["-W", "-l", "zaps"])


def attempt(rig, kind, first=0, count=1, flags=ON_THE_CPU, device=None):
    """Returns the exit code, the number of places that could have failed, and the blocks left."""
    report = rig.folder / "report"
    report.write_text("0 0")
    settings = host_fault(kind, first, count) | {"HOST_FAULT_REPORT": str(report)}
    return rig.attempt(settings | (device or {}), *flags), *map(int, report.read_text().split())


def check_outcome(rig, exit_code, error_codes, context):
    """A later start must then finish the task, and find nothing damaged."""
    if exit_code != 0:
        assert exit_code in error_codes and rig.log.count("[ERROR]") == 1, f"{context}\n{rig.log}"
        for output, rows in zip(rig.outputs, rig.right_rows, strict=True):
            assert not output.exists() or rows_of(output) == rows, context
        exit_code = rig.attempt({}, *ON_THE_CPU)
        assert "damaged" not in rig.log, context
    rig.check_rows(exit_code, context)
    rig.clear()


@some_or_all("choose")
@pytest.mark.parametrize(("kind", "error_codes"), [("memory", {1, 2, 3}), ("file", {2, 3})])
def test_any_allocation_or_file_operation_may_fail(rig, kind, error_codes, choose):
    """A bank or zap list that cannot be opened has its own exit code, whatever the cause."""
    _, n_places, n_lasting_blocks = attempt(rig, kind)
    rig.clear()
    assert n_places > 30 and n_lasting_blocks <= 1
    cases = choose(list(itertools.product(range(1, n_places + 1), ["once", "for good"])), 20)
    for first, duration in cases:
        exit_code, _, n_blocks = attempt(rig, kind, first, count=int(duration == "once"))
        context = f"{kind} fails {duration} at {first}"
        assert n_blocks <= n_lasting_blocks, f"{context}\n{rig.log}"
        if duration == "once" and kind == "memory":
            assert not list(rig.folder.glob("*.partial")), context
        check_outcome(rig, exit_code, error_codes, context)
    print(f"{len(cases)} failures of {kind}")


@pytest.mark.long
@pytest.mark.parametrize("device", [{}, pose(type=GPU)], ids=["screening", "whitening too"])
def test_our_allocations_may_fail_beside_a_device(tmp_path, device):
    """The driver's are spared: what it does when one fails is not ours to mend."""
    sound_trace()
    rig = Rig(tmp_path, 3, flags=WHITENED if device else ())
    _, n_places, n_lasting_blocks = attempt(rig, "own memory", flags=CHECKPOINTING, device=device)
    rig.clear()
    for first in range(1, n_places + 1):
        exit_code, _, n_blocks = attempt(
            rig, "own memory", first, flags=CHECKPOINTING, device=device
        )
        # A teardown that is slow is left behind, with its session, guard and kits.
        assert n_blocks <= n_lasting_blocks + 3 + bool(device)
        check_outcome(rig, exit_code, {1}, f"allocation {first}")
    print(f"{n_places} failures of memory")


@some_or_all("choose")
def test_a_kill_between_any_two_file_operations(rig, choose):
    _, n_places, _ = attempt(rig, "kill")
    rig.clear()
    n_kills = 0
    for first in choose(list(range(1, n_places + 1)), 15):
        n_kills += attempt(rig, "kill", first)[0] == -signal.SIGKILL
        rig.check_rows(rig.attempt({}, *ON_THE_CPU), f"killed at {first}")
        assert "damaged" not in rig.log and not list(rig.folder.glob("*.partial"))
        rig.clear()
    print(f"{n_kills} kills")
    assert n_kills >= 10


@pytest.mark.parametrize("room_bytes", [0, 100, 4096, 7000])
def test_a_disk_that_fills_in_the_middle_of_a_file(rig, room_bytes):
    process = subprocess.Popen(
        [PROGRAM, *rig.command, *ON_THE_CPU],
        cwd=rig.folder,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room_bytes, room_bytes)),
    )
    exit_code = rig.wait(process)
    assert not list(rig.folder.glob("*.partial"))
    assert exit_code == 3 or room_bytes > 4096
    check_outcome(rig, exit_code, {3}, room_bytes)
