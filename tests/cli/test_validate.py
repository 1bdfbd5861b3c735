import math
import random

import pytest
from support import TESTDATA, periastron, rows_of, shared_file

FREQUENCY, PERIOD, RADIUS, PHASE, POWER, SIGNIFICANCE, HARMONICS = range(7)


def reference(case):
    return [row.split() for row in rows_of(TESTDATA / case / "reference.cand")]


def significance_of(power, harmonics):
    total = power * math.sqrt(harmonics)
    tail = sum(total**k / math.factorial(k) for k in range(harmonics))
    significance = (total - math.log(tail)) / math.log(10)
    return significance if significance < 307.65 else 320


def changed(row, factor=1.0, **columns):
    """A row with other columns and `factor` times the power, and the significance to match."""
    row = list(row)
    for name, value in columns.items():
        row[globals()[name.upper()]] = str(value)
    row[POWER] = f"{float(row[POWER]) * factor:g}"
    row[SIGNIFICANCE] = f"{significance_of(float(row[POWER]), int(row[HARMONICS])):g}"
    return row


def ranked(rows):
    return sorted(rows, key=lambda row: (-float(row[SIGNIFICANCE]), -float(row[POWER])))


def with_row(rows, index, *replacements):
    return [*rows[:index], *replacements, *rows[index + 1 :]]


def as_text(rows, facts=""):
    return (
        f"% ERP git id: 1{facts}\n\n" + "".join(" ".join(row) + "\n" for row in rows) + "%DONE%\n"
    )


@pytest.fixture
def validate(tmp_path):
    """Compares two lists of rows or texts in both orders, and returns what was said."""

    def run(first, second, expect, *flags):
        paths = [tmp_path / "first", tmp_path / "second"]
        for path, content in zip(paths, [first, second], strict=True):
            path.write_bytes((content if isinstance(content, str) else as_text(content)).encode())
        periastron("validate", *flags, *reversed(paths), expect=expect)
        done = periastron("validate", *flags, *paths, expect=expect)
        return done.stdout + done.stderr

    return run


def test_the_original_versions_agree_unless_the_tolerance_is_tight(validate):
    cpu, opencl, cuda = (
        shared_file(f"reference/arecibo/{name}.cand").read_text()
        for name in ["reference", "original-opencl", "original-cuda"]
    )
    assert "row 100 of A" in validate(cpu, opencl, 0)
    validate(cpu, cuda, 0, "--tolerance", 1e-4)
    validate(cpu, opencl, 1, "--tolerance", 1e-3)


@pytest.mark.parametrize("case", ["plain", "odd", "five", "bright", "sample"])
def test_powers_may_be_one_per_cent_apart(validate, case):
    rows, generator = reference(case), random.Random(1)
    validate(rows, rows, 0, "--tolerance", 0)
    noisy = ranked(changed(row, generator.uniform(0.99, 1.01)) for row in rows)
    validate(rows, noisy, 0)
    validate(rows, noisy, 1, "--tolerance", 1e-3)


@pytest.mark.parametrize("case", ["plain", "five", "bright"])
def test_spoilt_lists_are_rejected_with_reasons(validate, case):
    rows = reference(case)
    filler = changed(rows[-1], 0.999, frequency=1.5)
    invented = changed(rows[0], 1.2, frequency=2.5)
    for spoilt, reason in [
        ([*rows[1:], filler], "row 1 of A"),
        ([invented, *rows[:-1]], "missing from A"),
        (rows[:-3], "rows and B has"),
        ([], "B has 0"),
        (with_row(rows, 5, rows[4]), "repeats"),
        (rows[::-1], "below a weaker"),
        (with_row(rows, 5, changed(rows[5], 1.005, period=999)), "template"),
        (with_row(rows, 5, [*rows[5][:5], "99", rows[5][6]]), "does not fit"),
        (with_row(rows, 0, changed(rows[0], harmonics=2)), "harmonics"),
        (reference("odd"), "missing from B"),
    ]:
        assert reason in validate(rows, spoilt, 1)
    for index in [0, len(rows) - 1]:
        row = rows[index]
        moved = changed(row, frequency=float(row[FREQUENCY]) + 1e-6)
        assert "moved to" in validate(rows, with_row(rows, index, moved), 1)
        assert "template" in validate(rows, with_row(rows, index, changed(row, phase=0.5)), 1)
        assert "apart" in validate(rows, ranked(with_row(rows, index, changed(row, 1.1))), 1)


