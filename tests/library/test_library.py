"""The shared library, installed and beside the commands."""

import csv
import ctypes
import json
import math
import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import BUILD, ROOT, TESTDATA, UNDER_TSAN, built_with_tsan, periastron
from telescope_files import write_psrfits

# A sanitized library cannot be loaded into Python. test_jobs.c runs under the sanitizers.
pytestmark = pytest.mark.unsanitized

HEADER = ROOT / "include/periastron.h"
BAD_FILE, BAD_VALUE, CANCELLED = 3, 4, 130
FLOAT, UINT8 = 3, 4
Progress = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_double)
SURVEYING = {"dm": "30:50:10", "no-orbits": None, "engine": "cpu", "fold": 1, "nthreads": 1}


class Job:
    """As little over the header as a test needs."""

    def __init__(self, task, files, settings):
        self.library = ctypes.CDLL(str(BUILD / "libperiastron.so"))
        self.handle = ctypes.c_void_p()
        self.library.periastron_new(ctypes.byref(self.handle), task.encode())
        for name, value in settings.items():
            self.call("set", name.encode(), None if value is None else str(value).encode())
        for path in files:
            self.call("add_file", bytes(path))

    def __del__(self):
        self.call("free", gives=None)

    def call(self, name, *arguments, gives=ctypes.c_int, on=None):
        function = self.library[f"periastron_{name}"]
        function.restype = gives
        return function(on or self.handle, *arguments)

    def run(self, expect=0):
        assert self.call("run") == expect, self.message()
        return self

    def message(self):
        return self.call("message", gives=ctypes.c_char_p).decode()

    def text(self, name):
        return self.call("text", name.encode(), gives=ctypes.c_char_p).decode()

    def table(self, name):
        table = ctypes.c_void_p(self.call("table", name.encode(), gives=ctypes.c_void_p))
        n_rows, columns = self.call("row_count", on=table, gives=ctypes.c_size_t), {}
        while column := self.call(
            "column_name", ctypes.c_size_t(len(columns)), on=table, gives=ctypes.c_char_p
        ):
            kind, width = ctypes.c_int(), ctypes.c_size_t()
            facts = ctypes.byref(kind), ctypes.byref(width)
            address = self.call("column", column, *facts, on=table, gives=ctypes.c_void_p)
            cell = (ctypes.c_double, ctypes.c_int64, ctypes.c_char_p, ctypes.c_float)[kind.value]
            values = (cell * (n_rows * width.value)).from_address(address)
            columns[column.decode()] = (
                np.array(values).reshape(n_rows, width.value)
                if kind.value == FLOAT
                else [value.decode() if cell is ctypes.c_char_p else value for value in values]
            )
        return columns


def flags_of(settings):
    return [
        word
        for name, value in settings.items()
        for word in (f"--{name}", value)
        if word is not None
    ]


def check_is_csv(table, path, unless=()):
    rows = list(csv.DictReader(path.open()))
    assert list(table) == list(rows[0])
    for name in table.keys() - set(unless):
        for value, row in zip(table[name], rows, strict=True):
            if not isinstance(value, float):
                assert str(value) == row[name], name
            elif math.isnan(value):
                assert row[name] == "", name
            else:
                digits, _, exponent = row[name].partition("e")
                last_place = 10.0 ** (int(exponent or 0) - len(digits.partition(".")[2]))
                assert abs(value - float(row[name])) <= 0.501 * last_place, name


@pytest.fixture(scope="module")
def beam(tmp_path_factory):
    path = tmp_path_factory.mktemp("beam") / "beam.fil"
    shape = ["--samples", 16384, "--channels", 16, "--sample-time-us", 500]
    periastron("simulate", "-o", path, "--dm", 40, "--spin", 31, "--snr", 30, *shape)
    return path


@pytest.fixture(scope="module")
def report(beam):
    periastron("survey", beam, "-o", beam.parent / "report", *flags_of(SURVEYING))
    return beam.parent / "report"


def job_in_memory(task, path, settings, as_type=np.float32, sample_time_s=None):
    read = Job("read", [path], {}).run()
    header, mhz = read.table("header"), read.table("channels")["frequency_mhz"]
    job = Job(task, [], settings)
    job.values = read.table("spectra")["values"].astype(as_type)
    job.call(
        "add_samples",
        ctypes.c_void_p(job.values.ctypes.data),
        FLOAT if as_type == np.float32 else UINT8,
        *map(ctypes.c_size_t, job.values.shape),
        (ctypes.c_double * len(mhz))(*mhz),
        ctypes.c_double(sample_time_s or header["sample_time_s"][0]),
    )
    for key in header.keys() & {"dm", "source", "telescope", "start_mjd", "ra_deg", "dec_deg"}:
        job.call("describe_samples", key.encode(), str(header[key][0]).encode())
    return job


