"""No command replaces its input, and no two runs write one output."""

import os
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager

import pytest
from series_files import simulate
from support import PROGRAM, periastron

SEARCH = "search --engine cpu -t bank"
SURVEY = "survey --engine cpu --no-orbits --fold 0 --overwrite"


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("originals")
    for name in ("x.dat", "w.bin4", "f.fil"):
        simulate(folder / name, samples=4096)
    (folder / "bank").write_text("1000 0 0\n")
    (folder / "zaps").write_text("49 51\n")
    periastron(*SEARCH.split(), "-i", "x.dat", "-o", "result", cwd=folder)
    return folder


@pytest.fixture
def folder(originals, tmp_path):
    return shutil.copytree(originals, tmp_path / "files")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


# A file to give a second name, that name, and a command that would write over it.
CLASHES = [
    ("x.inf", "out", f"{SEARCH} -i x.dat -o out"),
    ("x.dat", "out", f"{SEARCH} -i x.inf -o out"),
    ("w.bin4", "out.partial", f"{SEARCH} -i w.bin4 -o out"),
    ("zaps", "saved.device", f"{SEARCH} -i w.bin4 -W -l zaps -c saved -o out"),
    ("w.bin4", "out", "sift --workunit w.bin4 result -o out"),
    ("result", "out.partial", "sift result --members out"),
    ("result", "out.par", "fold x.dat --result result -o out"),
    ("x.inf", "out.svg", "fold x.dat --frequency 100 -o out"),
    ("x.inf", "out.inf", "simulate --into x.dat -o out.dat"),
    ("x.dat", "out.tim", "simulate --into x.inf -o out.tim"),
    ("f.fil", "out/f_DM2.00.tim", "dedisperse f.fil --dm 0:3:1 --format sigproc -o out"),
    ("f.fil", "out/f_DM0.00.inf", "dedisperse f.fil --dm 0 --format presto -o out"),
    ("zaps", "out/candidates.csv", f"{SURVEY} x.dat -l zaps -o out"),
    ("zaps", "out/survey.bank", f"{SURVEY} x.dat -l zaps -o out"),
    ("bank", "out/survey.txt", "survey --overwrite x.dat -t bank -o out"),
    ("x.inf", "out/results/trial-1.inf", f"{SURVEY} x.dat -o out"),
    ("w.bin4", "out/scratch/batch1_DM0.00.bin4", f"{SURVEY} w.bin4 -o out"),
]


@pytest.mark.parametrize(("name", "alias", "command"), CLASHES)
def test_no_input_is_replaced_under_another_name(folder, name, alias, command):
    name, alias = folder / name, folder / alias
    alias.parent.mkdir(parents=True, exist_ok=True)
    os.link(name, alias)
    before = contents(folder)
    assert "overwritten" in periastron(*command.split(), cwd=folder, expect=4).stderr
    name.unlink()
    name.symlink_to(alias)
    assert "overwritten" in periastron(*command.split(), cwd=folder, expect=4).stderr
    assert contents(folder) == before


@pytest.mark.parametrize(
    "command",
    [
        f"{SEARCH} -i x.dat -o ../files/x.inf",
        f"{SEARCH} -i x.dat -o a -i w.bin4 -o a.partial",
        "sift result -o a --members ./a",
    ],
)
def test_spellings_and_temporary_names_clash_too(folder, command):
    before = contents(folder)
    periastron(*command.split(), cwd=folder, expect=4)
    assert contents(folder) == before


def test_a_link_in_place_of_a_temporary_file_is_not_followed(folder):
    (folder / "out.partial").symlink_to("zaps")
    periastron("sift", "result", "-o", "out", cwd=folder)
    assert (folder / "zaps").read_text() == "49 51\n"


def test_a_survey_may_write_beside_its_input(folder):
    periastron(*SURVEY.split(), "x.dat", "-l", "zaps", "-o", ".", cwd=folder)


def test_half_written_files_in_a_folder_are_passed_over(folder):
    (folder / "series").mkdir()
    shutil.copy(folder / "w.bin4", folder / "series")
    simulate(folder / "other.bin4", samples=4096, seed=2).rename(folder / "series/o.bin4.partial")
    log = periastron(*SURVEY.split(), "series", "-o", "out", cwd=folder).stderr
    assert "passing over series/o.bin4.partial" in log
    (result,) = (folder / "out/results").iterdir()
    shutil.copy(result, f"{result}.partial")
    assert "Results: 1." in periastron("sift", result.parent).stdout


@contextmanager
def stopped_while_writing(folder, command, partial):
    process = subprocess.Popen([PROGRAM, *command.split()], cwd=folder, stdout=subprocess.DEVNULL)
    try:
        while not (folder / partial).exists():
            assert process.poll() is None
            time.sleep(0.001)
        process.send_signal(signal.SIGSTOP)
        yield process
    finally:
        process.kill()
        process.wait()


def test_a_second_run_cannot_write_the_same_file_until_the_first_is_gone(folder):
    with stopped_while_writing(folder, "simulate --samples 4000000 -o s.fil", "s.fil.partial"):
        for command in ("simulate -o s.fil", "sift result -o ../files/s.fil"):
            assert "another run" in periastron(*command.split(), cwd=folder, expect=3).stderr
        simulate(folder / "t.fil", samples=100)
    simulate(folder / "s.fil", samples=100)
    assert not list(folder.glob("*.partial"))


def test_runs_of_dedisperse_share_a_folder_but_no_file(folder):
    simulate(folder / "long.fil", samples=100000)
    command = "dedisperse --engine cpu -o out --name f"
    with stopped_while_writing(
        folder, f"{command} long.fil --dm 0:200:1", "out/f_DM0.00.bin4.partial"
    ) as first:
        second = [*command.split(), "f.fil", "--dm"]
        assert "another run" in periastron(*second, "200:202:1", cwd=folder, expect=3).stderr
        periastron(*second, "200.5:202:1", cwd=folder)
        periastron(*second, 0, "--name", "g", cwd=folder)
        first.send_signal(signal.SIGCONT)
        assert first.wait() == 0
    sizes = [(folder / f"out/f_DM{dm}.00.bin4").stat().st_size for dm in range(201)]
    assert set(sizes) == {1168 + 50000}
