"""The folders that `make dist` builds."""

import gzip
import os
import re
import shutil
import sys
import xml.etree.ElementTree as ET
from pathlib import Path

import costs
import pytest
from stand_in_project import run
from support import BUILD, ROOT, TESTDATA, periastron, rows_of

pytestmark = pytest.mark.unsanitized

BASE_SYSTEM = ("libc.so.6", "libm.so.6", "libstdc++.so.6", "libgcc_s.so.1")


def version_folder(dist):
    (folder,) = dist.glob("apps/periastron/1.00/*-linux-gnu__periastron_cpu")
    return folder


def main_program(folder):
    return folder / ET.parse(folder / "version.xml").findtext("file[main_program]/physical_name")


def make_dist(output, *flags, program=BUILD / "slim/periastron", expect=0):
    script = [sys.executable, "boinc/make_dist.py", "--program", program, "--output", output]
    return run(*script, *flags, cwd=ROOT, expect=expect)


def test_it_runs_on_a_system_that_has_only_the_c_and_cpp_libraries(dist, tmp_path):
    enter = ["unshare", *["--map-root-user"] * (os.geteuid() != 0), "--mount"]
    refusal = run(*enter, "true", cwd=tmp_path, expect=None)
    if refusal.returncode != 0:
        pytest.skip(f"cannot make a namespace: {refusal.stderr.strip()}")
    program = main_program(version_folder(dist))
    loaded = re.findall(r"(/\S+) \(", run("ldd", program, cwd=tmp_path).stdout)
    (loader,) = (path for path in loaded if "/ld-linux" in path)
    for path in (loader, *(path for path in loaded if Path(path).name in BASE_SYSTEM)):
        (tmp_path / path[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, tmp_path / path[1:])
    shutil.copytree(program.parent, tmp_path / "app")
    shutil.copytree(TESTDATA / "five", tmp_path / "case")
    flags = (tmp_path / "case/flags").read_text().split()
    # Without /proc, only the loader's own command line tells it where the program is.
    inside = ["--root", tmp_path, "--wd", "/case", loader, f"/app/{program.name}"]
    run(*enter, *inside, *flags, "-o", "out", cwd=tmp_path)
    assert rows_of(tmp_path / "case/out")
    periastron("validate", "--tolerance", 1e-4, "out", "reference.cand", cwd=tmp_path / "case")


def test_the_download_is_small_and_its_licences_are_named(dist):
    files = [path for path in version_folder(dist).iterdir() if path.name != "version.xml"]
    assert sum(len(gzip.compress(path.read_bytes(), 1)) for path in files) < 6e6
    (licences,) = (path.read_text() for path in files if "licences" in path.name)
    libraries = [path.name for path in files if path.suffix == ".so"]
    assert any("fftw3f" in name for name in libraries) and "GPL-2.0-or-later" in licences
    for name in libraries:
        assert f"\n{name}\n" in licences
        assert not re.search("cfitsio|icudata|OpenCL|clFFT", name)


def test_each_plan_class_has_an_app_version_that_lists_its_files(dist):
    classes = {c.findtext("name"): c for c in ET.parse(dist / "plan_class_spec.xml").getroot()}
    assert [c.findtext("gpu_type") for c in classes.values()] == [None] * 2 + [
        "nvidia",
        "amd",
        "intel",
    ]
    for name, rules in classes.items():
        (folder,) = dist.glob(f"apps/periastron/1.00/*__{name}")
        listed = {each.text for each in ET.parse(folder / "version.xml").iter("physical_name")}
        assert listed == {path.name for path in folder.iterdir()} - {"version.xml"}
        assert os.access(main_program(folder), os.X_OK)
        assert 217 <= int(rules.findtext("min_libc_version")) < 300
        # The server takes a class's kind from these words in its name.
        words = re.findall("cuda|nvidia|ati|amd|intel_gpu", name)
        assert [word.removesuffix("_gpu") for word in words] == [
            t.text for t in rules.iter("gpu_type")
        ]
        if words:
            assert int(rules.findtext("min_gpu_ram_mb")) >= costs.DEVICE_LEAST_UNWHITENED_MIB


@pytest.mark.long
def test_a_name_stays_with_its_contents(dist, tmp_path):
    changed = tmp_path / "program"
    changed.write_bytes((BUILD / "slim/periastron").read_bytes().replace(b"%DONE%", b"%DONE!"))
    changed.chmod(0o755)
    make_dist(tmp_path / "dist", program=changed)
    old, new = version_folder(dist), version_folder(tmp_path / "dist")
    fresh = {path.name for path in new.iterdir()} - {path.name for path in old.iterdir()}
    assert fresh == {main_program(new).name}
    for path in new.glob("*.so"):
        assert path.read_bytes() == (old / path.name).read_bytes()


def test_a_folder_of_other_files_is_not_replaced(tmp_path):
    (tmp_path / "config.xml").write_text("kept")
    assert "holds other files" in make_dist(tmp_path, expect=1).stderr
    assert (tmp_path / "config.xml").read_text() == "kept"


def test_the_operators_page_has_the_current_sizing():
    assert costs.sizing_table() in (ROOT / "docs/boinc-operators.md").read_text()
