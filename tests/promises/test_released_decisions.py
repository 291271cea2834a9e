"""A released store's decisions, which held for any dataset, each find their dataset and version."""

import pytest

from promises.test_stored_format import HERE, copied, restore
from rose.store.store import Store
from rose_api.service.datasets import Datasets
from rose_api.service.reviews import Reviews


@pytest.mark.parametrize("engine", ["sqlite", "postgres"])
def test_each_version_keeps_the_decisions_that_it_had_while_it_was_the_newest(home, engine, request):
    restore(HERE / "store-0001-history.sql", home)
    url = copied(home, request.getfixturevalue("postgres").new_database()) if engine == "postgres" else None
    with Store(url) as store:

        def decided(name, version):
            entries = Reviews(store, Datasets(store).find(name, version)).page("flagged", 0, None)
            made = (each for each in entries if each.review.decisions)
            return {e.question.position: ([d.action for d in e.review.decisions], e.fate) for e in made}

        assert decided("plants", 1) == {0: (["edit", "dismiss", "edit"], "published"), 2: (["rewrite"], "published")}
        assert decided("plants", 2) == {1: (["add-gold"], "pending")}
        assert decided("twin", 1) == {0: (["add-gold"], "pending"), 1: (["dismiss"], None)}


def test_a_released_decision_still_holds_for_a_file(home, cli, garden):
    restore(HERE / "store-0001-history.sql", home)
    tallest = {
        "db_id": "garden",
        "question": "Tallest?",
        "query": "SELECT name FROM plant ORDER BY height DESC LIMIT 1",
    }
    file = garden.write([tallest], "dev.json")
    assert cli("publish", file, "--out", garden.folder / "next.json", "--json").json["changed"] == [0]
    assert cli("review", file, 0, "undo").code == 0
    assert cli("publish", file, "--out", garden.folder / "next.json", "--json").json["changed"] == []
