"""Every kernel, as the program builds it for Intel's and AMD's GPUs, through their compilers.

PoCL poses as the GPU, and a layer captures what it is asked to build. With `-rP`, pytest shows
each kernel's registers and occupancy.
"""

import functools
import random
import tempfile
from pathlib import Path

import pytest
from faults.rig import GPU, LAYER, pose
from offline_compilers import Program, check_language, compile_for
from small_task import header
from support import BUILD, ROOT, periastron

pytestmark = pytest.mark.unsanitized

FAMILIES = {
    "skl": "Intel Gen9",
    "icllp": "Intel Gen11",
    "tgllp": "Intel Xe-LP",
    "acm-g10": "Intel Arc",
    "gfx600": "AMD GCN 1",
    "gfx803": "AMD GCN 4",
    "gfx900": "AMD GCN 5",
    "gfx1010": "AMD RDNA 1",
    "gfx1030": "AMD RDNA 2",
}
QUICK = ("skl", "gfx803")
WITHOUT_DOUBLES = ("icllp", "tgllp", "acm-g10")
WITH_32_KIB = ("gfx600",)

# Between them these must build every file in kernels/, but for the screen's other variants.
BEAM = "--spin 31 --snr 40 --dm 60 --samples 36000 --sample-time-us 256 --channels 64"
COMMANDS = [
    f"simulate {BEAM} -o beam.fil",
    "survey beam.fil --dm 60:460:200 -t bank --fold 1 -f 200 -P 1 -o survey {device}",
    "-i beam.fil --dm 60 --stages --depth 0.01 -f 100 -o stages.cand {device}",
    f"simulate {BEAM} --bits 32 -o floats.fil",
    "dedisperse floats.fil --dm 60 -o trials {device}",
]
# Samples, padding, and whether whitened, which allows float16.
PRODUCTION = (1 << 22, 3, True)
OTHER_SHAPES = [(1 << 22, 3, False), (1 << 19, 3, True), (3 << 19, 2, True), (1 << 24, 1, True)]


def each(targets):
    cases = [pytest.param(t, marks=[] if t in QUICK else pytest.mark.long) for t in targets]
    return pytest.mark.parametrize("target", cases)


def vendor_of(target):
    return FAMILIES[target].split()[0]


def capture(folder, commands, settings):
    env = {
        "OPENCL_LAYERS": f"{LAYER}:{BUILD}/shims/capture_programs.so",
        "CAPTURE_FILE": str(folder / "programs"),
        "PERIASTRON_DEVICE_DEADLINE": "1000",
        **pose(type=GPU),
        **settings,
    }
    for command in commands:
        words = command.format(device="--engine opencl --no-fallback").split()
        assert "going on with" not in periastron(*words, env=env, cwd=folder).stderr
    texts = (folder / "programs").read_text().split("\0")
    return list(dict.fromkeys(map(Program, texts[0::2], texts[1::2])))


@functools.cache
def programs_of_commands():
    """Only the screen is built differently for each vendor."""
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "bank").write_text("eccentric 700 0.01 1 0.3 2\n")
        return capture(Path(folder), COMMANDS, {})


@functools.cache
def screen_program(vendor, shape, kernels=None):
    """The first that a search builds, where nothing has been timed yet."""
    n_samples, padding, is_whitened = shape
    command = f"-i in.binary -t bank -o out -P {padding} {{device}}" + " -W -l zaps" * is_whitened
    command += f" --kernels {kernels}" if kernels else ""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        noise = random.Random(1).randbytes(n_samples)
        (folder / "in.binary").write_bytes(header(n_samples=n_samples) + noise)
        (folder / "bank").write_text("700 0.1 1\n")
        (folder / "zaps").write_text("59.5 60.5\n")
        settings = {"CAPTURE_LAST": "screen_sums", "XDG_CACHE_HOME": name}
        settings |= pose(vendor=vendor, version="OpenCL 1.2", doubles=0)
        settings |= pose(local_memory=64 << 10, local_memory_type=1)
        (program,) = capture(folder, [command], settings)
    return program


def compile_and_show(target, program):
    usages = compile_for(target, program)
    print(f"{FAMILIES[target]}, {program.options}")
    for name, usage in usages.items():
        print(f"    {name:24}{usage.figures}{', SPILLS' * usage.spills}")
    return usages


def check_no_spills(target, program):
    usages = compile_and_show(target, program)
    assert [name for name, usage in usages.items() if usage.spills] == []
    return usages


@each(FAMILIES)
def test_no_kernel_spills(target):
    vendor = vendor_of(target)
    for program in programs_of_commands():
        is_never_built = target in WITHOUT_DOUBLES and "cl_khr_fp64" in program.source
        if not is_never_built and "screen_sums" not in program.source:
            check_no_spills(target, program)
    # Intel's GPUs must be given the lean kernels unasked. On AMD's, all variants are timed.
    lean = screen_program(vendor, PRODUCTION, "lean" if vendor == "AMD" else None)
    usages = check_no_spills(target, lean)
    least_width = 4 if vendor == "AMD" else 16
    assert min(usages[name].width for name in ("fft_columns", "fft_rows")) >= least_width


def test_every_kernel_file_is_captured_and_is_opencl_c_1_1():
    small = (1 << 14, 1, False)
    screens = [screen_program("AMD", small, kernels) for kernels in ("lean", "clfft")]
    programs = programs_of_commands() + screens
    for program in programs:
        check_language(program)
    texts = {path.name: path.read_text() for path in ROOT.glob("kernels/*.cl")}
    missed = [name for name, text in texts.items() if not any(text in p.source for p in programs)]
    assert missed == [], "add a command that builds these to COMMANDS"


@pytest.mark.long
@pytest.mark.parametrize("target", FAMILIES)
def test_the_other_variants_build_and_none_that_is_timed_spills(target):
    vendor = vendor_of(target)
    check_no_spills(target, screen_program(vendor, PRODUCTION, "clfft"))
    for kernels in ["portable", *["wide"] * (target not in WITH_32_KIB)]:
        check = check_no_spills if vendor == "AMD" else compile_and_show
        check(target, screen_program(vendor, PRODUCTION, kernels))


@pytest.mark.long
@pytest.mark.parametrize("target", ["skl", "acm-g10", "gfx600", "gfx1030"])
def test_the_lean_kernels_do_not_spill_at_other_lengths(target):
    for shape in OTHER_SHAPES:
        check_no_spills(target, screen_program(vendor_of(target), shape, "lean"))
