"""Runs libFuzzer targets one after another, each from its seeds. `make fuzz` builds and calls it.

The corpus, the log and any input that fails stay beside each fuzzer.
"""

import argparse
import gzip
import re
import subprocess
import sys
import tempfile
from pathlib import Path

FUZZ = Path(__file__).resolve().parent
TESTDATA = FUZZ.parent.parent / "testdata"
MAX_INPUT_BYTES = 16384
TESTDATA_SEEDS = {
    "bank_file": "*/*.bank",
    "checkpoint": "../tests/faults/*.checkpoint",
    "interference": "*/*.zap",
    "result_file": "*/*.cand",
    "wapp": "*/*.wapp",
    "workunit": "*/input.bin*",
    "zap_file": "*/*.zap",
}


def sow(corpus, name):
    corpus.mkdir(exist_ok=True)
    seeds = list((FUZZ / "seeds" / name).glob("*"))
    if name in TESTDATA_SEEDS:
        seeds += TESTDATA.glob(TESTDATA_SEEDS[name])
    for seed in seeds:
        data = seed.read_bytes()
        if len(data) > MAX_INPUT_BYTES and data.startswith(b"\x1f\x8b"):
            data = gzip.decompress(data)
        (corpus / f"{seed.parent.name}-{seed.name}").write_bytes(data[:MAX_INPUT_BYTES])


def survives(fuzzer, seconds):
    name = fuzzer.name.removeprefix("fuzz_")
    corpus, log = fuzzer.with_suffix(".corpus"), fuzzer.with_suffix(".log")
    sow(corpus, name)
    flags = [f"-max_total_time={seconds}", f"-max_len={MAX_INPUT_BYTES}", "-timeout=30"]
    flags += [f"-artifact_prefix={fuzzer}-", "-print_final_stats=1"]
    with open(log, "w") as stream, tempfile.TemporaryDirectory() as folder:
        exit_code = subprocess.call([fuzzer, *flags, corpus], stderr=stream, cwd=folder)
    text = log.read_text(errors="replace")
    if exit_code != 0:
        print(f"{name}: FAILED; see {log}", *text.splitlines()[-30:], sep="\n", flush=True)
        return False
    n_inputs = re.search(r"number_of_executed_units: (\d+)", text)[1]
    print(f"{name}: nothing found in {n_inputs} inputs", flush=True)
    return True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=30, help="for each fuzzer")
    parser.add_argument("fuzzers", nargs="+", type=Path)
    arguments = parser.parse_args()
    outcomes = [survives(fuzzer.resolve(), arguments.seconds) for fuzzer in arguments.fuzzers]
    print(f"{outcomes.count(True)} passed, {outcomes.count(False)} failed")
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
