"""What differs on Windows: paths, files, interrupts and locks. Wine stands in for it."""

import json
import random
import shutil
import signal
import subprocess
import time

import pytest
from builds import has_boinc, program_for, templates_resumed
from faults.rig import CHECKPOINTING, GPU, Rig, pose
from small_task import BANK, Task
from support import BUILD, TESTDATA, periastron, rows_of

WINDOWS = program_for("windows", "periastron")
FOREIGN = "Zażółć 日本語 🔭"
WAPP = TESTDATA / "wapp/sim_3lev.wapp"


def windows(*arguments, **how):
    return periastron(*arguments, program=WINDOWS, **how)


def as_on_windows(path):
    return "Z:" + str(path).replace("/", "\\")


def wait_for(condition, process):
    while not condition():
        assert process.poll() is None
        time.sleep(0.01)


def test_it_needs_only_the_libraries_of_windows():
    program = BUILD / "windows/periastron.exe"
    table = subprocess.check_output(["x86_64-w64-mingw32-objdump", "-p", program], text=True)
    needs = {line.split()[-1].lower() for line in table.splitlines() if "DLL Name:" in line}
    assert (
        {"kernel32.dll"}
        <= needs
        <= {
            f"{name}.dll"
            for name in ["kernel32", "msvcrt", "advapi32", "user32", "shell32", "psapi"]
        }
    )


def test_paths_in_any_script_with_drives_and_backslashes(tmp_path):
    (folder := tmp_path / FOREIGN).mkdir()
    task = Task(folder)
    task.run(output="linux")
    (folder / "in.binary").rename(folder / "données.binary")
    names = {"input": as_on_windows(folder / "données.binary"), "output": f"..\\{FOREIGN}\\结果"}
    (folder / "结果").write_text("Unfinished, and so replaced")
    done = windows(*task.flags("-c", "сохранено", "--checkpoint-interval", 0, **names), cwd=folder)
    assert rows_of(folder / "结果") == rows_of(folder / "linux")
    assert b"\r" not in (folder / "结果").read_bytes() and names["output"] in done.stdout
    assert task.files() == ["bank", "données.binary", "linux", "zaps", "结果"]
    assert "нет: cannot open" in windows(*task.flags("-t", "нет"), cwd=folder, expect=3).stderr


@pytest.mark.parametrize("output", ["BANK", ".\\bank", "NUL"])
def test_an_input_or_a_device_is_not_overwritten_under_another_spelling(tmp_path, output):
    task = Task(tmp_path)
    done = windows(*task.flags("--overwrite", output=output), cwd=tmp_path, expect=None)
    assert done.returncode in (3, 4) and (tmp_path / "bank").read_text() == BANK


def test_ctrl_c_saves_a_checkpoint(tmp_path):
    """Wine turns SIGINT into the console's event."""
    task = Task(tmp_path)
    task.write("bank", BANK * 300_000)
    command = [WINDOWS, *task.flags("-c", "saved", "--nthreads", 1)]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as search:
        next(line for line in search.stderr if "Engine:" in line)
        search.send_signal(signal.SIGINT)
        search.communicate()
    assert search.returncode == 130
    assert task.files() == ["bank", "in.binary", "saved", "zaps"]


@pytest.mark.parametrize("n_kills", [12, pytest.param(150, marks=pytest.mark.long)])
def test_kills_at_random_moments_lose_nothing(tmp_path, n_kills):
    generator = random.Random(n_kills)
    rig = Rig(tmp_path, n_templates=200, n_pairs=2, flags=["-W", "-l", "zaps"])
    span_s, reached = 0.3, (0, 0)
    while n_kills > 0:
        n_done = sum(output.exists() for output in rig.outputs)
        engine = generator.choice(["cpu", "cpu", "opencl"])
        process = rig.start({}, "--engine", engine, *CHECKPOINTING, program=WINDOWS)
        log = ""
        if generator.random() < 0.8:  # From here on there is work to lose.
            while "Engine:" not in log and (line := process.stderr.readline()):
                log += line
        time.sleep(generator.uniform(0, span_s))
        process.kill()
        exit_code = rig.wait(process)
        assert "damaged" not in log + rig.log and "[ERROR]" not in log + rig.log, log + rig.log
        if "Resuming" in log:
            assert (n_done, templates_resumed(log)) >= reached
            reached = n_done, templates_resumed(log)
        if exit_code == -signal.SIGKILL:
            n_kills -= 1
        else:
            rig.check_rows(exit_code)
            rig.clear()
            span_s, reached = 0.8 * span_s, (0, 0)
    rig.check_rows(rig.wait(rig.start({}, "--engine", "cpu", *CHECKPOINTING, program=WINDOWS)))


