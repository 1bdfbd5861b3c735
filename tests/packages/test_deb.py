"""The Debian package, installed by dpkg into a root of the test's own."""

import csv
import gzip
import os
import shutil
import subprocess

import pytest
from support import BUILD, TESTDATA, periastron

pytestmark = pytest.mark.package


def dpkg(root, *arguments):
    database = [f"--admindir={root}/var/lib/dpkg", f"--log={root}/var/dpkg.log"]
    subprocess.run(
        ["dpkg", f"--instdir={root}", *database, "--force-not-root", "--no-triggers", *arguments],
        env={**os.environ, "PATH": os.environ["PATH"] + ":/usr/sbin:/sbin"},
        check=True,
    )


@pytest.fixture
def root(tmp_path):
    """Its dpkg knows this machine's packages, so the dependencies are really checked."""
    root = tmp_path / "root"
    for folder in ("info", "updates"):
        (root / "var/lib/dpkg" / folder).mkdir(parents=True)
    shutil.copy("/var/lib/dpkg/status", root / "var/lib/dpkg")
    (package,) = (BUILD / "deb").glob("*.deb")
    dpkg(root, "--install", package)
    return root


def test_the_program_finds_a_pulsar(root, tmp_path):
    beam = shutil.copy(TESTDATA / "wapp/sim_3lev.wapp", tmp_path)
    words = ["survey", beam, "--dm", "50:100", "--no-orbits", "-o", "report"]
    periastron(*words, program=root / "usr/bin/periastron", cwd=tmp_path)
    with (tmp_path / "report/candidates.csv").open() as table:
        best = next(csv.DictReader(table))
    assert float(best["frequency_hz"]) == pytest.approx(81.3, abs=0.2)
    assert float(best["significance"]) > 2


def test_a_program_links_to_the_library(root, tmp_path):
    (description,) = root.glob("usr/lib/*/pkgconfig/periastron.pc")
    searching = {"PKG_CONFIG_PATH": str(description.parent), "PKG_CONFIG_SYSROOT_DIR": str(root)}
    flags = subprocess.check_output(
        ["pkg-config", "--cflags", "--libs", "periastron"], env=os.environ | searching, text=True
    )
    source = "#include <periastron.h>\n#include <stdio.h>\n"
    source += "int main(void) { puts(periastron_version()); }\n"
    client = tmp_path / "client"
    subprocess.run(["cc", "-xc", "-", "-o", client, *flags.split()], input=source, text=True)
    version = periastron(program=client, env={"LD_LIBRARY_PATH": str(description.parents[1])})
    assert periastron("--version").stdout.split()[1] == version.stdout.strip()


def test_the_manual_lies_where_its_readers_look_and_all_goes_with_the_package(root):
    share = root / "usr/share"
    with gzip.open(share / "man/man1/periastron.1.gz", "rt") as page:
        assert page.read() == periastron("manual").stdout
    scripts = {
        "bash": "bash-completion/completions/periastron",
        "zsh": "zsh/vendor-completions/_periastron",
    }
    for shell, path in scripts.items():
        assert (share / path).read_text() == periastron("manual", "--format", shell).stdout
    assert (share / "doc/periastron/docs/survey.md").exists()
    dpkg(root, "--purge", "periastron")
    assert [path for path in root.glob("usr/**/*") if not path.is_dir()] == []
