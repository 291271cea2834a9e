"""Sums a run up once no case is waiting. Any process may do it, and doing it twice is harmless."""

from dataclasses import asdict, replace

import sqlalchemy as sa

from rose.judging.registry import Registry
from rose.runs.result import Result
from rose.runs.signature import sign
from rose.runs.summary import summarize
from rose.store.store import Store, utc_now
from rose.store.tables import run_cases, runs
from rose_api.service.runs import Run, entry_of


def finish(store: Store, run: Run) -> None:
    registry = Registry(store)
    judge, plan = registry.resolve(run.judge), run.plan
    results, models = [], set[str]()
    with store.reading() as connection:
        query = run_cases.select().where(run_cases.c.run_id == run.id).execution_options(yield_per=1000)
        for row in connection.execute(query):
            result = entry_of(row).result
            models.update(step.model for step in result.steps)
            results.append(_lean(result))
    if any(result.status == "waiting" for result in results):
        return  # it has been retried in the meantime
    if plan.validates:
        from rose_api.service.validating import keep_measurement  # scikit-learn is slow to import

        keep_measurement(store, run)
    ending = {
        "state": sa.case((runs.c.state == "cancelled", "cancelled"), else_="done"),
        "summary": asdict(summarize(results)),
        "signature": sign(judge, plan.dataset_digest, plan.databases, plan.limits, plan.now, results),
        "warnings": list(dict.fromkeys(run.warnings + registry.standing(judge, models)[1])),
        "finished": utc_now(),
    }
    with store.writing() as connection:
        connection.execute(runs.update().where(runs.c.id == run.id, runs.c.round == run.round).values(ending))


def _lean(result: Result) -> Result:
    """Only what sums need, so that a huge run fits in memory."""
    clock = tuple(note for note in result.notes if note.kind == "clock")
    return replace(result, reason="", notes=clock, steps=(), predicted_result=None, gold_result=None)
