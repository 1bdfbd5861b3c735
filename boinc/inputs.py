"""The generator's inputs. The program judges them in trial runs, so no host gets a doomed job."""

from __future__ import annotations

import gzip
import io
import math
import random
import re
import struct
import tempfile
import zlib
from dataclasses import dataclass
from pathlib import Path

from costs import Size, StagedSize
from project import PROGRAM, Refused, digest, plain_name, run
from results import Facts, read_result

HEADER = struct.Struct("<15d3I1036x")
SAMPLE_BITS = {".binary": 8, ".bin4": 4}
MAX_SAMPLES = 1 << 27
LEAST_DEPTH, GREATEST_DEPTH = 0.01, 1000
NUMBER = re.compile(r"[+-]?\.?[0-9]")


def trial_search(unit: Path, *flags: object) -> Facts:
    with tempfile.TemporaryDirectory() as folder:
        command = [PROGRAM, "--engine", "cpu", "--nthreads", 1, "-i", unit, "-o", "out", *flags]
        done = run(*command, cwd=Path(folder))
        if done.returncode != 0:
            said = done.stderr.strip().split("\n")[-1].partition("] ")[2]
            raise Refused(said or f"{PROGRAM} ended with status {done.returncode}: {done.stderr}")
        return read_result(Path(folder, "out")).facts


def plain_lines(table: Path, n_columns: int) -> list[str]:
    """The rows of a table that the program accepts, in the one form that the original reads too."""
    with table.open(encoding="utf-8-sig", errors="replace") as stream:
        rows = (re.findall(r'[^\s,;"]+', line.partition("#")[0]) for line in stream)
        lines = []
        for row in rows:
            if row and NUMBER.match(row[0]):
                lines.append(" ".join(row[:n_columns]) + "\n")
            elif row[1:] and row[0].lower() == "eccentric" and NUMBER.match(row[1]):
                lines.append(" ".join(["eccentric", *row[1:6]]) + "\n")
        return lines


@dataclass(frozen=True)
class Search:
    id: str
    flags: list[str]
    templates: list[str]  # Empty for a search in stages.
    zap_list: str | None  # None: no whitening.
    effort: float = 1  # Of a search in stages: see costs.StagedSize.

    def n_templates(self) -> int:
        """As results state it."""
        return len(self.templates) or 1


def quickly(bank: Path | None) -> list[object]:
    """The flags of a trial, to come last."""
    return ["-t", bank.absolute()] if bank else ["--depth", LEAST_DEPTH]


def read_search(
    bank: Path | None, zap_list: Path | None, flags: list[str], effort: float
) -> Search:
    """The program checks the tables and the flags on a scrap of noise."""
    tables = [*quickly(bank), *(["-W", "-l", zap_list.absolute()] if zap_list else [])]
    n_samples = 256
    header = HEADER.pack(64.0, *[0.0] * 13, 1.0, 0, 0, n_samples)
    with tempfile.TemporaryDirectory() as folder:
        noise = Path(folder, "noise.binary")
        noise.write_bytes(header + random.Random(1).randbytes(n_samples))
        n_templates = int(trial_search(noise, *flags, *tables, "-B", 16)["templates"])
    templates = plain_lines(bank, 3) if bank else []
    if bank and len(templates) != n_templates:
        raise Refused(f"{bank}: has {n_templates} templates, but {len(templates)} lines of numbers")
    zaps = "".join(plain_lines(zap_list, 2)) if zap_list else None
    return Search(digest("".join(templates), zaps, *flags)[:12], flags, templates, zaps, effort)


def type_of(path: Path) -> str | None:
    """The part of a work unit's name that tells how its samples are stored."""
    return next((mark for mark in SAMPLE_BITS if mark in path.name.lower()), None)


def unit_id(search: Search, path: Path, data: bytes) -> str:
    return digest(search.id, type_of(path), data)


def read_header(path: Path, data: bytes) -> tuple[float, ...]:
    """Checks that every sample is there, too."""
    raw = io.BytesIO(data)
    stream = gzip.GzipFile(fileobj=raw) if data.startswith(b"\x1f\x8b") else raw
    try:
        header = stream.read(HEADER.size)
        n_bytes = sum(len(chunk) for chunk in iter(lambda: stream.read(1 << 20), b""))
    except (OSError, EOFError, zlib.error) as fault:
        raise Refused(f"{path}: the gzip data are corrupt or cut short: {fault}") from fault
    if len(header) < HEADER.size:
        raise Refused(f"{path}: cut short after {len(header)} of the header's {HEADER.size} bytes")
    fields = HEADER.unpack(header)
    sample_time_us, scale, n_samples = fields[0], fields[14], fields[17]
    for name, value, low, high in (
        ("sample count", n_samples, 1, MAX_SAMPLES),
        ("sample time in microseconds", sample_time_us, 1e-3, 1e9),
        ("scale", abs(scale), 1e-30, 1e30),
    ):
        if not low <= value <= high:
            raise Refused(f"{path}: header: the {name}, {value}, is not from {low:g} to {high:g}")
    if n_bytes < n_samples * SAMPLE_BITS[type_of(path) or ""] // 8:
        raise Refused(f"{path}: cut short: {n_bytes} bytes cannot hold its {n_samples} samples")
    return fields


@dataclass(frozen=True)
class Unit:
    id: str
    path: Path
    n_bytes: int
    size: Size
    facts: Facts
    result_path: str


class UnitReader:
    """Tries the search once for each length and sample time that it meets."""

    def __init__(self, search: Search) -> None:
        self.search = search
        self.trials: dict[tuple[float, int], Facts] = {}

    def try_search(self, path: Path) -> Facts:
        with tempfile.TemporaryDirectory() as folder:
            bank, zaps = Path(folder, "bank"), Path(folder, "zap")
            bank.write_text("".join(self.search.templates[:1]))
            zaps.write_text(self.search.zap_list or "")
            whitening = [] if self.search.zap_list is None else ["-W", "-l", zaps]
            last = quickly(bank if self.search.templates else None)
            try:
                return trial_search(path.absolute(), *whitening, *self.search.flags, *last)
            except Refused as reason:
                raise Refused(f"{path}: the search refuses it: {reason}") from reason

    def read(self, path: Path, data: bytes) -> Unit:
        fields = read_header(path, data)
        sample_time_us, n_samples = fields[0], int(fields[17])
        shape = (sample_time_us, n_samples)
        trial = self.trials[shape] = self.trials.get(shape) or self.try_search(path)
        mjd, ra, dec, dm = (fields[i] if math.isfinite(fields[i]) else 0 for i in (2, 5, 6, 13))
        own = {"dm": dm, "start_mjd": mjd, "ra_hhmmss": ra, "dec_ddmmss": dec}
        facts = trial | {key: f"{value:.15g}" for key, value in own.items()}
        facts["templates"] = str(self.search.n_templates())
        length = round(float(trial["padded_duration_s"]) / (sample_time_us * 1e-6))
        key = unit_id(self.search, path, data)
        # A folder for each pointing, which is what `periastron sift` takes.
        pointing = plain_name(f"mjd{mjd:.5f}_{ra:06.0f}{dec:+07.0f}")
        stem = plain_name(path.name[: path.name.lower().index(type_of(path) or "")])
        result_path = f"results/{self.search.id}/{pointing}/{stem}_{key[:8]}.cand"
        size = Size(n_samples, length)
        if not self.search.templates:
            size = StagedSize(n_samples, length, float(trial["duration_s"]), self.search.effort)
        return Unit(key, path, len(data), size, facts, result_path)
