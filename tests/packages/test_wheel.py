"""The wheel, and pip's build from the source, each in a new environment outside the checkout."""

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile

import pytest
from support import BUILD, ROOT, TESTDATA, periastron

pytestmark = pytest.mark.package

VERSION = re.search(r"^VERSION := (\S+)", (ROOT / "Makefile").read_text(), re.M)[1]
BEAM = TESTDATA / "wapp/sim_3lev.wapp"
# What the manylinux standard lets a wheel take from the system.
SYSTEM = r"ld-linux.*|(libc|libm|libdl|librt|libpthread|libstdc\+\+|libgcc_s|libz)\.so.*"
SCRIPT = """
import json, sys, numpy

def loaded():
    return {line.split(maxsplit=5)[-1].strip() for line in open("/proc/self/maps") if ".so" in line}

before = loaded()
import periastron

libraries = sorted(loaded() - before)
found = periastron.survey(sys.argv[1], dm=(50, 100, 25), output="by-function", fold=1, archive=True)
print(json.dumps([periastron.__version__, libraries, found.candidates[0]]))
"""


def run(*command, cwd, expect=0, **variables):
    """Without what make and the checkout have put into the environment."""
    ours = ("PYTHON", "MAKE", "MFLAGS", "LD_", "WERROR", "PERIASTRON")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    words = list(map(str, command))
    done = subprocess.run(words, cwd=cwd, env=kept | variables, capture_output=True, text=True)
    assert done.returncode == expect, done.stdout + done.stderr
    return done


def install(folder, source, **options):
    run(sys.executable, "-m", "venv", "venv", cwd=folder)
    return run("venv/bin/pip", "install", "--no-compile", source, cwd=folder, **options)


def find_the_pulsar(folder, **variables):
    """With the function and with the command. Returns the libraries that the import loaded."""
    printed = run("venv/bin/python", "-c", SCRIPT, BEAM, cwd=folder, **variables).stdout
    version, libraries, best = json.loads(printed)
    assert version == VERSION
    assert best["frequency_hz"] == pytest.approx(81.3, abs=0.05) and best["significance"] > 100
    assert (folder / "by-function/candidates/candidate-001.ar").read_bytes().startswith(b"SIMPLE")

    flags = ["--dm", "50:100:25", "--fold", 1, "--archive", "-o", "by-command"]
    run("venv/bin/periastron", "survey", BEAM, *flags, cwd=folder, **variables)
    by_function, by_command = sorted(folder.glob("by-*/candidates.csv"))
    assert by_function.read_text() == by_command.read_text()
    run("venv/bin/periastron", "info", "absent.fil", cwd=folder, expect=3)
    return libraries


@pytest.fixture
def wheel():
    (path,) = BUILD.glob("wheel/*.whl")
    return path


def test_pip_builds_from_git(tmp_path):
    """From a repository of the files as they are now, which need not all be committed."""
    source = tmp_path / "source"
    for name in ("src", "include", "kernels", "python", "packaging", "platforms", "docs"):
        shutil.copytree(ROOT / name, source / name)
    for name in ("Makefile", "pyproject.toml", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, source)
    git = ["git", "-c", "user.name=Test", "-c", "user.email=", "-c", "commit.gpgsign=false"]
    for words in (["init"], ["add", "."], ["commit", "-m", "All"]):
        run(*git, *words, cwd=source)
    install(tmp_path, f"git+{source.as_uri()}", CFLAGS="-O0")
    shutil.rmtree(source)
    libraries = find_the_pulsar(tmp_path)
    (ours,) = (path for path in libraries if "libperiastron" in path)
    assert ours.startswith(str(tmp_path / "venv"))


def test_the_wheel_runs_on_its_own_libraries_without_opencl(wheel, tmp_path):
    install(tmp_path, wheel)
    # The loader stops at a file that is no library, so this hides OpenCL and all that is bundled.
    hidden = tmp_path / "hidden"
    hidden.mkdir()
    needed = re.findall(r"(\S+) =>", run("ldd", BUILD / "periastron", cwd=tmp_path).stdout)
    for name in ["libOpenCL.so.1", "libOpenCL.so", *needed]:
        if re.match("lib(OpenCL|fftw|gsl|xml2|cfitsio|erfa|jansson|png|boinc|icu|curl)", name):
            (hidden / name).touch()
    assert periastron("--version", env={"LD_LIBRARY_PATH": str(hidden)}, expect=127)
    libraries = find_the_pulsar(tmp_path, LD_LIBRARY_PATH=str(hidden))

    (program,) = tmp_path.glob("venv/lib/*/site-packages/periastron/native/periastron")
    libraries += re.findall(r"=> (/\S+)", run("ldd", program, cwd=tmp_path).stdout)
    outside = {os.path.basename(path) for path in libraries if not path.startswith(str(tmp_path))}
    # Python's own modules, and the library of its ctypes, load with the package too.
    allowed = rf"{SYSTEM}|\w+\.cpython-.*|libffi.*"
    assert [name for name in outside if not re.fullmatch(allowed, name)] == []
    assert sum("periastron.libs/libfftw3f-" in path for path in libraries) == 2


def test_the_wheel_holds_each_library_once_with_its_licence(wheel):
    assert re.fullmatch(rf"periastron-{VERSION}-py3-none-manylinux_\w+\.whl", wheel.name)
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
        folder = f"periastron-{VERSION}.dist-info/licenses"
        listing = archive.read(f"{folder}/bundled/README").decode()
    assert {"periastron/py.typed", f"{folder}/LICENSE", f"{folder}/bundled/LGPL-3"} <= set(names)
    bundled = re.findall(r"^periastron\.libs/(\w+)", "\n".join(names), re.M)
    assert len(bundled) == len(set(bundled))
    assert not re.search("opencl|pocl|icudata|gnutls.so|ssl|crypto", " ".join(bundled), re.I)
    packages = re.findall(r"^(\S+)=\S+$", listing, re.M)
    assert all(f"{folder}/bundled/{package}" in names for package in packages)
    for part in ("fftw3", "gsl", "xml2", "cfitsio", "erfa", "jansson", "png", "boinc"):
        assert part in " ".join(bundled) and part in " ".join(packages)


def test_what_is_missing_is_named_before_compiling(tmp_path):
    """The compiler is one for which a header and a library are not there."""
    (tmp_path / "erfam.h").write_text("#error Not installed\n")
    (tmp_path / "libcfitsio.so").write_text("Not installed\n")
    log = tmp_path / "calls"
    (tmp_path / "cc").write_text(
        f'#!/bin/sh\necho "$@" >>{log}\nexec cc -I{tmp_path} -L{tmp_path} "$@"\n'
    )
    (tmp_path / "cc").chmod(0o755)
    done = install(tmp_path, ROOT, expect=1, CC=str(tmp_path / "cc"))
    printed = done.stdout + done.stderr
    assert "libcfitsio-dev: fitsio.h, libcfitsio" in printed and "liberfa-dev: erfam.h" in printed
    assert "apt-get install libcfitsio-dev liberfa-dev\n" in printed and "Traceback" not in printed
    assert "src/" not in log.read_text()


def test_each_package_of_build_sh_is_looked_for():
    listed = re.search(r'^BUILD_PACKAGES="([^"]*)"', (ROOT / "build.sh").read_text(), re.M)[1]
    hook = (ROOT / "packaging/wheel/hatch_build.py").read_text()
    not_looked_for = {package for package in listed.split() if f'"{package}"' not in hook}
    assert not_looked_for == {"g++", "libboinc-app-dev", "ocl-icd-libopencl1"}
