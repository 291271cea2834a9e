"""A leaderboard as rows, for the terminal, CSV and Markdown."""

from rose.boards.board import Board
from rose.boards.changes import BoardChanges, RankChange
from rose.phrases import figure, listed
from rose_api.reports.escaping import csv_table, markdown_code, markdown_table, markdown_text

TIE_NOTE = "~ marks a system that a paired test (McNemar, p < 0.05) cannot separate from the next."


def board_rows(board: Board) -> tuple[list[str], list[list[object]]]:
    levels = _levels(board)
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


def move_rows(moves: list[RankChange], most: int) -> tuple[list[str], list[list[object]]]:
    rows: list[list[object]] = [
        [
            move.name,
            f"{figure(move.rank_before)} → {figure(move.rank)}",
            f"{figure(move.rose_before)} → {figure(move.rose)}",
            listed(move.gained, most),
            listed(move.lost, most),
        ]
        for move in moves
        if not move.is_still
    ]
    return ["system", "rank", "ROSE", "cases gained", "cases lost"], rows


def board_csv(board: Board, since: BoardChanges | None) -> str:
    """The leaderboard for a spreadsheet, with one value in each cell."""
    levels, moves = _levels(board), {move.name: move for move in (since.moves if since else ())}
    headers = ["rank", "system", "rose", "low", "high", "ex", "gap", *levels, "tied_with_next", "scored", "cases"]
    rows = []
    for entry in board.entries:
        row = [entry.rank, entry.name, entry.rose, *(entry.interval or (None, None)), entry.ex, entry.gap]
        row += [*map(entry.by_difficulty.get, levels), int(entry.tied_with_next), entry.scored, len(entry.scores)]
        before = (move.rank_before, move.rose_before) if (move := moves.get(entry.name)) else (None, None)
        rows.append([*row, *before, board.signature])
    return csv_table([*headers, "rank_before", "rose_before", "signature"], rows)


def board_markdown(board: Board, since: BoardChanges | None) -> str:
    headers, rows = board_rows(board)
    blocks = [markdown_table(headers, (list(map(figure, row)) for row in rows)), TIE_NOTE]
    if since:
        headers, rows = move_rows(since.moves, 40)
        blocks += ["**Since the baseline**", *map(markdown_text, since.causes)]
        blocks.append(markdown_table(headers, rows) if rows else "Nobody moved.")
    return "\n\n".join([*blocks, markdown_code(board.signature, "text")]) + "\n"


def _levels(board: Board) -> list[str]:
    return list(dict.fromkeys(level for entry in board.entries for level in entry.by_difficulty))
