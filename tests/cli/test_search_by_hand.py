"""Flags, bundles, results and the manners of a search that a person starts."""

import gzip
import os
import pty
import re
import signal
import subprocess
import time
import zlib

import pytest
from small_task import BANK, SPIN_HZ, ZAPS, Task, header, samples
from support import BUILD, PROGRAM, ROOT, periastron, rows_of, shared_file


@pytest.fixture
def task(tmp_path):
    return Task(tmp_path)


def test_result_has_the_original_layout_and_nothing_else_is_left(task):
    before = task.files()
    done = task.run("-c", "checkpoint", "--checkpoint-interval", 0)
    assert task.files() == sorted([*before, "out"])
    layout = [
        r"% User: 0 \(unknown\)",
        r"% Host: 0 \(unknown\)",
        r"% Date: \d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\+00:00",
        r"% Exec: periastron",
        r"% ERP git id: \w+; dm=75.5 duration_s=4.096 padded_duration_s=4.096 start_mjd=57310.25 "
        r"ra_hhmmss=63000 dec_ddmmss=-3000 bins=974 templates=3",
        r"% BOINC rev.: \d+\.\d+\.\d+",
        "",
        r"125\.0{12}( \d+\.\d{12}){3} [\d.]+ [\d.]+ 1(\n.*)*",
        "%DONE%\n",
    ]
    assert re.fullmatch("\n".join(layout), task.result.read_text())
    assert all(re.match(r"\[[\d:]{8}]\[\d+]\[INFO ] ", line) for line in done.stderr.splitlines())
    digest = zlib.crc32("".join(f"{row}\n" for row in rows_of(task.result)).encode())
    assert f"digest {digest:08x}" in done.stderr
    assert re.search(rf"significance\n +{SPIN_HZ:.6f} +8\.000000 ", done.stdout)


def test_long_flags_equal_short_ones_and_the_last_value_counts(task):
    task.run("-f", 300, "-A", 0.5, "-P", 2, "-B", 64, "-W", "-l", "zaps")
    long_flags = """
        --input-file in.binary --output-file long --template-bank-file bank --f0 10 --f0=300
        --false-alarm .5 --padding 2 --box 64 --whitening --zaplist-file zaps --checkpoint-file c
        --engine cpu --nthreads 1 --no-fallback --device 0 --device-memory-limit 192"""
    periastron("search", *long_flags.split(), cwd=task.folder)
    assert rows_of(task.folder / "long") == rows_of(task.result) != []


@pytest.mark.parametrize("flags", ["-f 16000 -P 10", "-B 8193 -W -l zaps", "-A 1", "-B 1 -P 1"])
def test_limits_are_inclusive(task, flags):
    task.run(*flags.split())
    periastron("validate", task.result, task.result)


@pytest.mark.parametrize("flags", ["-A 0", "-f 0"])
def test_a_search_without_candidates_succeeds(task, flags):
    assert "no candidate" in task.run(*flags.split()).stdout
    assert rows_of(task.result) == []


def test_settings_that_leave_no_bin_get_a_warning(task):
    assert (
        "nothing is searched: --box leaves out the 50 bins (12.2 Hz)" in task.run("-f", 12).stderr
    )
    assert "nothing is searched" not in task.run("-f", 13, "--overwrite").stderr


def test_help_version_and_debug(task):
    text = periastron("--help").stdout
    assert all(word in text for word in ["--zaplist-file", "--overwrite", "\n  validate "])
    assert periastron("-h").stdout == text
    assert re.match(r"periastron \d+\.\d+\.\d+ ", periastron("-v").stdout)
    log = task.run("-z").stderr
    assert "\n------> 16384 samples of 250 us" in log
    assert re.search(r"harmonics: 12\.209\d ", log)


def test_only_a_finished_result_is_skipped(task):
    task.run()
    rows, whole = rows_of(task.result), task.result.read_text()
    for unfinished in ["", whole.removesuffix("%DONE%\n")]:
        task.write("out", unfinished)
        task.run()
        assert rows_of(task.result) == rows
    task.write("out", "%DONE%\n")
    assert "skipped" in task.run().stderr
    assert rows_of(task.result) == []
    task.run("--overwrite")
    assert rows_of(task.result) == rows


