"""How a dataset's file is laid out, so that it can be written back as it came."""

import csv
import io
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Self

from rose.cases import Case
from rose.formats.field_values import is_absent
from rose.formats.fields import Fields
from rose.formats.records import GOLD_SQL_FIELDS, SUBMITTED_FIELDS, FileType, ItemList, case_field, letters
from rose.phrases import encodable

FROM_GOLD, FROM_QUESTION = ("sql", "query_toks", "query_toks_no_value"), ("question_toks",)  # as Spider derives them
_IMPLIED = ("question_id", "db_id")  # a file that had no column for them gets none


@dataclass(frozen=True)
class Layout:
    columns: dict[str, str | None]  # each key, in order, and the field that it holds
    blanks: dict[str, Any] = field(default_factory=dict)  # how a key says nothing. The others are then left out
    file: FileType = field(default_factory=FileType)
    gold_file: bool = False  # the golds came in a file of their own

    @classmethod
    def of(cls, content: ItemList, chosen: Mapping[str, str], *, gold_file: bool = False) -> Self:
        """That of a dataset which has been read. `chosen` is the column that the user named for a field."""
        named = {letters(column): name for name, column in chosen.items()}
        unread = {*SUBMITTED_FIELDS, *chosen, *(GOLD_SQL_FIELDS if "gold_sql" in chosen else ())}
        columns: dict[str, str | None] = {}
        blanks: dict[str, Any] = {}
        for _, item in content.items:
            for key, value in item.items():
                if key == "sql" and isinstance(value, Mapping):  # Spider's parse tree
                    columns[key] = None
                elif key not in columns:
                    columns[key] = named.get(letters(key)) or (None if case_field(key) in unread else case_field(key))
                if columns[key] and key not in blanks and (is_absent(value) or value is False or value == []):
                    blanks[key] = value if isinstance(value, str | bool | list) else None
        return cls(columns, blanks, content.file, gold_file)

    @classmethod
    def guessed(cls, cases: Sequence[Case], others: Sequence[Fields]) -> "Layout":
        """For a dataset whose file is no longer known. Only Spider's can be told, by the fields that it derives."""
        if not any(name in other for other in others for name in FROM_GOLD + FROM_QUESTION):
            return BIRD
        has_ids = any(case.question_id != position for position, case in enumerate(cases))
        return SPIDER if has_ids else cls({name: name for name in ("db_id", "query", "question")})

    @property
    def benchmark(self) -> Literal["bird", "spider"]:
        return "spider" if "query" in self.columns.values() else "bird"

    def text(self, records: Iterable[Fields], others: Sequence[Fields]) -> str:
        """The file, from the cases' records and the other fields that came with each."""
        laid_out = [self._laid_out(*each) for each in zip(records, others, strict=True)]
        if self.file.kind == "csv":
            return encodable(self._table(laid_out))
        if self.file.kind == "jsonl":
            return encodable("".join(json.dumps(record, ensure_ascii=False) + "\n" for record in laid_out))
        document = {self.file.holder: laid_out} if self.file.holder else laid_out
        return encodable(json.dumps(document, indent=2, ensure_ascii=False)) + "\n"

    def _laid_out(self, record: Fields, other: Fields) -> dict[str, Any]:
        """What no column has room for, such as a first hint or a second gold, follows under its usual name."""
        golds = record.get("gold_sql")
        first = golds[0] if isinstance(golds, list) else golds
        values = {**record, "sql": first, "query": first}
        written: dict[str, Any] = {}
        for key, name in self.columns.items():
            if key in other:
                written[key] = other[key]
            elif name and values.get(name) is not None:
                written[key] = values[name]
            elif key in self.blanks:
                written[key] = self.blanks[key]
        held = {name for key, name in self.columns.items() if key not in other} | {*_IMPLIED, *SUBMITTED_FIELDS}
        if golds == first and (self.gold_file or held & {*GOLD_SQL_FIELDS}):
            held.add("gold_sql")
        return written | {name: value for name, value in record.items() if name not in held} | dict(other)

    def _table(self, records: Sequence[Fields]) -> str:
        keys = list(dict.fromkeys(key for record in (self.columns, *records) for key in record))
        text = io.StringIO()
        table = csv.writer(text, delimiter=self.file.delimiter)
        table.writerow(self.file.titles.get(key, key) for key in keys)
        table.writerows([_cell(record.get(key)) for key in keys] for record in records)
        return "\ufeff" * self.file.marked + text.getvalue()


def _cell(value: object) -> str:
    return "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


_ASKED: dict[str, str | None] = {name: name for name in ("question_id", "db_id", "question")}
BIRD = Layout(_ASKED | {"evidence": "evidence", "SQL": "sql"}, {"evidence": "", "SQL": ""})
SPIDER = Layout(_ASKED | {"query": "query"}, {"query": ""})
