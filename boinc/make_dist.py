"""Builds what a BOINC project installs, and what a volunteer drops into a project's folder.

apps/, bin/, templates/   copy these into the project
plan_class_spec.xml       copy it too, or add its classes to the project's own
anonymous/                for the anonymous platform
"""

from __future__ import annotations

import argparse
import os
import platform
import re
import shutil
import sys
import tempfile
from pathlib import Path
from string import Template

import costs
from libraries import gather, least_libc_version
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
CONTENTS = {"apps", "bin", "templates", "anonymous", "plan_class_spec.xml"}


def app_version_of(program: Path) -> str:
    """BOINC has two digits after the point, so 1.2.3 is 1.23."""
    match = re.search(r"\b(\d+)\.(\d)\.(\d)\b", output_of(program, "--version").split("\n")[0])
    if not match:
        raise Refused(f"{program}: its version does not fit BOINC's N.NN; give --app-version")
    return f"{match[1]}.{match[2]}{match[3]}"


def fill(name: str, folder: Path, **values: object) -> str:
    text = Template((HERE / name).read_text()).substitute(values)
    (folder / name).write_text(text)
    return text


def each_file(main: Path, form: str, main_mark: str) -> str:
    files = sorted(main.parent.iterdir())
    return "\n".join(form.format(path.name, main_mark * (path == main)) for path in files)


def link_files(main: Path, folder: Path) -> None:
    shutil.copytree(main.parent, folder, copy_function=os.link)


def write_app_versions(main: Path, folder: Path, plan_classes: list[str]) -> None:
    form = "    <file>\n        <physical_name>{}</physical_name>{}\n        <gzip/>\n    </file>"
    files = each_file(main, form, "\n        <main_program/>")
    for plan_class in plan_classes:
        version = folder / f"{PLATFORMS[platform.machine()]}__{plan_class}"
        link_files(main, version)
        (version / "version.xml").write_text(
            f"<version>\n{files}\n    <api_version>{API_VERSION}</api_version>\n</version>\n"
        )


def write_anonymous(main: Path, folder: Path, app: str, version: str) -> None:
    info = "    <file_info>\n        <name>{}</name>{}\n    </file_info>"
    reference = "        <file_ref>\n            <file_name>{}</file_name>{}\n        </file_ref>"
    link_files(main, folder)
    fill(
        "app_info.xml",
        folder,
        app=app,
        version_number=int(version.replace(".", "")),
        api_version=API_VERSION,
        file_infos=each_file(main, info, "\n        <executable/>"),
        file_refs=each_file(main, reference, "\n            <main_program/>"),
    )
    fill("app_config.xml", folder, app=app)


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


def make_dist(program: Path, output: Path, app: str, version: str) -> None:
    if platform.machine() not in PLATFORMS:
        raise Refused(f"BOINC's name for the platform {platform.machine()} is not in {__file__}")
    if output.exists() and {path.name for path in output.iterdir()} - CONTENTS:
        raise Refused(f"{output} holds other files, and would be replaced whole")
    output.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=output.parent) as scratch:
        files, dist = Path(scratch, "files"), Path(scratch, "dist")
        files.mkdir()
        dist.mkdir()
        main = gather(program, files, f"periastron_{version}")
        libc_version = least_libc_version(files)
        spec = fill(
            "plan_class_spec.xml",
            dist,
            libc_version=libc_version,
            max_threads=costs.MAX_THREADS,
            least_gpu_mib=costs.PLAN_CLASS_GPU_MIB,
        )
        plan_classes = re.findall("<name>(.*)</name>", spec)
        write_app_versions(main, dist / "apps" / app / version, plan_classes)
        write_anonymous(main, dist / "anonymous", app, version)
        write_scripts(main, dist / "bin")
        shutil.copytree(HERE / "templates", dist / "templates")
        download = sum(path.stat().st_size for path in files.iterdir())
        if output.exists():
            shutil.rmtree(output)
        dist.rename(output)
    print(
        f"{output}: {app} {version} in {len(plan_classes)} plan classes. A volunteer downloads"
        f" {download / 1e6:.1f} MB, before gzip, and needs glibc {libc_version / 100:.2f}."
    )


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--program", type=Path, required=True, help="the slim build")
    parser.add_argument("--output", type=Path, required=True, help="the folder to make or replace")
    parser.add_argument("--app", default="periastron", help="the project's name for the app")
    parser.add_argument("--app-version", metavar="N.NN", help="by default, the program's")
    options = parser.parse_args()
    if not re.fullmatch(r"\w[\w.-]*", options.app, re.ASCII):
        parser.error("--app takes letters, digits and _ . -")
    if options.app_version and not re.fullmatch(r"[0-9]+\.[0-9][0-9]", options.app_version):
        parser.error("--app-version has two digits after the point, as in 1.00")
    try:
        for tool in ("patchelf", "strip", "readelf"):
            if not shutil.which(tool):
                raise Refused(f"{tool} is missing: install the packages patchelf and binutils")
        program = options.program.resolve()
        version = options.app_version or app_version_of(program)
        make_dist(program, options.output.resolve(), options.app, version)
    except (Refused, OSError) as reason:
        print(f"make_dist: {reason}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
