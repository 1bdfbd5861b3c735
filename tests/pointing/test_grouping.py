"""Which files `beams` takes for one beam."""

import json
import re

import numpy as np
from pulsar_data import write_series
from support import periastron
from telescope_files import write_psrfits, write_sigproc, write_wapp

LENGTH = 100  # Of a piece, in ms.


def piece(path, start_ms=0, **keys):
    keys = {"tstart": 60000.5 + start_ms / 864e5, "src_raj": 60000.0, "src_dej": 200000.0, **keys}
    path.parent.mkdir(parents=True, exist_ok=True)
    return write_sigproc(path, np.ones((LENGTH, 8), int), **keys)


def listing(*arguments, **options):
    return json.loads(periastron("beams", *arguments, "--list", **options).stdout)


def groups(folder, *flags):
    beams = listing(".", *flags, cwd=folder)["beams"]
    return sorted(" ".join(file[2:] for file in beam["files"]) for beam in beams)


def test_pieces_in_time_and_band_are_one_beam_and_all_else_another(tmp_path):
    for name, start_ms in [("a", 0), ("b", LENGTH), ("c", 3 * LENGTH)]:
        piece(tmp_path / name, start_ms)
        piece(tmp_path / f"low/{name}", start_ms, fch1=1492.0)
    piece(tmp_path / "tied", LENGTH, src_dej=200003.0)
    piece(tmp_path / "numbered", nbeams=7, ibeam=3)
    piece(tmp_path / "later", 864e5)
    piece(tmp_path / "finer", 4 * LENGTH, tsamp=5e-4)
    piece(tmp_path / "named", 4 * LENGTH, source_name="other")
    one = "a low/a b low/b c low/c"
    assert groups(tmp_path) == [one, "finer", "later", "named", "numbered", "tied"]
    (joined,) = json.loads(
        periastron("info", "--json", "--join", *one.split(), cwd=tmp_path).stdout
    )
    assert (joined["samples"], joined["channels"]) == (4 * LENGTH, 16)


