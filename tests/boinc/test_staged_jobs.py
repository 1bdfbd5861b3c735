"""Jobs that search in stages, from the generator to the filed result."""

import shutil

import costs
import pytest
from results import parse_rows
from support import periastron, rows_of

pytestmark = pytest.mark.unsanitized

STAGES = ["--stages", "-f", 200, "--depth", 0.1, "--period", "300:900"]


def test_a_bundle_is_made_validated_and_filed(project):
    (project.folder / "zaps").write_text("59.5 60.5\n")
    flags = [*STAGES, "-W", "-l", project.folder / "zaps"]
    unit = project.add_unit("plain", "a", 10)
    project.add_unit("plain", "b", 20)
    assert "in stages" in project.make_work(*flags, "--credit", 5).stdout
    assert "Created 0 job" in project.make_work(*flags, "--period", "3e2:900.0", "-P", 3).stdout
    (job,) = project.jobs()
    assert [file["open_name"] for file in job["files"]] == ["in0", "in1", "zap"]
    assert job["credit"] == 10

    first, second = project.compute(job), project.compute(job, 1)
    project.validate_pair(job)
    project.script("compare_tolerant", *first, *second)
    project.assimilate(job)
    periastron("-i", unit, "-o", project.folder / "by_hand", *flags, "--engine", "cpu")
    assert rows_of(project.results()[0]) == rows_of(project.folder / "by_hand") != []
    assert "96.31" in periastron("sift", project.results()[0].parent).stdout

    second[0].write_text(first[0].read_text().replace(rows_of(first[0])[-1] + "\n", ""))
    for script in ("compare", "compare_tolerant"):
        project.script(script, *first, *second, expect=1)
    shutil.copy(first[1], second[0])
    assert "its dm is not 10" in project.script("check", *second, expect=1).stderr


def test_rows_that_tie_to_a_thousandth_may_come_in_either_order():
    form = "{:.12f} 1000.000000000000 0.000000000000 0.000000000000 5.1 {} 2"
    assert len(parse_rows([form.format(50, 2.72306), form.format(60, 2.72347)], "upload")) == 2


def test_a_deep_task_gets_a_job_of_its_own_and_can_be_retried(project):
    project.add_unit("plain", "a", 10)
    project.add_unit("plain", "b", 20)
    flags = ["--stages", "--depth", 1000, "--job-minutes", 5]
    project.make_work(*flags)
    job, _ = project.jobs()
    assert [file["open_name"] for file in job["files"]] == ["in0"]
    seconds = 67.1 * costs.STAGED_CORE_S_PER_S * 1000
    assert job["rsc_fpops_est"] / costs.CORE_FLOPS == pytest.approx(seconds, rel=0.01)
    project.script("assimilate", "--error", 2, job["wu_name"], 17, 0)
    assert "Created 1 job" in project.make_work(*flags, "--retry").stdout


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        (["--stages", "-t", "bank"], 2, "not allowed with"),
        (["-t", "bank", "--alpha", 1], 2, "need --stages"),
        (["--stages", "--depth", 2000], 2, "from 0.01 to 1000"),
        (["--stages", "--alpha", "one"], 1, "--alpha: 'one' is not a number"),
        (["--stages", "--period", "900:300"], 1, "--period"),
    ],
)
def test_flags_that_would_fail_on_every_host_are_refused(project, flags, status, message):
    project.add_unit("plain")
    assert message in project.make_work(*flags, expect=status).stderr
    assert not project.jobs()
