"""`merge`, on made-up surveys."""

import html
import math
import random
import re
import shutil
import urllib.parse

import pytest
from report.test_report_page import use_page
from support import periastron
from survey_folders import candidate, table_of, write_survey

ALFA = [0j] + [6 * 1j ** (2 * k / 3) for k in range(6)]
PARKES = [0j] + [14 * 1j ** (2 * k / 3) for k in range(6)]
PARKES += [24.5 * 1j ** ((2 * k + 1) / 3) for k in range(6)]
TIED = [complex(x + y % 2 / 2, 0.87 * y) / 4 for x in range(-7, 8) for y in range(-7, 8)]


@pytest.fixture
def merge(tmp_path):
    def run(*folders, expect=0):
        periastron("merge", *folders or [tmp_path / "beams"], "-o", tmp_path, expect=expect)
        return table_of(tmp_path / "candidates.csv")

    return run


def brief(sources):
    return [(round(float(s["frequency_hz"]), 1), int(s["beams"]), s["flags"]) for s in sources]


@pytest.mark.parametrize("dms", [(0, 300), (50,)])
@pytest.mark.parametrize(("offsets", "width"), [(ALFA, 5), (PARKES, 11), (TIED, 1)])
def test_a_bright_pulsar_in_every_beam_is_told_from_interference(
    merge, tmp_path, offsets, width, dms
):
    chance = random.Random(1)
    for n, offset in enumerate(offsets):
        gain = math.exp(-2.77 * abs(offset / width - 0.2) ** 2) + chance.uniform(0.02, 0.05)
        rows = [candidate(29.7 + chance.gauss(0, 5e-4), 1e5 * gain**2, dm=chance.gauss(50, 1))]
        hum_dm = chance.uniform(dms[0], dms[-1])
        rows.append(candidate(77.7, chance.lognormvariate(5, 0.5), dm=hum_dm))
        write_survey(tmp_path / f"beams/{n}", rows, offset, dms)
    sources = merge()
    assert brief(sources) == [(29.7, len(offsets), ""), (77.7, len(offsets), "many_beams")]
    names = sources[0]["beam_names"].split(";")
    assert len(set(names)) == len(offsets) and names[0] == sources[0]["beam"]
    best = offsets[int(names[0])]
    assert abs(best / width - 0.2) < 0.21
    assert float(sources[0]["dec_deg"]) == pytest.approx(0.5 + best.imag / 60, abs=1e-5)
    assert float(sources[0]["ra_deg"]) == pytest.approx(97.5 + best.real / 60, abs=1e-4)


def test_with_a_slight_fall_the_dms_decide(merge, tmp_path):
    for n, offset in enumerate(ALFA):
        strength = 100 if n else 300
        rows = [candidate(hz, strength, dm=dm) for hz, dm in [(11, 80), (23, 40 * n + 9), (37, 0)]]
        write_survey(tmp_path / f"beams/{n}", [*rows, candidate(53, 200, dm=80)], offset)
    flags = {hz: flags for hz, _, flags in brief(merge())}
    assert flags == {11: "", 23: "many_beams", 37: "many_beams", 53: "many_beams"}


def test_a_pulsar_is_alike_in_beams_that_overlap(merge, tmp_path):
    for n, offset in enumerate(ALFA):
        write_survey(tmp_path / f"beams/{n}", [candidate(11, 90 + n)], offset / 40, dms=(50,))
    assert brief(merge()) == [(11, 7, "")]


def test_a_folded_pulsar_at_the_frequency_of_interference_stays(merge, tmp_path):
    for n, offset in enumerate(ALFA):
        rows = [candidate(60, 500, dm=0, flags="zero_dm", fold_snr=40)]
        rows += [candidate(60.001, 90, dm=210, fold_snr=19)] * (n == 3)
        write_survey(tmp_path / f"beams/{n}", rows, offset)
    assert brief(merge()) == [(60, 1, ""), (60, 7, "zero_dm many_beams")]


def test_a_line_that_wanders_is_one_flagged_row(merge, tmp_path):
    for n, offset in enumerate(PARKES):
        rows = [candidate(77.74 + 0.01 * n, 100 + n % 3, dm=20 * n)]
        write_survey(tmp_path / f"beams/{n}", rows + [candidate(78, 90)] * (n == 5), offset)
    assert brief(merge()) == [(78, 1, ""), (77.8, 13, "many_beams")]


