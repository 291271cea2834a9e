"""What a user says about how records are to be read: which column is which field, and what they may leave out."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self, TypeAlias

from rose.errors import InputError
from rose.formats.entries import GivenCase
from rose.formats.field_values import is_absent
from rose.formats.fields import case_fields, check_readable, field_flag, likely_columns, other_fields, sql_from
from rose.formats.records import (
    FIELDS,
    GOLD_SQL_FIELDS,
    SUBMITTED_FIELDS,
    Record,
    case_field,
    keys_of,
    letters,
    whole_number,
)
from rose.phrases import listed, shown

Columns: TypeAlias = Mapping[str, str] | Iterable[str] | None  # a mapping, or what --field was given
Holding: TypeAlias = Literal["cases", "questions", "predictions"]
_NAMES = {letters(name): name for name in (*FIELDS, "label", "candidates") if name not in GOLD_SQL_FIELDS[1:]}
_SUBMITTED = (*SUBMITTED_FIELDS, "candidates")
_OUTCOME = {"predicted_result", "predicted_error"}
_PAIRING = ("question_id", "db_id", "question")  # which either of two files may hold


@dataclass(frozen=True)
class Reading:
    columns: Mapping[str, str] = field(default_factory=dict)  # by field, the column that holds it
    databases: Callable[[], Sequence[str]] = tuple  # their names. It is called only if a record names none
    recorded: bool = False  # the rows beside a prediction's SQL are that query's result

    @classmethod
    def of(
        cls,
        columns: Columns,
        databases: Callable[[], Sequence[str]] = tuple,
        *,
        recorded: bool = False,
    ) -> Self:
        texts = [columns] if isinstance(columns, str) else columns or ()
        pairs = texts.items() if isinstance(texts, Mapping) else (text.partition("=")[::2] for text in texts)
        chosen: dict[str, str] = {}
        for given, column in pairs:
            if not isinstance(column, str) or not letters(column):
                mend = "Write NAME=COLUMN, such as db_id=db_name."
                raise InputError(f"{shown(given)} has no column", source="--field", mend=mend)
            if not (name := _NAMES.get(letters(given))):
                mend = f"The field comes first, and is one of {', '.join(_NAMES.values())}."
                raise InputError(f"{shown(given)} is no field of a case", source="--field", mend=mend)
            if chosen.setdefault(name, column) != column:
                raise InputError(f"{name} is given two columns", source="--field", mend="Keep one of them.")
        return cls(chosen, databases, recorded)

    def applied(self, records: list[Record], holding: Holding = "cases") -> list[Record]:
        """The records as if they had been written with the usual names, and in full."""
        written = [record for record in records if not isinstance(record, GivenCase)]
        if written and (columns := self._columns_in(written, holding)):
            records = [each if isinstance(each, GivenCase) else _renamed(each, columns) for each in records]
        if not self.recorded and (len(written) < len(records) or _OUTCOME & set(map(case_field, keys_of(written)))):
            records = list(map(_without_outcome, records))
        return records if holding == "predictions" else self._with_database(records)

    def _columns_in(self, records: list[Record], holding: Holding) -> dict[str, str]:
        """The choices that concern this file. A dataset's `SQL` is its gold, whatever `sql` is in the predictions."""
        if not self.columns:
            return {}
        keys = keys_of(records)
        present = set(map(letters, keys))
        columns = {}
        for name, column in self.columns.items():
            if holding == ("questions" if name in _SUBMITTED else None if name in _PAIRING else "predictions"):
                continue
            if letters(column) in present:
                columns[name] = letters(column)
            elif (
                holding == "cases" or name not in _PAIRING or (holding == "questions" and letters(name) not in present)
            ):
                problem = f"no record has the column {shown(column)} (the fields are {listed(keys, 20)})"
                raise InputError(problem, source=records[0].source, mend=f"Check --field {name}={column}.")
        return columns

    def _with_database(self, records: list[Record]) -> list[Record]:
        lacking = [each for each in records if is_absent(each.fields.get("db_id")) and "db_id" not in case_fields(each)]
        if not lacking or "question" not in case_fields(lacking[0]):  # which is the greater mistake
            return records
        names = self.databases()
        # A column that names several databases must not be passed over because only one of them is at hand.
        likely = likely_columns("db_id", lacking[0])
        if len(names) != 1 or any(len({str(other_fields(each).get(key)) for each in lacking}) > 1 for key in likely):
            choice = f", and there are several databases: {listed(names)}" if len(names) > 1 else ""
            problem = f"db_id is missing (the fields are {listed(lacking[0].fields)}){choice}"
            raise lacking[0].refusal(problem, f"Add it, or name its column with {field_flag('db_id', lacking[0])}.")
        filled = {id(record): replace(record, fields={**record.fields, "db_id": names[0]}) for record in lacking}
        return [filled.get(id(record), record) for record in records]


AS_WRITTEN = Reading()


def _renamed(record: Record, columns: Mapping[str, str]) -> Record:
    """A chosen column loses any other meaning, and takes the place of the field's own."""
    replaced = {*columns, *(GOLD_SQL_FIELDS if "gold_sql" in columns else ())}
    unwanted = {*columns.values(), *map(letters, replaced)}
    fields: dict[str, Any] = {key: value for key, value in record.fields.items() if letters(key) not in unwanted}
    given = {letters(key): value for key, value in record.fields.items()}
    fields |= {name: given[column] for name, column in columns.items() if column in given}
    if "question_id" in columns and "question_id" in fields:
        fields["question_id"] = whole_number(fields["question_id"])
    record = replace(record, fields=fields)
    for name in columns:
        check_readable(record, name)
    return record


def _without_outcome(record: Record) -> Record:
    """Where SQL is run, what it gave elsewhere is not read."""
    if isinstance(record, GivenCase):
        case = record.case
        is_bare = case.prediction is None or (case.error is None and case.predicted_result is None)
        return record if is_bare else replace(record, case=replace(case, error=None, predicted_result=None))
    if sql_from(case_fields(record)) is None:
        return record
    return replace(
        record, fields={key: value for key, value in record.fields.items() if case_field(key) not in _OUTCOME}
    )
