"""The entries of an input, each a record or a case built in Python, and the repeats among them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from types import NoneType
from typing import Any

from rose.cases import Case, QuestionId, Table
from rose.formats.field_values import table_from
from rose.formats.fields import case_fields, case_from_record, db_id_from
from rose.formats.records import Content, ItemList, Record, records_of
from rose.phrases import shown

_PLAIN_TYPES = (int, float, str, bytes, NoneType)


@dataclass(frozen=True, slots=True)
class GivenCase(Record):
    """A case built in Python. It is kept whole, since it can say more than a file can."""

    case: Case


def entries_of(content: Content) -> list[Record]:
    """The records in some content, with each ready-made case standing as a record."""
    if not isinstance(content, ItemList) or not any(isinstance(item, Case) for _, item in content.items):
        return records_of(content)
    entries: list[Record] = []
    for place, item in content.items:
        if isinstance(item, Case):
            names = {"question_id": item.question_id, "db_id": item.db_id, "question": item.question}
            record = Record(content.source, place, {**names, "predicted_sql": None})
            entries.append(GivenCase(record.source, place, record.fields, _with_plain_cells(item, record)))
        else:
            entries += records_of(ItemList(content.source, [(place, item)]))
    return entries


def _with_plain_cells(case: Case, record: Record) -> Case:
    """A table that was built in Python may be a data frame, or hold dates and decimals."""

    given: list[Any] = [case.prediction, case.predicted_result, *case.golds]
    if all(map(_is_plain, given)):
        return case
    prediction, rows, *golds = (each if _is_plain(each) else table_from(each, "a result", record) for each in given)
    return replace(case, prediction=prediction, predicted_result=rows, golds=tuple(golds))


def _is_plain(answer: object) -> bool:
    if isinstance(answer, Table):
        return all(type(cell) in _PLAIN_TYPES for row in answer.rows for cell in row)
    return not hasattr(answer, "columns")


def case_in(entry: Record, position: int) -> Case:
    """The case that a record describes, or the ready-made case that it carries."""
    if isinstance(entry, GivenCase):
        db_id_from(case_fields(entry), entry)
        return entry.case
    return case_from_record(entry, position)


def find_repeats(entries: Sequence[Record], cases: Sequence[Case]) -> dict[int, QuestionId]:
    """The position and id of each repeat of an earlier case. Two different cases may not share an id."""
    first: dict[str, int] = {}
    repeats = {}
    for position, case in enumerate(cases):
        earlier = first.setdefault(str(case.question_id), position)
        if earlier == position:
            continue
        if replace(case, question_id=cases[earlier].question_id) != cases[earlier]:
            raise entries[position].refusal(
                f"question_id {shown(case.question_id)} is also at {entries[earlier].place}, with different content",
                "Remove one of the two, or give each its own question_id.",
            )
        repeats[position] = case.question_id
    return repeats
