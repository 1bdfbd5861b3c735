import numpy as np
import pytest
from series_files import pulses, search, simulate
from support import TESTDATA, periastron, rows_of, shared_file
from telescope_files import write_presto

WAPP = TESTDATA / "wapp" / "sim_3lev.wapp"


@pytest.mark.parametrize("flags, bin_hz", [([], 0.002), (["-W"], 0.002), (["-P", 1], 0.047)])
@pytest.mark.parametrize("name", ["presto/GBT_J1807-0847.dat", "sigproc/GBT_J1807-0847.tim"])
def test_psr_j1807_comes_first(tmp_path, name, flags, bin_hz):
    best = search(tmp_path, "-i", shared_file("data/" + name), *flags)[0]
    assert best[0] == pytest.approx(6.1083, abs=bin_hz)


def test_the_wapp_sample_shows_its_pulsar_at_its_dm_only(tmp_path):
    best = search(tmp_path, "-i", WAPP, "--dm", 75)[0]
    assert best[0] == pytest.approx(81.3, abs=0.04)
    assert best[5] > 100
    assert search(tmp_path, "-i", WAPP, "--dm", 0)[:, 5].max(initial=0) < 12


def red_series(folder, signal):
    """33 s, under a wandering baseline that dwarfs the white noise."""
    white, steps = np.random.default_rng(3).normal(size=(2, 33000))
    times = np.arange(33000) * 1e-3
    values = 1e4 + white + 0.01 * np.cumsum(steps) + 0.5 * times + signal(times)
    write_presto(folder / "a.dat", values, width=1e-3)
    return folder / "a.dat"


@pytest.mark.parametrize("flags", [[], ["-W"]])
def test_a_slow_pulsar_stands_out_of_red_noise(tmp_path, flags):
    path = red_series(tmp_path, lambda times: 0.6 * pulses(1.2 * times, 0.05))
    assert search(tmp_path, "-i", path, *flags)[0, 0] == pytest.approx(1.2, abs=0.02)
    assert search(tmp_path, "-i", path, "-B", 200, *flags)[:, 0].min(initial=9) > 2
    quiet = search(tmp_path, "-i", red_series(tmp_path, lambda times: 0), "-A", 0.01, *flags)
    assert len(quiet) == 0


def test_a_listed_line_is_zapped(tmp_path):
    path = red_series(tmp_path, lambda times: 0.15 * np.sin(2 * np.pi * 60 * times))
    (tmp_path / "mains.birds").write_text("60 1\n")
    assert search(tmp_path, "-i", path, "-W")[0, 0] == pytest.approx(60, abs=0.03)
    assert len(search(tmp_path, "-i", path, "-A", 0.01, "-W", "-l", tmp_path / "mains.birds")) == 0


def test_the_dm_must_suit_the_file(tmp_path):
    (tmp_path / "bank").write_text("1000 0 0\n")
    flags = ["-t", tmp_path / "bank", "-o", tmp_path / "result", "--engine", "cpu"]
    refusal = periastron("-i", WAPP, *flags, expect=4).stderr
    assert "sim_3lev.wapp: has 64 channels, so it needs --dm" in refusal
    series = simulate(tmp_path / "a.tim", samples=4096, dm=30)
    assert "at DM 30" in periastron("-i", series, "--dm", 31, *flags, expect=4).stderr
    warning = periastron("-i", series, "--dm", 30, "-W", "-B", 20, *flags).stderr
    assert "more significant than it is" in warning


@pytest.mark.parametrize("flags", [[], ["-W", "-B", 100]])
def test_rows_are_the_same_on_every_engine(tmp_path, flags):
    (tmp_path / "a.bank").write_text("1000 0 0\n600 0.1 1\n")
    search_flags = ["-i", WAPP, "--dm", 75, "-t", tmp_path / "a.bank", "-A", 0.9, *flags]
    rows = []
    for vectors, engine in [("plain", "cpu"), ("avx2", "cpu"), ("avx512", "cpu"), ("", "opencl")]:
        out = tmp_path / f"{vectors}.cand"
        periastron(
            *search_flags, "-o", out, "--engine", engine, env={"PERIASTRON_VECTORS": vectors}
        )
        rows.append(rows_of(out))
    assert len(rows[0]) > 10 and all(other == rows[0] for other in rows)


def test_an_absurd_zap_list_is_refused_as_for_a_work_unit(tmp_path):
    (tmp_path / "a.bank").write_text("1000 0 0\n")
    (tmp_path / "a.zap").write_text("0 10000\n" * 5000)
    flags = ["-t", tmp_path / "a.bank", "-o", tmp_path / "out", "-W", "-l", tmp_path / "a.zap"]
    assert "times over" in periastron("-i", WAPP, "--dm", 75, *flags, expect=4).stderr
