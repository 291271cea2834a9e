"""Keeps the decisions on a dataset that is a file. They belong to its path, and to each question's text and golds."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from pathlib import Path

import sqlalchemy as sa

from rose.audit.finding import Finding, audit_findings, newest_findings
from rose.audit.review import Decision, Review
from rose.cases import Case, File, dataset_digest, question_digest
from rose.digests import digest
from rose.phrases import encodable
from rose.store.store import Store, from_stored, utc_now
from rose.store.tables import decisions, findings

_column = decisions.c
_IN_ORDER = decisions.select().order_by(_column.id)


class FileDecisions:
    def __init__(self, store: Store, path: File, cases: Sequence[Case]) -> None:
        self._store, self._cases = store, cases
        self._file, self._edition = encodable(str(Path(path).resolve())), dataset_digest(cases)
        self._keep_track()

    def _keep_track(self) -> None:
        """Notes what the file now holds. One with no decisions takes those of a vanished file that held the same."""
        place = _column.file, _column.edition
        known = sa.select(*place).where((_column.file == self._file) | (_column.edition == self._edition))
        with self._store.reading() as connection:
            rows = connection.execute(known.group_by(*place).order_by(sa.func.max(_column.id).desc())).all()
        own = [row for row in rows if row.file == self._file]
        last = next(iter(own or [row for row in rows if not Path(row.file).exists()]), None)
        if last and tuple(last) != (self._file, self._edition):
            with self._store.writing() as connection:
                moved = decisions.update().where(_column.file == last.file)
                connection.execute(moved.values(file=self._file, edition=self._edition))

    def on(self, cases: Sequence[Case]) -> list[list[Decision]]:
        """The decisions made about each case, oldest first."""
        keys, made = [question_digest(case) for case in cases], defaultdict(list)
        own = _IN_ORDER.where((_column.file == self._file) | _column.file.is_(None))
        for row in self._store.rows_among(own, _column.question, keys):
            made[row.question].append(from_stored(Decision, row.decision))
        return [made[key] for key in keys]

    def reviews(self, cases: Sequence[Case]) -> list[Review]:
        each = zip(cases, newest_findings(self._store, cases), self.on(cases), strict=True)
        return [Review(case, finding, made) for case, finding, made in each]

    def add(self, made: Iterable[tuple[Case, Decision]]) -> None:
        place = {"file": self._file, "edition": self._edition}
        rows = [
            place | {"question": question_digest(case), "subject": _subject(case), "decision": asdict(decision)}
            for case, decision in made
        ]
        with self._store.writing() as connection:
            self._store.insert_new(connection, decisions, rows)

    def note_shown(self, review: Review) -> None:
        """Keeps a copy of the proposal that this user is looking at, since a newer one may replace it."""
        key = {"audit": self._viewer(), "question": question_digest(review.case)}
        with self._store.writing() as connection:
            connection.execute(findings.delete().filter_by(**key))
            self._store.insert_new(
                connection, findings, [key | {"finding": asdict(review.finding), "created": utc_now()}]
            )

    def last_shown(self, case: Case) -> Finding | None:
        return audit_findings(self._store, [case], self._viewer())[0]

    def _viewer(self) -> str:
        """Stands where a finding has its audit's id. The home folder tells apart those who share a store."""
        return f"shown:{digest(self._file, str(Path.home()))[:32]}"

    def inherit_dismissals(self, reviews: Sequence[Review]) -> None:
        """What was dismissed in the edition before this one need not be looked at again."""
        dismissed = [review for review in reviews if review.state == "dismissed"]
        known = self.on([review.case for review in dismissed])
        self.add((each.case, each.standing[-1]) for each, made in zip(dismissed, known, strict=True) if not made)

    def missed(self) -> dict[str | None, list[Case]]:
        """Questions with no decision here that were corrected in another file, or under None in another text."""
        cases = zip(self._cases, self.on(self._cases), strict=True)
        by_subject = {_subject(case): case for case, made in cases if not made}
        histories: dict[tuple[str, str | None, str], list[Decision]] = defaultdict(list)
        last = {}
        for row in self._store.rows_among(_IN_ORDER, _column.subject, list(by_subject)):
            last[row.subject] = key = row.subject, row.file, row.question
            histories[key].append(from_stored(Decision, row.decision))
        missed = defaultdict(list)
        for key in last.values():  # earlier ones may have made the editions that led to this one
            subject, file, question = key
            review = Review(case := by_subject[subject], Finding.blank(case), histories[key])
            is_same = question == question_digest(case)
            # On another text, a gold's number may name another gold.
            made = review.standing if is_same else [each for each in review.standing if each.action != "remove-gold"]
            if replace(review, decisions=made).state == "corrected":
                missed[file if is_same else None].append(case)
        return missed


def _subject(case: Case) -> str:
    return digest(case.db_id, str(case.question_id))
