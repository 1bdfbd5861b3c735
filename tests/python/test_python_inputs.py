"""Arrays and keywords of every kind, and the exceptions for those that will not do."""

import pickle
import tracemalloc

import numpy as np
import pytest

pytestmark = pytest.mark.unsanitized

QUICK = {"no_orbits": True, "no_fast_folding": True, "fold": 0, "engine": "cpu", "nthreads": 1}


def bytes_allocated(work):
    work()  # NumPy imports some modules on first use.
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "dtype, is_copied", [("float32", False), ("uint8", False), ("float64", True)]
)
def test_an_array_is_copied_only_if_it_must_be(periastron, tmp_path, dtype, is_copied):
    np.zeros(2**20, dtype).tofile(tmp_path / "raw")
    mapped = np.memmap(tmp_path / "raw", dtype, "r")
    taken = bytes_allocated(lambda: periastron.read(mapped, sample_time=1e-3, samples=1))
    assert (taken >= 2**20) == is_copied


FORMS = {
    "float64": lambda values: values.astype(float),
    "int16": lambda values: values.astype(np.int16),
    "uint8": lambda values: values.astype(np.uint8),
    "big-endian": lambda values: values.astype(">f4"),
    "Fortran": np.asfortranarray,
    "strided": lambda values: np.repeat(values, 2, axis=0)[::2],
    "backwards": lambda values: values[::-1].copy()[::-1],
    "unaligned": lambda values: np.frombuffer(b"x" + values.tobytes(), "f4", -1, 1).reshape(-1, 4),
    "unmasked": np.ma.masked_invalid,
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_array_gives_its_values(periastron, form):
    values = np.arange(200, dtype=np.float32).reshape(50, 4)
    read = periastron.read(FORMS[form](values), sample_time=1e-3, channel_mhz=[13, 12, 11, 10])
    assert np.array_equal(read.values, values)


def test_a_series_is_searched(periastron, series):
    best = periastron.search(series, sample_time=np.float32(1e-3), **QUICK).candidates[0]
    assert best["frequency_hz"] == pytest.approx(29.7, abs=0.1) and best["significance"] > 10


@pytest.mark.parametrize(
    "values, keywords, kind, words",
    [
        (np.ones(99), {"sample_time": None}, TypeError, "needs sample_time"),
        (np.ones(99), {"sample_time": 0}, ValueError, "sample"),
        (np.ones(99), {"sample_time": float("nan")}, ValueError, "sample"),
        (np.ones(0), {}, ValueError, "samples"),
        (np.ones((99, 0)), {}, ValueError, "channel"),
        (np.ones((9, 9, 9)), {}, ValueError, r"shape \(9, 9, 9\)"),
        (np.ones(99, complex), {}, TypeError, "complex128"),
        (np.ma.masked_less(np.arange(99), 3), {}, ValueError, "masked"),
        (np.ones((99, 4)), {"dm": 5}, ValueError, "channel"),
        (np.ones((4, 99)), {"channel_mhz": [4, 3, 2, 1]}, ValueError, r"\[sample, channel\]"),
        ([], {}, ValueError, "empty"),
        (np.ones(99), {"zaplist_file": "absent.zap"}, FileNotFoundError, "absent.zap"),
        ([1.0, 2.0], {}, TypeError, "not float"),
        ("beam.fil", {}, TypeError, "for arrays"),
        (np.ones(99), {"no_orbit": True}, TypeError, "'no_orbit'. Did you mean 'no_orbits'"),
        (np.ones(99), {"output": "report"}, TypeError, "unexpected keyword argument 'output'"),
        (np.ones(99), {"no_mask": "no"}, TypeError, "True or False"),
        (np.ones(99), {"f0": True}, TypeError, "not bool"),
        (np.ones(99), {"dm": [0, 50, 100]}, TypeError, "not list"),
        (np.ones(99), {"f0": -1}, ValueError, "f0"),
        (np.ones(99), {"site": "gbt\0"}, ValueError, "null"),
    ],
)
def test_what_will_not_do_is_refused(periastron, values, keywords, kind, words):
    with pytest.raises(kind, match=words) as caught:
        periastron.search(values, **{**QUICK, "sample_time": 1e-3, **keywords})
    assert kind is TypeError or isinstance(caught.value, periastron.Error)


def test_keywords_become_flags(periastron, beam):
    def dms(dm, **keywords):
        return list(periastron.dedisperse(beam, dm=dm, list=True, **keywords).dm)

    assert dms(1 / 3) == [1 / 3]
    assert dms((np.int64(0), np.float32(1), 0.5)) == dms("0:1:0.5") == [0, 0.5, 1]
    assert dms(7, memory_limit=1e3, no_mask=np.False_, site=None, ignore_mhz=[]) == [7]

    def series(ignore_mhz):
        return periastron.dedisperse(beam, dm=0, engine="cpu", ignore_mhz=ignore_mhz).values

    assert np.array_equal(series([(950, 960), (990, 1010)]), series("950:960,990:1010"))
    assert not np.array_equal(series((950, 960)), series("950:960,990:1010"))


def test_bad_files_raise_fitting_exceptions(periastron, beam, tmp_path):
    (tmp_path / "notes.txt").write_text("No pulsars today.\n" * 100)
    (tmp_path / "cut.fil").write_bytes(beam.read_bytes()[:50])
    for name, ours, pythons in [
        ("gone ü.fil", periastron.MissingFileError, FileNotFoundError),
        ("notes.txt", periastron.UnknownFormatError, ValueError),
        ("cut.fil", periastron.FileError, OSError),
    ]:
        with pytest.raises(periastron.Error, match=name) as caught:
            periastron.read(tmp_path / name)
        copy = pickle.loads(pickle.dumps(caught.value))
        assert type(copy) is ours and isinstance(copy, pythons) and str(copy) == str(caught.value)
