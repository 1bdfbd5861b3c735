"""A project that is set up, signed and upgraded as docs/boinc-operators.md says."""

import shutil
import xml.etree.ElementTree as ET

import pytest
from stand_in_daemons import Work, started
from stand_in_project import from_page, generator_flags, run

pytestmark = pytest.mark.unsanitized

PLAIN = generator_flags("plain")


def new_work(project, *flags):
    project.add_unit("plain")
    assert project.make_work(*PLAIN, *flags).stderr == ""
    (job,) = project.jobs()
    return Work(project, job)


def serve(work, *users):
    """Each asks for work, and uploads the right result."""
    for user in users:
        replica = work.ask(user)
        if replica and replica.number == 0:
            work.project.compute(work.job)
        elif replica:
            shutil.copy(*(work.project.uploads(work.job, n)[0] for n in (0, replica.number)))


def test_nobody_confirms_their_own_result(project):
    work = new_work(project)
    serve(work, "ann", "ann")
    work.validate()
    assert not work.canonical
    serve(work, "bob")
    work.validate()
    assert work.credits() == {"ann": 1, "bob": 1}

    project.edit("config.xml", "per_wu>1<", "per_wu>0<")  # As make_project leaves it.
    assert "one_result_per_user_per_wu is off" in project.make_work(*PLAIN).stderr
    assert project.make_work(*PLAIN, "--quorum", 1).stderr == ""


FAULTS = {
    "killed": "import os; os.kill(os.getpid(), 9)",
    "module missing": "import a_module_that_is_being_upgraded",
    "disk away": "raise SystemExit(3)",
}


def break_once(project, fault):
    """The validator's next start fails."""
    once = "import os\nif not os.path.exists('failed'):\n    open('failed', 'w').close()\n"
    project.edit(
        "bin/periastron.d/validator.py",
        "import argparse\n",
        f"{once}    {fault}\nimport argparse\n",
    )


@pytest.mark.parametrize("fault", FAULTS)
def test_a_passing_failure_of_the_script_costs_no_credit(project, fault):
    work = new_work(project)
    work.wanted = 3  # Two could agree while the third is without a verdict.
    serve(work, "ann", "bob", "cy")
    break_once(project, FAULTS[fault])
    work.validate()
    assert (project.folder / "tmp_host/failed").exists()
    assert work.credits() == {"ann": 1, "bob": 1, "cy": 1}


def test_a_failure_that_lasts_until_the_daemons_stop_costs_one_more_result(project):
    work = new_work(project)
    serve(work, "ann", "bob")
    (project.folder / "stop_daemons").touch()
    break_once(project, FAULTS["killed"])
    work.validate()
    assert [replica.state for replica in work.replicas] == ["inconclusive"] * 2
    serve(work, "cy")
    work.validate()
    assert work.credits() == {"ann": 1, "bob": 1, "cy": 1}


def test_credit_is_the_operators_if_the_validator_is_told(project):
    project.add_unit("plain")
    assert "ignores --credit" in project.make_work(*PLAIN, "--credit", 62.5, "-n").stderr
    project.edit("config.xml", "script_validator ", "script_validator --credit_from_wu ")
    assert "earn nothing" in project.make_work(*PLAIN, "-n").stderr
    work = new_work(project, "--credit", 62.5)
    serve(work, "ann", "bob")
    work.validate()
    assert work.credits() == {"ann": 62.5, "bob": 62.5}


def test_every_daemon_on_the_page_starts_beside_another_apps():
    others = [
        f"<daemon><cmd>{name} --app other</cmd></daemon>"
        for name in ("script_validator", "script_assimilator")
    ]
    blocks = others + from_page("From source", "xml") + from_page("Sizing", "xml")
    daemons = ET.fromstring(f"<all>{''.join(blocks)}</all>").findall("daemon")
    assert len(started(daemons)) == len(daemons) == 6


def follow(commands, project, source):
    """Runs the page's commands in the source's folder, but for those that build."""
    lines = [line for line in commands.splitlines() if not line.startswith(("sudo", "./build"))]
    script = "\n".join(lines).replace("PROJECT", str(project.folder))
    run("sh", "-ec", f'PATH="{project.folder}/bin:$PATH"\n{script}', cwd=source)


def test_an_upgrade_is_signed_and_keeps_the_operators_settings(project, dist, tmp_path):
    shutil.copytree(dist, tmp_path / "build/dist")
    for folder in ("apps", "bin/periastron.d"):  # Their files are links to other tests'.
        shutil.rmtree(project.folder / folder)
    for tool in ("stop", "start", "update_versions"):
        project.install(tool, "")
    project.install("sign_executable", 'md5sum <"$1"')
    project.edit("templates/periastron_in", ">2<", ">3<")
    project.edit("plan_class_spec.xml", "</plan_classes>", "<!-- ours --></plan_classes>")
    for heading in ("Code signing", "Code signing", "Upgrading", "From source"):
        follow(from_page(heading, "sh")[0], project, tmp_path)
    assert new_work(project).job["min_quorum"] == 3
    assert "ours" in (project.folder / "plan_class_spec.xml").read_text()
    versions = list(project.folder.glob("apps/*/*/*/version.xml"))
    assert versions
    for version in versions:
        names = {name.text for name in ET.parse(version).iter("physical_name")}
        assert {path.stem for path in version.parent.glob("*.sig")} == names
