"""A case's whole results. A run keeps only their first rows, so its queries are run again, under its own plan."""

from dataclasses import replace

from rose.analysis.alignment import Alignment
from rose.analysis.marking import Marks, alignment_of, marks
from rose.analysis.side import Side
from rose.execution.database import DatabaseChanged, DatabaseUnavailable
from rose.runs.examining import Examiner
from rose.runs.result import Preview, Result, printable_cell
from rose_api.documents import RowOut, RowsOut, TableOut
from rose_api.service.errors import Conflict, NotFound
from rose_api.service.runs import RunCase, StoredRun
from rose_api.service.service import Service

_CELL_CHARACTERS = 1000


class Costly(Exception):
    """The queries should be run only when someone asks for that."""


def whole_results(
    service: Service,
    run: StoredRun,
    entry: RunCase,
    window: slice,
    *,
    gold: int | None = None,
    differing: bool = False,
    within: float | None = None,
) -> RowsOut:
    """`gold` counts from 1, and is by default the one nearest to the prediction.

    Raises:
        Costly: With `within`, a query needs more seconds than that, or would run on a server.
        Conflict: The run's database is no longer there.
    """
    prediction, golds = _sides(service, run, entry, within)
    if gold is not None and gold > len(golds):
        raise NotFound("The case has no such gold.")
    numbered = {number: side for number, side in enumerate(golds, 1) if gold in (None, number)}
    ran = {number: side for number, side in numbered.items() if not side.failure}
    aligned = {} if prediction.failure else {number: alignment_of(prediction, side) for number, side in ran.items()}
    number = min(aligned, key=lambda each: _distance(aligned[each])) if aligned else min(ran or numbered, default=None)
    found, chosen = (aligned.get(number), numbered[number]) if number else (None, None)
    ours, theirs = marks(prediction.table, chosen.table, found) if found and chosen else (None, None)
    return RowsOut(
        prediction=_table(prediction, ours, window, differing),
        gold=_table(chosen, theirs, window, differing) if chosen else None,
        gold_count=len(golds),
        gold_number=number,
        same=found.same if found else None,
        reshaped=bool(ours and not ours.is_compared),
        first_difference=(found and found.first_difference) or None,
        presentation=[step.text for step in found.steps] if found else [],
        notes=_notes(entry.result, prediction, golds, found),
    )


def _sides(service: Service, run: StoredRun, entry: RunCase, within: float | None) -> tuple[Side, list[Side]]:
    case, limits = entry.case, run.plan.limits
    database = service.databases_of(run.plan, [case.db_id])[case.db_id]
    is_hurried = within is not None and within < limits.timeout_seconds
    try:
        if isinstance(database, DatabaseUnavailable):
            raise database
        if within and (database.live or entry.result.timed_out):
            raise Costly
        limits = replace(limits, timeout_seconds=within) if within and is_hurried else limits
        sides = Examiner([case], {case.db_id: database}, limits, run.plan.now).sides(case)
        for side in sides:
            if side.failure and side.failure.kind == "timeout" and is_hurried:
                raise Costly
        database.check_files()
    except DatabaseUnavailable as error:
        why = "has changed since this run" if isinstance(error, DatabaseChanged) else "cannot be opened as it was"
        problem = f"The database {case.db_id} {why}, so the queries cannot be run again."
        raise Conflict(problem if isinstance(error, DatabaseChanged) else f"{problem} {error}") from None
    return sides[0], sides[1:]


def _distance(found: Alignment) -> tuple[bool, int, int]:
    return not found.same, len(found.missing_columns), found.missing_count + found.extra_count + found.changed_count


def _table(side: Side, marked: Marks | None, window: slice, differing: bool) -> TableOut:
    if side.failure:
        return TableOut(failure=side.failure.message)
    marked, table = marked or Marks(side.table), side.table
    rows = [
        RowOut(
            index=at,
            cells=[printable_cell(cell, _CELL_CHARACTERS) for cell in table.rows[at]],
            mark=marked.mark(at),
            partner=marked.partners.get(at),
            changed={n: printable_cell(cell, _CELL_CHARACTERS) for n, cell in marked.changed.get(at, {}).items()},
        )
        for at in (marked.differing if differing else range(len(table.rows)))[window]
    ]
    return TableOut(
        columns=[str(printable_cell(name)) for name in table.columns],
        lone_columns=list(marked.lone_columns),
        row_count=len(table.rows),
        differing_count=len(marked.differing),
        rows=rows,
    )


def _notes(result: Result, prediction: Side, golds: list[Side], found: Alignment | None) -> list[str]:
    def is_as_it_was(then: Preview | None, sides: list[Side]) -> bool:
        return not then or any(not side.failure and Preview.of(side.table) == then for side in sides)

    notes = []
    if prediction.database.live:
        notes.append("These rows are the server's now. Its data may have changed since the run.")
    if not (is_as_it_was(result.predicted_result, [prediction]) and is_as_it_was(result.gold_result, golds)):
        notes.append("A query now gives other rows than those that were judged, or gives them in another order.")
    if found and found.skipped:
        notes.append(f"Some marks may be only a matter of presentation: {found.skipped}.")
    return notes
