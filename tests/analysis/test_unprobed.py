"""Where no probe may run, the offline judge does not pass off a guess as knowledge."""

from dataclasses import replace

import duckdb
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rose
from rose.analysis.checks import run_checks
from rose.analysis.checks.literals import check_absent_literals
from support.scenes import Scene, record

SCRIPT = """
CREATE TABLE plant(id INTEGER PRIMARY KEY, name TEXT, height INTEGER, sown DATE);
INSERT INTO plant VALUES (1, 'fern', 40, '2021-03-10'), (2, 'moss', 2, '2020-01-05'), (3, 'reed', 40, '2021-03-19');
"""
SINCE = "SELECT name FROM plant WHERE sown >= current_date - "


@pytest.mark.parametrize(
    ("predicted", "gold", "without"),
    [
        (f"{SINCE} 14", f"{SINCE} INTERVAL 2 WEEK", 1),
        ("SELECT name FROM plant WHERE height > 9", "SELECT id FROM plant WHERE height > 9", 0),
        (*(f"SELECT name FROM plant ORDER BY height DESC, id {way} LIMIT 1" for way in ("ASC", "DESC")), 0),
    ],
    ids=["a date to work out", "names for ids", "a tie"],
)
def test_what_passes_by_a_probe_is_unsure_without_one(tmp_path, predicted, gold, without):
    with duckdb.connect(tmp_path / "garden.duckdb") as connection:
        connection.execute(SCRIPT)
    url, cases = f"duckdb:///{tmp_path}/garden.duckdb", [record(predicted, gold)]
    probed, unprobed = (rose.score(cases, url + option, now="2021-03-20").results[0] for option in ("", "?probes=off"))
    assert (probed.score, unprobed.score, unprobed.sure) == (1, without, False)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    with Scene(tmp_path_factory.mktemp("garden"), SCRIPT).running() as run:
        yield run


@given(
    st.sampled_from(
        ["name", "count(*)", "sum(height)", "max(name), name", "1", "coalesce(sum(id), 1)", "total(id) + 1"]
    ),
    st.sampled_from(["{}", "({}) AND id > 0", "{} OR id = 1", "NOT {}", "id NOT IN (SELECT id FROM plant WHERE {})"]),
    st.sampled_from(["fern", "oak"]),
)
def test_a_text_is_taken_as_present_only_if_it_is(run, shown, where, name):
    side = run(f"SELECT {shown} FROM plant WHERE {where.format(f'name = {name!r}')}")
    facts, skipped = run_checks(replace(side.subject, probe=lambda _: None), (check_absent_literals,))
    if name == "oak":
        assert (facts, list(skipped)) == ([], ["absent-literals"])
    elif shown in ("name", "count(*)") and where in ("{}", "({}) AND id > 0"):
        assert (facts, skipped) == ([], {})
