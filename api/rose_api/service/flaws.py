"""What is wrong with a submitter's own predictions. No gold has a say in it, so it is told on a hidden dataset too."""

from rose.cases import Case
from rose.execution.database import DatabaseUnavailable
from rose.formats.fields import NO_RECORD
from rose.runs.result import Result
from rose.runs.run import Run
from rose.sql.query import Query
from rose.sql.replies import final_sql
from rose_api.documents import Flaw

_NOT_RUN = ("database-missing", "database-changed", "worker-error")


def absence(case: Case) -> Flaw | None:
    """What is known before anything is run. A response may stand in for a query."""
    if case.response or not _is_blank(case):
        return None
    return "missing" if case.error == NO_RECORD.error else "empty"


def flaw_of(run: Run, case: Case, result: Result) -> Flaw | None:
    """The status is no guide: a failure has another one where the dataset expects a refusal."""
    database = run.databases[case.db_id]
    if _is_blank(case) or result.predicted_result or result.status in _NOT_RUN:
        return absence(case)
    is_readable = isinstance(case.prediction, str) and len(case.prediction) <= run.plan.limits.sql_bytes
    if not is_readable or isinstance(database, DatabaseUnavailable):
        return "failing"
    sql = final_sql(str(case.prediction), database.dialect, writes=case.writes).sql
    if sql is None:
        return "unparsable"
    query = Query(sql, database.dialect)
    return "empty" if not query.tokens else "failing" if query.is_sql and query.tree else "unparsable"


def _is_blank(case: Case) -> bool:
    return case.prediction is None or (isinstance(case.prediction, str) and not case.prediction.strip())
