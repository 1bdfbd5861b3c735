"""What the tasks return. Each prints as its command's summary."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from ._samples import Samples
from ._table import Table


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    summary: str

    def __repr__(self) -> str:
        return self.summary.rstrip()


@dataclass(frozen=True, eq=False, repr=False)
class Found(Result):
    """`candidates` has the columns of the command's CSV file, best first.

    An estimate or a share of a survey has only its `summary`.
    """

    candidates: Table

    def _repr_html_(self) -> str | None:
        return self.candidates._repr_html_() if self.candidates.columns else None


@dataclass(frozen=True, eq=False, repr=False)
class Merged(Found):
    """`beams` has the columns of beams.csv, which tell of any beam that failed."""

    beams: Table


@dataclass(frozen=True, eq=False, repr=False)
class Fold(Result):
    """`fit` is named as a candidate is. `figure` is SVG, and `ephemeris` a .par file's text.

    times[slice, bin] and bands[subband, bin] are the profiles of its parts, from the earliest and
    the lowest. The bands of a series are empty.
    """

    fit: dict[str, Any]
    profile: Table
    times: NDArray[np.float32]
    bands: NDArray[np.float32]
    figure: str
    ephemeris: str | None

    def _repr_svg_(self) -> str:
        return self.figure


@dataclass(frozen=True, eq=False, repr=False)
class Trials(Result, Sequence[Samples]):
    """values[trial, sample], at the DMs in `dm`. trials[0] is one series, as Samples.

    Series that went to files, or were only listed, have no samples here.
    """

    dm: NDArray[np.float64]
    values: NDArray[np.float32]
    sample_time: float
    _template: Samples

    def __len__(self) -> int:
        return len(self.dm)

    @overload
    def __getitem__(self, trial: int) -> Samples: ...
    @overload
    def __getitem__(self, trial: slice) -> Trials: ...
    def __getitem__(self, trial: int | slice) -> Samples | Trials:
        if isinstance(trial, slice):
            dms = self.dm[trial]
            summary = f"{len(dms)} series, at the DMs {dms}"
            return replace(self, summary=summary, dm=dms, values=self.values[trial])
        return replace(self._template, values=self.values[trial], dm=float(self.dm[trial]))
