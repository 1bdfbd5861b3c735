"""Adds to an unpacked wheel the licences of the libraries that auditwheel has put into it."""

import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterable
from pathlib import Path

# They take the place of Debian's, and are Periastron's own code.
STAND_INS = ("libicuuc", "libcurl")
PREFACE = """The libraries in periastron.libs come from these Debian or Ubuntu packages, renamed but
otherwise unchanged. Each one's notice lies beside this file, and `apt-get source NAME=VERSION`
fetches its source. libicuuc and libcurl are not those libraries, but small parts of Periastron.

"""


def dpkg_query(*words: str) -> str:
    done = subprocess.run(["dpkg-query", *words], stdout=subprocess.PIPE, text=True)
    if done.returncode != 0:
        sys.exit("A library is from no package, so its licence is not known.")
    return done.stdout


def versions_of_packages(libraries: Iterable[Path]) -> dict[str, str]:
    # auditwheel has added a hash to each name, and dpkg may know it under /lib or /usr/lib.
    names = (re.sub(r"-[0-9a-f]{8}\.", ".", path.name) for path in libraries)
    folder = f"*/lib/{sysconfig.get_config_var('MULTIARCH')}"
    patterns = [f"{folder}/{name}" for name in names if not name.startswith(STAND_INS)]
    packages = re.findall(r"^(\S+): /", dpkg_query("--search", *patterns), re.M)
    lines = dpkg_query("--show", "--showformat=${Package} ${Version}\n", *packages).splitlines()
    return dict(line.split() for line in lines)


def add_licences(unpacked: Path) -> None:
    (info,) = unpacked.glob("*.dist-info")
    versions = versions_of_packages(unpacked.glob("*.libs/*"))
    folder = info / "licenses/bundled"
    folder.mkdir()
    listing = "".join(f"{name}={version}\n" for name, version in sorted(versions.items()))
    (folder / "README").write_text(PREFACE + listing)
    for name in versions:
        notice = Path("/usr/share/doc", name, "copyright").read_bytes()
        (folder / name).write_bytes(notice)
        for text in re.findall(rb"/usr/share/common-licenses/[\w.-]*\w", notice):
            shutil.copy(text.decode(), folder)


if __name__ == "__main__":
    add_licences(Path(sys.argv[1]))
