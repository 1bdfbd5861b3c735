"""A function for each of the library's tasks."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ._errors import BadValueError
from ._job import Job
from ._keywords import (
    BeamsKeywords,
    DedisperseKeywords,
    File,
    FoldKeywords,
    MergeKeywords,
    ReadKeywords,
    SearchKeywords,
    SiftKeywords,
    SurveyKeywords,
)
from ._results import Fold, Found, Merged, Trials
from ._running import LOGGER
from ._samples import Samples, facts_in
from ._table import Table

if TYPE_CHECKING:
    from typing import Unpack

Input = File | Samples | NDArray[Any]
Inputs = Input | Iterable[Input]


def is_input(item: object) -> bool:
    is_array = hasattr(item, "__array__") and not isinstance(item, np.number)
    return is_array or isinstance(item, str | bytes | os.PathLike | Samples)


def listed(data: object) -> list[Any]:
    inputs = list(data) if isinstance(data, Iterable) and not is_input(data) else [data]
    if not inputs:
        raise BadValueError("the list of inputs is empty")
    for item in inputs:
        if not is_input(item):
            raise TypeError(f"an input is a path, an array or Samples, not {type(item).__name__}")
    return inputs


def run(task: str, data: Inputs, given: Mapping[str, Any]) -> Job:
    keywords = dict(given)
    progress = keywords.pop("progress", None)
    sample_time, channel_mhz = keywords.pop("sample_time", None), keywords.pop("channel_mhz", None)
    job = Job(task)
    job.set(keywords)
    for item in listed(data):
        if hasattr(item, "__array__"):
            if sample_time is None:
                raise TypeError(f"{task}() needs sample_time, in seconds, for an array")
            job.add_samples(Samples(item, sample_time, channel_mhz))
        elif sample_time is not None or channel_mhz is not None:
            raise TypeError("sample_time and channel_mhz are for arrays; other inputs have theirs")
        elif isinstance(item, Samples):
            job.add_samples(item)
        else:
            job.add_file(item)
    job.run(progress)
    return job


def found_by(job: Job) -> Found:
    return Found(job.text("summary"), job.table("candidates"))


def settings(task: str) -> Table:
    """The keyword arguments of a task such as "survey": name, value (empty for a switch), help."""
    return Job(task).settings()


def read(data: Inputs, **keywords: Unpack[ReadKeywords]) -> Samples:
    """One observation, from its file or files, as float32 with the highest channel first.

    `skip` and `samples` choose a part by count, and `start` and `length` in seconds. `samples=0`
    reads only the header.
    """
    job = run("read", data, keywords)
    header = job.table("header")[0]
    channel_mhz = job.table("channels")["frequency_mhz"]
    # PRESTO dates a barycentred series at infinite frequency, whatever its band was.
    is_infinite = header["barycentred"] and header["format"].startswith("PRESTO")
    return Samples(
        job.table("spectra")["values"],
        header["sample_time_s"],
        channel_mhz if channel_mhz[0] > 0 and not is_infinite else None,
        header=header,
        **facts_in(header, float(keywords.get("skip") or 0) * header["sample_time_s"]),
    )


def dedisperse(data: Inputs, **keywords: Unpack[DedisperseKeywords]) -> Trials:
    """Cleans an observation and makes a series for each `dm`: one, (low, high) or with a step.

    The series are returned, or with `output` written to that folder instead.
    """
    job = run("dedisperse", data, keywords)
    series, header = job.table("series"), job.table("header")[0]
    values = series.columns.get("samples", np.empty((len(series), 0), np.float32))
    sample_time = float(series["sample_time_s"][0])
    # A mean of several spectra is dated at their middle.
    facts = facts_in(header, (sample_time - header["sample_time_s"]) / 2)
    template = Samples(values[0], sample_time, header["highest_mhz"], **facts)
    return Trials(job.text("summary"), series["dm"], values, sample_time, template)


def search(data: Inputs, **keywords: Unpack[SearchKeywords]) -> Found:
    """Finds pulsars, with or without an orbit, as survey() does. Writes nothing.

    An array needs `sample_time` in seconds. Spectra, array[sample, channel], also need
    `channel_mhz` and `dm`. An array of float32 or uint8 in C order is not copied.
    """
    return found_by(run("search", data, keywords))


def survey(data: Inputs, **keywords: Unpack[SurveyKeywords]) -> Found:
    """Cleans, dedisperses, searches, sifts and folds an observation, or any number of series.

    Data with channels need `dm=(low, high)`. With `output` it writes the report to that folder,
    and resumes what the folder holds.
    """
    return found_by(run("survey", data, keywords))


def merged_by(job: Job) -> Merged:
    if (listing := job.table("list")).columns:
        return Merged(repr(listing), job.table("candidates"), listing)
    if gaps := job.text("gaps"):
        LOGGER.warning("%s", gaps)
    return Merged(job.text("summary"), job.table("candidates"), job.table("beams"))


def beams(files: File | Iterable[File], **keywords: Unpack[BeamsKeywords]) -> Merged:
    """Surveys files or folders of many beams on all the GPUs, into one report in `output`.

    A beam that fails is a warning, and the rest go on. `list=True` only fills in `beams`.
    """
    return merged_by(run("beams", files, keywords))


def merge(surveys: File | Iterable[File], **keywords: Unpack[MergeKeywords]) -> Merged:
    """Makes one report in `output` of the folders of many beams' surveys."""
    return merged_by(run("merge", surveys, keywords))


def sift(results: File | Iterable[File], **keywords: Unpack[SiftKeywords]) -> Found:
    """Merges files of results, or folders of them, into one ranked list of sources."""
    return found_by(run("sift", results, keywords))


def is_series(inputs: list[Any], keywords: Mapping[str, Any]) -> bool:
    first = inputs[0].values if isinstance(inputs[0], Samples) else inputs[0]
    if hasattr(first, "__array__"):
        return np.shape(first)[1:] in ((), (1,))
    reading = {name: keywords[name] for name in settings("read")["name"] if name in keywords}
    return len(run("read", inputs, {**reading, "samples": 0}).table("channels")) == 1


def flags_of(candidate: Mapping[str, Any], has_channels: bool) -> dict[str, object]:
    flags = {"frequency": candidate["frequency_hz"]}
    if has_channels and not math.isnan(candidate.get("dm", math.nan)):
        flags["dm"] = candidate["dm"]
    if candidate.get("orbit_radius_lt_s", 0) > 0:
        names = ["period_s", "radius_lt_s", "phase_rad"]
        if candidate.get("orbit_eccentricity", 0) > 0:
            names += ["eccentricity", "periastron_rad"]
        flags["orbit"] = tuple(candidate[f"orbit_{name}"] for name in names)
    return flags


def fold(
    data: Inputs, candidate: Mapping[str, Any] | None = None, **keywords: Unpack[FoldKeywords]
) -> Fold:
    """Folds an observation, and refines the spin, orbit and DM.

    Give a row of candidates, such as `found.candidates[0]`, or `frequency`, `result` or `par`.
    A series keeps its own DM.
    """
    if isinstance(candidate, Table | Found | int | float):
        raise TypeError("fold() takes one candidate, such as found.candidates[0], or frequency=")
    inputs = listed(data)
    flags = {} if candidate is None else flags_of(candidate, not is_series(inputs, keywords))
    job = run("fold", inputs, {**flags, **keywords})
    return Fold(
        job.text("summary"),
        job.table("fit")[0],
        job.table("profile"),
        job.table("times")["intensity"],
        job.table("bands")["intensity"],
        job.text("figure"),
        job.text("ephemeris") or None,
    )
