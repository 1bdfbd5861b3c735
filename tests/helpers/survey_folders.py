"""Makes up the folders of finished surveys, and reads what a merge makes of them."""

import csv
import zlib

from result_files import write_result

COLUMNS = {
    "rank": 1,
    "frequency_hz": 100,
    "dm": 50,
    "significance": 0,
    "harmonics": 4,
    "orbit_period_s": 0,
    "orbit_radius_lt_s": 0,
    "orbit_phase_rad": 0,
    "flags": "",
    "fold_snr": "",
    "single_trial_significance": 0,
    "known_pulsar": "",
    "fast_folding_snr": "",
}


def candidate(hz, strength, **changes):
    """`strength` is the single-trial significance."""
    values = {"significance": max(strength - 8, 0), "single_trial_significance": strength}
    return COLUMNS | values | {"frequency_hz": hz} | changes


def place(offset_arcmin):
    """A result's facts for a beam so far east (real) and north (imaginary) of 06:30 +00:30."""
    east, north = 30 + offset_arcmin.real / 15, 30 + offset_arcmin.imag
    return {
        "ra_hhmmss": 60000 + east // 1 * 100 + east % 1 * 60,
        "dec_ddmmss": north // 1 * 100 + north % 1 * 60,
    }


def write_survey(folder, candidates, offset_arcmin=0j, dms=(0, 300), checksum=None, **facts):
    """With one DM it is a survey of a series."""
    write_result(folder / "results/trial-00001.cand", [], **place(offset_arcmin) | facts)
    checksum = checksum or zlib.crc32(folder.name.encode())
    record = f"Periastron survey, format 2\nDM trials: 9, from {dms[0]} to {dms[-1]}\n"
    record += f"Input checksum: {checksum:016x}\n" + "DM step: 1\n" * (len(dms) > 1)
    (folder / "survey.txt").write_text(record)
    rows = [COLUMNS] + [(row | {"rank": n + 1}).values() for n, row in enumerate(candidates)]
    (folder / "candidates.csv").write_text("".join(",".join(map(str, r)) + "\n" for r in rows))
    (folder / "index.html").write_text("")
    return folder


def table_of(path):
    with path.open(newline="") as table:
        return list(csv.DictReader(table))
