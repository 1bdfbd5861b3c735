#!/bin/sh
# Installs what is missing, then builds, tries or tests Periastron. The Makefile does the work.
set -eu
cd "$(dirname "$0")"

# By their names in Debian and Ubuntu.
BUILD_PACKAGES="gcc g++ make pkg-config libfftw3-dev libgsl-dev libxml2-dev zlib1g-dev
    libcfitsio-dev liberfa-dev libjansson-dev libpng-dev libicu-dev libboinc-app-dev
    opencl-headers libclfft-dev ocl-icd-libopencl1"
# AMD's and Intel's compilers, and what Mesa's driver needs. The tests unpack the drivers themselves.
OTHER_GPU_PACKAGES="clang-15 rocm-device-libs libigc1 libigdfcl1 libclc-15 libllvmspirvlib15
    libdrm-nouveau2 libexpat1 libsensors5"
# The last four serve `make dist`, and the BOINC client that the tests unpack.
TEST_PACKAGES="python3-pytest python3-pytest-xdist python3-numpy python3-venv pocl-opencl-icd
    oclgrind git locales util-linux groff-base zsh dpkg-dev patchelf binutils libcurl4 libxss1"
CHECK_PACKAGES="clang clang-format clang-tidy libclang-rt-dev chromium"
# For `make windows`, `make arm64` and `make old-linux`, and to run what they build.
HEADER_PACKAGES="make xz-utils bzip2 gcc libgsl-dev opencl-headers libclfft-dev libicu-dev"
WINDOWS_PACKAGES="gcc-mingw-w64-x86-64-posix g++-mingw-w64-x86-64-posix libz-mingw-w64-dev"
ARM64_PACKAGES="gcc-aarch64-linux-gnu g++-aarch64-linux-gnu"
EMULATOR_PACKAGES="wine wine64 qemu-user"
# What Slurm and MUNGE need. The tests unpack those two, so no daemon is installed.
CLUSTER_PACKAGES="libmunge2 libhwloc15 libnuma1 liblz4-1 libpam0g libreadline8 libgcrypt20"

usage() {
    cat <<END
Usage: ./build.sh [COMMAND]
  build   install what is missing and build build/periastron (the default)
  run     the same, then search the sample in testdata and validate the result
  test    the same with the tests' packages, then run the quick tests
  setup   only install: everything above, and the compilers, linters and browser of .ci/run
  setup-windows, setup-arm64, setup-old-linux, setup-emulators
          only install what the Makefile needs to build for these platforms, or to test them
  setup-cluster
          only install what make test-cluster needs, with Snakemake in build/snakemake
END
}

# A name a line, with those that renamed packages still provide.
list_installed() {
    dpkg-query -W -f '${db:Status-Status} ${Package} ${Provides}\n' | sed -n 's/^installed //p' |
        tr -s ', ' '\n'
}

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# One broken source fails the update, though the others may have all that we need.
update_lists() {
    as_root apt-get -qq update || echo "The package lists could not all be updated." >&2
}

# The tests download it, which takes the lists even if all else is installed.
find_package() {
    if command -v apt-get >/dev/null; then
        apt-get download --print-uris "$1" >/dev/null 2>&1 || update_lists
    fi
}

# shellcheck disable=SC2086 # The lists are split into words on purpose.
install() {
    if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
        echo "This is not Debian or Ubuntu. Install your system's equivalents of these packages:"
        printf '  %s\n' "$@"
        echo "Going on in case they are there."
        return
    fi
    installed=$(list_installed) missing=
    for package; do
        printf '%s\n' "$installed" | grep -Fx "$package" >/dev/null || missing="$missing $package"
    done
    [ -n "$missing" ] || return 0
    if [ "$(id -u)" != 0 ] && ! command -v sudo >/dev/null; then
        echo "Packages are missing. As root, run: apt-get install$missing" >&2
        exit 1
    fi
    echo "Installing:$missing"
    update_lists
    as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 \
        install --no-install-recommends $missing >/dev/null
}

run_make() {
    make -s -j "$(getconf _NPROCESSORS_ONLN)" "$@"
}

build() {
    echo "Building build/periastron"
    run_make all
}

search_sample() {
    echo "Searching testdata/sample, which holds a simulated 218.8 Hz pulsar in a 14-minute orbit"
    cd testdata/sample
    # shellcheck disable=SC2046 # The file holds several flags.
    ../../build/periastron $(cat flags) -o ../../build/sample.cand --overwrite
    echo
    echo "Comparing build/sample.cand with the result of Einstein@Home's application"
    ../../build/periastron validate ../../build/sample.cand reference.cand
}

# shellcheck disable=SC2086
case "${1:-build}" in
build)
    install $BUILD_PACKAGES
    build
    ;;
run)
    install $BUILD_PACKAGES
    build
    search_sample
    ;;
test)
    install $BUILD_PACKAGES $TEST_PACKAGES
    build
    run_make test
    ;;
setup)
    install $BUILD_PACKAGES $TEST_PACKAGES $CHECK_PACKAGES $OTHER_GPU_PACKAGES
    command -v boinc >/dev/null || find_package boinc-client
    ;;
setup-windows)
    install $HEADER_PACKAGES $WINDOWS_PACKAGES
    ;;
setup-arm64)
    install $HEADER_PACKAGES $ARM64_PACKAGES
    ;;
setup-old-linux)
    install $HEADER_PACKAGES zlib1g-dev patchelf
    ;;
setup-emulators)
    install $TEST_PACKAGES $EMULATOR_PACKAGES
    ;;
setup-cluster)
    install $BUILD_PACKAGES $TEST_PACKAGES $CLUSTER_PACKAGES
    find_package slurmctld
    run_make snakemake
    ;;
-h | --help | help)
    usage
    ;;
*)
    usage >&2
    exit 4
    ;;
esac
