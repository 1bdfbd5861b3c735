"""Runs the benchmarks, each of which is a part_NAME.py beside this file and checks its answers."""

import argparse
import subprocess
import sys
from pathlib import Path

FOLDER = Path(__file__).resolve().parent
SEARCH_PARTS = ["gpu", "cpu", "startup", "task"]
# The other programs that may be given, and the parts that compare with each.
OTHERS = {
    "baseline": ["beam", "pointing", "survey_sensitivity"],
    "peasoup": ["beam"],
    "riptide": ["slow"],
}


def main() -> int:
    found = sorted(path.stem.removeprefix("part_") for path in FOLDER.glob("part_*.py"))
    parts = SEARCH_PARTS + [part for part in found if part not in SEARCH_PARTS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", default="build", help="the build folder")
    parser.add_argument("--baseline", help="another periastron, to compare surveys with")
    parser.add_argument("--peasoup", help="peasoup, to time beside the surveys of a beam")
    parser.add_argument("--riptide", help="a Python with riptide-ffa, to compare fast folding with")
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; all by default")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    failed = []
    for part in arguments.parts or parts:
        print(f"\n== {part} ==", flush=True)
        command = [sys.executable, str(FOLDER / f"part_{part}.py"), "--build", arguments.build]
        for name, users in OTHERS.items():
            if part in users and (path := getattr(arguments, name)):
                command += [f"--{name}", path]
        if subprocess.run(command, check=False).returncode != 0:
            failed.append(part)
    if failed:
        print(f"\nfailed: {', '.join(failed)}", file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
