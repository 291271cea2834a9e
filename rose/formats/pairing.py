"""Pairs prediction records with a dataset's questions, by id or else by position."""

from collections.abc import Sequence

from rose.cases import Answer, Case, QuestionId
from rose.formats.entries import GivenCase
from rose.formats.fields import Fields, case_fields, db_id_from, golds_from, prediction_from, question_id_from
from rose.formats.positions import check_count, check_database
from rose.formats.records import Record
from rose.phrases import listed, shown


def predictions_by_record(
    records: Sequence[Record], questions: Sequence[Case], warnings: list[str]
) -> list[Answer | None]:
    """One prediction, or None, for each question."""
    source = records[0].source
    fields = [case_fields(record) for record in records]
    ids = [question_id_from(known, record) for known, record in zip(fields, records, strict=True)]
    answers = [_prediction(known, record) for known, record in zip(fields, records, strict=True)]
    by_position = all(question_id is None for question_id in ids)
    if by_position:
        check_count(len(records), len(questions), source)
        asked = questions
    else:
        asked = _questions_by_id(records, ids, questions)

    other_gold, other_question = [], []
    for record, known, question in zip(records, fields, asked, strict=True):
        check_database(db_id_from(known, record), question, source, record.place)
        golds = record.case.golds if isinstance(record, GivenCase) else golds_from(known, record)
        if golds and golds != question.golds and _spaced(golds) != _spaced(question.golds):
            other_gold.append(question.question_id)
        if by_position and str(known.get("question", question.question)).split() != question.question.split():
            other_question.append(question.question_id)
    if other_gold:
        warnings.append(
            f"{source}: the gold differs from the dataset's, which is the one used, "
            f"for question_id {listed(other_gold)}"
        )
    if other_question:
        warnings.append(
            f"{source}: records with no question_id were paired by position, but the question differs "
            f"from the dataset's for question_id {listed(other_question)}"
        )
    if by_position:
        return answers
    by_id = _answers_by_id(records, asked, answers, warnings)
    return [by_id.get(str(question.question_id)) for question in questions]


def _prediction(fields: Fields, record: Record) -> Answer | None:
    return record.case.prediction if isinstance(record, GivenCase) else prediction_from(fields, record)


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
    records: Sequence[Record], asked: Sequence[Case], answers: Sequence[Answer | None], warnings: list[str]
) -> dict[str, Answer | None]:
    first: dict[str, int] = {}
    repeats = []
    for position, question in enumerate(asked):
        earlier = first.setdefault(str(question.question_id), position)
        if earlier == position:
            continue
        if answers[earlier] != answers[position]:
            raise records[position].refusal(
                f"question_id {shown(question.question_id)} is also at {records[earlier].place}, "
                "with a different prediction",
                "Keep one of them.",
            )
        repeats.append(question.question_id)
    if repeats:
        warnings.append(f"{records[0].source}: identical duplicates count once: question_id {listed(repeats)}")
    return {question_id: answers[position] for question_id, position in first.items()}
