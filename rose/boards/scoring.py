"""Scores a folder's systems as one run, so that a query that several of them wrote runs and is judged once."""

from collections.abc import Mapping
from dataclasses import asdict

import sqlalchemy as sa

from rose.boards.board import Board, build_board
from rose.digests import digest
from rose.errors import InputError
from rose.formats.submission import Submission
from rose.runs.report import Report
from rose.runs.run import Run
from rose.store.store import Store, utc_now
from rose.store.tables import boards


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


def keep_board(store: Store, board: Board, name: str, previous: str | None = None) -> str:
    """Returns its id, which the same board always gets."""
    board_id = digest(board.signature, board.now, board.question_ids, board.entries)[:12]
    row = {"id": board_id, "name": name, "public": False, "board": asdict(board), "created": utc_now()}
    with store.writing() as connection:
        known = connection.scalar(sa.select(boards.c.id).where(boards.c.id == previous, boards.c.id != board_id))
        store.insert_new(connection, boards, [row | {"previous": known}])
    return board_id


def kept_board(store: Store, board_id: str) -> Board:
    with store.reading() as connection:
        data = connection.scalar(sa.select(boards.c.board).where(boards.c.id == board_id))
        if data:
            return Board.from_dict(data)
        kept = sa.select(boards.c.id, boards.c.name, boards.c.created).where(boards.c.board.is_not(None))
        newest = connection.execute(kept.order_by(boards.c.created.desc()).limit(5)).all()
    mend = "Give the id that `rose leaderboard` printed, or a file of its --json."
    if newest:
        mend += f" The newest are {', '.join(f'{b.id} ({b.name}, {b.created:%Y-%m-%d %H:%M})' for b in newest)}."
    raise InputError(f"there is no file or stored board {board_id!r}", source="--baseline", mend=mend)