# ---- Each task beside its command ----


def test_a_survey_gives_the_rows_of_its_csv_file(beam, report, tmp_path):
    table = Job("survey", [beam], SURVEYING | {"output": tmp_path}).run().table("candidates")
    assert table["frequency_hz"][0] == pytest.approx(31, abs=0.01)
    check_is_csv(table, report / "candidates.csv")
    assert (tmp_path / "candidates.csv").read_text() == (report / "candidates.csv").read_text()


@pytest.mark.parametrize("as_type", [np.float32, np.uint8])
def test_spectra_in_memory_give_the_rows_of_their_file(beam, report, as_type):
    table = job_in_memory("search", beam, SURVEYING, as_type).run().table("candidates")
    check_is_csv(table, report / "candidates.csv", unless=["result", "ephemeris"])


def test_a_search_in_memory_finds_the_binary_that_a_survey_does(tmp_path, monkeypatch):
    series, empty = tmp_path / "series.tim", tmp_path / "empty"
    pulsar = ["--spin", 90, "--orbit", "700:0.5:1", "--snr", 25, "--dm", 20]
    periastron("simulate", "-o", series, "--samples", 65536, "--sample-time-us", 1000, *pulsar)
    settings = {"engine": "cpu", "fold": 1, "nthreads": 1}
    periastron("survey", series, "-o", tmp_path / "report", *flags_of(settings))
    empty.mkdir()
    monkeypatch.chdir(empty)
    table = job_in_memory("search", series, settings).run().table("candidates")
    assert table["significance"][0] > 20 and table["orbit_radius_lt_s"][0] > 0
    check_is_csv(table, tmp_path / "report/candidates.csv", unless=["result", "ephemeris"])
    assert list(empty.iterdir()) == []


def test_a_folder_is_resumed_only_for_the_same_memory(beam, report, tmp_path):
    settings = SURVEYING | {"output": tmp_path}
    job = job_in_memory("survey", beam, settings)
    stop = Progress(lambda context, stage, fraction: stage == b"Folding")
    job.call("on_progress", stop, None)
    job.run(expect=CANCELLED)
    other = job_in_memory("survey", beam, settings)
    other.values[-1, -1] += 1
    for changed in (other, job_in_memory("survey", beam, settings, sample_time_s=501e-6)):
        assert "holds another survey" in changed.run(expect=BAD_VALUE).message()
    table = job_in_memory("survey", beam, settings).run().table("candidates")
    check_is_csv(table, report / "candidates.csv")


def test_reading_gives_what_info_shows(beam):
    [shown] = json.loads(periastron("info", "--json", "--skip", 5, "--values", 3, beam).stdout)
    job = Job("read", [beam], {"skip": 5, "samples": 3}).run()
    assert job.table("spectra")["values"].tolist() == shown.pop("values")
    header = {key: value for key, [value] in job.table("header").items()}
    assert header | {"file": str(beam)} == pytest.approx(shown)


def test_series_in_memory_are_those_in_the_commands_files(beam, tmp_path):
    settings = {"dm": "30:50:10", "downsample": 2, "engine": "cpu"}
    periastron("dedisperse", beam, "-o", tmp_path, "--format", "presto", *flags_of(settings))
    table = Job("dedisperse", [beam], settings).run().table("series")
    assert table["dm"] == [30, 40, 50] and table["sample_time_s"] == pytest.approx([1e-3] * 3)
    stored = [np.fromfile(path, np.float32) for path in sorted(tmp_path.glob("*.dat"))]
    assert np.array_equal(table["samples"], stored)


def test_a_sift_gives_the_rows_of_its_csv_file(report, tmp_path):
    printed = periastron("sift", report / "results", "-o", tmp_path / "sources.csv").stdout
    job = Job("sift", [report / "results"], {}).run()
    check_is_csv(job.table("candidates"), tmp_path / "sources.csv")
    assert job.text("summary") == printed


def test_a_fold_gives_the_commands_figure_and_ephemeris(beam, tmp_path):
    settings = {"frequency": 31, "dm": 40}
    printed = periastron("fold", beam, "-o", tmp_path / "fold", *flags_of(settings)).stdout
    job = Job("fold", [beam], settings).run()
    assert job.text("figure") == (tmp_path / "fold.svg").read_text()
    assert job.text("ephemeris") == (tmp_path / "fold.par").read_text()
    assert job.text("summary") == printed.partition("Wrote")[0]
    assert f"{job.table('fit')['fold_snr'][0]:.1f} in" in printed


