"""A leaderboard as rows, for the terminal, CSV and Markdown."""

from rose.boards.board import Board
from rose.phrases import figure
from rose_api.reports.escaping import csv_table, markdown_code, markdown_table

TIE_NOTE = "~ marks a system that a paired test (McNemar, p < 0.05) cannot separate from the next."


def board_rows(board: Board) -> tuple[list[str], list[list[object]]]:
    levels = list(dict.fromkeys(level for entry in board.entries for level in entry.by_difficulty))
    rows: list[list[object]] = [
        [
            f"{entry.rank}{'~' * entry.tied_with_next}" if entry.rank else "incomplete",
            entry.name,
            entry.rose,
            figure(entry.interval),
            entry.ex,
            entry.gap,
            *map(entry.by_difficulty.get, levels),
            f"{entry.scored} of {len(board.question_ids)}",
        ]
        for entry in board.entries
    ]
    return ["rank", "system", "ROSE", "95% interval", "EX", "gap", *levels, "scored"], rows


def board_csv(board: Board) -> str:
    return csv_table(*board_rows(board))


def board_markdown(board: Board) -> str:
    headers, rows = board_rows(board)
    table = markdown_table(headers, (list(map(figure, row)) for row in rows))
    return "\n\n".join([table, TIE_NOTE, markdown_code(board.signature, "text")]) + "\n"
