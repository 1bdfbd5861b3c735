"""The validator's and the assimilator's scripts, called as BOINC's daemons call them."""

import random
import shutil

import pytest
from project import Refused
from results import join_rows, parse_result, read_result
from stand_in_project import facts_of, from_page, generator_flags, run
from support import BUILD, TESTDATA, case_flags, periastron, rows_of

pytestmark = pytest.mark.unsanitized

PLAIN = generator_flags("plain")
REFERENCE = (TESTDATA / "plain/reference.cand").read_text()
LINES = REFERENCE.splitlines(keepends=True)


@pytest.fixture
def pair(project):
    """A finished bundle of two, and its two replicas' files."""
    project.add_unit("plain", "a", 10)
    project.add_unit("plain", "b", 20)
    project.make_work(*PLAIN)
    (job,) = project.jobs()
    first, second = project.compute(job), project.uploads(job, 1)
    for source, target in zip(first, second, strict=True):
        shutil.copy(source, target)
    return job, first, second


def scale_first_power(path, factor):
    lines = path.read_text().split("\n")
    words = lines[7].split()
    lines[7] = " ".join([*words[:4], f"{float(words[4]) * factor:g}", *words[5:]])
    path.write_text("\n".join(lines))


def test_the_strict_and_the_tolerant_comparison(project, pair):
    job, first, second = pair
    project.validate_pair(job)
    second[1].write_text(REFERENCE)  # The original application's result, a little off.
    scale_first_power(second[1], 1.003)
    project.script("check", *second)
    project.script("compare_tolerant", *second, *first)
    assert "row 1" in project.script("compare", *first, *second, expect=1).stderr
    scale_first_power(second[1], 1.1)
    assert "power" in project.script("compare_tolerant", *first, *second, expect=1).stderr
    project.script("compare", *first, first[0], expect=1)


def test_a_mismatch_in_every_row_logs_a_few_lines(project, pair):
    _, first, second = pair
    shutil.copy(TESTDATA / "five/reference.cand", second[0])
    for script in ("compare", "compare_tolerant"):
        log = project.script(script, *first, *second, expect=1).stderr
        assert len(log) < 1500 and "more lines" in log and second[0].name in log


def test_facts_that_the_program_cannot_read_are_the_hosts_fault(project, pair):
    _, first, second = pair
    second[0].write_text(first[0].read_text().replace("dm=10", "dm=ten"))
    assert "line 5" in project.script("compare", *first, *second, expect=1).stderr


def test_rows_cannot_hide_in_a_comment(project, pair):
    _, first, second = pair
    lines = first[0].read_text().splitlines()
    hidden = "\r".join([lines[5], *lines[7:-1]])
    second[0].write_text("\n".join([*lines[:5], hidden, "", "%DONE%\n"]))
    assert "line 6" in project.script("check", *second, expect=1).stderr
    project.script("compare", *first, *second, expect=1)


def test_the_check_blames_the_host_or_the_server(project, pair):
    _, first, second = pair
    shutil.copy(first[0], second[1])
    assert "its dm is not 20" in project.script("check", *second, expect=1).stderr
    second[1].unlink()
    project.script("check", *second, expect=1)
    (project.folder / "stop_daemons").touch()  # Or each call would wait a minute.
    (project.folder / "bin/periastron.d/periastron").unlink()
    project.script("compare", *first, *first, expect=3)
    shutil.rmtree(project.folder / "upload")
    project.script("check", *first, expect=3)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "%DONE%"),
        ("%DONE%\n", "line 1"),
        (REFERENCE[:-20], "%DONE%"),
        (REFERENCE + "more\n", "%DONE%"),
        ("".join(LINES[:6] + LINES[-1:]), "line 7"),
        ("".join(LINES[:8] + LINES[7:]), "repeats"),
        ("".join(LINES[:7] + LINES[-2:6:-1] + LINES[-1:]), "more significant"),
        ("".join(LINES[:7] + LINES[7:8] * 101 + LINES[-1:]), "100 rows"),
        (REFERENCE.replace(LINES[7].split()[4], "nan", 1), "line 8"),
        (REFERENCE.replace(LINES[7], LINES[7].rsplit(" ", 1)[0] + " 3\n"), "line 8"),
        (REFERENCE.replace("unknown", "x" * 70000), "longer"),
        (REFERENCE.replace("unknown", "\0"), "NUL"),
    ],
    ids=lambda value: value if len(value) < 20 else "",
)
def test_a_malformed_result_is_refused(tmp_path, text, cause):
    (tmp_path / "upload").write_text(text)
    with pytest.raises(Refused, match=cause):
        read_result(tmp_path / "upload")


