"""A leaderboard, for a person at a terminal."""

from rose.boards.board import Board
from rose.boards.changes import BoardChanges
from rose.boards.ranking import Pair
from rose.phrases import shorten
from rose.runs.report import Report
from rose_api.cli.score_view import causes, print_judge, print_unscored
from rose_api.cli.terminal import print_table, say
from rose_api.reports.board import RANGE_NOTE, board_rows, board_title, move_rows, pair_sentences

_GROUPS = {"GoldX": "wrong gold (GoldX)", "AmbQ": "ambiguous (AmbQ)"}


def print_board(board: Board, since: BoardChanges | None, report: Report | None, systems: list[str], most: int) -> None:
    """The report holds the results of the `systems`, one after another."""
    headers, rows = board_rows(board)
    print_table(board_title(board), headers[:3] + [f">{header}" for header in headers[3:]], rows)
    if sum(bool(entry.rank) for entry in board.entries) > 1:
        say(f"{RANGE_NOTE} To see one such test, add --pair SYSTEM SYSTEM.", "dim")
    if not all(entry.rank for entry in board.entries):
        say("An incomplete entry is not ranked. Its figures are over the cases that it has a score for.", "dim")
    shares = [
        (_GROUPS.get(name, name), share.questions, share.disagreement_rate, share.share, share.points)
        for name, share in board.gap.items()
        if share.questions
    ]
    headers = ["tag", ">questions", ">predictions that differ, %", ">share, %", ">points of the gap"]
    print_table("Where ROSE and EX part", headers, shares)
    if since:
        _print_since(since, most)
    if since and report:
        _print_reasons(since, report, systems, most)
    say()
    if report:
        print_unscored(causes(report.results), most)
        print_judge(report.judge, report.validated, report.usage)
    say(f"Signature: {board.signature}", "dim")


def print_pair(pair: Pair) -> None:
    verdict, *details = pair_sentences(pair)
    say()
    say(verdict, "bold")
    for sentence in details:
        say(sentence)


def _print_since(since: BoardChanges, most: int) -> None:
    say()
    say("Since the baseline", "bold")
    for cause in since.causes:
        say(cause)
    headers, rows = move_rows(since.moves, most)
    print_table("", headers, rows)
    if not rows:
        say("Nobody moved.")


def _print_reasons(since: BoardChanges, report: Report, systems: list[str], most: int) -> None:
    size, rows = len(report.results) // len(systems), []
    for move in since.moves:
        moved, start = {*move.gained, *move.lost}, systems.index(move.name) * size
        rows += [
            (move.name, result.question_id, "gained" if result.score else "lost", shorten(result.reason, 300))
            for result in report.results[start : start + size]
            if result.question_id in moved
        ]
    print_table(f"The cases that moved them ({len(rows):,})", ["system", "id", "", "why, now"], rows, most)
