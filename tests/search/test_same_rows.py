"""Rows are the same, byte for byte, however and wherever they are computed."""

import functools
import subprocess
import tempfile
from pathlib import Path

import pytest
from faults.rig import GPU, LAYER, pose
from search.test_search_references import check_against
from support import BUILD, PROGRAM, ROOT, TESTDATA, case_flags, periastron, rows_of, shared_file

SMALL_CASES = ["plain", "odd", "five", "bright"]
ON_THE_CPU = ("--engine", "cpu")
ON_THE_DEVICE = ("--engine", "opencl", "--no-fallback")


def search(flags, *more, **how):
    """The rows, from a search that must give no warning."""
    with tempfile.TemporaryDirectory() as folder:
        result = Path(folder) / "out"
        log = periastron(*flags, "-o", result, *more, **how).stderr
        assert "[WARN" not in log, log
        return rows_of(result)


@functools.cache
def usual_rows(case):
    rows = search(case_flags(case), *ON_THE_CPU, "--nthreads", 1)
    assert len(rows) >= 70
    return rows


@pytest.mark.parametrize(
    "case", ["plain", *(pytest.param(name, marks=pytest.mark.long) for name in SMALL_CASES[1:])]
)
@pytest.mark.parametrize(("vectors", "n_threads"), [("plain", 2), ("avx2", 7)])
def test_vector_levels_and_threads(case, vectors, n_threads):
    flags = [*ON_THE_CPU, "--nthreads", n_threads]
    assert search(case_flags(case), *flags, env={"PERIASTRON_VECTORS": vectors}) == usual_rows(case)


@pytest.mark.unsanitized  # glibc leaks its copy of LOCPATH.
def test_a_locale_with_decimal_commas(tmp_path):
    if not Path("/usr/share/i18n/locales/de_DE").exists():
        pytest.skip("needs the package locales")
    subprocess.run(["localedef", "-i", "de_DE", "-f", "ISO-8859-1", tmp_path / "de_DE"], check=True)
    german = {"LOCPATH": str(tmp_path), "LC_ALL": "de_DE"}
    assert periastron("decimal_point", program="locale", env=german).stdout == ",\n"
    assert search(case_flags("plain"), *ON_THE_CPU, env=german) == usual_rows("plain")


@pytest.mark.parametrize("case", ["plain", "five"])
def test_another_compiler(case):
    ordinary = ROOT / "build" / "periastron"
    if ordinary == PROGRAM or not ordinary.exists():
        pytest.skip("compares clang's build with gcc's, under `make test-sanitized`")
    assert search(case_flags(case), *ON_THE_CPU, program=ordinary) == usual_rows(case)


def check_on_the_device(flags, folder, result):
    log = periastron(*flags, "-o", result, *ON_THE_DEVICE, cwd=folder, timeout=3600).stderr
    assert "Engine: OpenCL" in log and "Engine: CPU" not in log and "[WARN" not in log, log
    check_against(folder / "reference.cand", result)
    assert rows_of(result) == search(flags, *ON_THE_CPU, cwd=folder)


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    "case",
    [
        "plain",
        "five",
        *(pytest.param(name, marks=pytest.mark.long) for name in ["bright", "sample"]),
    ],
)
def test_simulated_case_on_the_device(case, tmp_path):
    check_on_the_device(case_flags(case), TESTDATA / case, tmp_path / "out")


@pytest.mark.long
def test_arecibo_work_unit_on_the_device(tmp_path):
    folder = shared_file("reference/arecibo")
    flags = [*(folder / "flags").read_text().split(), "-t", "top.bank"]
    check_on_the_device(flags, folder, tmp_path / "out")


@pytest.mark.long
def test_awkward_data_with_the_float16_of_a_gpu():
    posing = {"OPENCL_LAYERS": str(LAYER), **pose(type=GPU)}
    periastron("long_rows_from_a_device", program=BUILD / "unit_tests", env=posing, timeout=3600)
