"""Builds what a BOINC project installs, and what a volunteer drops into a project's folder.

apps/, bin/, templates/   copy these into the project
plan_class_spec.xml       copy it too, or add its classes to the project's own
anonymous/                for the anonymous platform, on this machine's system
anonymous-*/              the same for Windows and arm64, if they are given
"""

from __future__ import annotations

import argparse
import os
import platform
import re
import shutil
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from string import Template

import costs
from libraries import gather, gather_arm64, gather_linked, least_libc_version
from project import HERE, Refused, output_of

PLATFORMS = {"x86_64": "x86_64-pc-linux-gnu", "aarch64": "aarch64-unknown-linux-gnu"}
# From 7.5 on, the client names the GPU in init_data.xml and not on the command line.
API_VERSION = "7.20.5"
BUILD_SCRIPTS = ("make_dist.py", "libraries.py")
# BOINC's daemons take a bare name in bin/, and cannot add flags.
LAUNCHERS = {
    "periastron_make_work": "make_work.py",
    "periastron_check": "judge.sh check",
    "periastron_compare": "judge.sh identical",
    "periastron_compare_tolerant": "judge.sh tolerant",
    "periastron_assimilate": "assimilator.py",
}
CONTENTS = r"apps|bin|templates|anonymous(-windows|-arm64)?|plan_class_spec\.xml"
# What src/cli/boinc/without_boinc.c says.
LACKS_BOINC = b"built without BOINC"


@dataclass
class Platform:
    name: str  # BOINC's.
    main: Path  # The program, in a folder with all that volunteers download.
    label: str = ""  # Added to the names of its plan classes and its anonymous folder.
    has_gpus: bool = True

    @property
    def libc_version(self) -> int | None:
        return None if self.main.suffix == ".exe" else least_libc_version(self.main.parent)


def app_version_of(program: Path) -> str:
    """BOINC has two digits after the point, so 1.2.3 is 1.23."""
    match = re.search(r"\b(\d+)\.(\d)\.(\d)\b", output_of(program, "--version").split("\n")[0])
    if not match:
        raise Refused(f"{program}: its version does not fit BOINC's N.NN; give --app-version")
    return f"{match[1]}.{match[2]}{match[3]}"


def fill(name: str, target: Platform, **values: object) -> str:
    """Keeps the layout of the XML, on which BOINC's parsers depend."""
    text = Template((HERE / name).read_text()).substitute(values)
    if target.has_gpus:
        return text
    part = r"(    <!--[^>]*-->\n)?    <(plan_class|app_version)>\n.*?\n    </\2>\n"
    return re.sub(part, lambda found: "" if "opencl" in found[0] else found[0], text, flags=re.S)


def plan_classes_of(target: Platform) -> str:
    """Each platform has its own, since a least glibc shuts out every host that names none."""
    spec = fill(
        "plan_class_spec.xml",
        target,
        suffix=target.label and f"_{target.label}",
        libc_version=target.libc_version,
        max_threads=costs.MAX_THREADS,
        least_gpu_mib=costs.PLAN_CLASS_GPU_MIB,
    )
    return re.sub(r".*(</?plan_classes>|<min_libc_version>None<).*\n", "", spec)


def each_file(main: Path, form: str, main_mark: str) -> str:
    files = sorted(main.parent.iterdir())
    return "\n".join(form.format(path.name, main_mark * (path == main)) for path in files)


def link_files(main: Path, folder: Path) -> None:
    shutil.copytree(main.parent, folder, copy_function=os.link)


def write_app_versions(target: Platform, folder: Path, plan_classes: list[str]) -> None:
    form = "    <file>\n        <physical_name>{}</physical_name>{}\n        <gzip/>\n    </file>"
    files = each_file(target.main, form, "\n        <main_program/>")
    for plan_class in plan_classes:
        version = folder / f"{target.name}__{plan_class}"
        link_files(target.main, version)
        (version / "version.xml").write_text(
            f"<version>\n{files}\n    <api_version>{API_VERSION}</api_version>\n</version>\n"
        )


def write_anonymous(target: Platform, folder: Path, app: str, version: str) -> None:
    info = "    <file_info>\n        <name>{}</name>{}\n    </file_info>"
    reference = "        <file_ref>\n            <file_name>{}</file_name>{}\n        </file_ref>"
    main = target.main
    link_files(main, folder)
    app_info = fill(
        "app_info.xml",
        target,
        app=app,
        version_number=int(version.replace(".", "")),
        api_version=API_VERSION,
        file_infos=each_file(main, info, "\n        <executable/>"),
        file_refs=each_file(main, reference, "\n            <main_program/>"),
    )
    (folder / "app_info.xml").write_text(app_info)
    (folder / "app_config.xml").write_text(fill("app_config.xml", target, app=app))


