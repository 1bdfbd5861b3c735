"""`periastron sift`, on the reference results, on real searches and on results made up here."""

import csv
import math
import random
import shutil

import pytest
from result_files import FACTS, row, write_result
from support import TESTDATA, periastron, rows_of, shared_file

LOG_TRIALS = math.log10(31 * FACTS["bins"])


@pytest.fixture
def results(tmp_path):
    return tmp_path / "results"


@pytest.fixture
def sift(tmp_path):
    """Gives the lines of the CSV file; by default only the significant ones."""

    def run(*arguments, least=2):
        periastron("sift", "-o", tmp_path / "sources.csv", *arguments)
        with open(tmp_path / "sources.csv", newline="") as file:
            return [line for line in csv.DictReader(file) if float(line["significance"]) >= least]

    return run


def column(sources, name="frequency_hz"):
    return [float(source[name]) for source in sources]


def flags(sources):
    return [source["flags"] for source in sources]


@pytest.mark.parametrize("case", ["bright", "five", "odd", "plain", "sample"])
def test_each_injected_pulsar_is_one_source_at_its_fundamental(sift, case):
    """The slow pulsar of `odd` spins below the searched range, so only its harmonics have rows."""
    lines = (TESTDATA / case / "injected.txt").read_text().splitlines()[1:]
    result = TESTDATA / case / "reference.cand"
    assert column(sift(result)) == pytest.approx([float(x.split()[0]) for x in lines], abs=0.009)
    assert sum(column(sift(result, least=0), "rows")) == len(rows_of(result))


def test_the_arecibo_result_has_no_significant_source(sift):
    sources = sift(shared_file("reference/arecibo/reference.cand"), least=0)
    assert len(sources) > 50 and max(column(sources, "significance")) < 1


def search(series, result, *more):
    (result.parent / "one.bank").write_text("1000 0 0\n")
    (result.parent / "none.zap").write_text("")
    files = ["-t", result.parent / "one.bank", "-l", result.parent / "none.zap"]
    periastron("-i", series, "-o", result, *files, "-W", "-P", 2, "--engine", "cpu", *more)


@pytest.mark.parametrize(
    ("spin", "pulsar"),
    [
        (7.31, "--duty 0.005 --snr 100"),
        (1.93, "--duty 0.02 --snr 60"),  # Below the searched range.
        (331.7, "--duty 0.1 --snr 40"),  # Above it.
        (97.3, "--duty 0.4 --snr 300"),
        (141.9, "--duty 0.05 --snr 150 --orbit 200:0.05:1"),  # No template fits.
    ],
)
def test_a_searched_pulsar_is_one_source_at_its_fundamental(sift, tmp_path, spin, pulsar):
    series = ["--samples", 2**17, "--sample-time-us", 250, "-o", tmp_path / "in.tim"]
    periastron("simulate", "--spin", spin, *pulsar.split(), *series)
    search(tmp_path / "in.tim", tmp_path / "out", "-B", 1000)
    assert column(sift(tmp_path / "out")) == pytest.approx([spin], rel=3e-3)


def test_the_real_pulsar_is_named_by_its_fundamental(sift, tmp_path):
    search(shared_file("data/presto/GBT_J1807-0847.dat"), tmp_path / "out", "-B", 200)
    assert column(sift(tmp_path / "out"))[0] == pytest.approx(6.1083, abs=0.015)


def test_a_subharmonic_that_noise_favours_does_not_name_the_source(sift, results):
    write_result(results / "a", [row(50, 113, 8), row(100, 100, 4)])
    assert column(sift(results)) == [100]


def test_an_interpulse_does_not_double_the_frequency(sift, results):
    write_result(results / "a", [row(200, 4000, 4), row(100, 5000, 8)])
    assert column(sift(results)) == [100]


