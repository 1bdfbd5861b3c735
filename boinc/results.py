"""Result files as volunteers upload them, and the join of a split bank's results."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from project import Refused

MAX_BYTES = 65536  # As max_nbytes in templates/periastron_out.
MAX_ROWS = 100
COMMENTS = ("% User:", "% Host:", "% Date:", "% Exec:", "% ERP git id:", "% BOINC rev.:")
FACTS_LINE = 4
ORDER_SLACK = 0.003  # A search in stages orders its significances only to a thousandth.
FIXED = r"[0-9]{1,38}\.[0-9]{12}"
GENERAL = r"[0-9]{1,6}(?:\.[0-9]{1,9})?(?:e[+-][0-9]{2})?"
# Narrower than what the program reads, so whatever passes here can be sifted.
ROW = re.compile(rf"({FIXED})(?: -?{FIXED}){{3}} ({GENERAL}) ({GENERAL}) (1|2|4|8|16)")
NINE_DIGITS = r"-?[0-9]{1,2}(?:\.[0-9]{1,12})?(?:e-[0-9]{2})?"
ELLIPSE = re.compile(f"{NINE_DIGITS}:{NINE_DIGITS}")

Facts = dict[str, str]


@dataclass(frozen=True)
class Row:
    text: str
    frequency_hz: float
    power: float
    significance: float
    n_harmonics: int
    ellipse: str = ""  # ECCENTRICITY:PERIASTRON, from the line of facts. Empty for a circle.


@dataclass(frozen=True)
class Result:
    comments: list[str]  # Without the facts.
    facts: Facts  # Empty for the original application's results.
    rows: list[Row]

    def text(self) -> str:
        comments = list(self.comments)
        facts = dict(self.facts)
        if any(row.ellipse for row in self.rows):
            facts["ellipses"] = ",".join(row.ellipse or "0:0" for row in self.rows)
        if facts:
            comments[FACTS_LINE] += ";" + "".join(f" {k}={v}" for k, v in facts.items())
        return "\n".join([*comments, "", *(row.text for row in self.rows), "%DONE%\n"])


def parse_rows(lines: Sequence[str], name: str) -> list[Row]:
    rows: list[Row] = []
    frequencies = set()
    for number, line in enumerate(lines, len(COMMENTS) + 2):
        match = ROW.fullmatch(line)
        if not match:
            raise Refused(f"{name}: line {number} is not a row as the search writes one")
        row = Row(line, float(match[1]), float(match[2]), float(match[3]), int(match[4]))
        if rows and row.significance > rows[-1].significance + ORDER_SLACK:
            raise Refused(f"{name}: line {number} is more significant than the line before")
        if row.frequency_hz in frequencies:
            raise Refused(f"{name}: line {number} repeats a frequency")
        frequencies.add(row.frequency_hz)
        rows.append(row)
    return rows


def parse_result(text: str, name: str) -> Result:
    """Takes untrusted text. No message quotes it, and no control character is kept."""
    lines = text.replace("\r\n", "\n").removesuffix("\n").split("\n")
    for number, line in enumerate(lines, 1):
        # The program ends a line at a CR, so it would compare rows that are not filed.
        if "\r" in line or "\0" in line:
            raise Refused(f"{name}: line {number} holds a carriage return or a NUL")
    if lines[-1] != "%DONE%":
        raise Refused(f"{name}: the last line is not %DONE%")
    for number, (line, start) in enumerate(zip(lines, COMMENTS, strict=False), 1):
        if not line.startswith(start):
            raise Refused(f"{name}: line {number} does not start with '{start}'")
    if lines[len(COMMENTS)]:
        raise Refused(f"{name}: line {len(COMMENTS) + 1} is not empty")
    row_lines = lines[len(COMMENTS) + 1 : -1]
    if len(row_lines) > MAX_ROWS:
        raise Refused(f"{name}: more than {MAX_ROWS} rows")
    comments = ["".join(c if c.isprintable() else "?" for c in line) for line in lines[:6]]
    comments[FACTS_LINE], _, words = comments[FACTS_LINE].partition(";")
    facts = {key: value for key, _, value in (word.partition("=") for word in words.split())}
    rows = parse_rows(row_lines, name)
    if "ellipses" in facts:
        ellipses = facts.pop("ellipses").split(",")
        if len(ellipses) != len(rows) or not all(map(ELLIPSE.fullmatch, ellipses)):
            raise Refused(f"{name}: its ellipses are not one ECCENTRICITY:PERIASTRON for each row")
        rows = [replace(row, ellipse=text) for row, text in zip(rows, ellipses, strict=True)]
    return Result([line[:250] for line in comments], facts, rows)


def read_result(path: Path) -> Result:
    """Refused blames the result. OSError blames the server, as when its disk is not mounted."""
    if path.parent.is_dir() and not path.is_file():
        raise Refused(f"{path}: no such file")
    with path.open("rb") as stream:
        data = stream.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise Refused(f"{path}: longer than {MAX_BYTES} bytes")
    return parse_result(data.decode(errors="replace"), str(path))


def check_facts(result: Result, expected: Facts, name: str) -> None:
    """Refuses a result that says it searched something else."""
    if not result.facts:
        return
    for key, value in expected.items():
        try:
            agrees = math.isclose(float(result.facts[key]), float(value), rel_tol=1e-9)
        except (KeyError, ValueError):
            agrees = False
        if not agrees:
            raise Refused(f"{name}: another task's result: its {key} is not {value}")


def join_rows(parts: Iterable[Sequence[Row]]) -> list[Row]:
    """Repeats the search's own selection. The parts come in bank order, so the earliest wins a tie.

    A row that a part left out stands behind a better one of the same frequency, or behind a
    hundred better frequencies, and would stand there in the whole search too.
    """
    best: dict[tuple[int, float], Row] = {}
    for row in (row for part in parts for row in part):
        key = (row.n_harmonics, row.frequency_hz)
        rival = best.get(key)
        if rival is None or (row.power, row.significance) > (rival.power, rival.significance):
            best[key] = row
    kept = []
    counts: Counter[int] = Counter()
    for row in sorted(best.values(), key=lambda row: (-row.power, -row.significance)):
        counts[row.n_harmonics] += 1
        if counts[row.n_harmonics] <= MAX_ROWS:
            kept.append(row)
    kept.sort(key=lambda row: (row.significance, row.power, row.frequency_hz), reverse=True)
    first: dict[float, Row] = {}
    for row in kept:
        first.setdefault(row.frequency_hz, row)
    return list(first.values())[:MAX_ROWS]
