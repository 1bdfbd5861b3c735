"""The flags that the benchmark's parts have in common."""

import argparse
from pathlib import Path

ARECIBO = Path(__file__).resolve().parents[2] / "shared" / "reference" / "arecibo"


def part_parser(description: str | None, *, with_arecibo: bool = False) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--build", type=Path, default=Path("build"), help="the build folder")
    if with_arecibo:
        parser.add_argument(
            "--arecibo",
            type=Path,
            default=ARECIBO,
            help="the real task's folder, with its *.bin4, *.zap and stochastic_full.bank",
        )
    return parser
