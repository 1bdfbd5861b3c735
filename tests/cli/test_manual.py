"""The man page and the completion scripts say what --help says, and their readers take them."""

import os
import pty
import re
import select
import subprocess

import pytest
from support import periastron

LONG_FLAG = r"(?<![\w-])--[a-z][\w-]*"


@pytest.fixture(scope="module")
def flags_by_command():
    listing = periastron("--help").stdout.partition("\nCommands:\n")[2]
    commands = re.findall(r"^  ([a-z]+) ", listing, re.M)
    assert {"survey", "search", "manual"} <= set(commands)
    row = r"^(?:  -\w, |      )(--[\w-]+)"
    return {
        command: set(re.findall(row, periastron(command, "--help").stdout, re.M))
        for command in commands
    }


def test_the_man_page_has_every_flag_under_its_command(flags_by_command):
    shown = subprocess.run(
        ["groff", "-man", "-ww", "-Tutf8", "-P-cbou"],
        input=periastron("manual").stdout,
        capture_output=True,
        text=True,
        check=True,
    )
    assert shown.stderr == ""
    sections = dict(re.findall(r"^PERIASTRON (\w+)\n(.*?)(?=^\S)", shown.stdout, re.M | re.S))
    assert sections.keys() == flags_by_command.keys()
    for command, flags in flags_by_command.items():
        assert flags - {"--help"} <= set(re.findall(LONG_FLAG, sections[command])), command


@pytest.mark.parametrize("words", [["--format", "fish"], ["bash"]])
def test_an_unknown_format_is_refused(words):
    assert periastron("manual", *words, expect=4).stdout == ""


def test_bash_offers_each_command_its_flags(flags_by_command):
    script = periastron("manual", "--format", "bash").stdout
    for command, flags in flags_by_command.items():
        asking = f"COMP_WORDS=(periastron {command} --) COMP_CWORD=2\n_periastron _ -- {command}"
        offered = subprocess.check_output(
            ["bash"], input=f'{script}{asking}\necho "${{COMPREPLY[@]}}"', text=True
        )
        assert set(offered.split()) == flags


SHELLS = {
    "bash": (["bash", "--norc", "-i"], "source _periastron"),
    "zsh": (["zsh", "-f", "-i"], "fpath+=($PWD); autoload compinit; compinit -u -D"),
}
# What is typed before the tab, and what the shell then has on its line.
COMPLETIONS = {
    "surv": "survey",
    "survey --no-orb": "survey --no-orbits",
    "survey --engine op": "survey --engine opencl",
    "survey --engine=op": "survey --engine=opencl",
    "survey my": "survey my beam.fil",
    "survey -t my": "survey -t my beam.fil",
    "survey -f my": "survey -f my",
    "survey -o m": "survey -o mended",
    "--whit": "--whitening",
    "-W -i my": "-W -i my beam.fil",
}


@pytest.mark.unsanitized
@pytest.mark.parametrize("shell", SHELLS)
def test_a_tab_completes_in_a_real_shell(shell, tmp_path):
    (tmp_path / "_periastron").write_text(periastron("manual", "--format", shell).stdout)
    (tmp_path / "my beam.fil").touch()
    (tmp_path / "mended").mkdir()
    start, loading = SHELLS[shell]
    ours, theirs = pty.openpty()
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "TERM": "vt100"}
    with subprocess.Popen(
        ["setsid", "--ctty", "--wait", *start],
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
        cwd=tmp_path,
        env=environment,
    ):
        try:
            stand_in = 'periastron() { echo "$*" >>typed; }'
            lines = [loading, stand_in, *(f"periastron {typed}\t" for typed in COMPLETIONS)]
            for number, line in enumerate(lines):
                os.write(ours, f"{line} ; echo line$((0 + {number}))done\n".encode())
                shown = b""
                while f"line{number}done".encode() not in shown:
                    assert select.select([ours], [], [], 120)[0], shown
                    shown += os.read(ours, 4096)
        finally:
            os.close(theirs)
            os.close(ours)
    typed = [line.rstrip("/") for line in (tmp_path / "typed").read_text().splitlines()]
    assert typed == list(COMPLETIONS.values())
