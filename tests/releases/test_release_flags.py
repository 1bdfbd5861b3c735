"""Every command and flag of a release is still in --help, and still does what it did.

A flag must change the present build's outcome if it changed the release's. Across versions only
what is promised is compared: not the wording, nor the last digits for telescope files.
"""

import functools
import json
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from flag_cases import CASES, USUAL
from outputs import check_columns, check_keys, table_of
from release_inputs import link_inputs
from support import rows_of
from versions import PRESENT

pytestmark = pytest.mark.unsanitized

BAD_FLAG = 4

# ---- The help ----

FLAG_ENTRY = re.compile(r"^ {1,6}(?:(-\w), )?(--\w[\w-]*)", re.MULTILINE)


@functools.cache
def commands_of(version):
    listing = version.run("--help").stdout.partition("Commands:")[2]
    return set(re.findall(r"^  (\w+)", listing, re.MULTILINE))


@functools.cache
def flags_of(release, command):
    """{long name: short name, or an empty one}"""
    text = release.run(command, "--help").stdout if command in commands_of(release) else ""
    return {long: short for short, long in FLAG_ENTRY.findall(text)}


def words_of(text):
    return set(re.findall(r"[\w-]+", text))


def test_every_command_is_listed_and_has_cases(release):
    commands = commands_of(release)
    assert "search" in commands and commands <= set(CASES)
    assert commands <= words_of(PRESENT.run("--help").stdout)


def test_every_flag_is_listed_and_has_a_case(release):
    for command in commands_of(release):
        flags = flags_of(release, command)
        assert set(flags) - {case.flag.split()[0] for case in CASES[command]} == {"--help"}, command
        for asking in ("--help", "-h"):
            listed = words_of(PRESENT.run(command, asking).stdout)
            assert {*flags, *flags.values()} - listed <= {""}, command


# ---- Running a case ----


@dataclass
class Outcome:
    folder: Path
    exit_code: int
    stdout: str
    log: str

    def files(self, pattern="*"):
        own = [path for path in self.folder.iterdir() if not path.is_symlink()]
        found = [*own, *(path for top in own for path in top.rglob("*"))]
        names = (path.relative_to(self.folder) for path in found if path.is_file())
        return sorted(name for name in names if name.match(pattern))

    def essence(self):
        """All that two runs of one version have in common, less what only repeats the flags."""
        contents = {
            name: re.sub(rb"% Date: .*", b"", (self.folder / name).read_bytes())
            for name in self.files()
            if name.name not in ("index.html", "survey.txt")
        }
        return self.exit_code, contents, re.sub(r"[\d.]+ s\b|threads: \d+", "", self.stdout)


def parse(line):
    """The files, and {flag: its values}."""
    files, *flags = (words.split() for words in re.split(r"(?:^| )(?=--)", line))
    return files, {name: values for name, *values in flags}


def arguments_of(command, case, spelling):
    """The case's command line, or with no spelling the one to compare it with."""
    (usual_files, usual), (files, given) = parse(USUAL[command]), parse(case.given)
    flags = {name: values for name, values in usual.items() if name not in case.without.split()}
    flags |= given
    name, *values = case.flag.split()
    if spelling or flags.get(name) == values:
        flags.pop(name, None)
    if spelling:
        flags[spelling] = values
    words = [word for name, values in flags.items() for word in (name, *values)]
    return (command, *words, *(files or usual_files))


@functools.cache  # Many cases are compared with the same run.
def outcome_of(version, arguments, existing, inputs):
    folder = link_inputs(inputs, Path(tempfile.mkdtemp(dir=inputs.parent)))
    if existing:
        (folder / existing).parent.mkdir(exist_ok=True)
        (folder / existing).write_bytes((inputs / "original.cand").read_bytes())
    done = version.run(*arguments, cwd=folder, expect=None)
    return Outcome(folder, done.returncode, done.stdout, done.stdout + done.stderr)


# ---- What must agree between versions, command by command ----


def describe(release, path, *flags):
    """As the release reads it, so that one reader judges both versions' files."""
    return json.loads(release.run("info", "--json", *flags, path).stdout)[0]


def pairs(then, now, pattern):
    return [(then.folder / name, now.folder / name) for name in then.files(pattern)]


def compare_results(release, then, now):
    for old, new in pairs(then, now, "*.cand"):
        if re.search(r"Searching \w+\.binary", then.log):
            assert rows_of(new) == rows_of(old)
            continue
        old, new = describe(release, old), describe(release, new)
        for key in ("dm", "duration_s", "templates", "best_frequency_hz"):
            assert new[key] == pytest.approx(old[key], rel=2e-3), key
        assert new["best_significance"] == pytest.approx(old["best_significance"], rel=0.1)


