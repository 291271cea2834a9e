"""Pairs predictions with a dataset's questions.

Records are paired by id if they have one. Line files, lists and BIRD's prediction files are paired by position.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from rose.cases import Answer, Case, QuestionId
from rose.errors import InputError
from rose.formats.entries import GivenCase
from rose.formats.fields import (
    NO_RECORD,
    Fields,
    Submitted,
    case_fields,
    db_id_from,
    golds_from,
    question_id_from,
    sql_prediction,
)
from rose.formats.mismatches import other_questions
from rose.formats.records import ItemList, KeyedValues, Record, TextLines
from rose.formats.text import RepeatingObject
from rose.phrases import listed, shown

_BIRD_SEPARATOR = "----- bird -----"
_OTHER_VERSION = "Check that --dataset is the version, in the same order, that this file was made for."
_POSITION = re.compile(r"[0-9]{1,18}")
_DATABASE_TAG = re.compile(r"\t *[\w.-]+\s*$")


def predictions_by_record(records: Sequence[Record], questions: Sequence[Case], warnings: list[str]) -> list[Submitted]:
    """What was submitted, if anything, for each question."""
    source = records[0].source
    fields = [case_fields(record) for record in records]
    ids = [question_id_from(known, record) for known, record in zip(fields, records, strict=True)]
    answers = [_submitted(known, record) for known, record in zip(fields, records, strict=True)]
    by_position = all(question_id is None for question_id in ids)
    if by_position:
        check_count(len(records), len(questions), source)
        asked = questions
    else:
        asked = _questions_by_id(records, ids, questions)

    other_gold, other_question, reworded = [], [], []
    by_words: dict[str, Case] = {}
    for record, known, question in zip(records, fields, asked, strict=True):
        check_database(db_id_from(known, record), question, source, record.place)
        golds = record.case.golds if isinstance(record, GivenCase) else golds_from(known, record)
        has_other_gold = golds and golds != question.golds and _spaced(golds) != _spaced(question.golds)
        if has_other_gold:
            other_gold.append(question.question_id)
        if "question" in known and (words := _words(known["question"])) != _words(question.question):
            by_words = by_words or {_words(each.question): each for each in questions}
            if (meant := by_words.get(words)) is not None:
                problem = (
                    f"this record asks question {shown(meant.question_id)} of the dataset, but its "
                    f"{'position' if by_position else 'id'} is that of question {shown(question.question_id)}"
                )
                raise record.refusal(problem, _OTHER_VERSION)
            reworded.append((words, question))
            if by_position or not has_other_gold:
                other_question.append(question.question_id)
    if other_gold:
        warnings.append(
            f"{source}: the gold differs from the dataset's, which is the one used, "
            f"for question_id {listed(other_gold)}"
        )
    if mostly := other_questions(source, reworded, len(records)):
        warnings += mostly
    elif other_question:
        paired = "with no question_id were paired by position" if by_position else "were paired by id"
        warnings.append(
            f"{source}: records {paired}, but the question differs "
            f"from the dataset's for question_id {listed(other_question)}"
        )
    if by_position:
        return answers
    by_id = _answers_by_id(records, asked, answers, warnings)
    return [by_id.get(str(question.question_id), NO_RECORD) for question in questions]


def _submitted(fields: Fields, record: Record) -> Submitted:
    return Submitted.of(record.case) if isinstance(record, GivenCase) else Submitted.read(fields, record)


def _words(question: object) -> str:
    return " ".join(str(question).split())


def _spaced(golds: Sequence[Answer]) -> list[object]:
    return [gold.rstrip("; \n").split() if isinstance(gold, str) else gold for gold in golds]


def _questions_by_id(
    records: Sequence[Record], ids: Sequence[QuestionId | None], questions: Sequence[Case]
) -> list[Case]:
    by_id = {str(question.question_id): question for question in questions}
    asked = []
    for record, question_id in zip(records, ids, strict=True):
        if question_id is None:
            mend = "Give every record a question_id, or none to pair by position."
            raise record.refusal("question_id is missing, though other records have one", mend)
        if str(question_id) not in by_id:
            examples = listed((question.question_id for question in questions), 3)
            problem = f"question_id {shown(question_id)} is not in the dataset, whose ids are {examples}"
            raise record.refusal(problem, "Check --dataset, or remove the record.")
        asked.append(by_id[str(question_id)])
    return asked


def _answers_by_id(
    records: Sequence[Record], asked: Sequence[Case], answers: Sequence[Submitted], warnings: list[str]
) -> dict[str, Submitted]:
    first: dict[str, int] = {}
    repeats = []
    for position, question in enumerate(asked):
        earlier = first.setdefault(str(question.question_id), position)
        if earlier == position:
            continue
        if answers[earlier] != answers[position]:
            raise records[position].refusal(
                f"question_id {shown(question.question_id)} is also at {records[earlier].place}, "
                f"with a different {'response' if answers[earlier][0] == answers[position][0] else 'prediction'}",
                "Keep one of them.",
            )
        repeats.append(question.question_id)
    if repeats:
        warnings.append(f"{records[0].source}: identical duplicates count once: question_id {listed(repeats)}")
    return {question_id: answers[position] for question_id, position in first.items()}


def queries_by_line(content: TextLines, questions: Sequence[Case], warnings: list[str]) -> list[str | None]:
    """One query, or None, for each question, from lines of SQL or of SQL, a tab and a database."""
    lines = _fitted_lines(content, len(questions), warnings)
    # SQL may hold tabs too, so the whole file decides whether a last word names a database.
    tags = sum(bool(_DATABASE_TAG.search(line)) for _, line in lines)
    is_tagged = 2 * tags > sum(bool(line.strip()) for _, line in lines)
    queries = []
    for (number, line), question in zip(lines, questions, strict=True):
        if is_tagged and "\t" in line.rstrip() and _BIRD_SEPARATOR not in line:
            line, _, db_id = line.rstrip().rpartition("\t")
            check_database(db_id.strip(), question, content.source, f"line {number}")
        queries.append(_query(line.strip(), question, content.source, f"line {number}"))
    return queries


def with_gold_file(content: TextLines, questions: Sequence[Case], warnings: list[str]) -> list[Case]:
    """The questions with the golds of a line file in place of their own."""
    golds = queries_by_line(content, questions, warnings)
    return [replace(case, golds=(sql,) if sql else ()) for case, sql in zip(questions, golds, strict=True)]


def queries_by_order(content: ItemList, questions: Sequence[Case]) -> list[str | None]:
    """One query, or None, for each question, from a list of strings."""
    check_count(len(content.items), len(questions), content.source)
    pairs = zip(content.items, questions, strict=True)
    return [_query(value, question, content.source, place) for (place, value), question in pairs]


def queries_by_key(content: KeyedValues, questions: Sequence[Case], warnings: list[str]) -> list[str | None]:
    """One query, or None, for each question, from an object whose keys are positions."""
    source, values = content.source, content.values
    queries: dict[int, str | None] = {}
    repeats = []
    for key, value in values.pairs if isinstance(values, RepeatingObject) else values.items():
        place, digits = f"key {shown(key)}", str(key).strip()
        if not _POSITION.fullmatch(digits) or int(digits) >= len(questions):
            problem = f"the key is not a position in the dataset (0 to {len(questions) - 1})"
            mend = "Check --dataset. To pair by id, give a list of records with question_id and predicted_sql."
            raise InputError(problem, source=source, record=place, mend=mend)
        position = int(digits)
        query = _query(value, questions[position], source, place)
        if position in queries:
            if queries[position] != query:
                problem = "the position occurs twice with different predictions"
                raise InputError(problem, source=source, record=place, mend="Keep one of them.")
            repeats.append(position)
        queries[position] = query
    if not any(queries.values()) and any(isinstance(value, Mapping | list) for value in values.values()):
        mend = 'Write each as "0": "SELECT ...", or give a list of records.'
        raise InputError("the values are objects or lists, not SQL", source=source, mend=mend)
    if repeats:
        warnings.append(f"{source}: identical repeated keys count once: {listed(repeats)}")
    return [queries.get(position) for position in range(len(questions))]


def check_database(db_id: str, question: Case, source: str, place: str) -> None:
    """Refuses a query written for another database, the surest sign of a wrong pairing."""
    if db_id and db_id != question.db_id:
        problem = (
            f"the database is {shown(db_id)}, but question {shown(question.question_id)} "
            f"is about {shown(question.db_id)}"
        )
        raise InputError(problem, source=source, record=place, mend=_OTHER_VERSION)


def check_count(predictions: int, questions: int, source: str) -> None:
    """Refuses a pairing by position in which some would be left over."""
    if predictions != questions:
        problem = f"the number of predictions is {predictions:,}, but of questions {questions:,}"
        mend = "Give one for each question, in order, or give each a question_id."
        raise InputError(problem, source=source, mend=mend)


def _query(value: object, question: Case, source: str, place: str) -> str | None:
    if isinstance(value, str) and _BIRD_SEPARATOR in value:
        sql, _, db_id = value.rpartition(_BIRD_SEPARATOR)
        check_database(db_id.strip(), question, source, place)
        value = sql.rstrip("\t ")
    return sql_prediction(value)


def _fitted_lines(content: TextLines, count: int, warnings: list[str]) -> list[tuple[int, str]]:
    lines = list(enumerate(content.lines, 1))
    filled = [(number, line) for number, line in lines if line.strip()]
    last = filled[-1][0]
    if last <= count <= len(lines):
        return lines[:count]
    if len(filled) == count:
        # Worth saying, because a missing query and a broken line would also add up like this.
        blanks = listed(number for number, line in lines[:last] if not line.strip())
        warnings.append(f"{content.source}: blank lines were skipped to fit the questions: {blanks}")
        return filled
    blank = f" ({last - len(filled):,} blank)" if last > len(filled) else ""
    problem = f"the number of lines is {last:,}{blank}, but of questions {count:,}"
    mend = "Give one line for each question, or use JSON: a line break in a query shifts all later ones."
    raise InputError(problem, source=content.source, mend=mend)
