"""Where a beam is held, and in how many parts, changes nothing that a survey finds."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from pulsar_data import candidates_of
from series_files import simulate
from support import BUILD, PROGRAM, periastron, rows_of

ON_CPU = ["--engine", "cpu", "--nthreads", 2]
ON_DEVICE = ["--engine", "opencl", "--no-fallback"]
PULSAR = {"spin": 31.7, "dm": 400, "snr": 25, "duty": 0.1}
N_SAMPLES = (1 << 17) + 1001
# Trials of one length, since PoCL takes seconds to compile a search for each.
NEAR_THE_PULSAR = ["--dm", "380:420:10", "--no-orbits", "--fold", 1]
ALL_TIERS = ["--dm", "0:600:25", "--no-orbits", "--fold", 1]


@pytest.fixture(scope="module")
def beam(tmp_path_factory):
    """With a burst across the end of a part, and a channel that goes bad."""
    path = tmp_path_factory.mktemp("beam") / "a.fil"
    simulate(path, samples=N_SAMPLES, sample_time_us=128, channels=64, **PULSAR)
    data = bytearray(path.read_bytes())
    start = len(data) - 64 * N_SAMPLES
    data[start + 64 * 32760 : start + 64 * 32776] = b"\xff" * (64 * 16)
    data[start + 64 * 70000 + 5 : start + 64 * 80000 : 64] = b"\xf0" * 10000
    path.write_bytes(data)
    return path


def survey(beam, folder, *flags):
    """The log, and all that was found: each trial's rows, the table and the ephemerides."""
    log = periastron("survey", beam, *flags, "-o", folder).stderr
    found = {path.name: rows_of(path) for path in folder.glob("results/*.cand")}
    found |= {path.name: path.read_text() for path in folder.glob("candidates/*.par")}
    found["table"] = candidates_of(folder)
    found["record"] = (folder / "survey.txt").read_text()
    assert found["table"][0]["frequency_hz"] == pytest.approx(PULSAR["spin"], abs=0.01)
    assert found["table"][0]["significance"] > 20 and "masked" in log
    return log, found


def least_limit_mib(*arguments):
    """What the refusal of a limit of 1 MiB asks for."""
    log = periastron(*arguments, "--memory-limit", 1, expect=4).stderr
    assert "the limit is 1 MiB" in log and "raise --memory-limit" in log
    return int(re.search(r"need (\d+) MiB of memory", log)[1])


@pytest.fixture(scope="module")
def whole(beam):
    return survey(beam, beam.with_name("whole"), *ALL_TIERS, *ON_CPU)


def test_the_plan_and_an_estimate_come_before_the_work(whole):
    plan, _ = whole[0].split("Dedispersing", 1)
    tiers = re.findall(r"Plan: DM .*: (\d+) trials? of (\d+) us samples.* up to ([\d.]+) Hz", plan)
    assert sum(int(count) for count, _, _ in tiers) == 25
    assert [int(sample_time) for _, sample_time, _ in tiers] == [128, 256, 512, 1024]
    assert float(tiers[0][2]) == 1000 and float(tiers[-1][2]) < 500
    assert "held whole, and read once" in plan
    assert re.search(r"Plan: estimated time \d+ s on the CPU", plan)
    assert re.search(r"Times: reading and masking [\d.]+ s, .* folding [\d.]+ s", whole[0])


def test_downsampled_trials_find_a_pulsar_as_well_as_full_series(beam, whole, tmp_path):
    (best,) = (row for row in whole[1]["table"] if row["significance"] >= 2)
    assert best["dm"] == pytest.approx(PULSAR["dm"], abs=10) and best["flags"] == ""
    periastron("dedisperse", beam, "--dm", "0:600:25", "--format", "presto", "-o", tmp_path / "all")
    periastron("survey", tmp_path / "all", *ALL_TIERS, *ON_CPU, "-o", tmp_path / "out")
    full = candidates_of(tmp_path / "out")[0]
    assert best["significance"] > 0.85 * full["significance"]
    assert best["fold_snr"] > 0.95 * full["fold_snr"]


def test_one_thread_finds_the_same(beam, whole, tmp_path):
    assert survey(beam, tmp_path, *ALL_TIERS, "--engine", "cpu", "--nthreads", 1)[1] == whole[1]


def test_parts_in_the_least_memory_find_the_same(beam, whole, tmp_path):
    limit = least_limit_mib("survey", beam, *ALL_TIERS, *ON_CPU, "-o", tmp_path)
    log, found = survey(beam, tmp_path, *ALL_TIERS, *ON_CPU, "--memory-limit", limit)
    assert re.search(r"held in \d+ parts", log)
    assert found == whole[1]