def test_a_position_may_drift_unless_a_neighbour_could_be_meant(tmp_path):
    for n in range(4):
        piece(tmp_path / f"{n}", n * LENGTH, src_dej=200000.0 + n)
    assert groups(tmp_path) == ["0 1 2 3"]
    for n in range(4):
        (tmp_path / f"{n}").unlink()
        piece(tmp_path / f"{n}", n // 2 * LENGTH, src_dej=200000.0 + n % 2)
    assert groups(tmp_path) == ["0 2", "1 3"]


def test_beams_with_one_header_are_told_apart_by_their_files(tmp_path):
    for name in ("M01_1", "M01_2", "M02_1", "M02_2", "x/m01_1"):
        piece(tmp_path / name, (name[-1] == "2") * LENGTH)
    (tmp_path / "x/link").symlink_to(tmp_path / "M02_2")
    assert groups(tmp_path) == ["M01_1 M01_2", "M02_1 M02_2", "x/m01_1"]
    assert len({beam["name"].lower() for beam in listing(tmp_path)["beams"]}) == 3


def test_series_of_one_place_and_time_are_one_beam(tmp_path):
    for name, dm, dec in [("a", 10, 1.0), ("b", 20, 1.0), ("c", 10, 2.0)]:
        write_series(tmp_path / name, np.ones(64), 1e-3 * dm, dm, src_dej=dec)
    assert groups(tmp_path) == ["a b", "c"]


def test_a_file_of_two_alfa_beams_gives_two(tmp_path):
    keys = {"isalfa": 1, "alfa_raj": np.arange(1, 8), "alfa_decj": np.arange(10, 17)}
    write_wapp(tmp_path / "p2030.G1.wapp2.54525.0001", np.ones((8, 2, 16)), **keys)
    beams = listing(tmp_path)["beams"]
    assert [(beam["flags"], beam["beam"], beam["dec_deg"]) for beam in beams] == [
        (["--beam", "2"], 2, 12),
        (["--beam", "3"], 3, 13),
    ]
    assert listing(tmp_path, "--beam", 3)["beams"] == beams[1:]


def test_names_are_safe_and_depend_on_no_other_beam(tmp_path):
    first = piece(tmp_path / "a", source_name="../ <B>/ü$(x) ", nbeams=13, ibeam=2, src_dej=-3015.0)
    (alone,) = listing(first)["beams"]
    assert alone["name"] == "B_x_60000.50000_060000.00-003015_b2"
    piece(tmp_path / "b", source_name="..", tstart=None, src_raj=None, src_dej=None)
    assert [beam["name"] for beam in listing(tmp_path)["beams"]] == [alone["name"], "beam"]


def test_strays_are_passed_over_and_damage_is_named(tmp_path):
    whole = piece(tmp_path / "a.fil").read_bytes()
    (tmp_path / "cut.fil").write_bytes(whole[:60])
    (tmp_path / "empty.FIL").touch()
    (tmp_path / "packed.fil.gz").write_bytes(b"\x1f\x8b\x08 and so on")
    (tmp_path / "b.fil.partial").write_bytes(whole)
    (tmp_path / "notes.txt").write_text("Rain.")
    done = periastron("beams", ".", "--list", cwd=tmp_path)
    found = json.loads(done.stdout)
    assert found["passed_over"] == ["./b.fil.partial", "./notes.txt"] and "notes.txt" in done.stderr
    errors = {beam["name"]: beam["error"] for beam in found["beams"] if beam["error"]}
    assert list(errors) == ["damaged_cut.fil", "damaged_empty.FIL", "damaged_packed.fil.gz"]
    assert re.search("unpack it", errors["damaged_packed.fil.gz"])
    assert len(list(tmp_path.iterdir())) == 6
    assert (
        "no observation"
        in periastron("beams", "notes.txt", "--list", cwd=tmp_path, expect=3).stderr
    )
    periastron("beams", tmp_path / "absent", "--list", expect=3)


def test_a_survey_of_several_beams_points_to_this_command(tmp_path):
    first = piece(tmp_path / "a")
    for keys in ({"src_dej": 210000.0}, {"src_dej": 200010.0}, {"nbeams": 2, "ibeam": 1}):
        flags = [first, piece(tmp_path / "b", **keys), "--dm", 0, "-o", tmp_path / "out"]
        assert "periastron beams" in periastron("survey", *flags, expect=4).stderr


def test_folded_data_are_no_damage(tmp_path):
    piece(tmp_path / "a.fil")
    raw = np.ones((1, 8, 1, 8), int)
    for name, mode in [("cal.fits", "CAL"), ("fold.ar", "PSR"), ("odd.fits", "SEA")]:
        write_psrfits(tmp_path / name, raw, primary={"OBS_MODE": mode})
    write_wapp(tmp_path / "fold.wapp", np.ones((8, 1, 16)), isfolding=1)
    found = listing(".", cwd=tmp_path)
    assert found["passed_over"] == ["./cal.fits", "./fold.ar", "./fold.wapp"]
    assert [beam["name"] for beam in found["beams"] if beam["error"]] == ["damaged_odd.fits"]


def test_a_dead_link_to_data_is_a_failed_beam(tmp_path):
    piece(tmp_path / "a.fil")
    for name in ("b.fil", "notes"):
        (tmp_path / name).symlink_to(tmp_path / f"tape/{name}")
    found = listing(".", cwd=tmp_path)
    assert found["passed_over"] == ["./notes"]
    assert [beam["name"] for beam in found["beams"] if beam["error"]] == ["damaged_b.fil"]


def test_a_disks_lost_and_found_is_not_entered(tmp_path):
    piece(tmp_path / "a")
    piece(tmp_path / "lost+found/b", source_name="other")
    assert groups(tmp_path) == ["a"]