def test_one_row_a_source(merge, tmp_path):
    orbit = {"orbit_period_s": 4000, "orbit_radius_lt_s": 0.5}
    doppler = 1 + 0.5 * math.sin(2 * math.pi * 256 / 4000) / 256
    cluster = [candidate(200, 90), candidate(200.02, 80), candidate(400.04, 70)]
    slow = candidate(0.2, 50, fast_folding_snr=14.5, fold_snr=15.25, known_pulsar="J0630+0030")
    write_survey(tmp_path / "beams/a", [*cluster, candidate(311, 60, **orbit), slow])
    weaker = [candidate(200.021, 30), candidate(311 * doppler, 20), candidate(0.4, 15, dm=90)]
    write_survey(tmp_path / "beams/b", [*weaker, candidate(200, 25, dm=150)], 3j)
    write_survey(tmp_path / "beams/later", [candidate(311.5, 40)], start_mjd=60100)
    sources = merge()
    assert [(float(s["frequency_hz"]), s["beam_names"]) for s in sources] == [
        (200, "a"),
        (200.02, "a;b"),
        (400.04, "a"),
        (311, "a;later;b"),
        (0.2, "a;b"),
        (200, "b"),
    ]
    facts = [sources[4][title] for title in ("fast_folding_snr", "fold_snr", "known_pulsar")]
    assert facts == ["14.5", "15.25", "J0630+0030"]
    assert float(sources[0]["significance"]) == pytest.approx(82 - math.log10(3), abs=0.01)


def test_ranges_of_dm_are_one_beam(merge, tmp_path):
    for beam in (1, 2):
        for low in range(0, 400, 100):
            rows = [candidate(5, 900 / beam / (1 + low / 50), dm=max(low, 30))]
            folder = tmp_path / f"beams/{beam}/dm-{low}"
            write_survey(folder, rows, 6j * beam, dms=(low, low + 100), checksum=beam)
    (source,) = merge()
    assert (source["beam"], source["beams"], source["dm"]) == ("1/dm-0", "2", "30.0000")
    assert source["flags"] == ""


def test_neither_order_nor_place_matters(tmp_path):
    folders = [
        write_survey(tmp_path / f"one/beams/{n}", [candidate(7, 50), candidate(20 + n, 30)], offset)
        for n, offset in enumerate(ALFA)
    ]
    shutil.copytree(tmp_path / "one", tmp_path / "else/where")
    periastron("merge", *folders[::-1], folders[2], "-o", tmp_path / "one")
    periastron("merge", ".", "-o", ".", cwd=tmp_path / "else/where")
    for name in ("index.html", "candidates.csv", "beams.csv"):
        assert (tmp_path / "one" / name).read_text() == (tmp_path / "else/where" / name).read_text()


def test_gaps_are_named_and_the_rest_is_merged(tmp_path):
    beams = tmp_path / "beams"
    for name in ("good", "cut", "running", "no result"):
        write_survey(beams / name, [candidate(7 + len(name), 50)])
    with (beams / "cut/candidates.csv").open("a") as table:
        table.write("2,17.5,5")
    (beams / "running/index.html").unlink()
    shutil.rmtree(beams / "no result/results")
    for name in ("empty", "failed", "logs"):
        (beams / name).mkdir()
    (beams / "failed/failure.txt").write_bytes(b"x.fil: <b>is cut</b>\r\nmore\r\n")
    (beams / "logs/job.log").touch()
    (beams / "circle").symlink_to(beams)
    done = periastron("merge", beams, tmp_path / "absent", "-o", tmp_path / "out", expect=3)
    rows = table_of(tmp_path / "out/beams.csv")
    assert {row["beam"]: row["status"] for row in rows} == {
        "absent": "missing",
        "cut": "damaged",
        "empty": "unfinished",
        "failed": "failed",
        "good": "done",
        "no result": "damaged",
        "running": "unfinished",
    }
    assert rows[1]["reason"].startswith("candidates.csv: line 3: has 3 fields")
    assert brief(table_of(tmp_path / "out/candidates.csv")) == [(11, 1, "")]
    page = (tmp_path / "out/index.html").read_text()
    assert "6 beams left out" in page and "<b>is cut" in html.unescape(page) and "<b>" not in page
    assert all(row["beam"] in done.stderr for row in rows if row["status"] != "done")
    assert "Surveys merged: 1 of 7" in done.stdout


