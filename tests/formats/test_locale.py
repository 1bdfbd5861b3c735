"""A program that links the library may have chosen decimal commas."""

import subprocess
from pathlib import Path

import pytest
from support import BUILD, periastron


@pytest.mark.unsanitized  # glibc leaks its copy of LOCPATH.
def test_files_have_decimal_points_in_a_german_host(tmp_path):
    if not Path("/usr/share/i18n/locales/de_DE").exists():
        pytest.skip("needs the package locales")
    subprocess.run(["localedef", "-i", "de_DE", "-f", "ISO-8859-1", tmp_path / "de_DE"], check=True)
    german = {"LOCPATH": str(tmp_path), "PERIASTRON_COMMA_LOCALE": "de_DE"}
    for test in (
        "formats_ignore_the_hosts_locale",
        "library_neither_heeds_nor_changes_the_callers_modes",
    ):
        periastron("--exactly", test, program=BUILD / "unit_tests", env=german)