@pytest.mark.parametrize("task", ["dedisperse", "sift", "fold", "survey", "beams", "merge"])
def test_the_settings_are_the_commands_flags(task):
    flags = re.findall(r"^  (?:-\w,|   ) --(\S+)", periastron(task, "--help").stdout, re.M)
    assert ["help", *Job(task, [], {}).table("settings")["name"]] == flags


# ---- Threads ----


@pytest.mark.parametrize(
    ("task", "settings"),
    [
        ("survey", SURVEYING),
        ("fold", {"frequency": 31, "dm": 40}),
        ("dedisperse", {"dm": 40, "engine": "cpu"}),
    ],
)
def test_two_threads_cannot_write_one_output(beam, tmp_path, task, settings):
    first, second = (Job(task, [beam], settings | {"output": tmp_path / "out"}) for _ in range(2))
    outcomes = []

    def run_the_second(context, stage, fraction):
        if not outcomes:
            with ThreadPoolExecutor() as pool:
                outcomes.append(pool.submit(second.call, "run").result())
        return 0

    progress = Progress(run_the_second)
    first.call("on_progress", progress, None)
    first.run()
    assert outcomes == [BAD_FILE] and "another run" in second.message()
    Job(task, [beam], settings | {"output": tmp_path / "out"}).run()


@pytest.mark.parametrize("name", ["psrfits", "wapp"])
def test_threads_read_one_file_at_once(tmp_path, name):
    path = TESTDATA / "wapp/sim_3lev.wapp"
    if name == "psrfits":
        path = write_psrfits(
            tmp_path / "a.sf", np.random.default_rng(1).integers(0, 256, (32, 64, 1, 32))
        )

    def read(_):
        return Job("read", [path], {"samples": 2048}).run().table("spectra")["values"]

    with ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(read, range(16))
    assert first.std() > 0 and all(np.array_equal(first, other) for other in others)


@pytest.mark.long
def test_jobs_are_clean_under_tsan(tmp_path):
    sources = "UNIT_SOURCES=tests/helpers/check.c tests/library/test_jobs.c"
    program = built_with_tsan("unit_tests", sources)
    for tests in ("library_gives_the_same", "library_can_be_cancelled", "long_opencl_library"):
        done = periastron(tests, program=program, env=UNDER_TSAN, cwd=tmp_path)
        assert done.stdout.startswith("ok") and "ThreadSanitizer" not in done.stderr


# ---- As it is installed ----


def output_of(*command, **how):
    return subprocess.check_output(list(map(str, command)), text=True, **how)


def test_the_library_exports_the_header_and_needs_no_boinc():
    library = BUILD / "libperiastron.so"
    declared = re.findall(r"^PERIASTRON_API [^(]*?(periastron_\w+)\(", HEADER.read_text(), re.M)
    exported = output_of("nm", "-D", "--defined-only", "--format=just-symbols", library)
    assert sorted(exported.split()) == sorted(declared)
    dynamic = output_of("readelf", "-d", library)
    assert "[libperiastron.so.1]" in dynamic and "boinc" not in dynamic
    assert "undefined" not in output_of("ldd", "-r", library, stderr=subprocess.STDOUT)
    assert "libperiastron" not in output_of("readelf", "-d", BUILD / "periastron")


@pytest.mark.parametrize(("language", "standard"), [("c", "c99"), ("c++", "c++11")])
def test_the_header_stands_alone(language, standard):
    strict = ["-pedantic", "-Wall", "-Wextra", "-Werror", "-fsyntax-only"]
    assert output_of("cc", "-x", language, f"-std={standard}", *strict, HEADER) == ""


def test_the_manuals_example_finds_its_pulsar_with_an_installed_copy(tmp_path):
    places = [f"DESTDIR={tmp_path}/root", "PREFIX=/opt/p", "LIBDIR=/opt/p/lib64"]
    output_of("make", "-s", "--old-file=all", f"BUILD={BUILD}", *places, "install", cwd=ROOT)
    libraries = tmp_path / "root/opt/p/lib64"
    env = os.environ | {
        "PKG_CONFIG_SYSROOT_DIR": f"{tmp_path}/root",
        "PKG_CONFIG_PATH": f"{libraries}/pkgconfig",
        "LD_LIBRARY_PATH": str(libraries),
    }
    source, command = re.search(
        r"```c\n(.*?)```\n\n    (cc .*?)\n", (ROOT / "docs/library.md").read_text(), re.S
    ).groups()
    (tmp_path / "example.c").write_text(source)
    output_of("sh", "-c", f"{command} -Wall -Werror", cwd=tmp_path, env=env)
    assert re.fullmatch(
        r"29\.60 Hz, significance \d\d+\n", output_of(tmp_path / "example", env=env)
    )
    version = output_of("pkg-config", "--modversion", "periastron", env=env).strip()
    assert f" {version} " in output_of(tmp_path / "root/opt/p/bin/periastron", "--version")
