"""A leaderboard as rows, for the terminal, CSV and Markdown."""

from collections.abc import Sequence

from rose.boards.board import Board
from rose.boards.changes import BoardChanges, RankChange
from rose.boards.ranking import Pair
from rose.phrases import counted, figure, listed
from rose_api.reports.escaping import csv_table, markdown_code, markdown_table, markdown_text

RANGE_NOTE = (
    '"Possible ranks" are those that the evidence leaves open, at 95% for the whole board. '
    "Every two systems were compared on the same questions."
)


def board_title(board: Board) -> str:
    size = f"{counted(len(board.entries), 'system')} on {counted(len(board.question_ids), 'question')}"
    doubt = " (not validated)" if board.validated is False else ""
    judge = "estimated by the offline judge" if board.judge == "offline" else f"judged by {board.judge}{doubt}"
    return f"{size}{f' of {board.dataset}' if board.dataset else ''}, {judge}"


def pair_sentences(pair: Pair, *, counts: bool = True) -> list[str]:
    """The verdict, and then what it rests on. Those counts tell more of single cases than the two totals do."""
    test, ours, theirs = pair.test, pair.system, pair.other
    way = f"{abs(test.difference):.2f} points {'ahead of' if test.difference > 0 else 'behind'}"
    noise = "That is more than noise." if pair.separated else "The board cannot tell them apart."
    verdict = f"{ours} is {way if test.gained != test.lost else 'level with'} {theirs}. {noise}"
    details = [
        f"It passes {counted(test.gained, 'question')} that {theirs} fails, and the reverse holds for {test.lost:,}.",
        f"For this pair alone, the difference has a 95% interval of {figure(test.interval)}, and {_p(test.p_value)}.",
        *[f"Corrected for the board's {pair.pairs:,} pairs, {_p(pair.p_corrected)}."] * (pair.pairs > 1),
    ]
    if not (pair.separated or test.within_noise):
        details.append("So the lead counts only if you chose this pair before you saw the board.")
    return [verdict, *details * counts]


def _p(value: float) -> str:
    return f"p = {value:g}" if value else "p < 0.0001"


def board_rows(board: Board) -> tuple[list[str], list[list[object]]]:
    levels = _levels(board)
    rows: list[list[object]] = [
        [
            entry.rank,
            tuple(dict.fromkeys(entry.rank_range)) if entry.rank_range else "incomplete",
            entry.name,
            entry.rose,
            figure(entry.interval),
            entry.ex,
            entry.gap,
            *map(entry.by_difficulty.get, levels),
            entry.scored,
        ]
        for entry in board.entries
    ]
    return ["rank", "possible ranks", "system", "ROSE", "95% interval", "EX", "gap", *levels, "scored"], rows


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
    about, rows = (board.dataset, None if board.validated is None else int(board.validated)), []
    for entry in board.entries:
        row = [entry.rank, entry.name, entry.rose, *(entry.interval or (None, None)), entry.ex, entry.gap]
        row += [*map(entry.by_difficulty.get, levels), int(entry.tied_with_next), entry.scored, len(entry.scores)]
        before = (move.rank_before, move.rose_before) if (move := moves.get(entry.name)) else (None, None)
        rows.append([*row, *before, board.signature, *(entry.rank_range or (None, None)), *about])
    headers += ["rank_before", "rose_before", "signature", "rank_best", "rank_worst", "dataset", "validated"]
    return csv_table(headers, rows)


def board_markdown(board: Board, since: BoardChanges | None, pairs: Sequence[Pair] = ()) -> str:
    headers, rows = board_rows(board)
    table = markdown_table(headers, (list(map(figure, row)) for row in rows))
    blocks = [f"**{markdown_text(board_title(board))}**", table, RANGE_NOTE]
    blocks += [f"**Pair:** {markdown_text(' '.join(pair_sentences(pair)))}" for pair in pairs]
    if since:
        headers, rows = move_rows(since.moves, 40)
        blocks += ["**Since the baseline**", *map(markdown_text, since.causes)]
        blocks.append(markdown_table(headers, rows) if rows else "Nobody moved.")
    return "\n\n".join([*blocks, markdown_code(board.signature, "text")]) + "\n"


def _levels(board: Board) -> list[str]:
    return list(dict.fromkeys(level for entry in board.entries for level in entry.by_difficulty))