def test_a_folders_name_stays_text_and_its_link_leads_there(merge, tmp_path):
    name = "=<img src=x>'\", #1 ü%41"
    write_survey(tmp_path / "beams" / name, [candidate(7, 50, fold_snr=12)])
    assert merge()[0]["beam"] == "'" + name
    page = (tmp_path / "index.html").read_text()
    assert "<img src=x" not in page
    links = {link.split("#")[0] for link in re.findall(r"href='(beams/[^']*)'", page)}
    assert {urllib.parse.unquote(link) for link in links} == {
        f"beams/{name}/{file}" for file in ("index.html", "candidates/candidate-001.par")
    }


def test_no_other_report_is_lost(tmp_path):
    survey = write_survey(tmp_path / "a", [candidate(7, 50)])
    done = periastron("merge", survey, "-o", survey, "--overwrite", expect=4)
    assert "holds one beam's survey" in done.stderr
    (tmp_path / "index.html").write_text("mine")
    assert "no merge made it" in periastron("merge", survey, "-o", tmp_path, expect=4).stderr
    done = periastron("merge", tmp_path / "b", "-o", tmp_path, "--overwrite", expect=3)
    assert "no finished survey" in done.stderr and (tmp_path / "index.html").read_text() == "mine"
    periastron("merge", survey, "-o", tmp_path, "--overwrite")
    periastron("merge", survey, "-o", tmp_path)


def test_the_report_may_lie_anywhere_among_the_surveys(tmp_path):
    write_survey(tmp_path / "beams/a", [candidate(7, 50)])
    for name in ("beams", "new/deep", "beams"):
        assert "merged: 1 of 1" in periastron("merge", tmp_path, "-o", tmp_path / name).stdout
        assert (tmp_path / name / table_of(tmp_path / name / "beams.csv")[0]["report"]).is_file()


def test_a_failure_takes_back_only_the_folders_that_it_made(tmp_path):
    (tmp_path / "mine").mkdir()
    for name in ("mine", "mine/new/deep/", "new"):
        periastron("merge", "absent", "-o", name, cwd=tmp_path, expect=3)
        assert list(tmp_path.rglob("*")) == [tmp_path / "mine"]


def test_a_linked_file_of_a_survey_is_not_written_over(tmp_path):
    survey = write_survey(tmp_path / "a", [candidate(7, 50)])
    table = (survey / "candidates.csv").rename(tmp_path / "candidates.csv")
    (survey / "candidates.csv").symlink_to(table)
    before = table.read_text()
    periastron("merge", survey, "-o", tmp_path, "--overwrite", expect=4)
    assert table.read_text() == before


READER = """
<script>
const ranks = () => [...document.querySelectorAll('#candidates tbody tr')]
  .filter((row) => row.offsetParent).map((row) => row.cells[0].textContent);
document.querySelectorAll('th button')[1].click();
const sorted = ranks();
document.querySelector('[data-hides=interference]').click();
const dots = [...document.querySelectorAll('#sky a circle')].map((dot) => dot.getBBox());
const seen = { sorted, shown: ranks(), dots: dots.map((box) => [box.x, box.y]) };
document.body.textContent = 'SEEN' + JSON.stringify(seen) + 'SEEN';
</script>
"""


@pytest.mark.unsanitized
def test_the_page_sorts_hides_and_has_the_east_on_the_left(merge, tmp_path):
    for n, offset in enumerate([0j, 6 + 0j, 6j, -6 - 6j]):
        rows = [candidate(30, 99)] + [candidate(80 - 20 * n, 50 - n)] * (n < 2)
        write_survey(tmp_path / f"beams/{n}", rows, offset)
    merge()
    seen = use_page(tmp_path, READER)
    assert (seen["sorted"], seen["shown"]) == (["3", "2", "1"], ["2", "1"])
    (x, y), east, north = seen["dots"][:3]
    assert east[0] < x and north[1] < y and x - east[0] == pytest.approx(y - north[1], abs=1)
