"""The flag tables, each command's --help and its parser agree."""

import re

import pytest
from support import ROOT, periastron

CLI = ROOT / "src/cli"
FOLDERS = ("cli", "flags", "library")
COMMANDS = sorted(path.stem.removesuffix("_command") for path in CLI.glob("*/*_command.c"))
TABLE_ROW = re.compile(r"""\{"([a-z][\w-]*)",\s+(?:0|'(\w)'),\s+(?:NULL|"([^"]+)"),""")
HELP_ENTRY = re.compile(r"^  (?:-(\w),|   ) --(\S+)(?: (\S+))?", re.MULTILINE)


def listed_flags(command):
    """The name, letter and value's name of each; the last two may be empty."""
    text = periastron(command, "--help").stdout
    return [(name, letter, value) for letter, name, value in HELP_ENTRY.findall(text)]


def test_every_flag_in_a_table_shows_in_help():
    listed = {command: set(listed_flags(command)) for command in COMMANDS}
    anywhere = set().union(*listed.values())
    in_tables = set()
    for path in (path for name in FOLDERS for path in ROOT.glob(f"src/{name}/**/*.c")):
        if path.name == "read_task.c":  # No command has its settings.
            continue
        rows = set(TABLE_ROW.findall(path.read_text()))
        assert rows <= listed.get(path.stem.partition("_")[0], anywhere), path
        in_tables |= rows
    assert in_tables == anywhere


@pytest.mark.parametrize("command", COMMANDS)
def test_no_two_flags_share_a_name_or_letter(command):
    words = [word for name, letter, _ in listed_flags(command) for word in (name, letter) if word]
    assert "help" in words and len(words) == len(set(words))


@pytest.mark.parametrize("command", COMMANDS)
def test_a_flag_takes_a_value_if_help_names_one(command):
    for name, _, value in listed_flags(command):
        word, complaint = (f"--{name}", "needs a value") if value else (f"--{name}=1", "unknown")
        assert complaint in periastron(command, word, expect=4).stderr, name