@pytest.mark.parametrize("where", ["--engine cpu", "--engine auto --nthreads 2"])
def test_bundle_pairs_in_order_and_ends_at_the_first_failure(task, where):
    task.write("b.binary", header(n_samples=12000) + samples(seed=2)[:12000])
    task.run(output="a-alone")
    task.run(input="b.binary", output="b-alone")
    task.write("skipped", "%DONE%\n")
    bundle = "-i absent.binary -i b.binary -i late.binary -i in.binary -o skipped -o b -o c -o d"
    flags = [*bundle.split(), "-c", "checkpoint", *where.split()]
    assert "late.binary" in task.run(*flags, expect=3).stderr
    assert rows_of(task.result) == rows_of(task.folder / "a-alone")
    assert rows_of(task.folder / "b") == rows_of(task.folder / "b-alone") != rows_of(task.result)
    assert not {"c", "d", "checkpoint"} & set(task.files())

    task.write("late.binary", header() + samples())
    task.run(*flags)
    assert rows_of(task.folder / "c") == rows_of(task.folder / "d") == rows_of(task.result)


@pytest.mark.unsanitized
def test_a_long_bundle_has_a_short_log(task):
    log = task.run(*(word for n in range(80) for word in ["-i", "in.binary", "-o", n])).stderr
    assert len(log) < 8000
    assert "All 81 results" in log


def test_depths_and_packings_give_the_same_rows(task):
    values = [(value + 8) % 256 % 16 for value in samples()[:16382]] + [0]
    packed = bytes(high << 4 | low for high, low in zip(values[:-1:2], values[1::2], strict=True))
    top = header(n_samples=len(values))
    task.write("wide.binary", top + bytes(values))
    task.run("-A", 1, input="wide.binary")
    for name, content in {
        "plain.bin4": top + packed,
        "UPPER.BIN4.GZ": gzip.compress(top + packed),
        "two.bin4_0_1": gzip.compress(top) + gzip.compress(packed),
    }.items():
        task.write(name, content)
        task.run("-A", 1, "--overwrite", input=name, output="other")
        assert rows_of(task.folder / "other") == rows_of(task.result) != []


def test_presto_lists_zap_as_their_ranges_do(task):
    task.write("zaps", "124 126\n")
    task.write("list.zaplist", "125 2\n")
    task.run("-A", 1, "-W", "-l", "zaps")
    task.run("-A", 1, "-W", "-l", "list.zaplist", output="other")
    assert rows_of(task.folder / "other") == rows_of(task.result) != []
    assert not rows_of(task.result)[0].startswith("125.0")


def test_ranges_are_read_as_the_original_does_under_prestos_extension_too(task):
    task.write("list.zaplist", ZAPS)
    task.run("-W", "-l", "zaps")
    assert "--zap-format" in task.run("-W", "-l", "list.zaplist", output="other").stderr
    assert rows_of(task.folder / "other") == rows_of(task.result) != []
    task.run("-W", "-l", "list.zaplist", "--zap-format", "zaplist", output="presto")
    assert rows_of(task.folder / "presto") != rows_of(task.result)


def test_a_file_with_channels_needs_a_dm_but_no_zap_list(task):
    raw = shared_file("data/wapp/sim_3lev.wapp")
    task.refuse(4, ["--dm"], input=raw)
    periastron("-i", raw, "--dm", 75, "-W", "-t", "bank", "-o", "out", cwd=task.folder)
    assert float(rows_of(task.result)[0].split()[0]) == pytest.approx(81.3, abs=0.5)
    assert "; dm=75 " in task.result.read_text()


def test_terminal_shows_progress_and_ctrl_c_saves_a_checkpoint(task):
    task.write("bank", BANK * 300_000)
    screen, terminal = pty.openpty()
    command = [PROGRAM, *task.flags("-c", "checkpoint", "--nthreads", 1)]
    with subprocess.Popen(command, cwd=task.folder, stderr=terminal) as search:
        os.close(terminal)
        shown, deadline = b"", time.monotonic() + 60
        while b" left" not in shown and time.monotonic() < deadline:
            shown += os.read(screen, 4096)
        search.send_signal(signal.SIGINT)
    os.close(screen)
    assert re.search(rb"Searching \[[#.]+] +\d+%  [\d:]+ left", shown)
    assert search.returncode == 130
    assert task.files() == ["bank", "checkpoint", "in.binary", "zaps"]


@pytest.mark.unsanitized
def test_installed_program_runs_from_any_folder(task):
    built = os.path.relpath(BUILD, ROOT)
    install = ["make", "-s", "install", f"BUILD={built}", "-o", "all", f"DESTDIR={task.folder}"]
    subprocess.run([*install, "PREFIX=/opt"], cwd=ROOT, check=True)
    periastron(*task.flags(), cwd=task.folder, program=task.folder / "opt/bin/periastron")
    assert float(rows_of(task.result)[0].split()[0]) == SPIN_HZ
