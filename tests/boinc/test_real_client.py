"""The files of `make dist` under the real BOINC client. Only the server is a stand-in."""

import re
import shutil

import pytest
from real_client import UPLOADED
from stand_in_project import facts_of, generator_flags
from support import BUILD, TESTDATA, periastron, rows_of

pytestmark = pytest.mark.unsanitized


def assert_succeeded(*reports):
    for report in reports:
        assert (report.exit_status, report.state) == (0, UPLOADED), report.log


def assert_equals_reference(result, case):
    reference = TESTDATA / case / "reference.cand"
    periastron("validate", "--tolerance", 1e-4, result, reference)
    named = [[row.split()[:4] + row.split()[6:] for row in rows_of(r)] for r in (result, reference)]
    assert sorted(named[0]) == sorted(named[1])


def posing_gpus(count, **settings):
    layer = str(BUILD / "shims/pose_as_gpu.so")
    return {"OPENCL_LAYERS": layer, "POCL_DEVICES": " ".join(["pthread"] * count), **settings}


def test_the_whole_loop(project, scheduler, client):
    project.add_unit("five", "first")
    project.add_unit("five", "second", dm=12.5)
    project.make_work(*generator_flags("five"))
    (job,) = project.jobs()
    names = [scheduler.send(job, 0, "periastron_cpu"), scheduler.send(job, 1, "periastron_mt")]
    client.start()
    reports = client.wait_for_reports(scheduler, *names)
    assert_succeeded(*reports)
    assert "1 thread" in reports[0].log and "2 threads" in reports[1].log
    project.validate_pair(job)
    project.assimilate(job)
    first, second = project.results()
    assert_equals_reference(first, "five")
    assert rows_of(second) == rows_of(first) and facts_of(second).startswith("dm=12.5 ")
    assert first.read_text().startswith("% User: 7 (Tester)\n% Host: 9 ")


def test_each_task_runs_on_the_gpu_that_it_was_given(project, scheduler, client, tmp_path):
    gpus = posing_gpus(2, POSE_VENDOR="AMD")
    bank = tmp_path / "short.bank"
    bank.write_text("700 0.15 4\n1000 0 0\n")
    # This also compiles the kernels once, for both tasks.
    by_hand = tmp_path / "by_hand.cand"
    periastron("-i", project.add_unit("plain"), "-t", bank, "-o", by_hand, env=gpus)
    project.make_work("-t", bank)
    (job,) = project.jobs()
    classes = ["periastron_opencl_amd"] * 2 + ["periastron_cpu"]
    names = [scheduler.send(job, replica, name) for replica, name in enumerate(classes)]
    client.start(**gpus)
    reports = client.wait_for_reports(scheduler, *names)
    assert_succeeded(*reports)
    given = [re.findall(rf"Assigning ATI instance (\d) to {name}", client.log()) for name in names]
    assert sorted(given) == [[], ["0"], ["1"]], client.log()
    for replica, (report, devices) in enumerate(zip(reports, given, strict=True)):
        # The layer's word for it, and then the task's own, with no other engine after it.
        assert set(re.findall(r"a queue on device (\d)", report.log)) == set(devices), report.log
        (engine,) = re.findall("Engine: (.*)", report.log)
        assert re.findall(r"Posing GPU (\d)", engine) == devices
        assert rows_of(project.uploads(job, replica)[0]) == rows_of(by_hand) != []


def test_a_task_on_too_small_a_gpu_falls_back(project, scheduler, client, dist):
    """On the anonymous platform, to prove the volunteer's two files as well."""
    shutil.copytree(dist / "anonymous", client.project_folder, dirs_exist_ok=True)
    project.add_unit("five")
    project.make_work(*generator_flags("five"))
    (job,) = project.jobs()
    classes = ["periastron_opencl_nvidia", "periastron_cpu"]
    names = [scheduler.send(job, i, name, with_app=False) for i, name in enumerate(classes)]
    client.start(**posing_gpus(1, POSE_MEMORY_KIB="512"))
    on_gpu, on_cpu = client.wait_for_reports(scheduler, *names)
    assert_succeeded(on_gpu, on_cpu)
    assert re.search("memory.*FFTW", on_gpu.log), on_gpu.log
    assert "2 threads" in on_cpu.log
    assert_equals_reference(project.uploads(job)[0], "five")
    project.validate_pair(job)
