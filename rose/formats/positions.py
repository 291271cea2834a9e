"""Pairs queries with questions by position: line files, lists and BIRD's prediction files."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from rose.cases import Case
from rose.errors import InputError
from rose.formats.fields import sql_prediction
from rose.formats.json_text import RepeatingObject
from rose.formats.records import Items, Keyed, Lines
from rose.phrases import listed, shown

_BIRD_SEPARATOR = "----- bird -----"
_POSITION = re.compile(r"[0-9]{1,18}")
_DATABASE_TAG = re.compile(r"\t *[\w.-]+\s*$")


def queries_by_line(content: Lines, questions: Sequence[Case], warnings: list[str]) -> list[str | None]:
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


def with_gold_file(content: Lines, questions: Sequence[Case], warnings: list[str]) -> list[Case]:
    """The questions with the golds of a line file in place of their own."""
    golds = queries_by_line(content, questions, warnings)
    return [replace(case, golds=(sql,) if sql else ()) for case, sql in zip(questions, golds, strict=True)]


def queries_by_order(content: Items, questions: Sequence[Case]) -> list[str | None]:
    """One query, or None, for each question, from a list of strings."""
    check_count(len(content.items), len(questions), content.source)
    pairs = zip(content.items, questions, strict=True)
    return [_query(value, question, content.source, place) for (place, value), question in pairs]


def queries_by_key(content: Keyed, questions: Sequence[Case], warnings: list[str]) -> list[str | None]:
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
        mend = "Check that --dataset is the edition, in the same order, that this file was made for."
        raise InputError(problem, source=source, record=place, mend=mend)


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


def _fitted_lines(content: Lines, count: int, warnings: list[str]) -> list[tuple[int, str]]:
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
