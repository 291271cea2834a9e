"""Lets records and ready-made cases be checked alike, and finds ids that repeat."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from rose.cases import Case, QuestionId
from rose.formats.fields import case_fields, case_from_record, db_id_from
from rose.formats.records import Content, Items, Record, records_of
from rose.phrases import shown


@dataclass(frozen=True, slots=True)
class GivenCase(Record):
    """A case built in Python. It is kept whole, since it can say more than a file can."""

    case: Case


def entries_of(content: Content) -> list[Record]:
    """The records in some content, with each ready-made case standing as a record."""
    if not isinstance(content, Items) or not any(isinstance(item, Case) for _, item in content.items):
        return records_of(content)
    entries: list[Record] = []
    for place, item in content.items:
        if isinstance(item, Case):
            names = {"question_id": item.question_id, "db_id": item.db_id, "question": item.question}
            entries.append(GivenCase(content.source, place, {**names, "predicted_sql": None}, item))
        else:
            entries += records_of(Items(content.source, [(place, item)]))
    return entries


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
