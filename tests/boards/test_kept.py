"""Boards from before editions, and boards from the command line, as editions."""

import json
import sqlite3
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic import command, config

from rose.boards.board import BoardQuestion, Marks, board_of_marks
from rose.boards.kept import keep_board, kept_board
from rose.store.store import Store
from rose_api.service.boards import Boards
from support.deployment import Deployment
from support.servers import wait_until


def ranking(scores):
    questions = [BoardQuestion(n, f"digest {n}") for n in range(len(scores))]
    about = {"judge": "offline", "signature": "judge:offline", "now": None, "warnings": []}
    return board_of_marks({"ours": Marks(scores, scores)}, questions, **about)


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_old_chains_become_boards_and_nothing_private_becomes_public(kind, tmp_path, request):
    url = f"sqlite:///{tmp_path}/old" if kind == "sqlite" else request.getfixturevalue("postgres").new_database()
    previous = {"A": None, "b": "A", "C": "b", "d": "b", "e": "b", "f": "C", "G": "C", "h": None}  # capitals are public
    rankings = {name: ranking(f"{at:03b}") for at, name in enumerate(previous)}
    engine = sa.create_engine(url.replace("postgresql:", "postgresql+psycopg:"), poolclass=sa.NullPool)
    with engine.begin() as connection:
        settings = config.Config(attributes={"connection": connection})
        settings.set_main_option("script_location", "rose.store:migrations")
        command.upgrade(settings, "0001")
        table = sa.Table("boards", sa.MetaData(), autoload_with=connection)
        for at, (name, earlier) in enumerate(previous.items()):
            row = {"id": name, "name": "Ours", "public": name.isupper(), "previous": earlier}
            saved = json.loads(json.dumps(rankings[name].to_dict()))
            connection.execute(table.insert().values(**row, board=saved, created=datetime(2026, 1, 1) + timedelta(at)))
    with Store(url) as store:
        editions = {each.id: each for each in Boards(store).listing(newest=False)}
        assert {name: (each.previous, each.public) for name, each in editions.items()} == {
            name: (earlier, name.isupper()) for name, earlier in previous.items()
        }
        assert {name: kept_board(store, name) for name in previous} == rankings
        histories = [Boards(store).history(board, 0, 9)[0] for board in {each.board for each in editions.values()}]
        assert sorted("".join(each.id for each in history) for history in histories) == ["GCA", "d", "e", "fb", "h"]


def test_a_baseline_leads_to_the_next_edition_unless_that_is_incomplete_or_would_be_public():
    with Store() as store:
        boards = Boards(store)
        first = keep_board(store, ranking("00"), "Ours")
        second = keep_board(store, ranking("01"), "Ours", first)
        board = boards.find(first).board
        assert keep_board(store, ranking("01"), "Ours", first) == second
        assert (boards.last(board).id, kept_board(store, board)) == (second, ranking("01"))
        incomplete = boards.find(keep_board(store, ranking("1-"), "Ours", board))
        boards.set_public(board, True)
        trial = boards.find(keep_board(store, ranking("11"), "Ours", board))
        assert [(each.number, each.previous, each.public) for each in (incomplete, trial)] == [(1, second, False)] * 2


def test_an_old_board_with_a_gap_still_shows_and_an_old_failed_rescore_resumes(tmp_path):
    (tmp_path / "server").mkdir()
    with closing(sqlite3.connect(tmp_path / "server/store.sqlite")) as old, old:
        old.executescript((Path(__file__).parent.parent / "promises/store-0001-history.sql").read_text())
        (first, runs), (rescored, copies) = old.execute("SELECT id, runs FROM boards ORDER BY created LIMIT 2")
        for run in (json.loads(runs)["careless"], json.loads(copies)["careless"]):
            unscored = "score = NULL, status = 'cancelled', result = NULL"
            old.execute(f"UPDATE run_cases SET {unscored} WHERE run_id = ? AND position = 0", [run])
            counted = "json_set(summary, '$.unscored', 1, '$.statuses.cancelled', 1)"
            old.execute(f"UPDATE runs SET state = 'cancelled', summary = {counted} WHERE id = ?", [run])
    with Deployment(tmp_path) as service:

        def get(board):
            return service.admin.get(f"/v1/leaderboards/{board}").raise_for_status().json()

        assert (get(first)["state"], [entry["rank"] for entry in get(first)["entries"]]) == ("done", [1, None])
        failed = get(rescored)
        assert (failed["state"], failed["moves"], failed["failures"][0]["systems"]) == ("failed", None, ["careless"])
        service.admin.post(f"/v1/leaderboards/{rescored}/retry").raise_for_status()
        wait_until(lambda: get(rescored)["state"] == "done")
        assert all(entry["rank"] for entry in get(rescored)["entries"]) and get(rescored)["previous"] == first
