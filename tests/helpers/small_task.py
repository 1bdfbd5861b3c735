"""A search that takes milliseconds, for the tests of everything around the search."""

import gzip
import math
import random
import struct

from support import periastron

SPIN_HZ = 125.0
BANK = "1000 0 0\n700.5 0.125 1.5\n900.25 0.0625 4\n"
ZAPS = "59.5 60.5\n100 101\n"
HEADER_FIELDS = {
    "sample_time_us": (0, "<d", 250.0),
    "start_mjd": (16, "<d", 57310.25),
    "ra_hhmmss": (40, "<d", 63000.0),
    "dec_ddmmss": (48, "<d", -3000.0),
    "dm": (104, "<d", 75.5),
    "scale": (112, "<d", 8.0),
    "n_samples": (128, "<I", 16384),
}


def header(**changes):
    data = bytearray(1168)
    for name, (offset, layout, default) in HEADER_FIELDS.items():
        struct.pack_into(layout, data, offset, changes.get(name, default))
    return bytes(data)


def samples(seed=1):
    """8-bit noise with a tone at SPIN_HZ."""
    generator = random.Random(seed)
    turn = 2 * math.pi * SPIN_HZ * 250e-6
    return bytes(round(generator.gauss(2 * math.sin(turn * i), 8)) % 256 for i in range(16384))


class Task:
    """The input files of a small search, in `folder`, where it also runs."""

    def __init__(self, folder):
        self.folder = folder
        self.result = folder / "out"
        self.write("in.binary", gzip.compress(header() + samples()))
        self.write("bank", BANK)
        self.write("zaps", ZAPS)

    def write(self, name, content):
        (self.folder / name).write_bytes(content.encode() if isinstance(content, str) else content)

    def files(self):
        return sorted(path.name for path in self.folder.iterdir())

    def flags(self, *more, input="in.binary", output="out"):
        usual = ["-i", input, "-o", output, "-t", "bank", "-B", "100"]
        return [*usual, "--engine", "cpu", *map(str, more)]

    def run(self, *more, expect=0, **names):
        return periastron(*self.flags(*more, **names), cwd=self.folder, expect=expect)

    def refuse(self, exit_code, words, *more, **names):
        """Runs a search that must fail with these words in its message, and leave nothing."""
        before = self.files()
        log = self.run(*more, expect=exit_code, **names).stderr
        error = [line for line in log.splitlines() if "[ERROR]" in line]
        assert len(error) == 1 and all(word in error[0] for word in words), log
        assert self.files() == before
