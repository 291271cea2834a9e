"""Reads spreadsheets and Parquet files into the values that CSV and JSON would have given."""

import glob
import io
import json
from dataclasses import dataclass
from datetime import date, time
from pathlib import Path
from typing import Any

from rose.errors import InputError
from rose.formats.text import opened

SPREADSHEETS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PARQUET = ".parquet"


@dataclass(frozen=True, slots=True)
class Sheet:
    name: str
    rows: list[list[str]]  # from the first row on, blank ones included


def read_sheets(path: Path) -> list[Sheet]:
    """The visible sheets that hold anything."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    with opened(path) as file:
        content = io.BytesIO(file.read())
    sheets, has_merges = [], path.suffix.lower() != ".ods"  # the library reads none there
    try:
        book = CalamineWorkbook.from_filelike(content)
        for about in book.sheets_metadata:
            if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible:
                cells = book.get_sheet_by_name(about.name, load_merged_cells=has_merges)
                rows = [list(map(_text, row)) for row in cells.to_python(skip_empty_area=False)]
                # A cell that is merged down several rows is meant for each of them.
                for (top, left), (bottom, _) in cells.merged_cell_ranges if has_merges else ():
                    for row in filter(any, rows[top + 1 : bottom + 1]):
                        row[left : left + 1] = rows[top][left : left + 1]
                sheets.append(Sheet(about.name, rows))
    except CalamineError as error:
        mend = "Open it and save it again as .xlsx, with no password."
        raise InputError(f"the file cannot be read as a spreadsheet ({error})", source=path, mend=mend) from None
    return [sheet for sheet in sheets if any(map(any, sheet.rows))]


def _text(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer():  # a spreadsheet has no integers
        return str(int(cell))
    return cell.isoformat() if isinstance(cell, date | time) else str(cell).strip().replace("\r\n", "\n")


def read_parquet(path: Path) -> list[dict[str, Any]]:
    import duckdb

    with opened(path):  # for the usual message if it is absent
        pass
    sql = "SELECT to_json(whole_row) FROM read_parquet(?, binary_as_string = true, hive_partitioning = false) whole_row"
    try:
        with duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1}) as connection:
            rows = connection.execute(sql, [glob.escape(str(path.resolve()))]).fetchall()
    except duckdb.Error as error:
        cause = str(error).partition("\n")[0].replace(str(path.resolve()), path.name)
        mend = "Check that it was written in full."
        raise InputError(f"the file cannot be read as Parquet ({cause})", source=path, mend=mend) from None
    return [json.loads(row) for (row,) in rows]
