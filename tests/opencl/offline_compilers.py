"""Intel's and AMD's compilers, for GPUs that are not present."""

import os
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest
from packages import debian_package

AMD_COMPILER = "clang-15"  # The LLVM that Debian's rocm-device-libs are for.


@dataclass(frozen=True)
class Program:
    options: str
    source: str


@dataclass(frozen=True)
class Usage:
    """What a kernel takes."""

    figures: str
    spills: bool  # Or keeps anything else in private memory.
    width: int  # Intel's SIMD width, or AMD's waves on a SIMD unit.


def run(*command, cwd, env=None):
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, f"{command}\n{done.stdout}{done.stderr}"


def number(pattern, text):
    found = re.search(rf"{pattern}: *(\d+)", text)
    return int(found[1]) if found else 0


def for_intel(target, options, folder):
    """The binary holds each kernel's needs as YAML."""
    package = debian_package("intel-opencl-icd")
    (library,) = package.rglob("libocloc.so")
    if not any(Path("/usr/lib").glob("*/libigdfcl.so.*")):
        pytest.skip("needs the packages libigc1 and libigdfcl1")
    flags = ["-device", target, "--format", "zebin", "-output", "out", "-output_no_suffix"]
    env = os.environ | {"LD_LIBRARY_PATH": str(library.parent)}
    ocloc = package / "usr/bin/ocloc"
    run(ocloc, "-file", "in.cl", *flags, "-options", options, cwd=folder, env=env)
    text = (folder / "out").read_text(errors="replace").partition("\nkernels:")[2]
    kernels = re.split(r"\n  - name: +", re.split(r"\n\S", text)[0])[1:]
    usages = {}
    for kernel in (kernel for kernel in kernels if not kernel.startswith("Intel_Symbol_Table")):
        width, local_kib = number("simd_size", kernel), number("slm_size", kernel) / 1024
        figures = f"SIMD{width}, {local_kib:.0f} KiB"
        usages[kernel.split()[0]] = Usage(figures, "per_thread_memory" in kernel, width)
    return usages


def for_amd(target, options, folder):
    """The assembly holds each kernel's needs as comments."""
    bitcode = next(Path("/usr/lib").glob("*/amdgcn/bitcode"), None)
    if not bitcode or not shutil.which(AMD_COMPILER):
        pytest.skip(f"needs the packages {AMD_COMPILER} and rocm-device-libs")
    flags = ["--target=amdgcn-amd-amdhsa", f"-mcpu={target}", f"--rocm-device-lib-path={bitcode}"]
    flags += ["-O3", "-fno-crash-diagnostics"]
    run(AMD_COMPILER, *flags, *options.split(), "-S", "in.cl", "-o", "out", cwd=folder)
    usages = {}
    for kernel in (folder / "out").read_text().split("\t.amdhsa_kernel ")[1:]:
        waves, local_kib = number("; Occupancy", kernel), number("; LDSByteSize", kernel) / 1024
        figures = f"{number('; NumVgprs', kernel)} VGPRs, {waves} waves, {local_kib:.0f} KiB"
        usages[kernel.split()[0]] = Usage(figures, number("; ScratchSize", kernel) > 0, waves)
    return usages


def compile_for(target, program):
    """Returns each kernel's usage. AMD's targets are named gfx and a number."""
    with tempfile.TemporaryDirectory() as name:
        Path(name, "in.cl").write_text(program.source)
        compiler = for_amd if target.startswith("gfx") else for_intel
        usages = compiler(target, program.options, Path(name))
    assert usages and all(usage.width > 0 for usage in usages.values())
    return usages


def check_language(program):
    """It must be OpenCL C 1.1, and use none of the words that the specification reserves."""
    if not shutil.which(AMD_COMPILER):
        pytest.skip(f"needs the package {AMD_COMPILER}")
    command = [AMD_COMPILER, "-x", "cl", "-cl-std=CL1.1", *program.options.split(), "-"]
    subprocess.run([*command, "-fsyntax-only"], input=program.source, text=True, check=True)
    code = subprocess.check_output(
        [*command, "-E", "-cl-no-stdinc"], input=program.source, text=True
    )
    lengths = "(2|3|4|8|16)"
    reserved = f"(quad|ulonglong){lengths}?|bool{lengths}|complex|imaginary|long (long|double)"
    assert not re.search(rf"\b({reserved})\b", code)
