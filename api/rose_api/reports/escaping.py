"""Keeps untrusted text from becoming markup or a formula."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

from rose.phrases import one_line

_MARKDOWN = re.compile(r"[\\`*_\[\]|~$!#]")
# An empty element splits what GitHub would otherwise turn into a link, a mention or an emoji.
_MAGIC = re.compile(r"(?<=[@#])(?=\w)|(?<=:)(?=[/\w])|(?<=www)(?=\.)", re.IGNORECASE)


def markdown_text(value: object) -> str:
    """One line, safe in a paragraph, a heading or a table's cell, so long as it does not start a line."""
    text = one_line(" ".join(str(value).split())).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return _MAGIC.sub("<span></span>", _MARKDOWN.sub(r"\\\g<0>", text))


def markdown_code(text: str, language: str = "sql") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall(r"`+", text))])
    lines = (one_line(line.expandtabs(4)) for line in text.strip().splitlines())
    return "\n".join([fence + language, *lines, fence])


def markdown_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [[markdown_text(cell) for cell in row] for row in (headers, *rows)]
    lines.insert(1, ["---"] * len(headers))
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def csv_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return csv_lines((headers, *rows))


def csv_lines(rows: Iterable[Sequence[object]]) -> str:
    """A spreadsheet runs a cell that starts like a formula, so such text gets an apostrophe in front."""
    output = io.StringIO()
    writer = csv.writer(output)
    for row in rows:
        writer.writerow(
            f"'{cell}" if isinstance(cell, str) and re.match(r"\s*[-+=@]|[\t\r]", cell) else cell for cell in row
        )
    return output.getvalue()
