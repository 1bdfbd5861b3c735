"""CI's rule that a skipped test fails, without which the other tests here could go unrun."""

import re
import shutil
import sys

import pytest
from support import ROOT, periastron, processor_lacks

pytestmark = pytest.mark.unsanitized

SKIPPING_TESTS = """
import pytest
from support import shared_file

@pytest.fixture
def tool(): pytest.skip("needs a tool")
def test_fixture(tool): pass
def test_call(): pytest.skip("needs a tool")
@pytest.mark.skipif(True, reason="needs a tool")
def test_mark(): pass
@pytest.mark.parametrize("case", [])
def test_no_cases(case): pass
def test_xfail(): pytest.xfail("is broken")
def test_shared(): shared_file("absent")
def test_history(): pytest.skip("needs the git history")
def test_avx2(): pytest.skip("the processor lacks avx2")
def test_avx512f(): pytest.skip("the processor lacks avx512f")
"""
NEVER_EXCUSED = {"fixture", "call", "mark", "no_cases", "xfail"}


@pytest.fixture
def project(tmp_path):
    """Our test settings around other tests, with neither history nor outside data."""
    folder = tmp_path / "project"
    (folder / "tests/helpers").mkdir(parents=True)
    for name in ("pyproject.toml", "tests/conftest.py", "tests/helpers/support.py"):
        shutil.copy(ROOT / name, folder / name)
    (folder / "tests/test_skipping.py").write_text(SKIPPING_TESTS)
    return folder


def failures(project, *flags, strict="1", expect=1):
    settings = {"PERIASTRON_STRICT_SKIPS": strict}
    how = {"program": sys.executable, "cwd": project, "env": settings, "expect": expect}
    report = periastron("-m", "pytest", "-rfE", *flags, **how).stdout
    return set(re.findall(r"^(?:FAILED|ERROR) \S*test_(\w+)", report, re.MULTILINE))


def present_instruction_sets():
    return {name for name in ("avx2", "avx512f") if not processor_lacks(name)}


def test_only_a_true_excuse_lets_a_test_skip(project):
    assert failures(project) == NEVER_EXCUSED | present_instruction_sets()


def test_false_excuses_fail_in_a_worker_too(project):
    (project.parent / "shared").mkdir()
    periastron("init", program="git", cwd=project)
    untrue = {"shared", "history"} | present_instruction_sets()
    assert failures(project, "-n", 1) == NEVER_EXCUSED | untrue


def test_a_skipped_module_fails(project):
    (project / "tests/test_module.py").write_text("import pytest\npytest.importorskip('absent')\n")
    assert failures(project, expect=2) == {"module"}


def test_an_expected_failure_alone_fails_the_run(project):
    assert failures(project, "-k", "xfail") == {"xfail"}


def test_outside_ci_any_test_may_skip(project):
    assert failures(project, strict="0", expect=0) == set()
