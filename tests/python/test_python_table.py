from xml.etree import ElementTree

import numpy as np
import pytest

pytestmark = pytest.mark.unsanitized


@pytest.fixture
def table(periastron):
    names = np.array(["<b>J1&2</b>", "", "two\nlines"])
    dms = np.array([75.5, np.nan, 1 / 3])
    return periastron.Table({"rank": np.arange(1, 4), "name": names, "dm": dms})


def test_columns_rows_and_parts(table):
    assert len(table) == 3 and "dm" in table and list(dict(table)) == ["rank", "name", "dm"]
    assert table[0] == next(iter(table)) == {"rank": 1, "name": "<b>J1&2</b>", "dm": 75.5}
    assert [type(cell) for cell in table[np.int64(-1)].values()] == [int, str, float]
    assert list(table[1:]["rank"]) == [2, 3] and list(table[table["dm"] < 1]["rank"]) == [3]
    with pytest.raises(KeyError, match="rank, name, dm"):
        table["DM"]
    with pytest.raises(IndexError):
        table[3]


def test_as_text(table):
    assert repr(table).splitlines() == [
        "rank  name                  dm",
        "   1  <b>J1&2</b>         75.5",
        "   2",
        "   3  two\ufffdlines    0.333333333",
        "",
        "3 rows",
    ]
    assert repr(table[:0]) == "rank  name  dm\n\n0 rows"


def test_a_large_one_is_cut_and_wrapped(periastron):
    text = repr(periastron.Table({f"column_{n}": np.arange(1000) for n in range(30)}))
    assert max(map(len, text.splitlines())) <= 100 and "column_29" in text
    assert text.endswith("19\n\nThe first 20 of 1000 rows")


def test_text_stays_text_in_a_notebook(table):
    page = ElementTree.fromstring(f"<div>{table._repr_html_()}</div>")
    assert [cell.text for cell in page.iter("th")] == ["rank", "name", "dm"]
    assert [cell.text for cell in page.iter("td")][:3] == ["1", "<b>J1&2</b>", "75.5"]
