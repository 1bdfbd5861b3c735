"""Which folders and system headers each source file may include."""

import re

import pytest
from support import ROOT

pytestmark = pytest.mark.unsanitized

# A folder may use its own layer and those before it.
LAYERS = [
    {"os", "base"},
    {"core"},
    {"formats"},
    {"engine"},
    {"exact"},
    {"cpu"},
    {"opencl"},
    {"search"},
    {"telescope"},
    {"astro"},
    {"report"},
    {"app"},
    {"tools"},
]
RANK = {folder: rank for rank, layer in enumerate(LAYERS) for folder in layer}

# Standard C less signals and threads, and what any C library adds to it.
ANYWHERE = (
    "assert|complex|ctype|errno|fenv|float|inttypes|limits|math|stdalign|stdarg|stdatomic|stdbool"
    "|stddef|stdint|stdio|stdlib|string|time|getopt|iconv|strings|immintrin|gsl/.*"
)
LIBRARY_USERS = {
    "boinc/.*": {"app"},
    "CL/.*|clFFT": {"opencl"},
    "fitsio": {"telescope"},
    "libxml/.*": {"app", "report"},
    "fftw3|zlib": set(RANK) - {"os", "base", "core"},
}


def includes(opening):
    """The file, its folder and the header's name without .h, for each such #include."""
    found = [
        (str(path.relative_to(ROOT)), path.parent.name, header)
        for path in sorted(ROOT.glob("src/*/*.[ch]*"))
        if path.suffix != ".css"
        for header in re.findall(
            rf'^ *# *include {opening}(.*?)(?:\.h)?[">]', path.read_text(), re.M
        )
    ]
    assert len(found) > 100
    return found


def test_folders_depend_one_way():
    upward = [
        (path, header)
        for path, folder, header in includes('"')
        if not header.startswith("../../kernels/") and RANK[header.split("/")[0]] > RANK[folder]
    ]
    assert upward == []


def may_include(folder, header):
    for pattern, users in LIBRARY_USERS.items():
        if re.fullmatch(pattern, header):
            return folder in users
    return folder == "os" or re.fullmatch(ANYWHERE, header)


def test_system_headers_stay_in_os_and_libraries_in_their_folders():
    strays = [
        (path, header) for path, folder, header in includes("<") if not may_include(folder, header)
    ]
    assert strays == []
