"""Each pulsar is one significant row, at its spin, however bright its neighbours."""

import csv

import numpy as np
import pytest
from series_files import DELAY_S, pulses, simulate
from support import periastron, shared_file
from telescope_files import write_presto, write_sigproc

SAMPLE_S = 256e-6


def train(times_s, spin_hz, snr, duty, turn=0):
    shape = pulses(times_s * spin_hz - turn, duty)
    return shape * snr / np.sqrt(shape.size * shape.var())


def series(folder, *pulsars, length=1 << 17, delay_s=lambda times_s: 0):
    times_s = np.arange(length) * SAMPLE_S
    sky = np.random.default_rng(7).standard_normal(length)
    sky += sum(train(times_s - delay_s(times_s), *pulsar) for pulsar in pulsars)
    return write_presto(folder / "a.dat", sky, width=SAMPLE_S)


def survey(path, *flags):
    """The significant rows, and the log."""
    out = path.parent / "out"
    flags = flags if "-t" in flags else (*flags, "--no-orbits")
    log = periastron("survey", path, "--engine=cpu", "--fold=0", "-o", out, *flags).stderr
    rows = csv.DictReader((out / "candidates.csv").read_text().splitlines())
    return [row for row in rows if float(row["significance"]) >= 2], log


def spins(rows):
    return sorted(float(row["frequency_hz"]) for row in rows)


@pytest.mark.parametrize(
    "components",
    [
        [(29.6, 200, 0.04), (29.6, 140, 0.04, 0.5)],
        [(173.1, 60, 0.1), (173.1, 40, 0.1, 0.5)],
        [(11.3, 100, 0.03), (11.3, 80, 0.03, 1 / 3), (11.3, 60, 0.03, 2 / 3)],
        [(87.7, 900, 0.4)],
        [(0.4137, 300, 0.004)],
        [(409.59, 550, 0.1)],
        [(1213.3, 100, 0.3)],
    ],
    ids=["interpulse", "faint one", "three pulses", "broad", "slow", "aliased", "above -f"],
)
def test_a_pulsar_is_one_row_at_its_spin(tmp_path, components):
    rows, _ = survey(series(tmp_path, *components))
    assert spins(rows) == pytest.approx([components[0][0]], rel=1e-3)


def test_a_bright_broad_pulse_is_not_named_by_a_fifth_of_its_spin(tmp_path):
    pulsar = {"spin": 66.2168, "snr": 200, "duty": 0.187, "seed": 156}
    path = simulate(tmp_path / "b.dat", samples=65536, sample_time_us=256, **pulsar)
    assert spins(survey(path)[0]) == pytest.approx([66.2168], rel=1e-3)


def test_a_slower_pulsars_harmonics_do_not_lead_down_from_a_bright_one(tmp_path):
    """Four turns of the slow one last 53 of the other."""
    path = series(tmp_path, (53 * 0.4937, 500, 0.05), (4 * 0.4937, 450, 0.02))
    assert spins(survey(path, "--no-fast-folding")[0])[-1] == pytest.approx(53 * 0.4937, rel=1e-3)


def test_a_harmonic_that_comes_back_after_they_have_faded_is_no_source(tmp_path):
    path = series(tmp_path, (5, 500, 0.1), (5 * 41, 25, 0.45), length=1 << 15)
    assert spins(survey(path)[0]) == pytest.approx([5], rel=1e-3)


def test_a_faint_interpulse_that_the_search_has_seen_is_kept_beside_a_bright_pulsar(tmp_path):
    trains = [(293.84, 15.5, 0.14), (293.84, 10.5, 0.14, 0.45), (41.3, 100, 0.1)]
    path = series(tmp_path, *trains, length=1 << 15)
    periastron("survey", path, "--engine=cpu", "--depth=0.05", "--fold=0", "-o", tmp_path / "out")
    rows = list(csv.DictReader((tmp_path / "out/candidates.csv").read_text().splitlines()))
    assert spins(rows[:2]) == pytest.approx([41.3, 293.84], rel=1e-3)


def test_pulses_that_vary_are_not_taken_for_three_a_turn(tmp_path):
    """By chance their energies repeat a little every third pulse: five times the usual power."""
    times_s, spin_hz, random = np.arange(1 << 17) * SAMPLE_S, 14.3, np.random.default_rng(7)
    waves = np.fft.rfft(random.standard_normal(480))
    waves[160] = np.sqrt(5 * 480)
    energies = (1 + 0.5 * np.fft.irfft(waves))[np.rint(times_s * spin_hz).astype(int) % 480]
    sky = random.standard_normal(len(times_s)) + energies * train(times_s, spin_hz, 400, 0.03)
    rows, _ = survey(write_presto(tmp_path / "a.dat", sky, width=SAMPLE_S))
    assert float(rows[0]["frequency_hz"]) == pytest.approx(spin_hz, rel=1e-3)


