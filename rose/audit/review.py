"""A curator's decisions about one question: what they make of it, and the checks that a new one must pass."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

from rose.analysis.comparison import same_rows
from rose.analysis.side import Side
from rose.audit.finding import Finding, Proposal, Reading
from rose.audit.observations import GOLD_FAILS
from rose.cases import Answer, Case, Table, dataset_digest
from rose.errors import InputError
from rose.formats.fields import Fields
from rose.formats.writing import still_true
from rose.judging.verdict import GOLD_WRONG
from rose.phrases import counted
from rose.runs.result import Preview
from rose.store.cache import first_seen
from rose.store.store import Store, utc_now

Action = Literal["accept", "edit", "dismiss", "add-gold", "remove-gold", "rewrite", "drop", "undo", "note"]
State = Literal["open", "dismissed", "corrected"]
SideOf = Callable[[Answer], Side]  # runs a query as the question's gold would be run


@dataclass(frozen=True, slots=True, kw_only=True)
class Decision:
    action: Action
    author: str
    sql: str | None = None
    number: int | None = None  # of the gold that is edited or removed, from 1. None is the first
    question: str | None = None
    hint: str | None = None
    note: str = ""
    result: Preview | None = None  # of the new gold
    vote: str = ""  # on the proposed gold that was accepted
    doubts: tuple[str, ...] = ()  # warnings about the new gold, which did not stop the decision
    time: str = field(default_factory=lambda: utc_now().isoformat(timespec="seconds") + "Z")


@dataclass(frozen=True, slots=True)
class Trial:
    """What a query would give as a gold."""

    result: Preview
    same_rows: bool | None  # as the gold that it would replace or join; None if that has no result
    doubts: tuple[str, ...]


@dataclass(frozen=True)
class Review:
    """A question as its dataset has it, with its finding, which may be blank, and its decisions, oldest first."""

    case: Case
    finding: Finding
    decisions: Sequence[Decision] = ()

    @cached_property
    def standing(self) -> list[Decision]:
        """The decisions that have not been undone. Each undo takes back the last of them."""
        standing: list[Decision] = []
        for decision in self.decisions:
            if decision.action == "undo":
                del standing[-1:]
            elif decision.action != "note":
                standing.append(decision)
        return standing

    @cached_property
    def revised(self) -> Case:
        """The question as the next edition would have it."""
        case = self.case
        for decision in self.standing:
            case = _applied(decision, case, self.case)
        return case

    @property
    def is_dropped(self) -> bool:
        return any(decision.action == "drop" for decision in self.standing)

    @property
    def state(self) -> State:
        if self.is_dropped or self.revised != self.case:
            return "corrected"
        return "dismissed" if self.standing and self.standing[-1].action == "dismiss" else "open"

    @property
    def doubts(self) -> list[str]:
        """The warnings about the golds that the decisions bring or leave."""
        new = [doubt for gold in self.revised.golds if (made := self.source_of(gold)) for doubt in made.doubts]
        return [] if self.is_dropped else [*new, *self.doubts_left]

    @property
    def doubts_left(self) -> list[str]:
        """A warning if the question counts as decided and still has its flagged gold.

        To dismiss the finding, or to keep the gold beside its fix, is to vouch for it, which only one that runs allows.
        """
        finding, golds = self.finding, self.revised.golds
        if self.state == "open" or self.is_dropped or GOLD_WRONG not in finding.tags or self.case.golds[0] not in golds:
            return []
        name = f"Gold {golds.index(self.case.golds[0]) + 1}" if len(golds) > 1 else "The gold"
        if any(each.kind == GOLD_FAILS for each in finding.evidence):
            return [f"{name} does not run, and stays in the dataset."]
        if finding.fix in golds or any(decision.action == "dismiss" for decision in self.standing):
            return []
        return [f"{name} is flagged as wrong, and stays in the dataset."]

    @property
    def open_fix(self) -> str | None:
        """The proposed fix, while the gold that it is for still stands and the fix is no gold yet."""
        is_open = self.revised.golds[:1] == self.case.golds[:1] and self.finding.fix not in self.revised.golds
        return self.finding.fix if is_open and not self.is_dropped else None

    @property
    def open_proposal(self) -> Proposal | None:
        """The proposed gold, while the question has no other."""
        return None if self.revised.golds or self.is_dropped else self.finding.proposal

    @property
    def awaits_gold(self) -> bool:
        """Its proposed gold is neither taken nor turned down."""
        return bool(self.open_proposal) and all(decision.action != "dismiss" for decision in self.standing)

    def is_undone(self, decision: Decision) -> bool:
        return decision.action not in ("undo", "note") and all(each is not decision for each in self.standing)

    def source_of(self, gold: Answer) -> Decision | None:
        """The decision that brought a new gold."""
        made = (decision for decision in reversed(self.standing) if decision.sql == gold)
        return None if gold in self.case.golds else next(made, None)

    def result_of(self, gold: Answer) -> Preview | None:
        """A gold's rows, if they are known without running it."""
        if isinstance(gold, Table):
            return Preview.of(gold)
        if made := self.source_of(gold):
            return made.result
        return self.finding.gold_result if gold == self.finding.gold_sql else None

    def after(self, decision: Decision) -> "Review":
        return Review(self.case, self.finding, [*self.decisions, decision])

    def to_dict(self) -> dict[str, Any]:
        return asdict(self.finding) | {"decisions": list(map(asdict, self.decisions))}


