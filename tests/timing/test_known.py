"""Naming known pulsars, and following a source from day to day, on results made up here."""

import csv
import math

import numpy as np
import pytest
from pulsar_data import plots_of
from result_files import row, write_result
from support import periastron, shared_file

CATALOGUES = ["psrcat.db", "psr_catalog.txt"]
PAR = """PSRJ J0600+2000
RAJ 06:00:10.1 1 0.2
DECJ +20:03:00
F0 30.0000000 1 1e-9
F1 -4.0D-11
PEPOCH 50000
DM 52
"""
SPIN_HZ = 30 - 4e-11 * 1e4 * 86400  # At MJD 60000.


@pytest.fixture
def sift(tmp_path):
    def run(*flags, expect=0):
        flags = [tmp_path / "results", "-o", tmp_path / "sources.csv", *flags]
        run.done = periastron("sift", *flags, expect=expect)
        if expect == 0:
            with open(tmp_path / "sources.csv", newline="") as file:
                return list(csv.DictReader(file))

    return run


@pytest.fixture
def named(tmp_path, sift):
    """The name and harmonic that one barycentred row gets."""

    def run(spin_hz, par=PAR, total=200, catalogue=None, **facts):
        write_result(tmp_path / "results/a", [row(spin_hz, total)], **{"site": "@"} | facts)
        (tmp_path / "known/deep").mkdir(parents=True, exist_ok=True)
        (tmp_path / "known/deep/A.PAR").write_bytes(par.encode())
        (tmp_path / "known/notes.txt").write_text("F0 many")
        (source,) = sift("--catalogue", catalogue or tmp_path / "known")
        return source["known_pulsar"] and (source["known_pulsar"], float(source["known_harmonic"]))

    return run


@pytest.mark.parametrize("ratio", [1, 2, 23, 1 / 3, 3 / 2])
def test_harmonics_are_named_after_spin_down(named, ratio):
    assert named(SPIN_HZ * ratio) == ("J0600+2000", pytest.approx(ratio))


def test_a_wrong_spin_dm_or_place_is_not_named(named):
    assert not named(30)
    assert not named(SPIN_HZ * 11 / 10)
    assert not named(SPIN_HZ, dm=80)
    assert not named(SPIN_HZ, dec_ddmmss=213000)
    assert named(SPIN_HZ, dec_ddmmss=213000, par=PAR.replace("+20:03:00", "+20"))


def test_an_orbit_widens_the_match_by_its_own_speed(named):
    par = PAR + "BINARY ELL1\nPB 0.1\nA1 2\n"
    speed = 2 * math.pi * 2 / 8640
    assert named(SPIN_HZ * (1 + speed), par) and not named(SPIN_HZ * (1 + speed))
    assert not named(SPIN_HZ * (1 + 1.5 * speed), par)


def test_a_faint_source_is_named_only_at_the_spin_itself(named):
    assert named(SPIN_HZ, total=15)
    assert not named(2 * SPIN_HZ, total=15) and not named(SPIN_HZ, total=9)


def test_files_as_users_save_them_give_one_answer(tmp_path, named):
    untidy = "\ufeff# Mine\nC old\n\n" + PAR.replace(" ", "\t").replace("F0", "f0").rstrip()
    assert named(SPIN_HZ, untidy.replace("\n", "\r\n")) == ("J0600+2000", 1)
    assert named(SPIN_HZ, PAR.replace("J0600+2000", '=1+1,"x')) == ("_1+1__x", 1)
    table = tmp_path / "table.csv"
    table.write_text(f'psrj,ASSOC,RAJ,DecJ,P0,DM,S400\r\nJ06,"a,b",06:00,+20:00,{1 / SPIN_HZ},*')
    assert named(SPIN_HZ, catalogue=table) == ("J06", 1)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (PAR.replace("30.0", "30,0").encode(), "line 4: F0: '30,0000000' is not a number"),
        (PAR.replace("+20:03", "+91:03").encode(), "line 3: DECJ"),
        ((PAR + "F0 31").encode(), "line 8: F0 is given twice"),
        (PAR.encode("utf-16"), "UTF-16"),
        (b"some notes\n", "holds no pulsar"),
    ],
    ids=["comma", "angle", "twice", "utf-16", "notes"],
)
def test_a_bad_catalogue_is_refused_with_its_cause(tmp_path, sift, text, cause):
    write_result(tmp_path / "results/a", [row(30, 200)])
    (tmp_path / "bad.par").write_bytes(text)
    sift("--catalogue", tmp_path / "bad.par", expect=4)
    assert "bad.par" in sift.done.stderr and cause in sift.done.stderr
    assert not (tmp_path / "sources.csv").exists()


