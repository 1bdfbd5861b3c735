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
from urllib.parse import unquote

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
# The libraries inside a program for Windows or old Linux, with their notices in its build's folder.
LINKED = {
    BOINC: "/usr/share/common-licenses/LGPL-3",
    FFTW: "sources/fftw3/COPYRIGHT",
    GSL: "sources/gsl/AUTHORS",
    LICENCES["libxml2"]: "sources/libxml2/Copyright",
    LICENCES["libz"]: "/usr/share/doc/zlib1g/copyright",
}
MINGW = ("MinGW-w64's runtime", "ZPL-2.1, MIT and BSD", "https://www.mingw-w64.org")
OUR_LICENCE = "Periastron is free software under the GNU General Public License, version 3."
HOST = Path("/")


def debian_package(path: str, root: Path) -> tuple[str, str] | None:
    """The name and version of a file's package."""
    if root != HOST:  # platforms/download.sh lists each package's files.
        entry = f"./{Path(path).relative_to(root)}"
        for listing in root.glob(".contents/*"):
            if entry in listing.read_text().splitlines():
                name, version, _ = unquote(listing.name).split("_")
                return name, version
    elif shutil.which("dpkg-query"):
        # dpkg may know a file under /lib or under /usr/lib.
        spellings = [top + path.removeprefix("/usr") for top in ("", "/usr")]
        for name in re.findall(
            r"^(\S+): /", run("dpkg-query", "--search", *spellings).stdout, re.M
        ):
            return name, output_of("dpkg-query", "--show", "--showformat=${Version}", name)
    return None


def write_licences(folder: Path, lines: list[str], texts: dict[str, str]) -> None:
    """`texts` gives each notice's title."""
    texts = {(HERE.parent / "LICENSE").read_text(): "Periastron", **texts}
    notices = [f"\n==== {title} ====\n\n{text}" for text, title in texts.items()]
    (folder / "licences").write_text("\n".join([OUR_LICENCE, *lines, *notices]))
    name_by_contents(folder / "licences", "periastron_licences", ".txt")


def copy_program(program: Path, folder: Path) -> Path:
    folder.mkdir()
    copy = folder / "program"
    shutil.copyfile(program, copy)
    copy.chmod(0o755)
    return copy


def name_by_contents(path: Path, stem: str, suffix: str) -> Path:
    return path.replace(path.with_name(f"{stem}_{digest(path.read_bytes())[:10]}{suffix}"))


@dataclass
class Bundle:
    folder: Path
    places: dict[str, str]  # Where the loader finds each library.
    compiler: list[str]
    strip: str = "strip"
    root: Path = HOST  # Where the libraries' packages are.
    names: dict[str, str] = field(default_factory=dict)  # What each is called in the folder.

    def adopt(self, path: Path, *renaming: str) -> None:
        """Strips a copy, and ties it to copies of the libraries that it needs."""
        output_of(self.strip, "--strip-unneeded", path)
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
            output_of(*self.compiler, "-Os", "-fPIC", "-shared", HERE / "without_icu.c", "-o", copy)
        elif stem in LICENCES:
            shutil.copyfile(self.places[soname], copy)
        else:
            raise Refused(f"the program needs {soname}, whose licence is not in {__file__}")
        # The loader takes a loaded library for any other of the same soname.
        self.adopt(copy, "--set-soname", f"periastron_{soname}")
        copy.chmod(0o644)
        self.names[soname] = name_by_contents(copy, f"periastron_{stem}", ".so").name
        return self.names[soname]

    def write_licences(self) -> None:
        lines = ["It comes with these libraries, renamed but otherwise as their packages had them:"]
        texts: dict[str, str] = {}
        for soname, name in sorted(self.names.items()):
            if soname.split(".")[0] not in LICENCES:
                lines += ["", name, "    Part of Periastron."]
                continue
            title, licence, home = LICENCES[soname.split(".")[0]]
            lines += ["", name, f"    {title}, {licence}, {home}"]
            if package := debian_package(self.places[soname], self.root):
                lines += [f"    From the package {package[0]} {package[1]}"]
                notice = self.root / "usr/share/doc" / package[0].split(":")[0] / "copyright"
                if notice.exists():
                    texts.setdefault(notice.read_text(errors="replace"), title)
        lesser = Path(LINKED[BOINC])
        if lesser.exists():
            texts[lesser.read_text()] = "LGPL-3.0"
        write_licences(self.folder, lines, texts)


def gather(program: Path, folder: Path, stem: str) -> Path:
    """Makes and fills the folder, and returns the program's path in it. So do the next two."""
    places = dict(re.findall(r"(\S+) => (/\S+)", output_of("ldd", program)))
    bundle = Bundle(folder, places, os.environ.get("CC", "cc").split())
    copy = copy_program(program, folder)
    bundle.adopt(copy)
    # Binding every symbol now finds one that a library lacks here, not on a volunteer's machine.
    output_of("env", "LD_BIND_NOW=1", copy, "--version")
    bundle.write_licences()
    return name_by_contents(copy, stem, "")


def gather_arm64(program: Path, folder: Path, stem: str) -> Path:
    root = program.resolve().parents[1] / "root"
    found = [*root.glob("lib/aarch64*/*.so.*"), *root.glob("usr/lib/aarch64*/*.so.*")]
    compiler = ["aarch64-linux-gnu-gcc", "-idirafter", str(root / "usr/include")]
    places = {path.name: str(path) for path in found}
    bundle = Bundle(folder, places, compiler, "aarch64-linux-gnu-strip", root)
    copy = copy_program(program, folder)
    bundle.adopt(copy)
    bundle.write_licences()
    return name_by_contents(copy, stem, "")


def gather_linked(program: Path, folder: Path, stem: str, strip: str) -> Path:
    """For a program that has its libraries inside it."""
    copy = copy_program(program, folder)
    output_of("env", "SOURCE_DATE_EPOCH=0", strip, copy)  # Else a Windows file gets the time.
    notices = dict(LINKED)
    if program.suffix == ".exe":
        notices[MINGW] = "/usr/share/doc/mingw-w64-common/copyright"
    lines = ["These libraries are linked into it:", *(f"    {', '.join(each)}" for each in notices)]
    paths = {title: program.parents[1] / path for (title, _, _), path in notices.items()}
    texts = {path.read_text(errors="replace"): t for t, path in paths.items() if path.exists()}
    write_licences(folder, lines, texts)
    return name_by_contents(copy, stem, program.suffix)


def least_libc_version(folder: Path) -> int:
    """As a plan class writes it: 234 is glibc 2.34."""
    binaries = [path for path in folder.iterdir() if path.suffix != ".txt"]
    needs = re.findall(r"GLIBC_(\d+)\.(\d+)", output_of("readelf", "--version-info", *binaries))
    return max(100 * int(major) + int(minor) for major, minor in needs)
