"""``rose review``."""

import getpass
from argparse import Namespace
from contextlib import ExitStack
from dataclasses import replace
from functools import cache

from rose.analysis.side import side_of
from rose.audit.file_decisions import FileDecisions
from rose.audit.report import ranked
from rose.audit.review import Decision, Review, checked
from rose.cases import Case, question_digest
from rose.errors import InputError
from rose.execution.database import Database
from rose.execution.sources import open_source
from rose.formats.submission import read_dataset
from rose.limits import Limits
from rose.phrases import counted, listed
from rose.runs.runner import local_reading
from rose.store.store import Store, utc_now
from rose_api.cli.audit_view import print_decisions, print_finding, print_findings
from rose_api.cli.exits import Exit
from rose_api.cli.terminal import print_json, say, warn


def run(arguments: Namespace) -> Exit:
    given = {name: getattr(arguments, name) for name in ("sql", "number", "question", "hint", "note")}
    if not arguments.action and any(given.values()):
        problem = "--sql, --number, --question, --hint and --note belong to a decision"
        raise InputError(problem, mend="Name one, such as edit.")
    reading = local_reading(arguments.databases, arguments.field)
    dataset = read_dataset(arguments.dataset, gold=arguments.gold, reading=reading)
    warn(dataset.warnings)
    with Store() as store:
        decided = FileDecisions(store, arguments.dataset, cases := dataset.cases)
        if arguments.id is None:
            return _list(decided.reviews(cases), arguments)
        case = next((case for case in cases if str(case.question_id) == arguments.id), None)
        if case is None:
            raise InputError(f"has no question_id {arguments.id!r}", source=arguments.dataset)
        (review,) = decided.reviews([case])
        if arguments.action == "drop":
            _check_alone(case, cases)
        if arguments.action:
            asked = Decision(**given, action=arguments.action, author=arguments.author or getpass.getuser())
            if asked.action == "accept" and review.finding.proposal and not asked.sql:
                review, asked = _as_shown(review, asked, decided)
            if decision := _checked(review, asked, arguments.databases):
                decided.add([(case, decision)])
                review = review.after(decision)
        elif review.finding.proposal:
            decided.note_shown(review)
    if arguments.json:
        print_json(review.to_dict())
        return Exit.DONE
    if not arguments.action:
        print_finding(review)
    print_decisions(review)
    return Exit.DONE


def _as_shown(review: Review, asked: Decision, decided: FileDecisions) -> tuple[Review, Decision]:
    """Accepts a reading of the proposal that was last shown, and never of a newer one."""
    shown, number = decided.last_shown(review.case), 1 if asked.number is None else asked.number
    if not shown or not shown.proposal:
        mend = "Run this command without accept, and read it first."
        raise InputError("the proposed gold has not been shown to you", source="action", mend=mend)
    readings = shown.proposal.readings
    if not 1 <= number <= len(readings):
        raise InputError(f"the proposal that was shown has {counted(len(readings), 'reading')}", source="number")
    if not (sql := readings[number - 1].sql):
        raise InputError(f"reading {number} has no SQL", source="number", mend="Write its query with edit.")
    if shown.proposal != review.finding.proposal:
        warn(["A newer proposal has come since you looked. The query is taken from the one that you saw."])
    return replace(review, finding=shown), replace(asked, sql=sql, number=None)


def _check_alone(case: Case, cases: list[Case]) -> None:
    """A decision on a file holds for every copy of its question."""
    key = question_digest(case)
    if len(copies := [each.question_id for each in cases if question_digest(each) == key]) > 1:
        problem = f"these are copies of one question, and all would be dropped: question_id {listed(copies)}"
        raise InputError(problem, mend="Remove the spare ones from the file.")


def _checked(review: Review, decision: Decision, databases: str | None) -> Decision | None:
    @cache
    def database() -> Database:
        if not databases:
            raise InputError("a new gold needs --databases DIR, where it is tried out")
        exits.callback((source := open_source(databases)).pool.close)
        return source.open(case.db_id)

    case, now = review.case, review.case.now or utc_now()
    with ExitStack() as exits:
        return checked(review, decision, lambda answer: side_of(answer, case, database(), Limits(), now))


def _list(reviews: list[Review], arguments: Namespace) -> Exit:
    known = ranked(each for each in reviews if each.finding.audited or each.finding.proposal or each.decisions)
    if arguments.json:
        print_json({"results": [review.to_dict() for review in known]})
    else:
        flagged = [each for each in known if each.finding.tags or each.finding.proposal or each.decisions]
        print_findings(flagged, arguments.show)
        if proposed := sum(review.awaits_gold for review in known):
            say(f"{counted(proposed, 'proposed gold')} to decide. Add an id to this command to see one.")
        audited = sum(review.finding.audited for review in known)
        if audited:
            say(f"{counted(audited, 'question')} audited.")
        elif any(review.case.golds for review in reviews) or not known:
            say("Nothing is audited yet. Run `rose audit`.")
    return Exit.DONE
