"""Gathers a program and its shared libraries into one folder that runs anywhere.

BOINC never lets a file name change its contents, and the client puts the project's folder on the
library path, where a library under its usual name would also be loaded for the GPU's driver. So
each file is named after its contents, and the files find each other by those names.
"""

from __future__ import annotations

import os
import re
import shutil
from dataclasses import dataclass, field
from pathlib import Path

from project import HERE, Refused, digest, output_of, run

# On every Linux that runs the BOINC client. GPU drivers need the host's own, often newer, copies.
SYSTEM = re.compile(r"(libc|libm|libdl|librt|libpthread|libstdc\+\+|libgcc_s)\.so|ld-linux")
BOINC = ("BOINC", "LGPL-3.0-or-later", "https://github.com/BOINC/boinc")
FFTW = ("FFTW", "GPL-2.0-or-later", "https://www.fftw.org")
GSL = ("GNU Scientific Library", "GPL-3.0-or-later", "https://www.gnu.org/software/gsl")
LICENCES = {
    "libboinc": BOINC,
    "libboinc_api": BOINC,
    "libfftw3": FFTW,
    "libfftw3f": FFTW,
    "libfftw3_threads": FFTW,
    "libfftw3f_threads": FFTW,
    "libgsl": GSL,
    "libgslcblas": GSL,
    "liblzma": ("XZ Utils", "public domain or 0BSD", "https://tukaani.org/xz"),
    "libxml2": ("libxml2", "MIT", "https://gitlab.gnome.org/GNOME/libxml2"),
    "libz": ("zlib", "Zlib", "https://zlib.net"),
}


def debian_packages(paths: list[str]) -> dict[str, str]:
    """The package of each path that has one."""
    if not shutil.which("dpkg-query"):
        return {}
    # dpkg may know a file under /lib or under /usr/lib.
    spellings = {top + path.removeprefix("/usr"): path for path in paths for top in ("", "/usr")}
    found = re.findall(r"^(\S+): (/.*)", run("dpkg-query", "--search", *spellings).stdout, re.M)
    return {spellings[path]: package for package, path in found}


def name_by_contents(path: Path, stem: str, suffix: str) -> Path:
    return path.replace(path.with_name(f"{stem}_{digest(path.read_bytes())[:10]}{suffix}"))


@dataclass
class Bundle:
    folder: Path
    places: dict[str, str]  # Where the loader finds each library.
    names: dict[str, str] = field(default_factory=dict)  # What each is called in the folder.

    def adopt(self, path: Path, *renaming: str) -> None:
        """Strips a copy, and ties it to copies of the libraries that it needs."""
        output_of("strip", "--strip-unneeded", path)
        needs = output_of("patchelf", "--print-needed", path).split()
        needs = [name for name in needs if not SYSTEM.match(name)]
        # One change a call: patchelf 0.14 muddles several.
        for name in needs:
            output_of("patchelf", "--replace-needed", name, self.library(name), path)
        if needs:
            output_of("patchelf", "--set-rpath", "$ORIGIN", path)
        if renaming:
            output_of("patchelf", *renaming, path)

    def library(self, soname: str) -> str:
        if soname in self.names:
            return self.names[soname]
        stem = soname.split(".")[0]
        copy = self.folder / soname
        if stem == "libicuuc":
            stem = "libwithout_icu"
            compiler = os.environ.get("CC", "cc").split()
            output_of(*compiler, "-Os", "-fPIC", "-shared", HERE / "without_icu.c", "-o", copy)
        elif stem in LICENCES:
            shutil.copyfile(self.places[soname], copy)
        else:
            raise Refused(f"the program needs {soname}, whose licence is not in {__file__}")
        # The loader takes a loaded library for any other of the same soname.
        self.adopt(copy, "--set-soname", f"periastron_{soname}")
        copy.chmod(0o644)
        self.names[soname] = name_by_contents(copy, f"periastron_{stem}", ".so").name
        return self.names[soname]

    def licences(self) -> str:
        lines = ["Periastron is free software under the GNU General Public License, version 3."]
        lines += [
            "It comes with these libraries, renamed but otherwise as their packages had them:"
        ]
        texts = {(HERE.parent / "LICENSE").read_text(): "Periastron"}
        packages = debian_packages([self.places[soname] for soname in self.names])
        for soname, name in sorted(self.names.items()):
            if soname.split(".")[0] not in LICENCES:
                lines += ["", name, "    Part of Periastron."]
                continue
            title, licence, home = LICENCES[soname.split(".")[0]]
            lines += ["", name, f"    {title}, {licence}, {home}"]
            package = packages.get(self.places[soname])
            if package:
                version = output_of("dpkg-query", "--show", "--showformat=${Version}", package)
                lines += [f"    From the package {package} {version}"]
                notice = Path("/usr/share/doc", package.split(":")[0], "copyright")
                if notice.exists():
                    texts.setdefault(notice.read_text(errors="replace"), title)
        lesser = Path("/usr/share/common-licenses/LGPL-3")
        if lesser.exists():
            texts[lesser.read_text()] = "LGPL-3.0"
        return "\n".join([*lines, *(f"\n==== {title} ====\n\n{t}" for t, title in texts.items())])


def gather(program: Path, folder: Path, stem: str) -> Path:
    """Fills an empty folder, and returns the program's path in it."""
    places = dict(re.findall(r"(\S+) => (/\S+)", output_of("ldd", program)))
    bundle = Bundle(folder, places)
    copy = folder / "program"
    shutil.copyfile(program, copy)
    copy.chmod(0o755)
    bundle.adopt(copy)
    # Binding every symbol now finds one that a library lacks here, not on a volunteer's machine.
    output_of("env", "LD_BIND_NOW=1", copy, "--version")
    notices = folder / "licences"
    notices.write_text(bundle.licences())
    name_by_contents(notices, "periastron_licences", ".txt")
    return name_by_contents(copy, stem, "")


def least_libc_version(folder: Path) -> int:
    """As a plan class writes it: 234 is glibc 2.34."""
    binaries = [path for path in folder.iterdir() if path.suffix != ".txt"]
    needs = re.findall(r"GLIBC_(\d+)\.(\d+)", output_of("readelf", "--version-info", *binaries))
    return max(100 * int(major) + int(minor) for major, minor in needs)