def _applied(decision: Decision, case: Case, original: Case) -> Case:
    if decision.action == "dismiss":  # which says that the question is right as the dataset has it
        return original
    if decision.action == "drop":
        return case
    if decision.action == "rewrite":
        question = _worded(decision.question or None, case.question, original.question) or case.question
        return replace(case, question=question, evidence=_worded(decision.hint, case.evidence, original.evidence))
    golds = list(case.golds)
    at = len(golds) if decision.action == "add-gold" else (decision.number or 1) - 1
    golds[at : at + 1] = [decision.sql] if decision.sql else []
    distinct = [gold for index, gold in enumerate(golds) if gold not in golds[:index]]
    return replace(case, golds=tuple(sorted(distinct, key=lambda gold: isinstance(gold, Table))))  # as files hold them


def _worded(given: str | None, *known: str) -> str:
    """A form changes white space by itself, so that alone makes no new wording."""
    if given is None:
        return known[0]
    return next((text for text in known if text.split() == given.split()), given.strip())


def checked(review: Review, decision: Decision, side_of: SideOf) -> Decision | None:
    """The decision as it is to be kept, or None if it only repeats one that stands."""
    if review.is_dropped and decision.action not in ("undo", "note"):
        raise InputError("the question has been dropped", source="action", mend="Undo that first.")
    if decision.action == "accept":
        decision = _accepted(review, decision)
    _check_fields(review, decision)
    if decision.action in ("dismiss", "drop", "undo", "note"):
        return decision
    if decision.action == "edit" and not review.revised.golds:
        decision = replace(decision, action="add-gold", number=None)
    if decision.sql:
        decision = replace(decision, sql=_spelled(review, decision.sql, side_of))
    if review.after(decision).revised == review.revised:
        return _without_change(review, decision)
    if not decision.sql:
        return decision
    trial = tried(review, decision.sql, None if decision.action == "add-gold" else decision.number or 1, side_of)
    return replace(decision, result=trial.result, doubts=trial.doubts)


def _accepted(review: Review, decision: Decision) -> Decision:
    """Accepting with no SQL takes the newest audit's fix. Accepting any other query is recorded as an edit."""
    finding = review.finding
    if finding.proposal:
        return _accepted_reading(finding.proposal, decision)
    if decision.sql and not _is_fix(review, decision.sql):
        return replace(decision, action="edit")
    if finding.fix is None:
        raise InputError("the newest audit proposes no fix for this gold", source="action", mend="Give one with edit.")
    first = review.revised.golds[0]
    made = review.source_of(first)
    if first != review.case.golds[0] and not (made and made.action != "add-gold" and (made.number or 1) == 1):
        problem = "the gold that the fix is for has been removed"
        raise InputError(problem, source="action", mend="Undo that, or add the fix as another gold.")
    return replace(decision, sql=finding.fix)


def _accepted_reading(proposal: Proposal, decision: Decision) -> Decision:
    """The query must come with the decision, so that none is accepted unseen."""
    if not decision.sql:
        raise InputError("accepting a proposed gold needs its query", source="sql", mend="Send the one that you read.")
    reading = proposal.reading_with(decision.sql)
    return replace(decision, vote=proposal.vote_on(reading)) if reading else replace(decision, action="edit")


def _is_fix(review: Review, sql: str) -> bool:
    return sql.split() == (review.finding.fix or "").split()


