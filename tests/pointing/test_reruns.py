"""What `beams` and `merge` make of what earlier runs have left."""

import re

import pytest
from faults.rig import host_fault
from pulsar_data import Pulsar
from support import periastron
from survey_folders import candidate, table_of, write_survey
from telescope_files import write_presto

FLAGS = ["--no-fast-folding", "-f", 100, "--engine", "cpu", "--nthreads", 1]
CHANGES = (
    "--dm=0:900 --f0=90 --padding=3 --template-bank-file=list --no-orbits --zaplist-file=list "
    "--fold=2 --depth=2 --period=900:1000 --pulsar-mass=1.3 --companion-mass=0.3 --alpha=0.5 "
    "--eccentricity=0.1 --catalogue=list --field-radius=3 --toas=2 --pfd --archive --start=0.1 "
    "--length=1 --beam=0 --flip-band --sample-sign=signed --polarisations=pair --channel-dm=3 "
    "--lag-window=hann --site=fast --zap-format=birds --no-mask --ignore-mhz=1:2 --downsample=2"
)
CHANGE_NO_REPORT = (
    "--help --output --memory-limit --scratch-limit --overwrite --nthreads --engine --device "
    "--device-memory-limit --no-fallback --kernels --devices --lanes --list"
)


def write_pulsar(folder, **changes):
    samples = Pulsar(37.3, snr=25).observe(2048, 1e-3, [1400.0])[:, 0]
    return write_presto(folder / "a.dat", samples, **changes)


@pytest.mark.unsanitized
def test_each_flag_that_may_change_a_report_voids_its_receipt(tmp_path):
    write_pulsar(tmp_path)
    (tmp_path / "list").touch()

    def is_skipped(*flags):
        # So little memory ends a survey before it has touched its report.
        command = ["beams", "a.dat", *flags, "--memory-limit", 1, "-o", "out"]
        log = periastron(*command, cwd=tmp_path, expect=None).stderr
        return re.search(r"(\d) were finished before", log)[1] == "1"

    periastron("beams", "a.dat", *FLAGS, "-o", "out", cwd=tmp_path)
    for flags in [FLAGS[1:], *([*FLAGS, change] for change in CHANGES.split())]:
        assert not is_skipped(*flags), flags
    assert is_skipped(*FLAGS)
    known = re.findall(r"--[\w-]+", f"{CHANGES} {CHANGE_NO_REPORT} --no-fast-folding")
    offered = re.findall(r"^  (?:-\w,|   ) (--\S+)", periastron("beams", "--help").stdout, re.M)
    assert sorted(known) == sorted(offered)


def test_a_corrected_inf_file_is_heeded(tmp_path):
    def barycentric_hz(out):
        periastron("beams", tmp_path / "a.dat", *FLAGS, "--no-orbits", "--fold", 1, "-o", out)
        return float(table_of(out / "candidates.csv")[0]["barycentric_frequency_hz"])

    write_pulsar(tmp_path, barycentred=0)
    before = barycentric_hz(tmp_path / "out")
    (tmp_path / "new").mkdir()
    write_pulsar(tmp_path / "new", barycentred=0, telescope="Parkes").replace(tmp_path / "a.inf")
    assert before != barycentric_hz(tmp_path / "out") == barycentric_hz(tmp_path / "fresh")


def test_an_edited_ephemeris_in_the_catalogues_folder_is_heeded(tmp_path):
    path, folder = write_pulsar(tmp_path), tmp_path / "known"
    folder.mkdir()
    flags = [*FLAGS, "--no-orbits", "--fold", 0, "--catalogue", folder, "-o", tmp_path / "out"]
    for name in ("first", "second"):
        (folder / "a.par").write_text(f"PSR {name}\nRAJ 01:30\nDECJ -00:30\nF0 37.3\nDM 62.5\n")
        periastron("beams", path, *flags)
        assert table_of(tmp_path / "out/candidates.csv")[0]["known_pulsar"] == name


def test_a_survey_that_has_only_shares_is_one_gap(tmp_path):
    write_survey(tmp_path / "beams/shares/whole", [candidate(29.7, 50)])
    for share in ("1-of-2", "2-of-2"):
        write_survey(tmp_path / "beams/split/shares" / share, [])
    periastron("merge", tmp_path / "beams", "-o", tmp_path, expect=3)
    states = {beam["beam"]: beam["status"] for beam in table_of(tmp_path / "beams.csv")}
    assert states == {"split": "unfinished", "whole": "done"}


@pytest.mark.unsanitized
def test_a_report_that_cannot_be_read_is_not_called_a_strangers(tmp_path):
    command = ["merge", write_survey(tmp_path / "beam", []), "-o", tmp_path / "out"]
    periastron(*command)
    for allocation in range(1, 30):
        periastron(*command, env=host_fault("own memory", allocation), expect=1)


def test_a_dead_link_among_surveys_is_a_gap(tmp_path):
    write_survey(tmp_path / "beams/here", [])
    (tmp_path / "beams/gone").symlink_to(tmp_path / "scratch/gone")
    periastron("merge", tmp_path / "beams", "-o", tmp_path, expect=3)
    assert [beam["status"] for beam in table_of(tmp_path / "beams.csv")] == ["missing", "done"]