def compare_banks(release, then, now):
    for old, new in pairs(then, now, "*.bank"):
        old, new = describe(release, old), describe(release, new)
        for key in ("templates", "shortest_period_s", "largest_radius_lt_s"):
            assert new[key] == pytest.approx(old[key], rel=0.25), key


def compare_data(release, then, now):
    for paths in pairs(then, now, "*"):
        old, new = (describe(release, path, "--values", 2048) for path in paths)
        samples = [np.ravel(facts.pop("values")) for facts in (old, new)]
        assert np.corrcoef(*samples)[0, 1] > 0.98
        for key in set(old) - {"file", "scale", "header_bytes"}:
            assert new[key] == pytest.approx(old[key], rel=1e-9), key


def compare_ephemerides(release, then, now):
    for paths in pairs(then, now, "*.par"):
        old, new = (dict(re.findall(r"(?m)^(\w+) +(\S+)", path.read_text())) for path in paths)
        assert set(new) >= set(old)
        assert float(new["F0"]) == pytest.approx(float(old["F0"]), rel=1e-3)
        assert float(new["DM"]) == pytest.approx(float(old["DM"]), abs=2)


def compare_descriptions(release, then, now):
    if then.exit_code == 0:
        for old, new in zip(json.loads(then.stdout), json.loads(now.stdout), strict=True):
            check_keys(old, new)


def compare_sources(release, then, now):
    for old, new in pairs(then, now, "*.csv"):
        check_columns(table_of(old)[0], table_of(new)[0], rel=1e-3)


def compare_candidates(release, then, now):
    for paths in pairs(then, now, "candidates.csv"):
        old, new = (table_of(path)[0] for path in paths)
        assert new["frequency_hz"] == pytest.approx(old["frequency_hz"], rel=2e-3)
        assert new["dm"] == pytest.approx(old["dm"], abs=3)
        assert bool(new["ephemeris"]) == bool(old["ephemeris"])


COMPARE = {
    "search": compare_results,
    "bank": compare_banks,
    "dedisperse": compare_data,
    "simulate": compare_data,
    "fold": compare_ephemerides,
    "info": compare_descriptions,
    "sift": compare_sources,
    "survey": compare_candidates,
}


def each_case():
    return [
        pytest.param(
            command,
            case,
            id=f"{command} {case.flag} {case.given}".strip(),
            marks=[pytest.mark.long] * case.on_device,
        )
        for command, cases in CASES.items()
        for case in cases
    ]


@pytest.mark.parametrize(("command", "case"), each_case())
def test_a_flag_does_what_it_did(release, inputs, command, case):
    def run(version, spelling):
        return outcome_of(version, arguments_of(command, case, spelling), case.existing, inputs)

    name = case.flag.split()[0]
    then, now = run(release, name), run(PRESENT, name)
    if name not in flags_of(release, command):  # It came with a later release.
        assert (then.exit_code, now.exit_code) == (BAD_FLAG, case.exit_code), now.log
        return
    for version, outcome in ((release, then), (PRESENT, now)):
        assert outcome.exit_code == case.exit_code, outcome.log
        assert re.search(case.says, outcome.log), outcome.log
        if case.changes is not None:
            assert (run(version, None).essence() != outcome.essence()) == case.changes, version
    if short_name := flags_of(release, command)[name]:
        assert run(PRESENT, short_name).essence() == now.essence()

    # A new survey chooses its own trials.
    assert set(now.files()) >= set(then.files()) - set(then.files("results/*"))
    if command in COMPARE:
        COMPARE[command](release, then, now)


@pytest.mark.parametrize("command", CASES)
def test_a_shortened_flag_keeps_its_meaning(release, inputs, command):
    """Every prefix that the release accepted, and with which a newer flag starts too."""
    old = flags_of(release, command)
    new = {name for _, name in FLAG_ENTRY.findall(PRESENT.run(command, "--help").stdout)} - {*old}
    for prefix in sorted({name[:end] for name in new for end in range(3, len(name) + 1)}):
        meant = [name for name in old if name.startswith(prefix)]
        if len(meant) != 1 or "unknown flag" in release.run(command, prefix, expect=None).stderr:
            continue
        assert prefix not in new
        if meant == ["--help"]:
            assert PRESENT.run(command, prefix).stdout == PRESENT.run(command, "--help").stdout
            continue
        case = next(case for case in CASES[command] if case.flag.split()[0] == meant[0])
        short, whole = (
            outcome_of(PRESENT, arguments_of(command, case, word), case.existing, inputs)
            for word in (prefix, meant[0])
        )
        assert short.essence() == whole.essence(), f"{prefix}: {short.log}"
