"""An earlier release refuses an eccentric bank, and reads the result of one."""

import pytest
from support import rows_of
from versions import PRESENT

pytestmark = pytest.mark.unsanitized

LINE = "eccentric 40 0.01 1 0.6 2\n"


@pytest.mark.parametrize("text", [LINE, LINE * 5, "kind period radius\n" + LINE, "9 0 0\n" + LINE])
def test_an_eccentric_bank_is_refused(release, inputs, tmp_path, text):
    (tmp_path / "bank").write_text(text)
    flags = ["--engine", "cpu", "-i", inputs / "a.binary", "-t", tmp_path / "bank"]
    assert "'eccentric'" in release.run(*flags, "-o", tmp_path / "out", expect=4).stderr


def test_its_result_is_read(release, inputs, tmp_path):
    (tmp_path / "bank").write_text(LINE)
    result = tmp_path / "out"
    flags = ["--engine", "cpu", "-A", 1, "-i", inputs / "a.binary", "-t", tmp_path / "bank"]
    PRESENT.run(*flags, "-o", result)
    assert " ellipses=0.6" in result.read_text()
    assert f"({len(rows_of(result))} and" in release.run("validate", result, result).stdout
    release.run("sift", result)