def test_harmonics_that_survive_a_wrong_dm_join_their_pulsar(sift, results):
    write_result(results / "a", [row(31, 70000, 8)], dm=60)
    remnants = [row(31 * 6 / 5, 120, 8), row(43.21, 100, 8), row(31 * 9, 60)]
    write_result(results / "b", [row(31, 8800), *remnants], dm=15)
    assert column(sift(results)) == [31, 43.21]


def test_a_bright_pulsar_does_not_swallow_one_that_it_cannot_explain(sift, results):
    write_result(results / "a", [row(100, 200, 2), row(50, 202, 4), row(137.5, 90, 4)])
    write_result(results / "b", [row(100.3, 80, 2)], dm=51)
    assert column(sift(results)) == [100, 137.5, 100.3]


def test_dm_trials_merge_at_the_best_and_count_as_trials(sift, results):
    for dm in range(0, 100, 10):
        write_result(results / str(dm), [row(81.25, 30 + 200 / (1 + (dm / 10 - 7) ** 2))], dm=dm)
    (source,) = sift(results)
    assert [source[key] for key in ("dm", "dm_low", "dm_high", "results")] == [
        "70",
        "0",
        "90",
        "10",
    ]
    assert float(source["significance"]) == pytest.approx(230 / math.log(10) - LOG_TRIALS - 1, 1e-4)
    assert source["flags"] == ""


def test_two_peaks_in_dm_are_two_sources(sift, results):
    for dm in range(0, 200, 10):
        power = 400 / (1 + (dm / 10) ** 2) + 200 / (1 + (dm / 10 - 15) ** 2)
        write_result(results / str(dm), [row(60, power)] if power > 20 else [], dm=dm)
    sources = sift(results)
    assert column(sources, "dm") == [150, 0] and flags(sources) == ["", "zero_dm"]


def test_saturated_rows_stay_finite_and_in_order(sift, results):
    write_result(results / "a", [row(17.3, 2e3)], dm=10)
    write_result(results / "b", [row(233.1, 1e12)], dm=20)
    expected = [total / math.log(10) - LOG_TRIALS - math.log10(2) for total in (1e12, 2e3)]
    assert column(sift(results), "significance") == pytest.approx(expected, rel=1e-5)


def test_a_listed_line_is_flagged_and_ranked_after_the_pulsar(sift, results, tmp_path):
    write_result(results / "a", [row(119.99, 500), row(33.3, 40)])
    (tmp_path / "mains.birds").write_text("60 0.1 3\n")
    sources = sift(results, "-l", tmp_path / "mains.birds")
    assert column(sources) == [33.3, 119.99] and flags(sources) == ["", "listed_line"]


def test_beams_tell_interference_from_a_pulsar_and_from_chance(sift, results):
    for beam in range(7):
        rows = [row(77.7, 100 + beam)] + [row(311.1, 60 - beam)] * (beam < 2)
        write_result(results / str(beam), rows, dec_ddmmss=200000 + 500 * beam)
    write_result(results / "far", [row(311.1, 50)], ra_hhmmss=180000, start_mjd=60100)
    sources = sift(results)
    assert column(sources) == [311.1, 311.1, 77.7]
    assert column(sources, "beams") == [2, 1, 7] and flags(sources) == ["", "", "many_beams"]


def test_interference_is_flagged_whichever_row_heads_it_in_each_beam(sift, results):
    """It is named by its spin in three beams and by twice that in the others."""
    for beam in range(6):
        rows = [row(40, 300, 4), row(20, 400 if beam < 3 else 304, 8)]
        write_result(results / str(beam), rows, dec_ddmmss=200000 + 500 * beam)
    assert set(flags(sift(results))) == {"many_beams"}


def test_a_wandering_line_is_flagged_and_a_pulsar_among_its_fractions_is_not(sift, results):
    for beam in range(7):
        hz = [49.8, 50.1 - 0.03 * beam, 50.2]
        rows = [row(hz[1], 950), row(hz[0], 900), row(hz[2], 800), row(49.8 / 7, 907, 8)]
        write_result(results / str(beam), rows, dec_ddmmss=200000 + 500 * beam)
    write_result(results / "pulsar", [row(49.8 / 7, 70, 8)], dm=300, dec_ddmmss=195500)
    assert [source["dm"] for source in sift(results) if not source["flags"]] == ["300"]


