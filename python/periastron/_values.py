"""Writes a keyword's value as it would follow its flag."""

import numbers
import os

import numpy as np

from ._errors import BadValueError


def encoded(name: str, text: str | bytes | os.PathLike[str]) -> bytes:
    data = os.fsencode(text)
    if b"\0" in data:
        raise BadValueError(f"{name}: {text!r} holds a null character")
    return data


def is_truth_value(value: object) -> bool:
    return isinstance(value, bool | np.bool_)


def text_of(name: str, value: object) -> bytes:
    if isinstance(value, str | bytes | os.PathLike):
        return encoded(name, value)
    if isinstance(value, numbers.Integral) and not is_truth_value(value):
        return b"%d" % int(value)
    if isinstance(value, numbers.Real) and not is_truth_value(value):
        return repr(float(value)).removesuffix(".0").encode()
    if isinstance(value, list | tuple) and all(isinstance(part, tuple) for part in value):
        return b",".join(text_of(name, part) for part in value)
    # Not from a list, since [0, 50, 100] looks like three DMs, and would be a range and its step.
    if isinstance(value, tuple):
        return b":".join(text_of(name, part) for part in value)
    raise TypeError(
        f"{name} takes a number, a text, a path or a tuple such as (low, high),"
        f" not {type(value).__name__}"
    )
