"""Reads Spider-style multi-turn files, in which blank lines separate conversations."""

import re
from itertools import groupby
from pathlib import Path

from rose.conversations import fields
from rose.conversations.episode import Attempt, Episode, UserRequest
from rose.errors import InputError
from rose.formats.records import Record, TextLines, read_objects
from rose.formats.text import read_text, split_lines

UNKNOWN_UTTERANCE = "(The utterance was not given.)"
_LITERAL_OR_SPLIT_OPERATOR = re.compile(r"""('[^']*'|"[^"]*")|([<>!]) =""")
_Conversation = tuple[str, list[UserRequest]]


def spider_episodes(predictions: TextLines, dataset: Path | None, gold: Path | None) -> list[Episode]:
    if dataset:
        conversations = [_conversation(record) for record in read_objects(dataset)]
        if gold:
            conversations = _with_golds(conversations, _golds(gold), gold)
    elif gold:
        conversations = _golds(gold)
    else:
        mend = "Pass the gold file with --gold, and the utterances with --dataset."
        raise InputError("there are lines of SQL here, but no questions or golds", source=predictions.source, mend=mend)
    blocks = _blocks(predictions.lines)
    _check_shape([len(block) for block in blocks], conversations, predictions.source)
    return [
        Episode(
            id=str(position),
            db_id=db_id,
            mode="multi-turn",
            requests=tuple(requests),
            events=tuple(Attempt(turn, sql.removesuffix(f"\t{db_id}")) for turn, (_, sql) in enumerate(block, 1)),
        )
        for position, ((db_id, requests), block) in enumerate(zip(conversations, blocks, strict=True))
    ]


def _blocks(lines: list[str]) -> list[list[tuple[int, str]]]:
    numbered = enumerate((_closed_up(line.strip()) for line in lines), 1)
    return [list(block) for filled, block in groupby(numbered, lambda line: bool(line[1])) if filled]


def _closed_up(sql: str) -> str:
    """Removes the space from operators such as ``! =``, as these datasets' own evaluation script does."""
    return _LITERAL_OR_SPLIT_OPERATOR.sub(lambda found: found[1] or f"{found[2]}=", sql)


def _conversation(record: Record) -> _Conversation:
    requests = [
        UserRequest(question=fields.required(turn, "utterance"), golds=_lone(_closed_up(fields.text(turn, "query"))))
        for turn in fields.children(record, "interaction")
    ]
    if not requests:
        raise record.refusal("interaction is missing", "Give SParC's or CoSQL's JSON, with one object a conversation.")
    return fields.database(record, "database_id", "db_id"), requests


def _golds(path: Path) -> list[_Conversation]:
    conversations = []
    for block in _blocks(split_lines(read_text(path))):
        requests, names = [], set()
        for number, line in block:
            sql, _, db_id = line.rpartition("\t")
            record = Record(str(path), f"line {number}", {"db_id": db_id})
            if not sql:
                raise record.refusal("the line names no database", "Write the SQL, a tab and the database.")
            names.add(fields.database(record, "db_id"))
            if len(names) > 1:
                raise record.refusal("the database changes in a conversation", "Put a blank line between two.")
            requests.append(UserRequest(question=UNKNOWN_UTTERANCE, golds=_lone(sql.strip())))
        conversations.append((names.pop(), requests))
    return conversations


def _with_golds(spoken: list[_Conversation], golds: list[_Conversation], path: Path) -> list[_Conversation]:
    _check_shape([len(requests) for _, requests in golds], spoken, str(path))
    joined = []
    for number, ((db_id, turns), (gold_db, answers)) in enumerate(zip(spoken, golds, strict=True), 1):
        if db_id != gold_db:
            problem = f"the database is {gold_db}, but in the dataset {db_id}"
            raise InputError(problem, source=path, record=f"conversation {number}", mend="Check --dataset.")
        pairs = zip(turns, answers, strict=True)
        joined.append((db_id, [UserRequest(question=turn.question, golds=answer.golds) for turn, answer in pairs]))
    return joined


def _check_shape(lengths: list[int], conversations: list[_Conversation], source: str) -> None:
    mend = "Give one line for each turn, and a blank line between conversations."
    for number, (length, (_, requests)) in enumerate(zip(lengths, conversations, strict=False), 1):
        if length != len(requests):
            problem = f"the number of lines is {length:,}, but of turns {len(requests):,}"
            raise InputError(problem, source=source, record=f"conversation {number}", mend=mend)
    if len(lengths) != len(conversations):
        problem = f"the number of conversations is {len(lengths):,}, but should be {len(conversations):,}"
        raise InputError(problem, source=source, mend=mend)


def _lone(gold: str) -> tuple[str, ...]:
    return (gold,) if gold else ()
