"""Parses CSV and TSV as spreadsheets save them: any common delimiter, titles, blank rows."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass

from rose.errors import InputError
from rose.formats.names import case_field
from rose.phrases import shown

_DELIMITERS = ",\t;|"
_TITLE_LINES = 20
_WORDS = re.compile(r"[^\W\d][\w ]*")
_QUOTING = "Put text that holds a delimiter, quote or line break in double quotes, and double its quotes."
# As an integer is written, or a data frame writes one in a column with gaps. "007" stays text.
_INTEGER = re.compile(r"(0|-?[1-9][0-9]{0,17})(?:\.0)?")


@dataclass(frozen=True, slots=True)
class Header:
    """Where a table starts and how its cells are separated."""

    lines_above: int
    delimiter: str
    cells: list[str]

    @property
    def case_fields(self) -> int:
        """How many cells name a field of a case."""
        return sum(case_field(cell) is not None for cell in self.cells)


def find_header(text: str) -> Header:
    """The early line that names most case fields or, if none names any, has most cells of plain words."""
    lines = text.split("\n", _TITLE_LINES)[:_TITLE_LINES]
    candidates = [
        Header(above, delimiter, next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True)))
        for above, line in enumerate(lines)
        for delimiter in _DELIMITERS
    ]
    best = max(candidates, key=lambda header: header.case_fields)
    if best.case_fields:
        return best
    return max(candidates, key=lambda header: sum(bool(_WORDS.fullmatch(cell)) for cell in header.cells))


def parse_rows(text: str, header: Header, source: str) -> Iterator[tuple[int, dict[str, int | str]]]:
    """Each row's first line, and its cells by column name in lower case with underscores."""
    rows = _rows(text, header, source)
    line, titles = next(rows, (1, []))
    names = [case_field(title) or "_".join(title.lower().split()) for title in titles]
    for index, name in enumerate(names):
        if name and name in names[:index]:
            problem = f"two columns are named {shown(name)}"
            raise InputError(problem, source=source, record=f"line {line}", mend="Remove or rename one.")
    width = max((index + 1 for index, name in enumerate(names) if name), default=0)
    for line, cells in rows:
        # In a table of one column, a quoted empty cell is a value that holds a position.
        if cells == titles or not (any(cells) or len(cells) == len(names) == 1):
            continue
        if any(cells[width:]):
            problem = f"the row has more cells than the header's {width}"
            raise InputError(problem, source=source, record=f"line {line}", mend=_QUOTING)
        fields: dict[str, int | str] = {name: cell for name, cell in zip(names, cells, strict=False) if name}
        for name in ("question_id", "id"):
            if number := _INTEGER.fullmatch(str(fields.get(name))):
                fields[name] = int(number[1])
        yield line, fields


def _rows(text: str, header: Header, source: str) -> Iterator[tuple[int, list[str]]]:
    # An oversized query fails its own case later; it must not make the whole file unreadable.
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    table = io.StringIO(text.split("\n", header.lines_above)[-1])
    reader = csv.reader(table, delimiter=header.delimiter, skipinitialspace=True, strict=True)
    line = header.lines_above + 1
    try:
        for cells in reader:
            yield line, [cell.strip() for cell in cells]
            line = header.lines_above + reader.line_num + 1
    except csv.Error as error:
        problem = f"the row's quotes do not pair up ({error})"
        raise InputError(problem, source=source, record=f"line {line}", mend=_QUOTING) from None
