"""Named columns of equal length."""

from __future__ import annotations

import html
from collections.abc import Iterator, KeysView, Mapping
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

SHOWN_ROWS = 20
LINE_WIDTH = 100


class Table:
    """table["dm"] is a column, table[0] a row, and table[:5] or table[table["dm"] > 2] a table.

    `columns` is a dict of NumPy arrays, which pandas.DataFrame and astropy.table.Table take.
    """

    def __init__(self, columns: Mapping[str, NDArray[Any]]) -> None:
        self.columns = dict(columns)

    def keys(self) -> KeysView[str]:
        return self.columns.keys()

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def __contains__(self, name: object) -> bool:
        return name in self.columns

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return (self[row] for row in range(len(self)))

    @overload
    def __getitem__(self, key: str) -> NDArray[Any]: ...
    @overload
    def __getitem__(self, key: int | np.integer[Any]) -> dict[str, Any]: ...
    @overload
    def __getitem__(self, key: slice | list[int] | NDArray[Any]) -> Table: ...
    def __getitem__(self, key: Any) -> NDArray[Any] | dict[str, Any] | Table:
        if isinstance(key, str):
            if key not in self.columns:
                raise KeyError(f"{key} is none of the columns: {', '.join(self.columns)}")
            return self.columns[key]
        picked = {name: column[key] for name, column in self.columns.items()}
        if isinstance(key, int | np.integer):
            return {name: cell if cell.ndim else cell.item() for name, cell in picked.items()}
        return Table(picked)

    def _shown_columns(self) -> list[list[str]]:
        return [[name, *map(shown, cells[:SHOWN_ROWS])] for name, cells in self.columns.items()]

    def _caption(self) -> str:
        size = "1 row" if len(self) == 1 else f"{len(self)} rows"
        return size if len(self) <= SHOWN_ROWS else f"The first {SHOWN_ROWS} of {size}"

    def __repr__(self) -> str:
        """The columns that do not fit follow below."""
        blocks: list[list[str]] = []
        for cells, column in zip(self._shown_columns(), self.columns.values(), strict=True):
            width = max(map(len, cells))
            padded = [f"{cell:{'<' if column.dtype.kind == 'U' else '>'}{width}}" for cell in cells]
            if blocks and len(blocks[-1][0]) + 2 + width <= LINE_WIDTH:
                blocks[-1] = ["  ".join(pair) for pair in zip(blocks[-1], padded, strict=True)]
            else:
                blocks.append(padded)
        texts = ["\n".join(line.rstrip() for line in block) for block in blocks]
        return "\n\n".join([*texts, self._caption()])

    def _repr_html_(self) -> str:
        rows = [
            "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells)
            for number, cells in enumerate(zip(*self._shown_columns(), strict=True))
            for tag in ["td" if number else "th"]
        ]
        body = "".join(f"<tr>{row}</tr>\n" for row in rows)
        return f"<table>\n{body}</table>\n<p>{self._caption()}</p>"


def shown(cell: Any) -> str:
    if cell.ndim:
        return f"[{cell.size} values]"
    if cell.dtype.kind == "f":
        return "" if np.isnan(cell) else f"{cell:.9g}"
    return "".join(letter if letter.isprintable() else "\ufffd" for letter in str(cell))
