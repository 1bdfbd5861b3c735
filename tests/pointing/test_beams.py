"""`beams`, on small simulated ones. Its two devices are PoCL's."""

import re
import shutil
import signal
import subprocess

import numpy as np
import pytest
from faults.rig import LAYER, fault, host_fault
from pulsar_data import Pulsar, write_channels
from support import BUILD, PROGRAM, UNDER_TSAN, built_with_tsan, periastron
from survey_folders import table_of

MHZ = np.linspace(1500, 1200, 8)
FLAGS = ["--dm", "30:50:10", "--no-orbits", "--no-fast-folding", "--fold", 1, "-f", 100]
TWO_DEVICES = {"POCL_DEVICES": "basic pthread"}
ON_BOTH = ["--devices", "0,1", "--lanes", 1]
REPORT = ["index.html", "candidates.csv", "beams.csv"]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Four beams, of which two see the pulsar."""
    folder = tmp_path_factory.mktemp("data")
    for n, snr in enumerate([12, 25, 0, 0]):
        spectra = Pulsar(37.3, dm=40, snr=snr).observe(8192, 1e-3, MHZ, seed=n)
        keys = {"nbeams": 4, "ibeam": n, "src_raj": 60000.0, "src_dej": 200000.0 + 300 * n}
        write_channels(folder / f"{n}.fil", spectra, 1e-3, MHZ, **keys)
    return folder


@pytest.fixture(scope="module")
def whole(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    periastron("beams", data, *FLAGS, "--devices", "none", "--nthreads", 2, "-o", folder)
    return folder


def contents(folder):
    """Results hold the time of their writing."""
    return {
        path.relative_to(folder): re.sub(rb"% Date: .*", b"", path.read_bytes())
        for path in folder.rglob("*")
        if path.is_file() and ".finished" not in path.parts
    }


def places_of(log):
    return re.findall(r"done on (device \d|the CPU)", log)


def test_each_beam_is_a_lone_survey_and_the_report_their_merge(data, whole, tmp_path):
    folders = sorted((whole / "beams").iterdir())
    assert len(folders) == 4
    periastron("survey", data / "1.fil", *FLAGS, "--engine", "cpu", "-o", tmp_path / "lone")
    assert contents(tmp_path / "lone") == contents(folders[1])
    shutil.copytree(whole / "beams", tmp_path / "beams")
    periastron("merge", tmp_path / "beams", "-o", tmp_path)
    assert all((tmp_path / name).read_text() == (whole / name).read_text() for name in REPORT)
    best, *others = table_of(whole / "candidates.csv")
    assert float(best["frequency_hz"]) == pytest.approx(37.3, abs=0.01)
    assert best["beam_names"] == f"{folders[1].name};{folders[0].name}"
    assert (best["flags"], float(best["dec_deg"])) == ("", pytest.approx(20.05))
    assert float(best["fold_snr"]) > 18 and all(float(row["significance"]) < 2 for row in others)
    links = re.findall(r"(?:href|src)='(beams/[^'#]*)", (whole / "index.html").read_text())
    assert any(link.endswith(".svg") for link in links)
    assert all((whole / link).is_file() for link in links)


def test_a_damaged_beam_is_named_and_the_rest_go_on(data, tmp_path):
    inputs, out = shutil.copytree(data, tmp_path / "in"), tmp_path / "in/out"
    (inputs / "2.fil").write_bytes((data / "2.fil").read_bytes()[:90])
    (inputs / "3.fil").write_bytes((data / "3.fil").read_bytes()[:600])
    done = periastron("beams", inputs, *FLAGS, "-o", out, expect=3)
    beams = table_of(out / "beams.csv")
    assert [beam["status"] for beam in beams] == ["done", "done", "failed", "failed"]
    assert "2.fil" in beams[3]["reason"] and "37.3" in done.stdout
    for beam in beams[2:]:
        assert beam["beam"] + ": " + beam["reason"].lstrip("'") in done.stderr
        assert beam["beam"] in (out / "index.html").read_text()
    periastron("merge", out / "beams", "-o", out, expect=3)
    assert table_of(out / "beams.csv") == beams

    shutil.copy(data / "3.fil", inputs)
    shutil.copy(data / "2.fil", inputs)
    log = periastron("beams", inputs, *FLAGS, "-o", out).stderr
    assert "2 were finished before" in log and "passing over" not in log
    periastron("merge", out / "beams", "-o", out)


@pytest.mark.unsanitized
def test_a_killed_run_goes_on_without_its_finished_beams(data, whole, tmp_path):
    command = ["beams", data, *FLAGS, "--devices", "none", "--lanes", 1, "-o", tmp_path]
    for operation in range(40, 2000, 40):
        periastron(*command, env=host_fault("kill", operation), expect=-signal.SIGKILL)
        if n_finished := len(list(tmp_path.glob(".finished/*.txt"))):
            break
    assert 0 < n_finished < 4
    assert len(places_of(periastron(*command).stderr)) == 4 - n_finished
    assert contents(tmp_path) == contents(whole)
    assert places_of(periastron(*command).stderr) == []


def test_finished_beams_stand_only_for_the_same_files_and_flags(data, tmp_path):
    path, out = shutil.copy(data / "1.fil", tmp_path), tmp_path / "out"

    def run(*more, expect=0):
        return periastron("beams", path, *FLAGS, *more, "-o", out, expect=expect).stderr

    run()
    page = (out / "index.html").read_text()
    assert "holds another survey" in run("-f", 90, expect=4)
    assert (out / "index.html").read_text() == page
    assert len(places_of(run("--fold", 0))) == 1 and not list(out.rglob("*.svg"))
    with open(path, "r+b") as file:
        file.seek(5000)
        file.write(bytes(8))
    assert "Input checksum" in run("--fold", 0, expect=4)
    assert len(places_of(run("--overwrite"))) == 1


@pytest.mark.unsanitized
@pytest.mark.parametrize("command", ["survey", "beams"])
def test_the_search_in_stages_warns_once_of_a_banks_flags(data, tmp_path, command):
    inputs = data if command == "beams" else data / "1.fil"
    quick = ["--dm", 40, "-f", 10, "--fold", 0, "--no-fast-folding", "--engine", "cpu"]

    def count_warnings(*flags):
        log = periastron(command, inputs, *quick, *flags, "--overwrite", "-o", tmp_path).stderr
        return [log.count(f"{flag} is for -t and --no-orbits") for flag in ("-P", "--kernels")]

    assert count_warnings("--depth", 0.01, "-P", 2) == [1, 0]
    assert count_warnings("--depth", 0.01, "--kernels", "wide") == [0, 1]
    assert count_warnings("--no-orbits", "-P", 2, "--kernels", "wide") == [0, 0]


@pytest.mark.parametrize("name", ["beams.csv", ".finished/list.txt"])
def test_an_input_is_not_written_over(data, tmp_path, name):
    (tmp_path / ".finished").mkdir()
    (tmp_path / name).write_text("49 51\n")
    flags = [*FLAGS, "-l", tmp_path / name, "--overwrite", "-o", tmp_path]
    assert "would be overwritten" in periastron("beams", data, *flags, expect=4).stderr


def test_ctrl_c_stops_all_lanes_and_a_second_run_is_refused(data, tmp_path):
    command = ["beams", data, "--dm", "0:90", "--depth", 1000, "--engine", "cpu", "-o", tmp_path]
    with subprocess.Popen([PROGRAM, *map(str, command)], stderr=subprocess.PIPE, text=True) as run:
        try:
            assert any("Beams: 4" in line for line in run.stderr)
            run.send_signal(signal.SIGSTOP)
            assert "another run" in periastron(*command, expect=3).stderr
        finally:
            run.send_signal(signal.SIGINT)
            run.send_signal(signal.SIGCONT)
        assert "to resume" in run.stderr.read() and run.wait() == 130
    assert not list(tmp_path.rglob("failure.txt"))


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["--devices", "0,,1"], "is not all, none, or numbers"),
        (["--devices", "0,9"], "devices here are 0 to 1"),
        (["--devices", "0", "--engine", "cpu"], "contradict"),
        (["--devices", "0", "-D", "0"], "not both"),
    ],
)
def test_bad_devices(data, tmp_path, flags, complaint):
    out = tmp_path / "out"
    done = periastron("beams", data, *FLAGS, *flags, "-o", out, env=TWO_DEVICES, expect=4)
    assert complaint in done.stderr and not out.exists()


def with_fault(data, folder, settings, *more, expect=0):
    settings = TWO_DEVICES | settings | {"OPENCL_LAYERS": str(LAYER)}
    return periastron(
        "beams", data, *FLAGS, *more, "-o", folder, env=settings, expect=expect
    ).stderr


def test_the_cpu_takes_over_once_every_device_has_failed(data, whole, tmp_path):
    settings = fault("error", "clCreateContext", count=0)
    log = with_fault(data, tmp_path, settings, *ON_BOTH, "--no-fallback", expect=5)
    assert "no device is left" in log and places_of(log) == []
    log = with_fault(data, tmp_path, settings, *ON_BOTH)
    assert places_of(log) == ["the CPU"] * 4 and log.count("gets no more beams") == 2
    assert contents(tmp_path) == contents(whole)


@pytest.mark.long
@pytest.mark.parametrize(
    ("threads", "device_mib", "lanes"), [(2, 4000, 2), (6, 4000, 3), (16, 4000, 4), (16, 1200, 2)]
)
def test_lanes_go_by_the_threads_and_the_memory(data, whole, tmp_path, threads, device_mib, lanes):
    limits = ["--nthreads", threads, "--device-memory-limit", device_mib]
    gpu = {"POSE_MEMORY_KIB": str(8 << 20), "OPENCL_LAYERS": str(BUILD / "shims/pose_as_gpu.so")}
    log = periastron("beams", data, *FLAGS, *limits, "-o", tmp_path, env=gpu).stderr
    assert f"takes {lanes} at once" in log and places_of(log) == ["device 0"] * 4
    assert (tmp_path / "candidates.csv").read_text() == (whole / "candidates.csv").read_text()


@pytest.mark.long
def test_beams_that_fail_side_by_side_count_once_against_the_device(data, whole, tmp_path):
    settings = fault("hang", "clCreateCommandQueue", count=2) | {"PERIASTRON_DEVICE_DEADLINE": "5"}
    on_first = ["--devices", 0, "--lanes", 2]
    with_fault(data, tmp_path / "kernels built", {}, *on_first)
    log = with_fault(data, tmp_path, settings, *on_first)
    assert log.count("device 0 failed") == 2 and "gets no more beams" not in log
    assert sorted(places_of(log)) == ["device 0"] * 2 + ["the CPU"] * 2
    assert (tmp_path / "candidates.csv").read_text() == (whole / "candidates.csv").read_text()


@pytest.mark.long
def test_a_context_that_hangs_in_the_making_stops_no_later_beam(data, tmp_path):
    on_first = ["--devices", 0, "--lanes", 1]
    with_fault(data, tmp_path / "kernels built", {}, *on_first)
    settings = fault("hang", "clCreateContext") | {"PERIASTRON_DEVICE_DEADLINE": "5"}
    assert places_of(with_fault(data, tmp_path, settings, *on_first)) == (
        ["the CPU"] + ["device 0"] * 3
    )


@pytest.mark.long
@pytest.mark.parametrize("lanes", [1, 2])
def test_two_devices_share_the_beams(data, whole, tmp_path, lanes):
    flags = ["--devices", "0,1", "--lanes", lanes]
    log = periastron("beams", data, *FLAGS, *flags, "-o", tmp_path, env=TWO_DEVICES).stderr
    assert set(places_of(log)) == {"device 0", "device 1"} and "failed" not in log
    assert (tmp_path / "candidates.csv").read_text() == (whole / "candidates.csv").read_text()


@pytest.mark.long
@pytest.mark.parametrize("device", [0, 1])
def test_beams_in_stages_may_share_a_device_of_pocls(data, tmp_path, device):
    """Its first would abort at once, and its second now and then, if their kernels ran together."""
    flags = ["--dm", "30:50:10", "--depth", 0.1, "--no-fast-folding", "--fold", 1, "--lanes", 4]
    periastron("beams", data, *flags, "--devices", "none", "-o", tmp_path / "cpu")
    for _ in range(3):
        on_device = [
            "--devices",
            device,
            "--nthreads",
            12,
            "--no-fallback",
            "--overwrite",
            "-o",
            tmp_path,
        ]
        periastron("beams", data, *flags, *on_device, env=TWO_DEVICES)
        assert table_of(tmp_path / "candidates.csv") == table_of(tmp_path / "cpu/candidates.csv")


@pytest.mark.long
@pytest.mark.parametrize("kind", ["lose", "hang"])
def test_a_device_that_fails_in_mid_beam_hands_it_to_the_other(data, whole, tmp_path, kind):
    settings = fault(kind, "clEnqueueNDRangeKernel", first=12, count=0, device="basic")
    if kind == "hang":
        with_fault(data, tmp_path / "kernels built", {}, *ON_BOTH)
        settings["PERIASTRON_DEVICE_DEADLINE"] = "5"
    log = with_fault(data, tmp_path, settings, *ON_BOTH)
    assert "device 0 failed" in log and places_of(log) == ["device 1"] * 4
    assert (tmp_path / "candidates.csv").read_text() == (whole / "candidates.csv").read_text()


@pytest.mark.long
def test_lanes_of_beams_and_of_series_are_clean_under_tsan(data, tmp_path):
    program = built_with_tsan("periastron")
    in_stages = ["--dm", "20:70:10", "--period", "660:2700", "-f", 60, "--depth", 0.1, "--fold", 1]
    for devices in ("none", "0"):
        words = ["beams", data, *in_stages, "--devices", devices, "--lanes", 2, "--nthreads", 6]
        done = periastron(*words, "-o", tmp_path / devices, program=program, env=UNDER_TSAN)
        assert "ThreadSanitizer" not in done.stderr
    assert set(places_of(done.stderr)) == {"device 0"}
    assert contents(tmp_path / "none") == contents(tmp_path / "0")
