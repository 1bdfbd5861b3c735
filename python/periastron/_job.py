"""One job of the library, from its settings to its results."""

import os
from collections.abc import Mapping
from ctypes import POINTER, byref, c_char_p, c_int, c_size_t, c_void_p, cast
from difflib import get_close_matches
from itertools import count, takewhile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import error_of
from ._forking import engine_for
from ._library import DTYPES, TEXT, TYPES, library, readable
from ._running import Progress, Run
from ._samples import Samples, known_facts, laid_out
from ._table import Table
from ._values import encoded, is_truth_value, text_of


class JobMemory:
    """The base of an array that lies in a job, which it keeps alive."""

    def __init__(self, job: "Job", address: int, shape: tuple[int, ...], typestr: str) -> None:
        self.job = job
        self.__array_interface__ = {
            "version": 3,
            "data": (address, True),
            "shape": shape,
            "typestr": typestr,
        }


class Job:
    def __init__(self, task: str) -> None:
        self.task, self.handle = task, c_void_p()
        self.free = library.periastron_free  # Modules may be gone when the last array is.
        self.arrays: list[NDArray[Any]] = []
        self.check(library.periastron_new(byref(self.handle), encoded("task", task)))

    def __del__(self) -> None:
        self.free(self.handle)

    def check(self, status: int) -> None:
        if status != 0:
            raise error_of(status, readable(library.periastron_message(self.handle)))

    # ---- Making it ----

    def settings(self) -> Table:
        table = self.table("settings")
        table.columns["name"] = np.char.replace(table["name"], "-", "_")
        return table

    def set(self, keywords: Mapping[str, object]) -> None:
        value_names = {row["name"]: row["value"] for row in self.settings()}
        if "engine" in value_names:
            keywords = {**keywords, "engine": engine_for(keywords)}
        for name, value in keywords.items():
            if name not in value_names:
                hint = "".join(
                    f". Did you mean {n!r}?" for n in get_close_matches(name, value_names, 1)
                )
                raise TypeError(f"{self.task}() got an unexpected keyword argument {name!r}{hint}")
            flag = name.replace("_", "-").encode()
            if value is None or (isinstance(value, list) and not value):
                continue
            if value_names[name] == "LIST" and isinstance(value, list | tuple | range):
                value = b",".join(text_of(name, part) for part in value)
            if value_names[name]:
                self.check(library.periastron_set(self.handle, flag, text_of(name, value)))
            elif not is_truth_value(value):
                raise TypeError(f"{name} is True or False, not {value!r}")
            elif value:
                self.check(library.periastron_set(self.handle, flag, None))

    def add_file(self, path: str | bytes | os.PathLike[str]) -> None:
        self.check(library.periastron_add_file(self.handle, encoded("path", path)))

    def add_samples(self, samples: Samples) -> None:
        values, channel_mhz = laid_out(samples)
        self.arrays.append(values)
        status = library.periastron_add_samples(
            self.handle,
            values.ctypes.data,
            TYPES[values.dtype],
            *values.shape,
            None if channel_mhz is None else channel_mhz.ctypes.data,
            float(samples.sample_time),
        )
        self.check(status)
        for name in known_facts(samples):
            value = getattr(samples, name)
            if name != "barycentred" or value:
                text = None if name == "barycentred" else text_of(name, value)
                self.check(library.periastron_describe_samples(self.handle, name.encode(), text))

    def run(self, progress: Progress | None) -> None:
        status = Run(self.handle, borrowed=self).complete(progress)
        self.arrays.clear()
        self.check(status)

    # ---- Its results ----

    def text(self, name: str) -> str:
        """Empty if the job has left none."""
        return readable(library.periastron_text(self.handle, name.encode()) or b"")

    def table(self, name: str) -> Table:
        """Without columns if the job has left none."""
        table = library.periastron_table(self.handle, name.encode())
        names = takewhile(bool, (library.periastron_column_name(table, i) for i in count()))
        return Table({name.decode(): self.column(table, name) for name in names} if table else {})

    def column(self, table: int, name: bytes) -> NDArray[Any]:
        kind, width = c_int(), c_size_t()
        address = library.periastron_column(table, name, byref(kind), byref(width))
        n_rows = library.periastron_row_count(table)
        if kind.value == TEXT:
            texts: Any = cast(address, POINTER(c_char_p))
            return np.array([os.fsdecode(texts[row]) for row in range(n_rows)], str)
        dtype = DTYPES[kind.value]
        shape = (n_rows,) if width.value == 1 else (n_rows, width.value)
        if 0 in shape:
            return np.empty(shape, dtype)
        return np.asarray(JobMemory(self, address, shape, dtype.str))
