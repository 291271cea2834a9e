"""Scores a folder's systems as one run, so that a query that several of them wrote runs and is judged once."""

from collections.abc import Mapping

from rose.boards.board import Board, build_board
from rose.formats.submission import Submission
from rose.runs.report import Report
from rose.runs.run import Run


async def score_board(run: Run, systems: Mapping[str, Submission]) -> tuple[Board, Report]:
    """The report covers all the systems' results, one system after another."""
    questions = next(iter(systems.values())).cases
    run.warnings += [warning for submission in systems.values() for warning in submission.warnings]
    report = await run.score_and_report([case for submission in systems.values() for case in submission.cases])
    results = report.results
    by_system = {name: results[n * len(questions) : (n + 1) * len(questions)] for n, name in enumerate(systems)}
    predictions = {name: submission.cases for name, submission in systems.items()}
    about = {"judge": report.judge, "signature": report.signature, "now": report.now.isoformat()}
    return build_board(by_system, questions, predictions, **about, warnings=report.warnings), report
