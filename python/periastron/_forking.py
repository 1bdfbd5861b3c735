"""An OpenCL driver that is inherited by fork() has lost its threads, and hangs or fails."""

import ctypes
import os
from collections.abc import Mapping

from ._errors import Error
from ._running import LOGGER

ADVICE = 'use threads, or processes from multiprocessing.get_context("spawn")'
has_inherited_driver = False


def note_driver() -> None:
    global has_inherited_driver
    try:
        ctypes.CDLL("libOpenCL.so.1", os.RTLD_NOLOAD)
    except OSError:
        return
    has_inherited_driver = True


def engine_for(keywords: Mapping[str, object]) -> object:
    engine = keywords.get("engine")
    if not has_inherited_driver or engine not in (None, "auto", "opencl"):
        return engine
    cause = "This process was forked from one that had opened OpenCL"
    names_device = any(keywords.get(name) not in (None, "none") for name in ("device", "devices"))
    if engine == "opencl" or names_device or keywords.get("no_fallback"):
        raise Error(f"{cause}, so it cannot use a device: {ADVICE}")
    LOGGER.warning("%s, so it works on the CPU. For a GPU, %s", cause, ADVICE)
    return "cpu"


os.register_at_fork(after_in_child=note_driver)
