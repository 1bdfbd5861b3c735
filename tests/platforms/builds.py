"""The program as built for each platform, behind a script that runs it here."""

import re
import subprocess
import sys
import time

import pytest
from support import BUILD, PROGRAM, ROOT


def program_for(platform, name="slim/periastron"):
    if platform == "linux":
        return PROGRAM
    script = BUILD / platform / "emulated" / name
    if platform == "old-linux" and not script.exists():
        pytest.skip("needs `make old-linux` (docs/platforms.md)")
    return script


def has_boinc(platform):
    choice = BUILD / platform / "boinc.choice"
    return choice.exists() and bool(choice.read_text().strip())


def needs_boinc(platform):
    if not has_boinc(platform):
        pytest.skip(f"needs `make {platform}` with BOINC's libraries (docs/platforms.md)")


def dist_for(folder, platform):
    flags = ["--program", BUILD / "slim/periastron", f"--{platform}", BUILD / platform]
    script = [sys.executable, ROOT / "boinc/make_dist.py"]
    subprocess.run([*script, *flags, "--output", folder / "dist"], check=True)
    return folder / "dist"


def long(*values):
    return pytest.param(*values, marks=pytest.mark.long)


def templates_resumed(log):
    found = re.search(r"Resuming from checkpoint .* after (\d+) of", log)
    return int(found[1]) if found else 0


def run_to_a_new_checkpoint(platform, flags, saved, cwd):
    """Kills the search as soon as it has saved something new, and returns its log."""

    def content():
        return saved.read_bytes() if saved.exists() else None

    before = content()
    command = [program_for(platform), *flags, "-c", saved, "--checkpoint-interval", "0"]
    with subprocess.Popen(command, cwd=cwd, stderr=subprocess.PIPE, text=True) as search:
        while content() == before and search.poll() is None:
            time.sleep(0.002)
        search.kill()
        log = search.stderr.read()
    assert saved.exists() and "[WARN" not in log, log
    return log
