"""Hatchling's hook, which puts the library and the program into the Python package."""

import os
import shlex
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# A header and the libraries of each Debian package. Only the headers of the last three are used.
NEEDS = {
    "libfftw3-dev": ("fftw3.h", "fftw3_threads fftw3f_threads fftw3 fftw3f"),
    "libgsl-dev": ("gsl/gsl_version.h", "gsl gslcblas"),
    "libxml2-dev": ("libxml/xmlversion.h", "xml2"),
    "zlib1g-dev": ("zlib.h", "z"),
    "libcfitsio-dev": ("fitsio.h", "cfitsio"),
    "liberfa-dev": ("erfam.h", "erfa"),
    "libjansson-dev": ("jansson.h", "jansson"),
    "libpng-dev": ("png.h", "png"),
    "libicu-dev": ("unicode/utf8.h", ""),
    "opencl-headers": ("CL/cl.h", ""),
    "libclfft-dev": ("clFFT.version.h", ""),
}


def words_of(variable: str, default: str = "") -> list[str]:
    return shlex.split(os.environ.get(variable, default))


def missing_packages(scratch: Path) -> dict[str, str]:
    """What each package that is missing would have given."""
    compiler, pkg_config = words_of("CC", "cc"), words_of("PKG_CONFIG", "pkg-config")
    tools = {"make": "make", "gcc": compiler[0], "binutils": "strip", "pkg-config": pkg_config[0]}
    missing = {package: tool for package, tool in tools.items() if not shutil.which(tool)}
    if "gcc" in missing:
        return missing | dict.fromkeys(NEEDS, "perhaps; there is no compiler to look with")
    xml = "-I/usr/include/libxml2"
    if "pkg-config" not in missing:
        question = [*pkg_config, "--cflags", "libxml-2.0"]
        xml = subprocess.run(question, capture_output=True, text=True).stdout
    flags = [*shlex.split(xml), *words_of("CPPFLAGS"), *words_of("CFLAGS")]
    flags += [*words_of("LDFLAGS"), "-o", str(scratch / "probe"), "-x", "c", "-"]

    def builds(header: str, libraries: list[str]) -> bool:
        program = f"#include <{header}>\nint main(void) {{ return 0; }}\n".encode()
        command = [*compiler, *flags, *(f"-l{name}" for name in libraries)]
        return subprocess.run(command, input=program, capture_output=True).returncode == 0

    if not builds("stdio.h", []):
        return {**missing, "libc6-dev": f"stdio.h, or else {compiler[0]} refuses the given flags"}
    for package, (header, libraries) in NEEDS.items():
        if not builds(header, libraries.split()):
            missing[package] = ", ".join([header, *(f"lib{name}" for name in libraries.split())])
    return missing


def check_system(scratch: Path) -> None:
    if missing := missing_packages(scratch):
        lines = "".join(f"  {package}: {parts}\n" for package, parts in missing.items())
        raise SystemExit(
            f"Periastron cannot be built without these packages:\n{lines}"
            f"On Debian or Ubuntu, run: sudo apt-get install {' '.join(missing)}\n"
            "CPPFLAGS, LDFLAGS and PKG_CONFIG_PATH can name other places to look in."
        )


class NativeParts(BuildHookInterface[Any]):
    scratch: tempfile.TemporaryDirectory[str]

    def make(self, *arguments: str) -> None:
        check_system(Path(self.scratch.name))
        jobs = len(os.sched_getaffinity(0))
        subprocess.run(["make", "-s", f"-j{jobs}", *arguments], cwd=self.root, check=True)

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.scratch = tempfile.TemporaryDirectory(prefix="periastron-")
        if version == "editable":
            self.make("python")
            return
        # `make wheel` has built them already.
        build = os.environ.get("PERIASTRON_WHEEL_BUILD")
        if not build:
            build = self.scratch.name
            flags = os.environ.get("CFLAGS", "")
            self.make(f"BUILD={build}", "HAS_BOINC=", f"CFLAGS=-O2 {flags}", "wheel-parts")
        build_data["force_include"][f"{build}/wheel/native"] = "periastron/native"
        build_data["pure_python"] = False
        build_data["tag"] = f"py3-none-{sysconfig.get_platform().replace('-', '_')}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()
