"""A search for radio pulsars, in telescopes' files or in NumPy arrays.

    found = periastron.survey("beam.fil", dm=(0, 300), output="report")
    found.candidates["frequency_hz"][0]
    periastron.search(samples, sample_time=64e-6)

Keyword arguments are the commands' flags, with _ for -; `settings("survey")` lists them. A range is
a tuple, a switch is True, and None leaves the default. `progress` is a function that is given the
stage and the fraction done. Messages go to the logger "periastron".
"""

from ._errors import (
    BadValueError,
    Error,
    FileError,
    MissingFileError,
    OutOfMemoryError,
    UnknownFormatError,
)
from ._library import VERSION as __version__
from ._results import Fold, Found, Merged, Trials
from ._samples import Samples
from ._table import Table
from ._tasks import beams, dedisperse, fold, merge, read, search, settings, sift, survey

__all__ = [
    "BadValueError",
    "Error",
    "FileError",
    "Fold",
    "Found",
    "Merged",
    "MissingFileError",
    "OutOfMemoryError",
    "Samples",
    "Table",
    "Trials",
    "UnknownFormatError",
    "__version__",
    "beams",
    "dedisperse",
    "fold",
    "merge",
    "read",
    "search",
    "settings",
    "sift",
    "survey",
]