def test_a_bright_pulsar_in_every_beam_is_one_source_and_no_interference(sift, results):
    for beam, total in enumerate([60, 90, 900, 20000, 700, 50, 70]):
        write_result(results / str(beam), [row(29.7, total)], dec_ddmmss=200000 + 500 * beam)
    assert [(source["beams"], source["flags"]) for source in sift(results)] == [("7", "")]


def test_mains_is_flagged_though_each_beam_has_another_harmonic(sift, results):
    for beam, hz in enumerate([50.01, 149.9, 100.05, 350.3, 249.8, 251.7]):
        write_result(results / str(beam), [row(hz, 200)], dec_ddmmss=200000 + 500 * beam)
    assert column([source for source in sift(results) if not source["flags"]]) == [251.7]


def test_a_harmonic_or_a_fraction_may_stand_in_for_what_the_other_beams_saw(sift, results):
    others = [row(3 * 23.1, 150), row(23.1 / 5, 220, 8), row(23.4, 150)]
    for beam, line in enumerate([row(23.1, 200)] * 3 + others):
        write_result(results / str(beam), [line], dec_ddmmss=200000 + 500 * (beam * 5 % 6))
    assert column([source for source in sift(results) if not source["flags"]]) == [23.4]


@pytest.mark.parametrize(("second", "flag"), [(1, ""), (3, "many_beams")])
def test_a_line_that_brighter_ones_hide_elsewhere_is_judged_by_two_beams(
    sift, results, second, flag
):
    for beam in range(5):
        rows = [row(313.3 + k / 768, 2000 - k) for k in range(100)]
        if beam in (0, second):
            rows[-1] = row(21.7, 100)
        write_result(results / str(beam), rows, dec_ddmmss=200000 + 500 * beam)
    assert [s["flags"] for s in sift(results) if s["frequency_hz"] == "21.7"] == [flag]


def test_a_saturated_row_explains_harmonics_beyond_those_it_sums(sift, results):
    rows = [row(66, 12336), row(33, 12339, 2), row(132, 5011), row(66 / 5, 18685, 16)]
    write_result(results / "a", rows)
    assert column(sift(results)) == [66]


def test_a_bright_interpulse_that_is_nearly_as_strong_does_not_double_the_spin(sift, results):
    write_result(results / "a", [row(59.2, 24000, 4), row(29.6, 24900, 8)])
    assert column(sift(results)) == [29.6]


def test_a_pulsar_observed_often_is_not_interference(sift, results):
    for day in range(8):
        write_result(results / str(day), [row(200 + day * 1e-3, 90)], start_mjd=60000 + day)
    assert [(source["beams"], source["flags"]) for source in sift(results)] == [("8", "")]