def _check_fields(review: Review, decision: Decision) -> None:
    action, golds = decision.action, review.revised.golds
    if (action in ("accept", "edit", "add-gold")) != bool(decision.sql):
        raise InputError(f"{action} {'takes no' if decision.sql else 'needs a'} query", source="sql")
    if (action == "rewrite") != (bool((decision.question or "").strip()) or decision.hint is not None):
        raise InputError("a new question or hint goes with rewrite, which needs one of them", source="question")
    if decision.number is not None and action not in ("edit", "remove-gold"):
        raise InputError("a gold's number goes with edit or remove-gold", source="number")
    _check_number(review, decision.number)
    if action == "remove-gold" and len(golds) < 2:
        raise InputError("a question's only gold cannot be removed", source="action", mend="Edit it.")
    if action == "undo" and not review.standing:
        raise InputError("there is no decision to undo", source="action")
    if action == "note" and not decision.note.strip():
        raise InputError("is empty", source="note")


def _check_number(review: Review, number: int | None) -> None:
    if number is not None and not 1 <= number <= max(1, len(review.revised.golds)):
        raise InputError(f"the question has {counted(len(review.revised.golds), 'gold')}", source="number")


def _spelled(review: Review, sql: str, side_of: SideOf) -> str:
    """A query that differs from one of the question's golds only in layout is that gold."""
    query = side_of(sql).query
    if not query or not query.tokens:
        return sql
    for gold in (*review.revised.golds, *review.case.golds):
        other = side_of(gold).query
        if isinstance(gold, str) and other and [t.text for t in other.tokens] == [t.text for t in query.tokens]:
            return gold
    return query.statement


def _without_change(review: Review, decision: Decision) -> Decision | None:
    if decision.note.strip():
        return Decision(action="note", author=decision.author, note=decision.note)
    said = decision.sql, decision.question, decision.hint
    if review.standing and said == ((last := review.standing[-1]).sql, last.question, last.hint):
        return None
    mend = "Change it, or write a note."
    if decision.sql:
        raise InputError("the question already has this gold, so it is unchanged", source="sql", mend=mend)
    raise InputError("the question and the hint are unchanged", source="question", mend=mend)


def tried(review: Review, sql: str, number: int | None, side_of: SideOf, rows: int = 5) -> Trial:
    """Runs a query that would replace the gold with this number, or else be added. One that fails is refused."""
    _check_number(review, number)
    new, golds, at = side_of(sql), review.revised.golds, (number or 1) - 1
    if new.failure:
        raise InputError(f"the query {new.failure.message}", source="sql")
    doubts = [review.finding.fix_caveat] if review.finding.fix_leaves and _is_fix(review, sql) else []
    doubts += [f"In the new gold, {fact.text}." for fact in new.facts if fact.worth_telling]
    if (proposal := review.finding.proposal) and _shows_other_rows(proposal.reading_with(sql), new.table):
        doubts.append("The new gold gives other rows than its proposal showed.")
    if not new.table.rows:
        doubts.append("The new gold returns no rows.")
    if review.case.answerable is False:
        doubts.append("The dataset says that the data cannot answer this question, and a gold does not change that.")
    if number and sql in golds and golds.index(sql) != at:
        doubts.append(f"The new gold is the same as gold {golds.index(sql) + 1}, so the two become one.")
    old = side_of(golds[at]) if golds else None
    if old is None or old.failure:
        return Trial(Preview.of(new.table, rows), None, tuple(doubts))
    if number and len(old.table.columns) != len(new.table.columns):
        columns = counted(len(new.table.columns), "column")
        doubts.append(f"The new gold has {columns}, and the old one {len(old.table.columns)}.")
    return Trial(Preview.of(new.table, rows), bool(same_rows(new.table, old.table)), tuple(doubts))


def _shows_other_rows(reading: Reading | None, table: Table) -> bool:
    """Rows may come in any order, so those that were shown are looked for among all."""
    if not reading or not (shown := reading.result):
        return False
    rows = Preview.of(table, len(table.rows)).rows
    return shown.row_count != len(rows) or any(row not in rows for row in shown.rows)


def next_edition(
    cases: Sequence[Case], others: Sequence[Fields], reviews: Mapping[int, Review]
) -> tuple[list[int], list[Case], list[Fields]]:
    """The old positions of the questions that stay, their cases and their other fields. Reviews are by position."""
    kept = [at for at in range(len(cases)) if not (at in reviews and reviews[at].is_dropped)]
    if not kept:
        raise InputError("every question is dropped, and a dataset cannot be empty", mend="Undo one of the drops.")
    revised = [reviews[at].revised if at in reviews else cases[at] for at in kept]
    return kept, revised, [still_true(others[at], cases[at], new) for at, new in zip(kept, revised, strict=True)]


def pass_clock_on(store: Store, cases: Sequence[Case], revised: Sequence[Case]) -> None:
    """The next edition keeps this one's clock, so that unchanged cases are not judged again."""
    first_seen(store, dataset_digest(revised), first_seen(store, dataset_digest(cases)))
