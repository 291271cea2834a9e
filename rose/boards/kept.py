"""Keeps a board that is already ranked, from the command line or from recorded verdicts, as an edition."""

from dataclasses import asdict

import sqlalchemy as sa

from rose.boards.board import Board
from rose.digests import digest
from rose.errors import InputError
from rose.store.locks import lock_for_removal
from rose.store.store import Store, utc_now
from rose.store.tables import boards, editions

_e = editions.c
_RANKED = sa.select(_e.id, _e.ranking).where(_e.ranking.is_not(None)).order_by(_e.number.desc()).limit(1)


def board_id_for(first_edition: str) -> str:
    return digest("board", first_edition)[:32]


def keep_board(
    store: Store, board: Board, name: str, previous: str | None = None, *, of: tuple[str, int] | None = None
) -> str:
    """Returns the edition's id, which the same board always gets. `of` is a version of one of the store's datasets."""
    dataset, version = of or (None, None)
    edition = {"id": board.id, "state": "open", "version": version, "judge": board.judge, "ranking": asdict(board)}
    with store.writing() as connection:
        lock_for_removal(connection)  # which also keeps two commands from taking one number
        if connection.scalar(sa.select(_e.id).where(_e.id == edition["id"])) is None:
            earlier = connection.scalar(
                _RANKED.with_only_columns(_e.id).where((_e.id == previous) | (_e.board == previous))
            )
            place = _next_place(connection, earlier) if all(entry.rank for entry in board.entries) else None
            lasting, number = place or (board_id_for(board.id), 1)
            about = {"id": lasting, "name": name, "public": False, "dataset": dataset, "created": utc_now()}
            store.insert_new(connection, boards, [about])
            placed = {"board": lasting, "number": number, "previous": earlier, "created": utc_now()}
            connection.execute(editions.insert().values(edition | placed))
    return board.id


def _next_place(connection: sa.Connection, earlier: str | None) -> tuple[str, int] | None:
    """A command goes on only with a private board that commands made, so that a trial is never published."""
    own = sa.select(_e.board).where(
        _e.id == earlier, _e.board == boards.c.id, ~boards.c.public, boards.c.dataset.is_(None)
    )
    if (board := connection.scalar(own)) is None:
        return None
    return board, connection.execute(sa.select(sa.func.max(_e.number)).where(_e.board == board)).scalar_one() + 1


def kept_board(store: Store, given: str) -> Board:
    """By an edition's id, or by a board's for its newest."""
    with store.reading() as connection:
        if found := connection.execute(_RANKED.where((_e.id == given) | (_e.board == given))).first():
            return Board.from_dict(found.ranking)
        kept = sa.select(_e.id, boards.c.name, _e.created).where(_e.board == boards.c.id, _e.ranking.is_not(None))
        newest = connection.execute(kept.order_by(_e.created.desc()).limit(5)).all()
    mend = "Give the id that `rose leaderboard` printed, or a file of its --json."
    if newest:
        mend += f" The newest are {', '.join(f'{b.id} ({b.name}, {b.created:%Y-%m-%d %H:%M})' for b in newest)}."
    raise InputError(f"there is no file or stored board {given!r}", source="--baseline", mend=mend)
