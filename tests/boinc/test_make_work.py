"""The work generator, against stand-ins for BOINC's tools."""

import gzip
import struct

import costs
import pytest
from stand_in_project import generator_flags, input_of
from support import TESTDATA

pytestmark = pytest.mark.unsanitized

PLAIN = generator_flags("plain")
BANK = TESTDATA / "plain/templates.bank"


def units_in(project):
    return sorted(sum(f["open_name"].startswith("in") for f in j["files"]) for j in project.jobs())


def snapshot(folder):
    return {
        p: p.stat().st_size
        for p in folder.rglob("*")
        if "__pycache__" not in p.parts and p.is_file()
    }


def test_short_tasks_are_bundled_and_nothing_is_created_twice(project):
    for dm in range(5):
        project.add_unit("plain", f"dm{dm}", dm)
    project.add_unit("plain", "copy", 0)
    before = snapshot(project.folder)
    planned = project.make_work(*PLAIN, "--max-bundle", 3, "--dry-run").stdout
    assert snapshot(project.folder) == before
    made = project.make_work(*PLAIN, "--max-bundle", 3).stdout
    assert made.replace("Created", "Would create") == planned
    assert units_in(project) == [2, 3]
    assert all(job["min_quorum"] == 2 for job in project.jobs())

    for record in project.folder.glob("db/*"):  # As db_purge does.
        record.unlink()
    (project.units / "dm1.binary").rename(project.units / "Renamed Unit.BINARY")
    new = project.add_unit("plain", "a_new_one", 9)
    project.make_work(*PLAIN, "-P", "1", "--job-minutes", 30)
    (job,) = project.jobs()
    assert units_in(project) == [1] and project.staged(job, "in0").read_bytes() == new.read_bytes()
    project.make_work(*PLAIN, "-f", 100)
    assert units_in(project) == [1, 6]


def test_the_operators_terms_reach_every_job_and_beat_the_template(project):
    project.edit("templates/periastron_in", "<min_quorum>", "<batch>1</batch>\n<min_quorum>")
    for dm in range(3):
        project.add_unit("plain", f"dm{dm}", dm)
    terms = ["--quorum", 7, "--credit", 10, "--batch", 12, "--priority", -5]
    project.make_work(*PLAIN, *terms, "--max-bundle", 2)
    assert sorted(job["credit"] for job in project.jobs()) == [10, 20]
    names = ("min_quorum", "target_nresults", "batch", "priority")
    assert {tuple(job[name] for name in names) for job in project.jobs()} == {(7, 7, 12, -5)}


def test_the_parts_of_a_bank_share_the_credit(project):
    jobs = project.split("plain", 3, "--credit", 80)
    assert sorted(job["credit"] for job in jobs) == pytest.approx([26, 26, 28])


def test_the_queue_is_topped_up_to_its_depth(project):
    for dm in range(4):
        project.add_unit("plain", f"dm{dm}", dm)
    flags = [*PLAIN, "--max-bundle", 1, "--queue-depth", 2]
    assert "Would create 2 job" in project.make_work(*flags, "--dry-run").stdout
    for count in (2, 0):
        assert f"unfinished job(s).\nCreated {count} job" in project.make_work(*flags).stdout
    project.script("assimilate", "--error", 16, project.jobs()[0]["wu_name"], 17, 0)
    assert "Created 1 job" in project.make_work(*flags).stdout
    assert "Created 2 job" in project.make_work(*flags, "--retry", "--queue-depth", 9).stdout


@pytest.mark.parametrize(
    "flag",
    ["--quorum=0", "--credit=nan", "--batch=1.5", "--priority=9999999999", "--queue-depth=0"],
)
def test_a_bad_term_is_refused(project, flag):
    assert f"argument {flag.partition('=')[0]}:" in project.make_work(*PLAIN, flag, expect=2).stderr


def test_a_bundle_fits_the_validators_command_line(project):
    project.set_upload_dir("/" + "x" * 600)
    for dm in range(4):
        project.add_unit("plain", f"dm{dm}", dm)
    project.make_work(*PLAIN)
    assert units_in(project) == [1, 3]


def test_a_long_bank_is_split_and_the_shared_work_unit_is_kept(project):
    jobs = project.split("plain", 3)
    parts = [project.staged(job, "bank").read_text().splitlines() for job in jobs]
    assert sorted(map(len, parts)) == [13, 13, 14]
    whole = [" ".join(line.split()) for line in BANK.read_text().splitlines()]
    assert sum(sorted(parts, key=lambda part: whole.index(part[0])), []) == whole
    assert all(job["files"][0]["marks"] == ["no_delete"] for job in jobs)