def write_noise(results, count):
    generator = random.Random(3)
    for i in range(count):
        rows = [row(generator.randrange(1000, 300000) / 768, 12 + k / 25) for k in range(100)]
        write_result(results / str(i % 7) / str(i), rows, dm=i // 2, start_mjd=60000 + i % 2)


def test_every_row_is_accounted_for_whatever_the_names_and_order(sift, results, tmp_path):
    write_noise(results, 40)
    sources = sift(results, "--members", tmp_path / "members.csv", least=0)
    with open(tmp_path / "members.csv") as file:
        ranks = [line["rank"] for line in csv.DictReader(file)]
    assert len(ranks) == 4000 == sum(column(sources, "rows"))
    assert all(ranks.count(source["rank"]) == int(source["rows"]) for source in sources[:50])
    table = periastron("sift", results, "--top", 5).stdout
    assert f"not shown: {len(sources) - 5}." in table and "Rows: 4000." in table

    paths = sorted(results.glob("*/*"), reverse=True)
    renamed = [shutil.copy(path, tmp_path / f"DM{i}.txt") for i, path in enumerate(paths)]
    for before, after in zip(sources, sift(*renamed, least=0), strict=True):
        assert before | {"best_result": ""} == after | {"best_result": ""}


def test_flags_give_the_facts_that_the_original_leaves_out(sift):
    case = TESTDATA / "sample"
    result = case / "reference.cand"
    assert "do not say what was searched" in periastron("sift", result).stderr
    bare = sift(result)[0]
    assert (bare["dm"], bare["flags"]) == ("", "guessed_trials")
    told = sift(result, "--workunit", case / "input.bin4", "--templates", 64, "-f", 400)[0]
    assert (told["dm"], told["flags"]) == ("71", "")
    gain = float(told["significance"]) - float(bare["significance"])
    assert gain == pytest.approx(math.log10(6662 / 64), abs=0.01)
    both = sift("--dm", 5, result, "--dm", 7, result)[0]
    assert (both["dm_low"], both["dm_high"]) == ("5", "7")
    periastron("sift", "--dm", 5, result, "--dm", 7, expect=4)


def test_a_damaged_result_is_named(results, tmp_path):
    write_result(results / "good", [row(10, 50)])
    (results / "cut").write_text(row(20, 50))
    done = periastron("sift", results)
    assert "cut: incomplete" in done.stderr and "Files skipped: 1." in done.stdout
    refused = periastron("sift", results / "cut", "-o", tmp_path / "out.csv", expect=3)
    assert "cut: incomplete" in refused.stderr and not (tmp_path / "out.csv").exists()
    (tmp_path / "empty").mkdir()
    assert "holds no result" in periastron("sift", tmp_path / "empty", expect=3).stderr
    assert "overwritten" in periastron("sift", results, "-o", results / "good", expect=4).stderr


def test_absurd_numbers_give_finite_output(sift, results):
    lines = [
        "0 0 0 0 0 0 1",
        "3e38 1e-40 3e38 3e38 1e300 320 16",
        "1e-30 -5 -0.1 0 1e300 1e300 2",
        "100 3e38 3e37 1 5 400 8",
    ]
    rows = [f"{line}\n" for line in lines]
    write_result(results / "a", rows, duration_s=-1, padded_duration_s=1e300, ra_hhmmss=1e308)
    write_result(results / "b", rows, duration_s=1e-8, bins=0, templates=0, dm=-1e308)
    write_result(results / "c", [])
    sources = sift(results, least=0)
    assert sum(column(sources, "rows")) == 8
    assert all(map(math.isfinite, column(sources) + column(sources, "significance")))


def test_a_file_name_stays_text(results, tmp_path):
    name = '=1+2,"x"\ny'
    write_result(results / name, [row(10, 50)])
    periastron("sift", name, "-o", tmp_path / "out.csv", cwd=results)
    with open(tmp_path / "out.csv", newline="") as file:
        assert [line["best_result"] for line in csv.DictReader(file)] == [f"'{name}"]


@pytest.mark.long
def test_pure_noise_is_seldom_significant(sift, tmp_path):
    """The significance claims 1 in 100 at 2, and 1 in 10 at 1."""
    best = []
    for seed in range(150):
        periastron(
            "simulate", "--snr", 0, "--samples", 2**17, "--seed", seed, "-o", tmp_path / "n.tim"
        )
        search(tmp_path / "n.tim", tmp_path / "out", "--overwrite", "-A", 1, "-f", 450)
        best.append(column(sift(tmp_path / "out", least=0), "significance")[0])
    assert sum(value >= 2 for value in best) <= 4
    assert 2 <= sum(value >= 1 for value in best) <= 25


def test_a_bright_source_has_the_dm_of_its_largest_sum_not_of_its_fewest_harmonics(sift, results):
    """Both rows are saturated, and the smeared one has the higher power."""
    write_result(results / "a.cand", [row(3.5, 2900, 16)], dm=30)
    write_result(results / "b.cand", [row(3.5, 2200, 4)], dm=60)
    assert column(sift(results), "dm") == [30]
