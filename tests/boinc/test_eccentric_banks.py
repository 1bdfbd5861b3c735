"""The server's tools keep the shapes of eccentric templates."""

from dataclasses import replace

from inputs import plain_lines
from results import join_rows, parse_result, read_result
from support import TESTDATA, periastron


def test_the_join_of_an_eccentric_bank_equals_the_unsplit_search(tmp_path):
    untidy = "".join(f'"Eccentric",40,1e-4,{k},0.{k},-{k}e-5,more\r\n' for k in range(1, 7))
    (tmp_path / "untidy").write_text("eccentric bank\n" + untidy)
    lines = plain_lines(tmp_path / "untidy", 3)
    assert len(lines) == 6
    results = []
    for number, part in enumerate([untidy, "".join(lines[:2]), "".join(lines[2:])]):
        (tmp_path / "bank").write_text(part)
        flags = ["-i", TESTDATA / "plain" / "input.binary", "-A", 1, "--engine", "cpu"]
        periastron(*flags, "-t", tmp_path / "bank", "-o", tmp_path / str(number))
        stored = replace(read_result(tmp_path / str(number)), facts={}).text()
        results.append(parse_result(stored, "stored"))
    assert len({row.ellipse for row in results[0].rows}) > 2
    assert join_rows(part.rows for part in results[1:]) == results[0].rows
