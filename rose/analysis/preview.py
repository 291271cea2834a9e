"""Short, exact views of results, in which a cell cannot pass for anything but a cell."""

import json
from collections.abc import Sequence

from rose.cases import Cell, Row, Table
from rose.phrases import counted, one_line, shorten

_CELL_CHARACTERS = 80
_ROW_CELLS = 40


def show_cell(cell: Cell) -> str:
    if cell is None:
        return "NULL"
    if isinstance(cell, bytes):
        return f"x'{shorten(cell[:20].hex(), 33)}'"
    if isinstance(cell, float):
        return repr(float(f"{cell:.12g}"))
    if isinstance(cell, str):
        return one_line(json.dumps(shorten(cell, _CELL_CHARACTERS), ensure_ascii=False))
    return str(cell)


def show_row(row: Row) -> str:
    cells = [show_cell(cell) for cell in row[:_ROW_CELLS]] + ["…"] * (len(row) > _ROW_CELLS)
    return cells[0] if len(cells) == 1 else f"({', '.join(cells)})"


def show_rows(rows: Sequence[Row], *, most: int = 5, characters: int = 300) -> str:
    shown: list[str] = []
    for row in rows[:most]:
        if shown and sum(map(len, shown)) + len(show_row(row)) > characters:
            break
        shown.append(show_row(row))
    return ", ".join(shown + ["…"] * (len(rows) > len(shown)))


def show_table(table: Table) -> str:
    """True counts and the first rows. Headers are left out: they vary with a query's spelling."""
    if not table.rows:
        return "no rows"
    size = counted(len(table.rows), "row")
    if (distinct := len(set(table.rows))) < len(table.rows):
        size += f", {distinct:,} distinct"
    return f"{size}: {show_rows(table.rows, most=8)}"
