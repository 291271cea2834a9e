"""What --html writes: one file that needs no server and loads nothing."""

from rose.audit.report import AuditReport
from rose.boards.board import Board
from rose.boards.changes import BoardChanges
from rose.runs.report import Report
from rose_api.pages.rendering import render
from rose_api.reports.explaining import coverage_sentences, flaky_rows

MOST_CASES = 2000  # a browser struggles with more


def run_html(report: Report) -> str:
    def interest(position: int) -> tuple[bool, ...]:
        result = report.results[position]
        return result.sure is not False, result.score == 1, result.score == result.ex and not result.symptoms

    shown = sorted(sorted(range(len(report.results)), key=interest)[:MOST_CASES], key=lambda at: (interest(at)[0], at))
    rows = [(position, report.cases[position], report.results[position]) for position in shown]
    return render(
        "run_file",
        run=report,
        rows=rows,
        flaky=flaky_rows(report)[:MOST_CASES],
        sample=" ".join(coverage_sentences(report)) if report.sample else "",
    )


def audit_html(report: AuditReport) -> str:
    unfinished = [finding for finding, _ in report.results if finding.status != "ok"]
    return render("audit_file", report=report, flagged=report.flagged[:MOST_CASES], unfinished=unfinished)


def board_html(board: Board, board_id: str, since: BoardChanges | None) -> str:
    moves, causes = (since.moves, since.causes) if since else (None, [])
    return render("board_file", board=board, id=board_id, cases=len(board.question_ids), moves=moves, causes=causes)
