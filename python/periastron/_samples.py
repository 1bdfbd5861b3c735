"""Data in memory."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._errors import BadValueError

SECONDS_PER_DAY = 86400
FACTS = ("dm", "source", "telescope", "start_mjd", "ra_deg", "dec_deg", "barycentred")


@dataclass(frozen=True, eq=False, repr=False)
class Samples:
    """A series, values[sample], or spectra, values[sample, channel], and what is known of them.

    Spectra need `channel_mhz`, the channels' centres, rising or falling. `sample_time` is in
    seconds, and `dm` is the one at which a series was dedispersed. `header` has all that a file
    said, as `periastron info --json` names it; the work does not use it.
    """

    values: NDArray[Any]
    sample_time: float
    channel_mhz: ArrayLike | None = None
    dm: float | None = None
    source: str | None = None
    telescope: str | None = None
    start_mjd: float | None = None
    ra_deg: float | None = None
    dec_deg: float | None = None
    barycentred: bool = False
    header: Mapping[str, Any] = field(default_factory=dict)

    def __repr__(self) -> str:
        facts = (f", {name}={getattr(self, name)!r}" for name in known_facts(self))
        return f"<Samples {np.shape(self.values)}, sample_time={self.sample_time}{''.join(facts)}>"


def known_facts(samples: Samples) -> list[str]:
    facts = ((name, getattr(samples, name)) for name in FACTS)
    return [name for name, value in facts if value is not None and value is not False]


def facts_in(header: Mapping[str, Any], later_s: float) -> dict[str, Any]:
    """For samples that begin so much later than the header says."""
    facts = {name: header[name] for name in FACTS if name in header}
    if "start_mjd" in facts:
        facts["start_mjd"] += later_s / SECONDS_PER_DAY
    return {**facts, "barycentred": bool(header.get("barycentred"))}


def laid_out(samples: Samples) -> tuple[NDArray[Any], NDArray[np.float64] | None]:
    """The values and the channels as the library takes them. Copies only if it must."""
    if np.ma.is_masked(samples.values):
        raise BadValueError("some samples are masked: give them a value with filled()")
    values = np.asarray(samples.values)
    if values.dtype.kind not in "buif":
        raise TypeError(f"samples must be real numbers, not {values.dtype}")
    if values.ndim not in (1, 2):
        raise BadValueError(
            f"samples must be a series or [sample, channel], not of shape {values.shape}"
        )
    n_channels = values.shape[1] if values.ndim == 2 else 1
    channel_mhz = None
    if samples.channel_mhz is not None:
        if str(getattr(samples.channel_mhz, "unit", "MHz")) != "MHz":
            raise BadValueError("channel_mhz has another unit than MHz")
        channel_mhz = np.array(samples.channel_mhz, np.float64, ndmin=1)
        if channel_mhz.shape != (n_channels,):
            raise BadValueError(
                f"channel_mhz has shape {channel_mhz.shape}, but samples of shape {values.shape}"
                f" need ({n_channels},): they are [sample, channel]"
            )
    dtype = np.uint8 if values.dtype == np.uint8 else np.float32
    values = np.require(values, dtype, ["C_CONTIGUOUS", "ALIGNED"])
    return values.reshape(len(values), n_channels), channel_mhz