@pytest.mark.parametrize("catalogue", CATALOGUES)
@pytest.mark.parametrize(
    ("name", "spin_hz", "dm", "ra", "dec"),
    [
        ("J0534+2200", 29.58, 56.8, 53432, 220052),  # The Crab, after 32 years of spin-down.
        ("J1915+1606", 16.9405 * 1.001, 169, 191528, 160627),  # Near periastron.
        ("J0023+0923", 327.847, 14.3, 2317, 92324),  # Ecliptic in psrcat.db.
        ("J1748-2446A", 86.4816 * 0.9999, 242, 174805, -244645),  # One of a cluster's dozens.
    ],
)
def test_real_pulsars_are_named(named, catalogue, name, spin_hz, dm, ra, dec):
    path = shared_file(f"data/catalogue/{catalogue}")
    assert named(spin_hz, catalogue=path, dm=dm, ra_hhmmss=ra, dec_ddmmss=dec) == (name, 1)


def test_what_is_missing_is_said_and_left_empty(tmp_path, sift):
    facts = {"ra_hhmmss": 180738, "dec_ddmmss": -84743.7, "start_mjd": 59313.309838}
    write_result(tmp_path / "results/a", [row(100.00929, 200)], duration_s=131, **facts)
    assert sift()[0]["barycentric_frequency_hz"] == ""
    assert "site is unknown" in sift.done.stderr
    assert float(sift("--site", "gbt")[0]["barycentric_frequency_hz"]) == pytest.approx(100, 1e-7)
    assert "WARN" not in sift.done.stderr
    write_result(tmp_path / "results/a", [row(100, 200)], site="GBT", **facts | {"start_mjd": 0})
    assert sift()[0]["barycentric_frequency_hz"] == ""
    assert "date is missing" in sift.done.stderr


def test_a_binary_is_joined_across_days_and_its_orbit_guessed(tmp_path, sift):
    period_s, radius_lt_s, days = 9000, 1.4, [0, 1.1, 2.3, 30.2, 91, 182.4]
    phases = [0.2, 1.4, 2.2, 3.3, 4.6, 5.5]
    for day, phase in zip(days, phases, strict=True):
        rows = [row(300, 200 + day, orbit=(period_s, radius_lt_s, phase)), row(299.35, 100)]
        write_result(tmp_path / f"results/{day}", rows, start_mjd=60000 + day, site="@")
    write_result(tmp_path / "results/far", [row(300, 90)], start_mjd=60400, dm=200, site="@")
    binary, neighbour, stranger = sift("--history", tmp_path / "history")
    assert [source["dates"] for source in (binary, neighbour, stranger)] == ["6", "6", "1"]
    assert "orbit: 2.5 hours and 1.4 lt-s, around 300.000000 Hz" in sift.done.stdout

    with open(tmp_path / "history.csv", newline="") as file:
        lines = [line for line in csv.DictReader(file) if line["rank"] == "1"]
    mjds, spins, accelerations = (
        [float(line[key]) for line in lines]
        for key in ("mjd", "barycentric_frequency_hz", "acceleration_m_s2")
    )
    omega = 2 * np.pi / period_s
    angles = np.array(phases) + omega * 128
    assert mjds == pytest.approx(60000 + np.array(days) + 128 / 86400, abs=1e-6)
    assert spins == pytest.approx(300 * (1 + radius_lt_s * omega * np.cos(angles)), abs=1e-3)
    assert accelerations == pytest.approx(3e8 * radius_lt_s * omega**2 * np.sin(angles), rel=0.01)
    assert len(plots_of(tmp_path / "history.svg")) == 3


def test_the_earths_doppler_shift_is_taken_out_of_the_history(tmp_path, sift):
    """On the ecliptic, the Earth approaches in September and recedes in March."""
    for mjd, speed in ((60210.3, 0.99e-4), (60389.3, -0.99e-4)):
        rows = [row(500 * (1 + speed), 200)]
        write_result(tmp_path / f"results/{mjd}", rows, start_mjd=mjd, site="FAST")
    (source,) = sift("--history", tmp_path / "history")
    with open(tmp_path / "history.csv", newline="") as file:
        spins = [float(line["barycentric_frequency_hz"]) for line in csv.DictReader(file)]
    assert source["dates"] == "2" and spins == pytest.approx([500, 500], abs=1.5e-3)


def test_the_history_shows_no_date_where_there_is_none(tmp_path, sift):
    for mjd in (0, 60000):
        write_result(tmp_path / f"results/{mjd}", [row(500, 200)], start_mjd=mjd, site="FAST")
    sift("--history", tmp_path / "history")
    assert ["-", "-", "0.00"] in [line.split() for line in sift.done.stdout.splitlines()]
    assert "Days after MJD 60000" in (tmp_path / "history.svg").read_text()
