"""Bad input gets its message and exit code, and untidy input the right result."""

import gzip
import math
import os
import resource
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from small_task import BANK, ZAPS, Task, header, samples
from support import PROGRAM, periastron, rows_of

WHOLE = header() + samples()
PACKED = gzip.compress(WHOLE)
ZAPPING = ["-W", "-l", "zaps"]


@pytest.fixture
def task(tmp_path):
    return Task(tmp_path)


def flipped(data, position):
    changed = bytearray(data)
    changed[position] ^= 0x55
    return bytes(changed)


def test_damaged_work_units(task):
    for content, cause in [
        (b"", "empty"),
        (WHOLE[:500], "500 of the header's"),
        (WHOLE[:-1], "16383 of its header's 16384 samples"),
        (gzip.compress(WHOLE[:5000]), "cut short"),
        (PACKED[: len(PACKED) // 2], "cut short"),
        (PACKED[:-3], "cut short"),
        (flipped(PACKED, len(PACKED) // 2), "gzip data"),
        (flipped(PACKED, -6), "corrupt"),
        (header(n_samples=2**26) + samples(), "cut short"),
    ]:
        task.write("in.binary", content)
        task.refuse(3, ["in.binary", cause])


@pytest.mark.parametrize(
    ("field", "words", "values"),
    [
        ("n_samples", "sample count", [0, 2**27 + 1, 2**32 - 1]),
        ("scale", "scale", [0, math.nan, math.inf, 1e-300]),
        ("sample_time_us", "sample time", [0, -64, math.nan, 1e-40, 1e300]),
    ],
)
def test_absurd_headers(task, field, words, values):
    for value in values:
        task.write("in.binary", header(**{field: value}) + samples())
        task.refuse(4, ["in.binary", "header", words])


def test_header_values_that_decide_nothing_may_be_wild(task):
    wild = header(dm=math.nan, ra_hhmmss=math.inf, start_mjd=1.7976931348623157e308)
    task.write("in.binary", wild[:144] + b"\n" * 1024 + samples())
    task.run("-z")
    periastron("validate", task.result, task.result)


def test_bad_bank_lines(task):
    for line, cause in [
        ("1000 0.1", "phase is missing"),
        ("1000,,1", "radius is missing"),
        ("1000 0.1x 1", "'0.1x'"),
        ("period radius phase", "'period'"),
        ("#DIV/0!,0,0", "'#DIV/0!'"),
        ("nan 0 0", "not a finite number"),
        ("1000 1e999 0", "not a finite number"),
        ("0 0.1 1", "period is zero"),
        ("-700 0.1 1", "period is below"),
        ("1e39 0.1 1", "too large"),
        ("1e30 1e25 1", "radius is beyond"),
        ("1000 0.1 1e30", "phase is beyond"),
        ("10 5 1", "light"),
        ("700,5 0,125 1,5", "decimal comma"),
        ("700;0;1,5", "decimal comma"),
        ('"700,5","0","1"', "decimal comma"),
        ("1,700.5 0.1 1", "thousands"),
        ("1000 0 0\0", "NUL"),
        ("1000 0 0 " + "x" * 70000, "longer than"),
    ]:
        task.write("bank", f"1000 0 0\r\n\r\n{line}\r\n700 0 0\r\n")
        task.refuse(4, ["bank: line 3", cause])


def test_bad_starts_of_banks(task):
    for content, cause in [
        ("", "no template"),
        ("some words\n", "no row of numbers"),
        ("Period,Phase,Radius\n" + BANK, "wrong order"),
        ("l000 0.1 1\n" + BANK, "line 1"),
        ("nan nan nan\n" + BANK, "line 1"),
        (BANK.encode("utf-16"), "UTF-16"),
    ]:
        task.write("bank", content)
        task.refuse(4, ["bank", cause])


def test_tables_as_people_save_them(task):
    task.run("-A", 1, *ZAPPING, output="clean")
    for untidy in [
        lambda text: "\ufeff" + text.replace("\n", "\r\n").rstrip(),
        lambda text: text.replace("\n", "\r").replace(" ", "\t"),
        lambda text: "Survey of 2015\nfirst,second\n" + text.replace(" ", ",") + ",,\n",
        lambda text: "# a note\n\n" + text.replace(" ", " ; ").replace("\n", " # why\n\n"),
        lambda text: "  " + text.replace(" ", ", ").replace("\n", ", 7, more words\n"),
        lambda text: '"' + text.replace(" ", '","').replace("\n", '"\n"')[:-1],
    ]:
        task.write("bank", untidy(BANK))
        task.write("zaps", untidy(ZAPS))
        task.run("-A", 1, *ZAPPING, "--overwrite")
        assert rows_of(task.result) == rows_of(task.folder / "clean")


def test_zap_lists(task):
    task.refuse(2, ["absent", "cannot open"], "-W", "-l", "absent")
    task.refuse(2, ["zap list"], "-W")
    task.write("zaps", "50 51\n61 59\n")
    task.refuse(4, ["zaps: line 2", "reversed"], *ZAPPING)
    task.write("zaps", "")
    task.run(*ZAPPING, output="unzapped")
    task.write("zaps", "5000 6000\n-20 -10\n1e30 1e300\n")
    task.run(*ZAPPING)
    assert rows_of(task.result) == rows_of(task.folder / "unzapped") != []


@pytest.mark.parametrize("flags", [[], ["-W", "-l", os.devnull]])
def test_a_constant_series_has_no_candidates(task, flags):
    task.write("in.binary", header() + bytes([5]) * 16384)
    task.run(*flags)
    assert rows_of(task.result) == []


def test_extreme_but_allowed_values_give_a_readable_result(task):
    task.write("bank", "0.001 0.00015 10000\n3e38 100000 -1\n700000 100000 2\n1000 0 0\n")
    for sample_time_us, scale in [(0.0011, 1e-30), (9.9e8, -1e30), (250, 8)]:
        task.write("in.binary", header(sample_time_us=sample_time_us, scale=scale) + samples())
        task.run("--overwrite")
        periastron("validate", "--identical", task.result, task.result)


def test_bad_flags(task):
    for flags, cause in [
        ("-f 16001", "--f0"),
        ("-f 4OO", "'4OO'"),
        ("-A 1.1", "--false-alarm"),
        ("-A nan", "--false-alarm"),
        ("-P 0.9", "--padding"),
        ("-B 250001", "--box"),
        ("-B 8194", "8193 bins"),
        ("-D -1", "--device"),
        ("--nthreads yes", "--nthreads"),
        ("--engine cuda", "--engine"),
        ("--device-memory-limit 0", "--device-memory-limit"),
        ("--checkpoint-interval -1", "--checkpoint-interval"),
        ("-x", "-x"),
        ("--colour", "--colour"),
        ("-t", "needs a value"),
        ("stray", "stray"),
        ("-i in.binary", "-o"),
    ]:
        task.refuse(4, [cause], *flags.split())
    assert "-i" in periastron(expect=4).stderr
    assert "-t" in periastron("-i", "a.bin4", "-o", "b", expect=4).stderr


def test_files_that_cannot_be_used(task):
    task.write("notes.txt", "Nothing that a telescope writes.\n")
    (task.folder / "folder.bin4").mkdir()
    task.refuse(2, ["notes.txt"], input="notes.txt")
    task.refuse(3, ["absent.bin4"], input="absent.bin4")
    task.refuse(3, ["folder.bin4"], input="folder.bin4")
    task.refuse(3, ["absent"], "-t", "absent")
    task.refuse(3, ["absent/out"], output="absent/out")
    task.refuse(3, ["folder.bin4"], output="folder.bin4")
    task.refuse(3, ["absent/c"], "-c", "absent/c")


def test_no_input_is_overwritten(task):
    os.link(task.folder / "zaps", task.folder / "alias")
    task.refuse(4, ["also an input"], output="./in.binary")
    task.refuse(4, ["also the template bank"], "-c", "bank")
    task.refuse(4, ["also the zap list"], *ZAPPING, output="alias")
    task.refuse(4, ["also a result"], "-c", task.folder / "out")
    task.refuse(4, ["also a result"], "-i", "in.binary", "-o", "./out")


def test_a_full_disk_leaves_the_old_result(task):
    task.write("out", "%DONE%\n")
    before = task.files()
    done = subprocess.run(
        [PROGRAM, *task.flags("--overwrite")],
        cwd=task.folder,
        capture_output=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
    )
    assert done.returncode == 3
    assert b"out: cannot write" in done.stderr
    assert task.files() == before
    assert task.result.read_text() == "%DONE%\n"


@pytest.mark.unsanitized
def test_an_unwritable_folder_is_found_before_the_search():
    # Root may write anywhere, so it runs a copy of the program as nobody, where nobody can get.
    with tempfile.TemporaryDirectory() as name:
        task = Task(Path(name))
        program = shutil.copy(PROGRAM, name)
        task.folder.chmod(0o555)
        done = subprocess.run(
            [program, *task.flags()],
            cwd=name,
            capture_output=True,
            user=65534 if os.geteuid() == 0 else None,
        )
    assert done.returncode == 3
    assert b"out: cannot write: Permission denied" in done.stderr
    assert b"Searching" not in done.stderr


@pytest.mark.long
def test_the_limit_of_templates(task):
    task.write("bank", "9 0 0\n" * (2**24 + 1))
    task.refuse(4, [f"line {2**24 + 1}", "limit"])