def test_the_limit_that_a_refusal_asks_for_is_enough_for_many_threads(tmp_path):
    path = simulate(tmp_path / "a.fil", samples=1 << 15, channels=256, **PULSAR)
    flags = [*NEAR_THE_PULSAR, "--engine", "cpu", "--nthreads", 16, "-o", tmp_path / "out"]
    limit = least_limit_mib("survey", path, *flags)
    periastron("survey", path, *flags, "--memory-limit", limit - 1, expect=4)
    periastron("survey", path, *flags, "--memory-limit", limit)


@pytest.mark.unsanitized
@pytest.mark.parametrize("extra_mib", [0, 20])
def test_memory_stays_within_its_limit(beam, tmp_path, extra_mib):
    arguments = ["survey", beam, *ALL_TIERS, "--fold", 8, *ON_CPU, "-o", tmp_path]
    limit = least_limit_mib(*arguments) + extra_mib
    # From a small process, since a child's peak begins at its parent's size.
    script = (
        "import os, sys; child = os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]);"
        "_, status, usage = os.wait4(child, 0); print(usage.ru_maxrss); sys.exit(status > 0)"
    )
    arguments = ["-S", "-c", script, PROGRAM, *arguments, "--memory-limit", limit]
    peak_kib = int(periastron(*arguments, program=sys.executable).stdout.split()[-1])
    assert limit / 2 < peak_kib / 1024 <= limit


@pytest.mark.long
def test_the_default_limit_heeds_what_the_process_is_allowed(tmp_path):
    path = simulate(tmp_path / "a.fil", samples=1 << 20, channels=256, **PULSAR)
    arguments = [PROGRAM, "survey", path, *NEAR_THE_PULSAR, *ON_CPU, "-o", tmp_path / "out"]
    log = periastron("-c", 'ulimit -v 900000; exec "$@"', "sh", *arguments, program="sh").stderr
    assert re.search(r"held in \d+ parts", log)
    assert candidates_of(tmp_path / "out")[0]["significance"] > 20


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    ("line", "folder", "name"),
    [("0::/a/b", "", "memory.max"), ("4:memory:/a/b", "memory", "memory.limit_in_bytes")],
)
def test_the_default_limit_is_half_a_control_groups(
    beam, tmp_path, monkeypatch, line, folder, name
):
    (tmp_path / "proc/self").mkdir(parents=True)
    (tmp_path / "proc/self/cgroup").write_text(f"5:cpu:/c\n{line}\n")
    group = tmp_path / "sys/fs/cgroup" / folder / "a"
    (group / "b").mkdir(parents=True)
    (group / "b" / name).write_text("max\n")
    (group / name).write_text(f"{6 << 20}\n")
    monkeypatch.setenv("LD_PRELOAD", str(BUILD / "shims" / "faulty_host.so"))
    monkeypatch.setenv("HOST_ROOT", str(tmp_path))
    (tmp_path / "bank").write_text("1000 0 0\n")
    flags = ["--dm", 400, "-t", tmp_path / "bank", "-o", tmp_path / "out", *ON_CPU]
    log = periastron("-i", beam, *flags, expect=4).stderr
    assert "the limit is 3 MiB" in log and "--memory-limit" not in log


def test_the_least_memory_is_enough_to_fold_what_was_downsampled(beam, tmp_path):
    flags = ["--dm", "0:400:50", "--no-orbits", "--fold", 8, "--downsample", 3, *ON_CPU]
    limit = least_limit_mib("survey", beam, *flags, "-o", tmp_path / "parts")
    _, found = survey(beam, tmp_path / "parts", *flags, "--memory-limit", limit)
    assert found == survey(beam, tmp_path / "whole", *flags)[1]


@pytest.mark.unsanitized
def test_a_device_finds_the_same_however_little_it_holds(beam, tmp_path):
    _, on_cpu = survey(beam, tmp_path / "cpu", *NEAR_THE_PULSAR, *ON_CPU)

    def log_on_device(name, *flags):
        log, found = survey(beam, tmp_path / name, *NEAR_THE_PULSAR, *ON_DEVICE, *flags)
        assert found == on_cpu and "Engine: OpenCL" in log
        return log

    assert re.search(r"held whole.* of device memory", log_on_device("whole"))
    log = log_on_device("none", "--device-memory-limit", 16)
    assert "the CPU takes over the channels" in log and "of host memory" in log
    limit = re.search(r"the channels need (\d+) MiB of device memory", log)[1]
    log = log_on_device("parts", "--device-memory-limit", limit)
    assert re.search(r"held in \d+ parts.* of device memory", log) and "WARN" not in log


def usage_of(*arguments, **how):
    """The bytes that a run read and wrote."""
    with subprocess.Popen([PROGRAM, *map(str, arguments)], **how) as run:
        os.waitid(os.P_PID, run.pid, os.WEXITED | os.WNOWAIT)
        counts = dict(re.findall(r"(\w+): (\d+)", Path(f"/proc/{run.pid}/io").read_text()))
    assert run.returncode == 0
    return int(counts["rchar"]), int(counts["wchar"])


