"""Keeps proposed golds, each as a finding of a question that has no gold. No audit makes one for such a question."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from uuid import uuid4

import sqlalchemy as sa

from rose.audit.finding import Finding, Proposal, Reading
from rose.cases import Case, question_digest
from rose.store.store import Store, utc_now
from rose.store.tables import dataset_findings, findings

__all__ = ["Proposal", "Reading", "keep_proposals"]

_PREFIX = "proposal:"  # of what stands where a finding has its audit's id
IS_PROPOSAL = dataset_findings.c.audit.startswith(_PREFIX)


def needs_gold(case: Case) -> bool:
    return not case.golds and case.answerable is not False


def proposals_of(dataset: str) -> sa.ColumnElement[bool]:
    """Picks a dataset's proposals among the rows of `findings`."""
    own = sa.select(dataset_findings.c.audit).where(IS_PROPOSAL, dataset_findings.c.dataset == dataset)
    return findings.c.audit.in_(own)


def keep_proposals(store: Store, cases: Sequence[Case], proposals: Sequence[Proposal | None]) -> None:
    """For a dataset that is a file. A case with no proposal, or one that needs no gold, is passed over."""
    with store.writing() as connection:
        write_proposals(store, connection, "", cases, proposals)


def write_proposals(
    store: Store, connection: sa.Connection, dataset: str, cases: Sequence[Case], proposals: Sequence[Proposal | None]
) -> None:
    """Each replaces the dataset's earlier proposal for its question."""
    made = {
        question_digest(case): replace(Finding.blank(case), proposal=proposal)
        for case, proposal in zip(cases, proposals, strict=True)
        if proposal and needs_gold(case)
    }
    for question in sorted(made):
        earlier = IS_PROPOSAL, dataset_findings.c.dataset == dataset, dataset_findings.c.question == question
        theirs = findings.c.audit.in_(sa.select(dataset_findings.c.audit).where(*earlier))
        connection.execute(findings.delete().where(theirs, findings.c.question == question))
        connection.execute(dataset_findings.delete().where(*earlier))
    audit = f"{_PREFIX}{uuid4().hex}"
    whole = [{"audit": audit, "question": key, "finding": asdict(made[key]), "created": utc_now()} for key in made]
    listed = {"dataset": dataset, "audit": audit, "flagged": True, "p_gold_wrong": 0, "p_ambiguous": 0}
    store.insert_new(connection, findings, whole)
    store.insert_new(connection, dataset_findings, [listed | {"question": key} for key in made])