@pytest.mark.parametrize("case", ["five", "bright"])
def test_the_foot_of_a_full_list_may_differ(validate, case):
    rows = reference(case)
    validate(rows, ranked([*rows[:-1], changed(rows[-1], 1.002, frequency=1.5)]), 0)
    validate(rows, ranked([*rows[:-1], changed(rows[-1], 1.002, period=999)]), 0)
    validate(rows, [*rows[:-1], changed(rows[-1], 0.8, frequency=1.5)], 1)
    validate(rows, rows[:-1], 1)


def test_only_a_few_rows_of_a_flat_list_may_differ(validate):
    last = reference("five")[-1]
    rows = [changed(last, 1.01 - n * 1e-4, frequency=n + 1) for n in range(100)]
    others = [changed(last, 0.9999 - n * 1e-4, frequency=n + 101) for n in range(8)]
    validate(rows, rows[:-2] + others[:2], 0)
    assert "close calls" in validate(rows, rows[:-8] + others, 1)
    assert "row 31 of A" in validate(rows, with_row(rows, 30) + others[:1], 1)


def test_a_short_list_may_differ_only_at_a_likely_threshold(validate):
    rows = reference("plain")
    validate(rows, rows[:-1], 0)
    validate(rows, with_row(rows, 55), 1)
    validate(rows[:20], rows[:19], 1)
    validate(rows[-1:], [], 1)
    validate([], [], 0)


def test_counts_of_harmonics_may_nearly_tie(validate):
    rows = reference("plain")
    assert rows[9][POWER:] == ["27.9033", "19.751", "4"]
    tied = changed(rows[9], power=23.5, harmonics=8, period=999)
    assert float(tied[SIGNIFICANCE]) == pytest.approx(19.751, abs=0.05)
    assert "nearly tie" in validate(rows, with_row(rows, 9, tied), 0)
    validate(rows, with_row(rows, 9, changed(tied, 0.95)), 1)


def test_identical_means_byte_for_byte(validate):
    rows = reference("plain")
    validate("\ufeff" + as_text(rows).replace("\n", "\r\n").rstrip(), rows, 0, "--identical")
    longer = with_row(rows, 2, changed(rows[2], period=rows[2][PERIOD] + "1"))
    validate(rows, longer, 0)
    assert "row 3:" in validate(rows, longer, 1, "--identical")
    validate(rows, rows[:-1], 1, "--identical")


@pytest.mark.parametrize("flags", [[], ["--identical"]])
def test_empty_results_of_different_observations_differ(validate, flags):
    validate(as_text([], "; dm=1"), as_text([], "; dm=2"), 1, *flags)
    validate(as_text([], "; dm=1 later=x"), as_text([]), 0, *flags)


def test_unreadable_results(validate, tmp_path):
    rows = reference("five")
    whole = as_text(rows)
    for text, cause in [
        ("", "incomplete"),
        (whole.removesuffix("%DONE%\n"), "incomplete"),
        (whole + "1\n", "after %DONE%"),
        (whole.replace("\n", "\0", 1), "NUL"),
        (whole + "\n" * 100_000, "limit"),
        (as_text(rows + rows[:1]), "more than 100 rows"),
        (as_text([rows[0][:6]]), "line 3"),
        (as_text([[*rows[0], "1"]]), "columns"),
        (as_text([[*rows[0][:4], "nan", "9", "1"]]), "power"),
        (as_text([[*rows[0][:6], "3"]]), "harmonics"),
        (as_text([], "; dm=inf"), "dm"),
    ]:
        assert cause in validate(text, rows, 2)
    periastron("validate", tmp_path / "absent", tmp_path / "second", expect=2)
    periastron("validate", tmp_path / "second", expect=4)
