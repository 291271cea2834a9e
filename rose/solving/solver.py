"""Takes each question through the stages and the vote."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from rose.cases import Case
from rose.concurrency import run_all
from rose.errors import InputError, RoseError, bug_report
from rose.execution.children import CORES
from rose.execution.database import DatabaseUnavailable
from rose.judging.cascade import Asker
from rose.judging.model_judge import ModelJudge
from rose.providers import model_forms
from rose.providers.exchange import Unanswered
from rose.runs.run import Run
from rose.solving.draft import Draft, agreeing, candidate_of, poll
from rose.solving.model_calls import Calls
from rose.solving.sandbox import check_sandbox
from rose.solving.stages import PLANNING_ROUNDS, PROGRAM_ROUNDS, TRANSLATION_ROUNDS, Stages, Worked
from rose.solving.workbench import Workbench, blinded

MOST_PLANS = 16
_WRITES = "The question asks for a change to the data, and the solver only reads."
_NO_WINNER = "No program gave a result with a value in it."
_NO_SQL = "The winner is in Python, and no query was found that gives its result."


@dataclass
class Remaining:
    """The requests that wait for a reply, and the calls that may still be needed. The latter include the former."""

    waiting: int = 0
    least: int = 0
    most: int = 0

    @contextmanager
    def counting(self, least: int, most: int) -> Iterator[None]:
        """Counts these calls if the work inside is left waiting."""
        try:
            yield
        except Unanswered:
            self.waiting, self.least, self.most = self.waiting + 1, self.least + least, self.most + most
            raise


def check_solver(run: Run, k: int, python: bool) -> ModelJudge:
    if not isinstance(run.judge, ModelJudge):
        problem = "drafting answers needs a model, and the offline judge has none"
        raise InputError(problem, source="--judge", mend=f"Name one with --judge {model_forms()}.")
    if run.plan.limits.no_values:
        raise InputError(
            "keeps from the model the data that it must explore", source="--no-values", mend="Leave it out."
        )
    if not 1 <= k <= MOST_PLANS:
        raise InputError(f"must be from 1 to {MOST_PLANS}, not {k}", source="-k")
    if python:
        check_sandbox()
    return run.judge


async def solve_cases(run: Run, cases: Sequence[Case], k: int, python: bool) -> tuple[list[Draft], Remaining]:
    judge, remaining, drafts = check_solver(run, k, python), Remaining(), dict[int, Draft]()

    async def take_turns(asker: Asker, queue: Iterator[tuple[int, Case]]) -> None:
        for position, case in queue:
            if case.writes:
                draft = Draft(question_id=case.question_id, db_id=case.db_id, status="skipped", reason=_WRITES)
            else:
                draft = await _Solver(run, judge, asker, k, python, remaining).solve(blinded(case, run.plan.now))
            drafts[position] = draft
            run.progress(len(drafts), len(cases))

    async with run.asker() as asker:
        assert asker and run.model
        queue = enumerate(cases)
        await run_all(take_turns(asker, queue) for _ in range(CORES + run.model.concurrency))
    return [drafts[position] for position in range(len(cases))], remaining


@dataclass(frozen=True)
class _Solver:
    """Solves one question."""

    run: Run
    judge: ModelJudge
    asker: Asker
    k: int
    python: bool
    remaining: Remaining
    chains: list[Calls] = field(default_factory=list)

    async def solve(self, case: Case) -> Draft:
        draft = Draft(question_id=case.question_id, db_id=case.db_id)
        try:
            draft = await self._drafted(case, draft)
        except Unanswered as error:
            draft = replace(draft, status=error.status, reason=error.reason)
        except DatabaseUnavailable as error:
            draft = replace(draft, status=error.status, reason=str(error))
        except RoseError:
            raise
        except Exception as error:  # one question must not end the run
            draft = replace(draft, status="worker-error", reason=bug_report(error))
        return replace(
            draft,
            steps=tuple(step for chain in self.chains for step in chain.steps),
            input_tokens=sum(chain.input_tokens for chain in self.chains),
            output_tokens=sum(chain.output_tokens for chain in self.chains),
        )

    async def _drafted(self, case: Case, draft: Draft) -> Draft:
        run, judge, database = self.run, self.judge, self.run.databases[case.db_id]
        if isinstance(database, DatabaseUnavailable):
            return replace(draft, status=database.status, reason=str(database))
        told = run.plan.glossary if judge.reads_words else None, judge.prompts.house_rules
        bench = await run.in_thread(Workbench, case, database, run.plan.limits, *told, self.python)
        worked = await self._worked(bench)
        voted, translation = await run.in_thread(poll, worked), None
        winner = None if voted.chosen is None else worked[voted.chosen]
        if winner and winner.attempt and winner.attempt.program.language == "python":
            with self.remaining.counting(1, TRANSLATION_ROUNDS):
                translation = await self._stages(bench).translate(winner.plan, winner.attempt)
        sql = translation.program.code if translation else None
        candidates = tuple(candidate_of(each, sql if each is winner else None) for each in worked)
        groups = await run.in_thread(agreeing, worked, voted)
        database.check_files()
        return replace(
            draft,
            reason=_NO_WINNER if voted.chosen is None else "" if candidates[voted.chosen].sql else _NO_SQL,
            candidates=candidates,
            groups=groups,
            winner=voted.chosen,
            unanimous=winner is not None and len(groups[0]) == self.k > 1,
        )

    async def _worked(self, bench: Workbench) -> list[Worked]:
        with self.remaining.counting(1 + 2 * self.k, PLANNING_ROUNDS + self.k * PROGRAM_ROUNDS + TRANSLATION_ROUNDS):
            plans, probes = await self._stages(bench).plan(self.k)
        worked: dict[int, Worked] = {}
        unanswered: list[Unanswered] = []

        async def carry_out(position: int, stages: Stages) -> None:
            try:
                with self.remaining.counting(1, PROGRAM_ROUNDS + TRANSLATION_ROUNDS):
                    worked[position] = await stages.carry_out(plans[position], probes)
            except Unanswered as error:  # the other plans go on, so that one batch holds the requests of all
                unanswered.append(error)

        await run_all(carry_out(position, self._stages(bench)) for position in range(len(plans)))
        if unanswered:
            raise unanswered[0]
        return [worked[position] for position in range(len(plans))]

    def _stages(self, bench: Workbench) -> Stages:
        self.chains.append(Calls(self.judge.model, self.asker, self.python))
        return Stages(bench, self.chains[-1], self.run.in_thread)
