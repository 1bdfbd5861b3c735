"""The tasks' keyword arguments, for editors and type checkers. The library has the real list."""

import os
from collections.abc import Sequence
from typing import Literal, TypedDict

from numpy.typing import ArrayLike

from ._running import Progress

File = str | os.PathLike[str]
Range = tuple[float, float]
Dms = float | Range | tuple[float, float, float] | str
Site = str | tuple[float, float, float]
ZapFormat = Literal["zap", "zaplist", "birds", "peasoup"]


class Running(TypedDict, total=False):
    progress: Progress | None


class Reading(Running, total=False):
    nthreads: int | None
    sample_time: float | None
    channel_mhz: ArrayLike | None
    start: float | None
    length: float | None
    beam: int | None
    flip_band: bool
    sample_sign: Literal["signed", "unsigned"] | None
    polarisations: Literal["stokes", "pair"] | None
    channel_dm: float | None
    lag_window: Literal["none", "hann", "hamming"] | None
    site: Site | None


class Cleaning(Reading, total=False):
    no_mask: bool
    ignore_mhz: Range | Sequence[Range] | str | None


class Dedispersing(Cleaning, total=False):
    dm: Dms | None
    downsample: int | None
    memory_limit: int | None
    engine: Literal["auto", "opencl", "cpu"] | None
    device: int | None
    device_memory_limit: int | None
    no_fallback: bool
    kernels: str | None


class Naming(TypedDict, total=False):
    zaplist_file: File | None
    zap_format: ZapFormat | None
    catalogue: File | None
    field_radius: float | None


class Timing(TypedDict, total=False):
    output: File | None
    toas: int | tuple[int, int] | None
    pfd: bool
    archive: bool


class ReadKeywords(Reading, total=False):
    skip: int | None
    samples: int | None
    memory_limit: int | None


class DedisperseKeywords(Dedispersing, total=False):
    output: File | None
    format: Literal["bin4", "binary", "presto", "sigproc"] | None
    name: str | None
    barycentre: bool
    list: bool


class SearchKeywords(Dedispersing, Naming, total=False):
    f0: float | None
    padding: float | None
    template_bank_file: File | None
    no_orbits: bool
    no_fast_folding: bool
    fold: int | None
    depth: float | None
    period: Range | None
    pulsar_mass: float | None
    companion_mass: float | None
    alpha: float | None
    eccentricity: float | None


class Reporting(SearchKeywords, Timing, total=False):
    scratch_limit: int | None
    overwrite: bool


class SurveyKeywords(Reporting, total=False):
    estimate: bool
    share: str | None


class BeamsKeywords(Reporting, total=False):
    devices: int | Sequence[int] | str | None
    lanes: int | None
    list: bool


class MergeKeywords(Running, total=False):
    output: File | None
    overwrite: bool


class SiftKeywords(Running, Naming, total=False):
    output: File | None
    members: File | None
    top: int | None
    history: File | None
    site: Site | None
    workunit: File | None
    dm: float | None
    duration: float | None
    f0: float | None
    templates: int | None


class FoldKeywords(Cleaning, Timing, total=False):
    frequency: float | None
    orbit: tuple[float, float, float] | tuple[float, float, float, float, float] | None
    dm: float | None
    result: File | None
    row: int | None
    par: File | None
    profile: File | None
