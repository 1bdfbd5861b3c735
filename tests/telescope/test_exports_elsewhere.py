"""Opens what we export with riptide, Vincent Morello's pulsar search."""

import json
import subprocess
import sys

import numpy as np
import pytest
from series_files import read_series, simulate
from support import BUILD, periastron

RIPTIDE = "riptide-ffa==0.3.1"
DESCRIBE = """
import json, sys, riptide
for path in sys.argv[1:]:
    load = riptide.TimeSeries.from_sigproc if path.endswith(".tim") else (
        riptide.TimeSeries.from_presto_inf)
    series = load(path)
    facts, place = series.metadata, series.metadata["skycoord"]
    print(json.dumps({"samples": series.data.tolist(), "source": facts["source_name"], "numbers":
        [series.tsamp, facts["dm"], facts["mjd"], place.ra.deg, place.dec.deg]}))
"""


@pytest.fixture(scope="module")
def riptide_python():
    folder = BUILD / "riptide-venv"
    python = folder / "bin" / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    install = [python, "-m", "pip", "install", "--quiet", "--no-compile", RIPTIDE]
    if subprocess.run(install, capture_output=True, check=False).returncode != 0:
        pytest.skip(f"cannot install {RIPTIDE}")
    return python


@pytest.mark.long
def test_riptide_reads_our_presto_and_sigproc_series(tmp_path, riptide_python):
    path = simulate(tmp_path / "a=b.wapp", samples=5000, dm=30)
    for kind in ("presto", "sigproc"):
        periastron("dedisperse", path, "--dm", 30.25, "--format", kind, "-o", tmp_path)
    files = [tmp_path / f"a=b_DM30.25.{kind}" for kind in ("inf", "tim")]
    lines = subprocess.check_output([riptide_python, "-c", DESCRIBE, *files]).splitlines()
    assert len(lines) == 2
    for record in map(json.loads, lines):
        assert np.array_equal(record["samples"], read_series(files[1]))
        assert record["source"] == "SIMULATED"
        assert record["numbers"] == pytest.approx([64e-6, 30.25, 55000.25, 288, 10], rel=1e-12)