def readings_of(beam, folder, *flags, largest_buffer=None):
    """How often the beam was read, as the system counts and as the plan said; and the log."""
    layer = {"OPENCL_LAYERS": str(BUILD / "shims" / "faulty_device.so")}
    posing = layer | {"FAULT_INFO_1010": str(largest_buffer)} if largest_buffer else {}
    trace = folder.with_suffix(".log")
    with trace.open("w") as stream:
        n_read, _ = usage_of(
            "survey", beam, *flags, "-o", folder, stderr=stream, env=os.environ | posing
        )
    log = trace.read_text()
    assert "WARN" not in log
    planned = re.search(r"and read (once|about (\d+) times)", log)
    return n_read / beam.stat().st_size, int(planned[2] or 1), log


def results_in(folder):
    return candidates_of(folder), {path.name: rows_of(path) for path in folder.glob("results/*")}


@pytest.mark.unsanitized
def test_trials_of_all_tiers_share_a_reading(beam, whole, tmp_path):
    least = least_limit_mib("survey", beam, *ALL_TIERS, *ON_CPU, "-o", tmp_path / "out")
    # Down to the first limit at which the beam is in parts.
    for limit in range(least + 20, least, -1):
        flags = [*ALL_TIERS, *ON_CPU, "--memory-limit", limit, "--overwrite"]
        n_readings, n_planned, _ = readings_of(beam, tmp_path / "out", *flags)
        if n_planned > 1:
            break
    assert n_planned == 4 <= n_readings - 1 < 4.7  # One more is for the spectrum of the pulsar.
    assert candidates_of(tmp_path / "out") == whole[1]["table"]


@pytest.mark.long
@pytest.mark.unsanitized
def test_a_device_reads_as_seldom_as_its_memory_and_the_hosts_allow(tmp_path):
    """The levels take 128 MiB and the series 75. A driver's own files count as a reading or so."""
    path = simulate(tmp_path / "a.fil", samples=1 << 18, channels=256, **PULSAR | {"dm": 40})
    flags = ["--dm", "0:74:1", "--no-orbits", "--fold", 1, "-f", 100]
    periastron("survey", path, *flags, *ON_CPU, "-o", tmp_path / "cpu")

    def count(name, *limits):
        arguments = [*flags, *ON_DEVICE, *limits]
        n_readings, n_planned, log = readings_of(
            path, tmp_path / name, *arguments, largest_buffer=25 << 20
        )
        assert results_in(tmp_path / name) == results_in(tmp_path / "cpu")
        assert "of device memory" in log
        return n_readings, n_planned

    periastron("survey", path, *flags, *ON_DEVICE, "--dm", "40:41:1", "-o", tmp_path / "cold")
    counts = [
        count("levels"),
        count("raw spectra", "--device-memory-limit", 200),
        count("on the host too", "--device-memory-limit", 125),
        count("on the device only", "--device-memory-limit", 125, "--memory-limit", 200),
    ]
    assert [n_planned for _, n_planned in counts] == [1, 1, 4, 6]
    assert "as raw spectra" in (tmp_path / "raw spectra.log").read_text()
    others = counts[0][0] - 1
    assert others < 0.9
    # In parts, the pulsar costs a reading for its spectrum, and one for a pass without it.
    assert [round(n_readings - others) for n_readings, _ in counts] == [1, 1, 6, 8]


def test_a_limit_too_low_for_a_series_is_refused(tmp_path):
    path = simulate(tmp_path / "a.tim", samples=1 << 17, **PULSAR)
    arguments = ["survey", path, "--no-orbits", *ON_CPU, "-o", tmp_path / "out"]
    limit = least_limit_mib(*arguments)
    periastron(*arguments, "--memory-limit", limit - 1, expect=4)
    periastron(*arguments, "--memory-limit", limit)


@pytest.mark.unsanitized
def test_the_input_is_read_once_and_no_series_is_written(beam, tmp_path):
    n_read, n_written = usage_of("survey", beam, *ALL_TIERS, *ON_CPU, "-o", tmp_path)
    # The file is opened twice, and each time 2 MiB are read in search of its header.
    assert 0 <= n_read - beam.stat().st_size < 5 << 20
    n_kept = sum(path.stat().st_size for path in tmp_path.rglob("*") if path.is_file())
    assert n_kept <= n_written < n_kept + N_SAMPLES // 8
    names = {path.name for path in tmp_path.iterdir()}
    assert names == {"survey.txt", "results", "candidates", "candidates.csv", "index.html"}
    assert sum(path.stat().st_size for path in tmp_path.glob("results/*")) < N_SAMPLES
