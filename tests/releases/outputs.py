"""Reads what the commands write, and compares a release's with the present build's."""

import csv

import pytest


def table_of(path):
    """The rows of a CSV file, with numbers as numbers."""

    def parsed(text):
        try:
            return float(text)
        except ValueError:
            return text

    with open(path, newline="") as file:
        return [{key: parsed(text) for key, text in row.items()} for row in csv.DictReader(file)]


def check_columns(then, now, **tolerance):
    """A row keeps its columns, in their places and with their values. New ones go last."""
    assert list(now)[: len(then)] == list(then)
    assert {key: now[key] for key in then} == pytest.approx(then, **tolerance)


def check_keys(then, now):
    """An object of `info --json` keeps its keys, in their order and with their values."""
    assert [key for key in now if key in then] == list(then)
    for key, value in then.items():
        if key == "values":
            assert now[key] == [pytest.approx(row, rel=1e-5, abs=1e-5) for row in value]
        else:
            assert now[key] == pytest.approx(value, rel=1e-12), key