def test_a_faint_pulsar_is_found_behind_a_bright_one_and_again_on_resuming(tmp_path):
    path = series(tmp_path, (2.79908, 200, 0.015), (231.417, 16, 0.1), length=1 << 18)
    rows, _ = survey(path, "--fold=2")
    assert spins(rows) == pytest.approx([2.79908, 231.417], rel=1e-3)
    assert float(rows[1]["fold_snr"]) > 10
    later = tmp_path / "out" / rows[1]["result"]
    written_ns = later.stat().st_mtime_ns
    assert later.name == "trial-00001-pass-2.cand"
    assert survey(path, "--fold=2")[0] == rows and later.stat().st_mtime_ns == written_ns


def test_dozens_of_pulsars_at_one_dm(tmp_path):
    random = np.random.default_rng(8)
    pulsars = random.uniform([40, np.log(18), 0.1], [600, np.log(200), 0.25], (24, 3))
    pulsars[:, 1] = np.exp(pulsars[:, 1])
    rows, log = survey(series(tmp_path, *pulsars, length=1 << 19))
    assert spins(rows) == pytest.approx(sorted(pulsars[:, 0]), rel=1e-3)
    assert "Pass 3" in log and "still full" not in log


@pytest.mark.parametrize("bank", ["1000 0 0\n", "1000 0 0\n300 0.05 0\n300 0.05 3\n"])
def test_a_bright_binary_hides_nothing_whether_or_not_a_template_fits(tmp_path, bank):
    (tmp_path / "bank").write_text(bank)
    path = series(
        tmp_path,
        (141.9, 400, 0.06),
        (37.3, 25, 0.1),
        length=1 << 18,
        delay_s=lambda times_s: -0.05 * np.sin(2 * np.pi * times_s / 300),
    )
    rows, _ = survey(path, "-t", tmp_path / "bank")
    assert spins(rows) == pytest.approx([37.3, 141.9], rel=3e-3)


def channels(folder, *pulsars):
    """Each pulsar is a DM and the arguments of train()."""
    mhz, times_s = 1500 - 8.0 * np.arange(16), np.arange(1 << 16)[:, None] * SAMPLE_S
    late_s = DELAY_S * (mhz**-2 - 1500.0**-2)
    sky = np.random.default_rng(9).standard_normal((1 << 16, 16))
    sky += sum(train(times_s - dm * late_s, *pulsar) for dm, *pulsar in pulsars)
    return write_sigproc(folder / "a.fil", sky, nbits=32, tsamp=SAMPLE_S, foff=-8.0)


def test_aliases_in_a_downsampled_tier_join_their_pulsar(tmp_path):
    rows, _ = survey(channels(tmp_path, (30, 383.97, 280, 0.1)), "--dm", "30:80")
    assert spins(rows) == pytest.approx([383.97], rel=1e-3)


@pytest.mark.parametrize("engine", ["cpu", pytest.param("opencl", marks=pytest.mark.long)])
def test_two_pulsars_in_channels(tmp_path, engine):
    path = channels(tmp_path, (40, 8.31, 200, 0.02), (50, 103.7, 20, 0.1))
    rows, _ = survey(path, "--dm", "20:70:5", "--engine", engine)
    assert spins(rows) == pytest.approx([8.31, 103.7], rel=3e-3)
    assert [float(row["dm"]) for row in rows] == [40, 50]


@pytest.mark.parametrize(("site", "flags"), [("gbt", "mains"), ("parkes", "")])
def test_hum_that_a_bright_pulsar_hid_in_a_series_is_flagged(tmp_path, site, flags):
    path = series(tmp_path, (6.1083, 250, 0.02), (59.95, 20, 0.4))
    path.write_text(path.read_text().replace("(1=yes, 0=no)  =  1", "(1=yes, 0=no)  =  0"))
    assert [row["flags"] for row in survey(path, "--site", site)[0]] == ["", flags]


def test_the_real_pulsar_is_the_only_source_without_a_flag(tmp_path):
    path = shared_file("data/presto/GBT_J1807-0847.dat")
    for suffix in (".dat", ".inf"):
        (tmp_path / f"a{suffix}").symlink_to(path.with_suffix(suffix))
    rows = [row for row in survey(tmp_path / "a.dat")[0] if not row["flags"]]
    assert spins(rows) == pytest.approx([6.1083], rel=1e-3)
