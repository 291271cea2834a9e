"""What the solver made of one question, and the vote that sums it up."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from rose.analysis.answers import same_answer
from rose.audit.proposals import Proposal, Reading
from rose.candidates.voting import Vote, vote
from rose.cases import QuestionId, Table
from rose.execution.database import Failure
from rose.judging.verdict import Step
from rose.runs.result import Preview
from rose.solving.model_calls import Language
from rose.solving.stages import Worked


@dataclass(frozen=True, kw_only=True)
class DraftCandidate:
    meaning: str
    plan: str
    language: Language | None  # None if the model wrote no program
    code: str | None
    sql: str | None  # the program itself, or the checked translation of a winner in Python
    table: Table | None  # the whole result, of a program that has no SQL
    result: Preview | None
    error: str | None
    accepted: bool  # by a review

    def to_dict(self) -> dict[str, Any]:
        shown = {name: value for name, value in vars(self).items() if name != "table"}
        return shown | {"result": self.result and asdict(self.result)}

    def as_offered(self) -> object:
        """As `rose candidates` reads it."""
        return {"columns": self.table.columns, "rows": self.table.rows} if self.table else self.sql


@dataclass(frozen=True, kw_only=True)
class Draft:
    """Unless its status is ok, it has no candidates. They are known by their positions."""

    question_id: QuestionId
    db_id: str
    status: str = "ok"
    reason: str = ""
    candidates: tuple[DraftCandidate, ...] = ()
    groups: tuple[tuple[int, ...], ...] = ()  # those that agree; the winner's first, and the winner first in it
    winner: int | None = None
    unanimous: bool = False
    proposal: Proposal | None = None
    steps: tuple[Step, ...] = ()
    input_tokens: int = 0
    output_tokens: int = 0

    @property
    def chosen(self) -> DraftCandidate | None:
        return None if self.winner is None else self.candidates[self.winner]

    @property
    def votes(self) -> int:
        return 0 if self.winner is None else len(self.groups[0])

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {
            "candidates": [candidate.to_dict() for candidate in self.candidates],
            "votes": self.votes,
            "sql": self.chosen and self.chosen.sql,
            "language": self.chosen and self.chosen.language,
            "proposal": self.proposal and self.proposal.to_dict(),
            "calls": len(self.steps),
            "steps": list(map(asdict, self.steps)),
        }


def poll(worked: Sequence[Worked]) -> Vote:
    """The vote that `rose candidates` will repeat."""
    sides = [each.attempt and each.attempt.side for each in worked]
    with_sql = {at for at, side in enumerate(sides) if side and side.query}
    return vote([side.table if side else None for side in sides], with_sql)


def agreeing(worked: Sequence[Worked], voted: Vote) -> tuple[tuple[int, ...], ...]:
    """The vote takes near numbers and similar names for equal. A curator is told only of real agreement."""
    sides = {at: each.attempt.side for at, each in enumerate(worked) if each.attempt and each.attempt.side}
    abstaining = [at for at in sides if not any(at in group for group in voted.groups)]
    groups: list[list[int]] = []
    for loose in [*voted.groups, abstaining]:
        own: list[list[int]] = []
        for at in sorted(loose, key=lambda at: at != voted.chosen):
            if joined := next((group for group in own if same_answer(sides[at], sides[group[0]])), None):
                joined.append(at)
            else:
                own.append([at])
        groups += own
    return tuple(map(tuple, sorted(groups, key=lambda group: (group[0] != voted.chosen, -len(group)))))


def candidate_of(worked: Worked, translation: str | None) -> DraftCandidate:
    program, outcome = (worked.attempt.program, worked.attempt.outcome) if worked.attempt else (None, None)
    table = outcome if isinstance(outcome, Table) else None
    sql = program.code if program and program.language == "sql" else translation
    failure = f"The program {outcome.message}" if isinstance(outcome, Failure) else "No program was written."
    return DraftCandidate(
        meaning=worked.plan.meaning,
        plan=worked.plan.steps,
        language=program.language if program else None,
        code=program.code if program else None,
        sql=sql,
        table=None if sql else table,
        result=Preview.of(table) if table else None,
        error=None if table else failure,
        accepted=worked.accepted,
    )


def proposal_of(draft: Draft, k: int, judge: str) -> Proposal | None:
    if not draft.chosen or not draft.chosen.sql:
        return None
    readings = []
    for group in draft.groups:
        members = [draft.candidates[at] for at in group]
        shown = next((member for member in members if member.sql), members[0])
        readings.append(Reading(shown.meaning, shown.sql, len(group), shown.result))
    return Proposal(tuple(readings), k, judge)