def write_scripts(main: Path, folder: Path) -> None:
    private = folder / "periastron.d"
    link_files(main, private)
    (private / main.name).rename(private / "periastron")
    for script in [*HERE.glob("*.py"), HERE / "judge.sh"]:
        if script.name not in BUILD_SCRIPTS:
            shutil.copy(script, private)
    for name, command in LAUNCHERS.items():
        launcher = folder / name
        runner = "python3 -ES" if command.endswith(".py") else "/bin/sh"
        launcher.write_text(
            f'#!/bin/sh\nexec {runner} "$(dirname "$0")"/periastron.d/{command} "$@"\n'
        )
        launcher.chmod(0o755)


def has_boinc(program: Path) -> bool:
    if LACKS_BOINC in program.read_bytes():
        print(f"{program} is left out: it was built without BOINC (see docs/platforms.md).")
        return False
    return True


def gather_platforms(options: argparse.Namespace, scratch: Path, stem: str) -> list[Platform]:
    """The first is this machine's, which the server's scripts use too."""
    if platform.machine() not in PLATFORMS:
        raise Refused(f"BOINC's name for the platform {platform.machine()} is not in {__file__}")
    if options.old_linux and has_boinc(program := options.old_linux / "slim/periastron"):
        main = gather_linked(program, scratch / "old-linux", stem, "strip")
    else:
        main = gather(options.program.resolve(), scratch / "linux", stem)
    found = [Platform(PLATFORMS[platform.machine()], main)]
    if options.windows and has_boinc(program := options.windows / "slim/periastron.exe"):
        main = gather_linked(program, scratch / "windows", stem, "x86_64-w64-mingw32-strip")
        found.append(Platform("windows_x86_64", main, "windows"))
    if options.arm64:
        main = gather_arm64(options.arm64 / "slim/periastron", scratch / "arm64", stem)
        found.append(Platform(PLATFORMS["aarch64"], main, "arm64", has_gpus=False))
    return found


def describe(target: Platform, n_classes: int) -> str:
    download = sum(path.stat().st_size for path in target.main.parent.iterdir())
    needs = f", and needs glibc {libc / 100:.2f}" if (libc := target.libc_version) else ""
    return (
        f"{target.name} in {n_classes} plan classes. A volunteer downloads"
        f" {download / 1e6:.1f} MB, before gzip{needs}."
    )


def make_dist(options: argparse.Namespace, version: str) -> None:
    output, app = options.output.resolve(), options.app
    if output.exists() and not all(re.fullmatch(CONTENTS, path.name) for path in output.iterdir()):
        raise Refused(f"{output} holds other files, and would be replaced whole")
    output.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=output.parent) as scratch:
        dist = Path(scratch, "dist")
        targets = gather_platforms(options, Path(scratch), f"periastron_{version}")
        spec, report = "", []
        for target in targets:
            classes = plan_classes_of(target)
            names = re.findall("<name>(.*)</name>", classes)
            write_app_versions(target, dist / "apps" / app / version, names)
            write_anonymous(target, dist / f"anonymous-{target.label}".rstrip("-"), app, version)
            spec += classes
            report.append(f"{output}: {app} {version} for {describe(target, len(names))}")
        (dist / "plan_class_spec.xml").write_text(f"<plan_classes>\n{spec}</plan_classes>\n")
        write_scripts(targets[0].main, dist / "bin")
        shutil.copytree(HERE / "templates", dist / "templates")
        if output.exists():
            shutil.rmtree(output)
        dist.rename(output)
    print("\n".join(report))


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--program", type=Path, required=True, help="the slim build")
    parser.add_argument("--output", type=Path, required=True, help="the folder to make or replace")
    parser.add_argument("--app", default="periastron", help="the project's name for the app")
    parser.add_argument("--app-version", metavar="N.NN", help="by default, the program's")
    for flag in ("--windows", "--old-linux", "--arm64"):
        parser.add_argument(flag, type=Path, metavar="FOLDER", help=f"what `make {flag[2:]}` built")
    options = parser.parse_args()
    if not re.fullmatch(r"\w[\w.-]*", options.app, re.ASCII):
        parser.error("--app takes letters, digits and _ . -")
    if options.app_version and not re.fullmatch(r"[0-9]+\.[0-9][0-9]", options.app_version):
        parser.error("--app-version has two digits after the point, as in 1.00")
    try:
        for tool in ("patchelf", "strip", "readelf"):
            if not shutil.which(tool):
                raise Refused(f"{tool} is missing: install the packages patchelf and binutils")
        make_dist(options, options.app_version or app_version_of(options.program.resolve()))
    except (Refused, OSError) as reason:
        print(f"make_dist: {reason}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
