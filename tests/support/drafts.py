"""Proposed golds for questions on the garden, as `rose solve` makes them."""

import json

from rose.audit.proposals import Proposal, Reading
from rose.runs.result import Preview

NORTH = "SELECT count(*) FROM plant WHERE bed = 'north'"
EVERY = "SELECT count(*) FROM plant"


def reading(sql, votes, count):
    return Reading(f"It counts {count} plants.", sql, votes, Preview(["n"], [[count]], 1))


DRAFTED = Proposal((reading(NORTH, 3, 2), reading(EVERY, 1, 3), reading(None, 1, 7)), 6, "drafter")
NEWER = Proposal((reading("SELECT 9", 2, 9),), 2, "drafter")


def asked(question, question_id, **fields):
    return {"question_id": question_id, "db_id": "garden", "question": question} | fields


def solved(question, proposal=DRAFTED):
    return question | {"candidates": [each.sql for each in proposal.readings], "proposal": proposal.to_dict()}


def lines(*records):
    return "".join(json.dumps(each) + "\n" for each in records)
