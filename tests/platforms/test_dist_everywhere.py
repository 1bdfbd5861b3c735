"""What `make dist` ships for the other platforms."""

import subprocess
import xml.etree.ElementTree as ET
from pathlib import Path

import pytest
from builds import dist_for, has_boinc, needs_boinc, program_for
from small_task import Task
from support import periastron, rows_of

pytestmark = pytest.mark.long


def check_versions(dist, platform, label, n_classes):
    """Returns the platform's plan classes and its program."""
    classes = {c.findtext("name"): c for c in ET.parse(dist / "plan_class_spec.xml").getroot()}
    versions = sorted(dist.glob(f"apps/periastron/*/{platform}__*"))
    assert len(versions) == n_classes and len(classes) == len(list(dist.glob("apps/*/*/*")))
    anonymous = dist / f"anonymous{label}"
    app_info = ET.parse(anonymous / "app_info.xml")
    files = {each.text for each in app_info.iter("file_name")}
    assert files == {path.name for path in anonymous.iterdir() if path.suffix != ".xml"}
    assert bool(app_info.find("*/coproc")) == (n_classes > 2)
    for version in versions:
        assert {
            each.text for each in ET.parse(version / "version.xml").iter("physical_name")
        } == files
    (licences,) = anonymous.glob("*licences*")
    assert "==== libxml2 ====" in licences.read_text()
    main = anonymous / app_info.findtext("*/file_ref[main_program]/file_name")
    return [classes[version.name.split("__")[1]] for version in versions], main


def check_search_under_boinc(command, folder):
    task = Task(folder)
    task.run(output="by-hand")
    task.write("init_data.xml", "<app_init_data>\n</app_init_data>\n")
    periastron(*command[1:], *task.flags(), program=command[0], cwd=folder)
    assert (folder / "boinc_finish_called").exists()
    assert rows_of(task.result) == rows_of(folder / "by-hand")


def test_arm64_runs_with_only_the_c_and_cpp_libraries(tmp_path):
    dist = dist_for(tmp_path, "arm64")
    classes, main = check_versions(dist, "aarch64-unknown-linux-gnu", "-arm64", 2)
    assert all(int(rules.findtext("min_libc_version")) >= 217 for rules in classes)
    emulator = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", "-E", "LD_BIND_NOW=1"]
    check_search_under_boinc([*emulator, main], tmp_path)


def test_old_linux_takes_the_place_of_the_ordinary_build(tmp_path):
    needs_boinc("old-linux")
    dist = dist_for(tmp_path, "old-linux")
    classes, main = check_versions(dist, "x86_64-pc-linux-gnu", "", 5)
    assert all(int(rules.findtext("min_libc_version")) <= 217 for rules in classes)
    loader = subprocess.check_output(["patchelf", "--print-interpreter", program_for("old-linux")])
    libc = Path(loader.decode().strip()).parent
    assert (libc / "libc.so.6").resolve().name == "libc-2.17.so"
    for change in (["--set-interpreter", loader.strip()], ["--force-rpath", "--set-rpath", libc]):
        subprocess.run(["patchelf", *change, main], check=True)
    check_search_under_boinc([main], tmp_path)


def test_windows_is_shipped_only_with_boinc_and_asks_for_no_glibc(tmp_path):
    dist = dist_for(tmp_path, "windows")
    if not has_boinc("windows"):
        assert not list(dist.rglob("*windows*"))
        return
    classes, main = check_versions(dist, "windows_x86_64", "-windows", 5)
    assert all(rules.find("min_libc_version") is None for rules in classes)
    check_search_under_boinc(["wine", main], tmp_path)
    assert (dist_for(tmp_path, "windows") / main.relative_to(dist)).exists()
