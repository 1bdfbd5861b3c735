"""Cold, warm and damaged caches of compiled kernels and of the choice between them."""

import os

import pytest
from rig import BUILD_FAILED, GPU, Rig, fault, pose, sound_trace

pytestmark = pytest.mark.long
OWN_LOCAL_MEMORY = 1


@pytest.fixture
def rig(tmp_path):
    sound_trace()
    return Rig(tmp_path, 4)


def own_cache(rig):
    """Ours starts empty, while PoCL's stays warm."""
    pocl_cache = f"{os.environ['XDG_CACHE_HOME']}/pocl/kcache"
    return {"XDG_CACHE_HOME": str(rig.folder / "cache"), "POCL_CACHE_DIR": pocl_cache}


def entries(rig):
    return list((rig.folder / "cache" / "periastron").iterdir())


def source_builds(rig, settings):
    rig.search(settings, "--no-fallback")
    return rig.trace.calls["clCreateProgramWithSource"]


def damages(whole):
    middle = len(whole) // 2
    return [b"", whole[:middle], whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :]]


def test_binaries(rig):
    device = own_cache(rig) | pose(version="OpenCL 1.2 of a vendor")
    assert [source_builds(rig, device) for _ in ("cold", "warm")] == [1, 0]
    [entry] = entries(rig)
    for damaged in damages(entry.read_bytes()):
        entry.write_bytes(damaged)
        assert source_builds(rig, device) == 1 and not rig.warnings
        assert not rig.trace.calls["clCreateProgramWithBinary"]
    assert source_builds(rig, device) == 0

    for refusing in ["clCreateProgramWithBinary", "clBuildProgram"]:
        assert source_builds(rig, device | fault("error", refusing, code=BUILD_FAILED)) == 1
        assert not rig.warnings
    # A binary that loads and then computes nothing.
    assert source_builds(rig, device | fault("skip", sound_trace().kernels[-1])) == 1
    assert len(rig.warnings) == 1

    assert source_builds(rig, device | pose(driver="a newer one")) == 1
    assert len(entries(rig)) == 2


def test_a_cache_that_cannot_be_written_costs_nothing_but_time(rig):
    rig.write("cache", "a file in place of the folder")
    rig.search(own_cache(rig) | pose(version="OpenCL 1.2 of a vendor"), "--no-fallback")
    assert not rig.warnings


def test_the_choice_of_kernels(rig):
    device = own_cache(rig) | pose(type=GPU, local_memory_type=OWN_LOCAL_MEMORY)

    def races(settings):
        rig.search(device | settings, "--no-fallback", "-z")
        assert not rig.warnings
        return rig.log.count("kernels take")

    assert [races({}) for _ in ("cold", "warm")] == [2, 0]
    [entry] = entries(rig)
    entry.write_bytes(damages(entry.read_bytes())[-1])
    assert races(fault("error", "clEnqueueNDRangeKernel")) == 1
    assert "wide kernels" in rig.engines[0] and rig.trace.calls["clCreateContext"] == 2