@pytest.mark.parametrize("device", [pose(type=GPU, memory=1 << 16), {"FAULT_ROOM": "65536"}])
def test_a_device_that_is_too_small_falls_back_to_the_cpu(tmp_path, device):
    """One says how small it is; the other only refuses buffers."""
    rig = Rig(tmp_path)
    rig.check_rows(rig.wait(rig.start(device, program=WINDOWS)))
    assert rig.fell_back("memory"), rig.log


def test_a_build_without_boinc_says_so(tmp_path):
    assert ("without BOINC" in windows("--version").stdout) != has_boinc("windows")
    if not has_boinc("windows"):
        task = Task(tmp_path)
        task.write("init_data.xml", "<app_init_data>\n</app_init_data>\n")
        assert "without BOINC" in windows(*task.flags(), cwd=tmp_path, expect=5).stderr


def test_info_reads_each_format_as_on_linux(tmp_path):
    shutil.copy(TESTDATA.parent / "tests/fuzz/seeds/psrfits/lost_row", tmp_path / "é.fits")
    for path in [WAPP, tmp_path / "é.fits", TESTDATA / "five/input.bin4"]:
        ours = json.loads(windows("info", "--json", as_on_windows(path)).stdout)
        theirs = json.loads(periastron("info", "--json", path).stdout)
        assert json.dumps(ours).replace(json.dumps(as_on_windows(path)), json.dumps(str(path))) == (
            json.dumps(theirs)
        )


def test_the_astronomers_steps_give_what_they_give_on_linux(tmp_path):
    steps = [
        "simulate --spin 43.7 --dm 42 --snr 40 --duration 8 --channels 32 -o ż.fil",
        "dedisperse ż.fil --dm 34:50:8 --format presto -o séries/a/b",
        "bank --duration 100 --f0 50 -o orbits.bank",
        "search -i séries/a/b/ż_DM42.00.dat -t orbits.bank -f 100 -o séries/ż.cand --engine cpu",
        "sift séries/ż.cand",
        "fold ż.fil --result séries/ż.cand -o pulsar",
    ]
    seen = []
    for platform in ("linux", "windows"):
        (folder := tmp_path / platform).mkdir()
        program = program_for(platform, "periastron")
        printed = [periastron(*step.split(), cwd=folder, program=program).stdout for step in steps]
        names = sorted(path.relative_to(folder) for path in folder.rglob("*"))
        seen.append((printed[-2], names, rows_of(folder / "séries/ż.cand")))
    assert seen[0] == seen[1] and "43.7" in seen[0][0]


def test_a_survey_finds_the_same_sources(tmp_path):
    flags = ["survey", WAPP, "--dm", "0:150", "--engine", "cpu", "-o"]
    periastron(*flags, tmp_path / "linux")
    windows(*flags, as_on_windows(tmp_path / FOREIGN) + "\\")
    ours, theirs = (
        sorted(path.relative_to(tmp_path / name) for path in (tmp_path / name).rglob("*"))
        for name in (FOREIGN, "linux")
    )
    assert ours == theirs
    results = [name for name in ours if name.suffix == ".cand"]
    assert results
    for name in results:
        assert rows_of(tmp_path / FOREIGN / name) == rows_of(tmp_path / "linux" / name)


def test_a_folder_is_one_surveys_until_that_is_killed(tmp_path):
    flags = ["survey", WAPP, "--dm", "0:150", "--engine", "cpu", "-o", tmp_path]
    with subprocess.Popen([WINDOWS, *flags], stderr=subprocess.DEVNULL) as first:
        try:
            wait_for(lambda: len(list(tmp_path.iterdir())) > 1, first)
            first.send_signal(signal.SIGSTOP)
            assert "another run is using" in windows(*flags, expect=3).stderr
        finally:
            first.kill()
    windows(*flags)
    assert not list(tmp_path.glob(".*"))