def test_damaged_text_is_refused_or_filed_as_plain_text():
    chance = random.Random(5)
    n_accepted = 0
    for _ in range(400):
        text = list("".join(LINES[:10] + LINES[-1:]))
        for _ in range(chance.randint(1, 3)):
            text[chance.randrange(len(text))] = chance.choice("\0\r\n\x1b\x85 ;%=e-.9\u0663")
        try:
            filed = parse_result("".join(text), "upload")
        except Refused:
            continue
        n_accepted += 1
        assert filed.text().replace("\n", "").isprintable()
        assert parse_result(filed.text(), "filed").rows == filed.rows
    assert 0 < n_accepted < 400


def test_each_result_is_filed_once_with_its_facts(project, pair):
    job, first, _ = pair
    own = first[1].read_text()
    first[1].write_text(REFERENCE)  # The original writes no facts.
    project.assimilate(job)
    a, b = project.results()
    assert a.read_text() == first[0].read_text()
    assert rows_of(b) == rows_of(first[1]) and facts_of(b) in own and "dm=20 " in facts_of(b)
    a.unlink()  # Taken away to be studied.
    project.assimilate(job)
    assert project.results() == [b]
    program, command, _ = from_page("From source", "sh")[-1].split()
    program = BUILD / program.removeprefix("build/")
    assert rows_of(b)[0][:6] in run(program, command, b.parent, cwd=project.folder).stdout


def test_another_generators_job_is_filed_under_its_name(project):
    upload = project.folder / "upload/0/beam_3_1_r55_0"
    upload.write_text(REFERENCE)
    project.script("check", upload)
    for _ in range(2):
        project.script("assimilate", 4, upload)
    (filed,) = project.results()
    assert filed.name == "beam_3_0.cand" and filed.read_text() == REFERENCE


def test_a_fault_of_the_server_stops_the_daemon_and_loses_nothing(project, pair):
    job, first, _ = pair
    (project.folder / "periastron/results").write_text("in the way")
    project.script("assimilate", 17, *first, expect=1)
    (project.folder / "periastron/results").unlink()
    project.assimilate(job)
    assert len(project.results()) == 2


def unsplit_search(case, folder):
    periastron(*case_flags(case), "--engine", "cpu", "-o", folder / "whole.cand")
    return folder / "whole.cand"


@pytest.mark.parametrize(
    ("case", "n_parts"), [("bright", 3), pytest.param("five", 7, marks=pytest.mark.long)]
)
def test_the_join_equals_the_unsplit_search(project, tmp_path, case, n_parts):
    for job in project.split(case, n_parts):  # In the order of their names, not the bank's.
        assert not project.results()
        project.script("check", *project.compute(job))
        project.assimilate(job)
    project.assimilate(job)
    (joined,) = project.results()
    whole = unsplit_search(case, tmp_path)
    assert rows_of(joined) == rows_of(whole) and facts_of(joined) == facts_of(whole)


def test_a_failed_part_is_made_again_on_request(project, tmp_path):
    failed, *others = project.split("plain", 2)
    for job in others:
        project.compute(job)
        project.assimilate(job)
    project.script("assimilate", "--error", 2, failed["wu_name"], 17, 0)
    assert "too many errors" in (project.folder / "periastron/attention.log").read_text()
    for flags, count in (([], 0), (["--retry"], 1), (["--retry"], 0)):
        assert f"Created {count} job" in project.make_work(*PLAIN, *flags).stdout
    (again,) = (job for job in project.jobs() if job != failed and job not in others)
    project.compute(again)
    project.assimilate(again)
    assert rows_of(*project.results()) == rows_of(unsplit_search("plain", tmp_path))


def test_the_join_keeps_the_larger_sum_and_then_the_earlier_template():
    def part(period, power, significance):
        row = f"{99:.12f} {period:.12f} {0.1:.12f} {1:.12f} {power} {significance} 1\n"
        return parse_result("".join([*LINES[:7], row, *LINES[-1:]]), "part").rows

    first, tie, saturated = part(700, 700, 304.006), part(800, 700, 304.006), part(900, 750, 320)
    assert join_rows([first, tie]) == first
    assert join_rows([first, saturated]) == saturated
