"""The model's work on one question: plans, a reviewed program for each, and SQL for a winner in Python."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from rose.analysis.comparison import same_rows
from rose.phrases import counted, listed
from rose.probing.excerpts import clip
from rose.probing.probes import Probe
from rose.solving.model_calls import Approach, Calls, Move
from rose.solving.workbench import Attempt, Workbench

# The most calls, one after another, in each stage.
PLANNING_ROUNDS, PRELOADED_ROUNDS = 4, 2
PROGRAM_ROUNDS = 5
TRANSLATION_ROUNDS = 3

InThread = Callable[..., Awaitable[Any]]


@dataclass(frozen=True, slots=True)
class Worked:
    """A plan and what came of it: the last program that ran or, if none did, the last that failed."""

    plan: Approach
    attempt: Attempt | None = None
    accepted: bool = False  # by a review


@dataclass(frozen=True)
class Stages:
    """Each method raises Unanswered if a reply cannot be had now. Starting again sends the same requests."""

    bench: Workbench
    calls: Calls
    in_thread: InThread

    async def plan(self, k: int) -> tuple[list[Approach], list[Probe]]:
        """Up to k plans, and the probes that were made on the way."""
        bench, tools, probes, work = self.bench, self.bench.tools(), list[Probe](), list[str]()
        rounds = PRELOADED_ROUNDS if bench.catalog.preloaded else PLANNING_ROUNDS
        if not bench.catalog.preloaded:
            await self.in_thread(tools.introduce, bench.catalog.likely_tables())
        for number in range(1, rounds + 1):
            closing = f"Give {counted(k, 'plan')}. {_round(number, rounds)}"
            record = await self.in_thread(bench.record, tools, work, closing)
            move = await self.calls.plans(record, last=number == rounds)
            await self.in_thread(tools.answer, move.probes)
            probes += move.probes
            unknown = sorted({name for plan in move.plans[:k] for name in plan.tables if not tools.relation(name)})
            if move.plans and not unknown:
                break
            work = _notes(move)
            if unknown:
                work.append(f"Your plans were rejected. There is no such table: {clip(listed(unknown), 400)}")
        return list(move.plans[:k]), probes

    async def carry_out(self, plan: Approach, probes: Sequence[Probe]) -> Worked:
        """Writes a program, and has it reviewed until it is accepted or the rounds are spent."""
        bench, tools = self.bench, await self.in_thread(self.bench.tools, probes)
        kept: Worked | None = None
        failed: Attempt | None = None
        notes: list[str] = []
        for number in range(1, PROGRAM_ROUNDS + 1):
            under_review = kept.attempt if kept and kept.plan is plan else None
            work = [*(under_review.show("Program") if under_review else ()), *notes]
            if failed:
                work += failed.show("A rewrite, which was dropped" if under_review else "Your last program")
            record = await self.in_thread(bench.record, tools, work, _round(number, PROGRAM_ROUNDS), plan)
            move = await (self.calls.review if under_review else self.calls.program)(record)
            if kept and move.action == "accept":
                return replace(kept, accepted=True)
            await self.in_thread(tools.answer, move.probes)
            notes = _notes(move)
            if move.plans:
                plan, failed = replace(move.plans[0], tables=plan.tables), None
            if move.program:
                attempt = await self.in_thread(bench.attempt, move.program)
                if attempt.side:
                    read = [relation.name for relation in attempt.side.tables]
                    plan = replace(plan, tables=tuple(dict.fromkeys([*read, *plan.tables])))
                kept, failed = (Worked(plan, attempt), None) if attempt.side else (kept, attempt)
        return kept or Worked(plan, failed)

    async def translate(self, plan: Approach, python: Attempt) -> Attempt | None:
        """A query that gives the program's result, if the model finds one."""
        bench, tools, tried = self.bench, self.bench.tools(), list[str]()
        notes: list[str] = []
        assert python.side
        for number in range(1, TRANSLATION_ROUNDS + 1):
            work = [*python.show("Program"), *notes, *tried]
            closing = _round(number, TRANSLATION_ROUNDS)
            move = await self.calls.translation(await self.in_thread(bench.record, tools, work, closing, plan))
            await self.in_thread(tools.answer, move.probes)
            notes = _notes(move)
            if move.program:
                attempt: Attempt = await self.in_thread(bench.attempt, move.program)
                tried = attempt.show("Your last statement")
                if attempt.side and not attempt.side.tables:
                    tried.append("It reads no table.")
                elif attempt.side and await self.in_thread(same_rows, attempt.side.table, python.side.table):
                    return attempt
                elif attempt.side:
                    tried.append("These are not the program's rows.")
        return None


def _round(number: int, rounds: int) -> str:
    return f"Round {number} of at most {rounds}." + " This is the last: do not wait for probes." * (number == rounds)


def _notes(move: Move) -> list[str]:
    return [f"Notes from the last round: {clip(move.notes, 800)}"] if move.notes else []