@pytest.mark.parametrize("reached_the_database", [False, True])
def test_an_interrupted_run_is_finished_by_the_next(project, reached_the_database):
    project.add_unit("plain")
    project.install("create_work", f"{project.create_work if reached_the_database else ''}\nexit 1")
    assert "create_work failed" in project.make_work(*PLAIN, expect=1).stderr
    project.install("create_work", project.create_work)
    project.make_work(*PLAIN)
    assert units_in(project) == [1]
    assert "Created 0 job" in project.make_work(*PLAIN).stdout


def test_tables_as_people_save_them_are_the_same_search(project):
    project.add_unit("plain")
    (project.folder / "clean.zap").write_text("49.5 50.5\n60 61\n")
    (project.folder / "saved.zap").write_bytes(b'% hum\r"49.5";"50.5";mains\r;;\r60;61# too')
    rows = (",".join(line.split()) + ",7" for line in BANK.read_text().splitlines())
    text = "\r\n".join(["\ufeffperiod,radius,phase", "# 50 orbits", "", *rows])
    (project.folder / "saved.csv").write_bytes(text.encode())
    project.make_work("-t", "saved.csv", "-W", "-l", "saved.zap")
    project.make_work("-t", BANK, "-W", "-l", "clean.zap")
    (job,) = project.jobs()
    assert project.staged(job, "zap").read_text() == "49.5 50.5\n60 61\n"


@pytest.mark.parametrize(
    ("bank", "flags", "message"),
    [
        ("700 0.1 1\n0 0.1 1\n", [], "bank: line 2: the period is zero"),
        ("", [], "holds no template"),
        ("700 0.1 1\n", ["-P", 11], "padding"),
        ("700 0.1 1\n", ["-W", "-l", "absent.zap"], "absent.zap"),
        ("700 0.1 1\n", ["-B", 250001], "box"),
    ],
)
def test_a_search_that_would_fail_on_every_host_is_refused(project, bank, flags, message):
    project.add_unit("plain")
    (project.folder / "bank").write_text(bank)
    assert message in project.make_work("-t", "bank", *flags, expect=1).stderr
    assert not project.jobs() and not list(project.folder.glob("download/0/*"))


def test_bad_work_units_are_named_and_left_out(project):
    packed = input_of("plain").read_bytes()
    data = gzip.decompress(packed)
    bad = {
        "empty": (b"", "cut short"),
        "short": (data[:-1], "cut short"),
        "broken": (packed[:-20], "gzip"),
        "no_scale": (data[:112] + struct.pack("<d", 0) + data[120:], "scale"),
        "no_time": (struct.pack("<d", float("nan")) + data[8:], "sample time"),
    }
    for name, (content, _) in bad.items():
        (project.units / f"{name}.binary").write_bytes(content)
    project.add_unit("plain", "sound")
    lines = project.make_work(*PLAIN, expect=1).stderr.splitlines()
    for name, (_, cause) in bad.items():
        assert any(f"{name}.binary" in line and cause in line for line in lines)
    assert units_in(project) == [1]


def test_the_bounds_follow_the_task_and_leave_time_for_a_fallback():
    size = costs.Size(1 << 22, 3 << 22)
    bounds = costs.job_bounds([size], 6662, 3_000_000)
    assert bounds["rsc_fpops_est"] / costs.CORE_FLOPS == pytest.approx(costs.PRODUCTION_TASK_S)
    gpu_flops = bounds["rsc_fpops_est"] / costs.GPU_TASK_S
    assert bounds["rsc_fpops_bound"] / gpu_flops > 10 * costs.PRODUCTION_TASK_S
    threads_mib = costs.HOST_MIB + (costs.MAX_THREADS - 1) * costs.HOST_MIB_PER_FURTHER_THREAD
    assert bounds["rsc_memory_bound"] >= threads_mib * costs.MIB
    tiny = costs.job_bounds([costs.Size(1 << 12, 1 << 12)], 1, 10_000)
    assert tiny["rsc_memory_bound"] >= 400 * costs.MIB  # Room for a GPU's driver.
    larger = costs.job_bounds([costs.Size(1 << 25, 3 << 25)] * 2, 666200, 90_000_000)
    assert larger["rsc_fpops_est"] > 1500 * bounds["rsc_fpops_est"]
    assert larger["rsc_memory_bound"] >= 8 * threads_mib * costs.MIB
    assert larger["rsc_disk_bound"] > 90_000_000
    assert larger["delay_bound"] > 10 * larger["rsc_fpops_est"] / costs.CORE_FLOPS
