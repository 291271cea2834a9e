"""Reads the proposed golds in a file of `rose solve --out`, and pairs them with a dataset's questions.

Anyone may have written the file, so its shape and sizes are checked. Its votes and rows stay its own word.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from rose.audit.finding import Proposal, Reading
from rose.cases import Case, QuestionId, Table, question_digest
from rose.errors import InputError
from rose.formats.fields import case_from_record
from rose.formats.records import Record, read_records
from rose.phrases import shorten
from rose.runs.result import Preview
from rose.store.store import from_stored

_MOST_DRAFTS, _SQL_CHARACTERS, _TEXT_CHARACTERS = 1000, 100_000, 1000
_MEND = "Give the file as `rose solve --out` wrote it."


class Offer(NamedTuple):
    case: Case  # as the file has it
    proposal: Proposal


def read_proposals(path: Path) -> list[Offer]:
    """There is at least one. A record with no proposal is of a question that had a gold, or got no draft."""
    offers = [
        Offer(case_from_record(record, position), _proposal(record))
        for position, record in enumerate(read_records(path))
        if record.fields.get("proposal") is not None
    ]
    if not offers:
        mend = f"{_MEND} Only a question with no gold gets a proposal."
        raise InputError("no record has a proposal", source=path, mend=mend)
    return offers


def _proposal(record: Record) -> Proposal:
    if not isinstance(given := record.fields["proposal"], dict):
        raise record.refusal("proposal must be a JSON object", _MEND)
    try:
        proposal = from_stored(Proposal, given)
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(map(str, ("proposal", *first["loc"])))
        raise record.refusal(f"{field} is not valid ({first['msg']})", _MEND) from None
    if problem := _problem(proposal):
        raise record.refusal(problem, _MEND)
    return Proposal(tuple(map(_cut, proposal.readings)), proposal.candidates, shorten(proposal.judge, _TEXT_CHARACTERS))


def _problem(proposal: Proposal) -> str | None:
    readings, votes = proposal.readings, [reading.votes for reading in proposal.readings]
    if not readings or not (readings[0].sql or "").strip():
        return "the proposal's first reading has no query"
    if proposal.candidates > _MOST_DRAFTS:
        return f"the proposal has more than {_MOST_DRAFTS:,} candidates"
    if min(votes) < 1 or sum(votes) > proposal.candidates:
        return "each reading needs a vote, and there cannot be more votes than candidates"
    if any(len(each.sql) > _SQL_CHARACTERS or "\0" in each.sql for each in readings if each.sql):
        return f"a reading's query has a NUL character, or more than {_SQL_CHARACTERS:,} characters"
    for result in (each.result for each in readings if each.result):
        if result.row_count < len(result.rows) or any(len(row) != len(result.columns) for row in result.rows):
            return "a reading's rows do not fit its columns or its row_count"
    return None


def _cut(reading: Reading) -> Reading:
    if result := reading.result:
        table = Table(tuple(result.columns), tuple(map(tuple, result.rows)))
        result = replace(Preview.of(table), row_count=result.row_count)
    sql = reading.sql if (reading.sql or "").strip() else None
    return Reading(shorten(reading.meaning, _TEXT_CHARACTERS), sql, reading.votes, result)


def paired(offers: Sequence[Offer], cases: Sequence[Case]) -> tuple[dict[int, Proposal], list[QuestionId]]:
    """The last proposal for each question, by its position, and the file's ids of those that fit none."""
    alike = defaultdict(list)
    for position, case in enumerate(cases):
        alike[_asked(case)].append(position)
    found, unpaired = {}, []
    for case, proposal in offers:
        same = alike[_asked(case)]
        fitting = [at for at in same if str(cases[at].question_id) == str(case.question_id)] or same
        if len({question_digest(cases[at]) for at in fitting}) == 1:
            found[fitting[0]] = proposal
        else:
            unpaired.append(case.question_id)
    return found, unpaired


def _asked(case: Case) -> Hashable:
    return case.db_id, tuple(case.question.split()), tuple(case.evidence.split()), case.context, case.now
