"""What each folder of src may include, and what only the commands may do."""

import re
import subprocess

import pytest
from support import BUILD, ROOT

pytestmark = pytest.mark.unsanitized

# A subject uses only those of earlier layers. docs/architecture.md draws the same.
LAYERS = [
    {"base"},
    {"model", "opencl"},
    {"exact", "formats"},
    {"telescope", "screen", "staged", "bank"},
    {"search", "timing"},
    {"clean", "sift", "flags"},
    {"dedisperse", "fold", "slow"},
    {"simulate", "survey", "archive"},
    {"report"},
    {"pointing"},
    {"library"},
    {"cli"},
]
RANK = {subject: rank for rank, layer in enumerate(LAYERS) for subject in layer}

# Standard C less signals and threads, and what any C library adds to it.
ANYWHERE = (
    "assert|complex|ctype|errno|fenv|float|inttypes|limits|math|stdalign|stdarg|stdatomic|stdbool"
    "|stddef|stdint|stdio|stdlib|string|time|strings|immintrin|arm_neon|gsl/.*"
)
LIBRARY_USERS = {
    "boinc/.*|getopt": "cli/",
    "periastron": "library/|cli/",
    "CL/.*|clFFT": "opencl/|screen/gpu/",
    "erfam?": "telescope/earth/|timing/",
    "fitsio": "telescope/psrfits/|archive/",
    "libxml/.*": "cli/|report/",
    "jansson": "cli/astronomy/",
    "locale": "os/posix/thread.c",
    "png": "report/",
    "unicode/utf8": "base/text.c",
    "fftw3|zlib": "(?!os/|base/|model/)",
}
# Sets up other libraries, once for the process.
PREPARER = "library/other_libraries.c"


def subject_of(path):
    """`os` is the part of `base` that differs between systems."""
    folder = path.split("/")[0]
    return "base" if folder == "os" else folder


def includes(opening):
    """The file within src and the header's name without .h, for each such #include."""
    found = [
        (str(path.relative_to(ROOT / "src")), header)
        for path in sorted(ROOT.glob("src/**/*.[ch]*"))
        if path.suffix != ".css"
        for header in re.findall(
            rf'^ *# *include {opening}(.*?)(?:\.h)?[">]', path.read_text(), re.M
        )
    ]
    assert len(found) > 100
    return found


def test_subjects_depend_one_way():
    wrong = [
        (path, header)
        for path, header in includes('"')
        if "../kernels/" not in header
        and subject_of(header) != subject_of(path)
        and RANK[subject_of(header)] >= RANK[subject_of(path)]
    ]
    assert wrong == []


def may_include(path, header):
    if path == PREPARER:
        return header in {"erfa", "fftw3", "fitsio", "gsl/gsl_errno", "libxml/parser"}
    for pattern, users in LIBRARY_USERS.items():
        if re.fullmatch(pattern, header):
            return re.match(users, path)
    return path.startswith("os/") or re.fullmatch(ANYWHERE, header)


def test_system_headers_stay_in_os_and_libraries_in_their_folders():
    assert [found for found in includes("<") if not may_include(*found)] == []


# These serve the commands, which own the process, or guard what other libraries share in it.
PROCESS_OWNERS = (
    "cli/",
    "os/posix/process.c",
    "os/posix/signals.c",
    "opencl/process_wide.c",
    PREPARER,
)
NOT_FOR_A_LIBRARY = (
    "stdout|stderr|(__)?v?printf(_chk)?|puts|putchar|perror|_?exit|_Exit|atexit|signal|sigaction"
    "|setenv|putenv|mallopt|setlocale|gsl_set_error_handler.*|environment_suggest|process_exit_now"
    # GSL's allocators abort, unless the host says otherwise. Our quadrature's table is built in.
    "|gsl_(?!integration_glfixed_table_).*alloc.*"
)


def test_below_the_commands_nothing_prints_exits_or_keeps_state():
    sources = [str(path.relative_to(ROOT / "src")) for path in ROOT.glob("src/**/*.c")]
    objects = [
        BUILD / f"obj/src/{name}.o" for name in sources if not name.startswith(PROCESS_OWNERS)
    ]
    objects = [path for path in objects if path.exists()]
    assert len(objects) > 100
    table = subprocess.check_output(["nm", "-A", "--format=sysv", *objects], text=True)
    symbols = [[part.strip() for part in line.split("|")] for line in table.splitlines()]
    wrong = [
        symbol[0]
        for symbol in symbols
        if len(symbol) == 7
        and (
            re.fullmatch(r"\.t?(data|bss)(?!\.rel\.ro).*", symbol[6])
            or re.fullmatch(NOT_FOR_A_LIBRARY, symbol[0].split(":")[-1])
        )
    ]
    assert wrong == []
