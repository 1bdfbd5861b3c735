"""include/periastron.h, for ctypes, which releases the GIL during each call."""

import ctypes
import logging
from ctypes import CFUNCTYPE, POINTER, c_char_p, c_double, c_int, c_size_t, c_void_p
from pathlib import Path
from typing import Any

import numpy as np

TEXT = 2
DTYPES: dict[int, np.dtype[Any]] = {
    0: np.dtype(np.float64),
    1: np.dtype(np.int64),
    3: np.dtype(np.float32),
    4: np.dtype(np.uint8),
}
TYPES = {dtype: number for number, dtype in DTYPES.items()}
LOG_LEVELS = (logging.ERROR, logging.WARNING, logging.INFO, logging.DEBUG)

LogCallback = CFUNCTYPE(None, c_void_p, c_int, c_char_p)
ProgressCallback = CFUNCTYPE(c_int, c_void_p, c_char_p, c_double)

# The result's type, and then the arguments'.
FUNCTIONS: dict[str, tuple[Any, ...]] = {
    "version": (c_char_p,),
    "new": (c_int, POINTER(c_void_p), c_char_p),
    "free": (None, c_void_p),
    "set": (c_int, c_void_p, c_char_p, c_char_p),
    "add_file": (c_int, c_void_p, c_char_p),
    "add_samples": (c_int, c_void_p, c_void_p, c_int, c_size_t, c_size_t, c_void_p, c_double),
    "describe_samples": (c_int, c_void_p, c_char_p, c_char_p),
    "on_log": (None, c_void_p, LogCallback, c_void_p),
    "on_progress": (None, c_void_p, ProgressCallback, c_void_p),
    "run": (c_int, c_void_p),
    "cancel": (None, c_void_p),
    "message": (c_char_p, c_void_p),
    "table": (c_void_p, c_void_p, c_char_p),
    "text": (c_char_p, c_void_p, c_char_p),
    "row_count": (c_size_t, c_void_p),
    "column_name": (c_char_p, c_void_p, c_size_t),
    "column": (c_void_p, c_void_p, c_char_p, POINTER(c_int), POINTER(c_size_t)),
}


def load() -> ctypes.CDLL:
    loaded = ctypes.CDLL(str(Path(__file__).parent / "native" / "libperiastron.so"))
    for name, (result, *arguments) in FUNCTIONS.items():
        function = getattr(loaded, f"periastron_{name}")
        function.restype, function.argtypes = result, arguments
    return loaded


def readable(text: bytes) -> str:
    """A message may quote a file or its name, and so hold any bytes."""
    return text.decode(errors="backslashreplace")


library = load()
VERSION = readable(library.periastron_version())
