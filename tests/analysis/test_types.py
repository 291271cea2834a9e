import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rose.analysis.checks import run_checks
from rose.analysis.checks.aggregates_and_limits import check_ranking
from rose.analysis.types import truncating_divisions, value_type
from support.gardens import ENGINES, build, running

SCRIPT = """
CREATE TABLE plant(id INTEGER, name TEXT, height INT, seeds BIGINT, price NUMERIC(6, 2), mass REAL, sown DATE);
INSERT INTO plant VALUES (1, 'fern', 31, 7, 3, 1.5, '2021-03-10'), (2, 'moss', 31, 12, 4, 2.5, '2020-01-05');
"""


@pytest.fixture(scope="module", params=ENGINES)
def run(request, tmp_path_factory):
    with running(build(request.param, SCRIPT, request, tmp_path_factory.mktemp("types"))) as run:
        yield run


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT count(*) FILTER (WHERE height > 2) FROM plant", "integer"),
        ("SELECT avg(height) - 1 FROM plant", "real"),
        ("SELECT CAST(mass AS INTEGER) FROM plant", "integer"),
        ("SELECT CASE WHEN id = 1 THEN height ELSE mass END FROM plant", "real"),
        ("SELECT max(sown) FROM plant", "date"),
        ("SELECT upper(name) || '!' FROM plant", "text"),
        ("WITH plant AS (SELECT mass AS height FROM (SELECT 1.5 AS mass) m) SELECT height FROM plant", "real"),
        ("WITH a(n) AS (SELECT id FROM plant), b AS (SELECT * FROM a) SELECT b.n FROM b", "integer"),
        ("SELECT n FROM (SELECT id AS n FROM plant UNION SELECT mass FROM plant) u", "real"),
        ("SELECT (SELECT p.name FROM plant q LIMIT 1) FROM plant p", "text"),
        ("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 3) SELECT i FROM n", "unknown"),
    ],
)
def test_the_type_of_an_expression(run, sql, expected):
    subject = run(sql).subject
    assert value_type(subject, subject.tree.expressions[0]) == expected


ROWS = st.recursive(
    st.sampled_from(["id", "height", "seeds", "price", "mass", "2", "2.0", "length(name)"]),
    lambda inner: st.builds(
        str.format,
        st.sampled_from(["({} + {})", "({} * {})", "coalesce({}, {})", "abs({})", "round({})"]),
        inner,
        inner,
    ),
    max_leaves=3,
)
TOTALS = st.builds(
    str.format,
    st.sampled_from(
        ["sum({})", "avg({})", "max({})", "count({})", "sum({}) FILTER (WHERE id > 0)", "sum(count({})) OVER ()"]
    ),
    ROWS,
)


@settings(max_examples=30, derandomize=True, deadline=None)
@given(TOTALS)
def test_a_division_is_said_to_truncate_exactly_when_the_engine_does(run, total):
    side = run(f"SELECT {total} / 1000003 FROM plant")
    assert bool(truncating_divisions(side.subject)) == (side.table.rows == [(0,)])


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT height / 10 * 10 FROM plant",
        "SELECT 10 * ((height - 1) / 10 + 1) FROM plant",
        "SELECT height / 10 AS band, count(*) FROM plant GROUP BY 1",
        "SELECT height / 12, height % 12 FROM plant",
        "SELECT id FROM plant WHERE height / 10 = 3",
        "SELECT floor(height / id) FROM plant",
    ],
)
def test_a_bucket_is_no_truncation(run, sql):
    assert truncating_divisions(run(sql).subject) == []


@pytest.mark.parametrize(
    ("cut", "kinds"),
    [("FIRST 1 ROWS ONLY", ["tie-at-limit"]), ("FIRST ROW ONLY", ["tie-at-limit"]), ("NEXT 2 ROWS ONLY", [])],
)
@pytest.mark.parametrize("run", ["postgres", "duckdb"], indirect=True)
def test_fetch_first_is_a_limit(run, cut, kinds):
    side = run(f"SELECT name FROM plant ORDER BY height DESC FETCH {cut}")
    assert ([fact.kind for fact in side.facts], side.skipped_checks) == (kinds, {})


def test_a_check_that_breaks_costs_only_that_check(run):
    def check_nothing(subject):
        yield {}["absent"]

    subject = run("SELECT name FROM plant ORDER BY height LIMIT 1").subject
    facts, skipped = run_checks(subject, (check_nothing, check_ranking))
    assert [fact.kind for fact in facts] == ["tie-at-limit"]
    assert skipped == {"nothing": "it broke on this query (KeyError)"}
