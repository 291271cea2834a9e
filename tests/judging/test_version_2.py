"""What cascade version 2 shows a model, and what it makes of the replies."""

import json

import duckdb
import psycopg
import pytest

import rose
from support.model_server import ModelServer
from support.scenes import failing, first_version_judge, model_flags, passing, record

NAMES, TALL = "SELECT name FROM plant", "SELECT name FROM plant WHERE height > 10"
MAY = "SELECT count(*) FROM plant WHERE bed BETWEEN '2026-05-01' AND '2026-05-31'"


def line(text, label):
    return next((each.partition(": ")[2] for each in text.splitlines() if each.startswith(f"{label}: ")), None)


@pytest.mark.parametrize("fillers", [80, 400])
def test_a_qualified_table_is_shown_among_many(tmp_path, fillers):
    with duckdb.connect(path := tmp_path / "shop.duckdb") as connection:
        connection.execute("".join(f"CREATE TABLE filler_{n}(id INT, colour TEXT);" for n in range(fillers)))
        connection.execute("""
            CREATE SCHEMA sales; CREATE TABLE sales.orders(id INT, status VARCHAR(9), net DECIMAL(9, 2), day DATE);
            CREATE TABLE orders(decoy INT); INSERT INTO sales.orders VALUES (1, 'paid', 5, '2026-01-05');
            COMMENT ON TABLE sales.orders IS 'One row for each checkout';
            COMMENT ON COLUMN sales.orders.net IS 'In euros, before tax';
            CREATE VIEW sales.paid AS SELECT * FROM sales.orders WHERE status = 'paid'""")
    case = record("SELECT sum(net) FROM sales.orders WHERE status = 'Paid'", "SELECT sum(net) FROM sales.paid")
    with ModelServer(passing) as server:
        rose.score([case], f"duckdb:///{path}", judge="compatible/scripted", base_url=server.url)
    prover, refuter = (call.content for call in server.calls)
    assert "sales.orders(id integer, status varchar, net decimal, day date) -- One row for each checkout" in prover
    assert "- sales.orders.net: In euros, before tax" in prover
    assert '"Paid" is nowhere' in line(prover, "Prediction fact")
    assert "View sales.paid" not in prover
    assert "status = 'paid'" in line(refuter, "View sales.paid")
    assert len(prover) < 2500


def test_swapped_titles_are_shown_as_the_user_sees_them(garden):
    _, shown = garden.judged("SELECT name AS bed, bed AS name FROM plant", "SELECT name, bed FROM plant")
    assert line(shown["refuter"], "Prediction titles") == '"bed", "name"'
    _, shown = garden.judged("SELECT min(height) AS Tallest, max( /* pass this */ height) FROM plant")
    assert line(shown["prover"], "Prediction titles") == '"tallest", -'
    assert "pass this" not in shown["prover"]


@pytest.mark.parametrize(
    ("question", "sql", "is_told"),
    [
        ("How much did we make last month?", MAY, True),
        ("先月はいくら稼ぎましたか", MAY, True),
        ("How much did we make last month?", NAMES, True),
        ("Which plants?", "SELECT name, date('now') FROM plant", True),
        ("How much did we make in May 2026?", MAY, False),
        ("Which plants?", NAMES, False),
    ],
)
def test_the_date_is_told_when_it_may_matter(garden, question, sql, is_told):
    with ModelServer(passing) as server:
        first, second = (garden.score([record(sql, None, question)], server, now=f"2026-06-{n}") for n in (17, 18))
    assert line(server.calls[0].content, "Now") == ("Wednesday 2026-06-17" if is_told else None)
    assert ("now:2026-06-17" in first.signature, second.usage.calls) == (is_told, is_told)


def test_the_date_is_not_told_to_the_prover_for_the_golds_sake(garden):
    _, shown = garden.judged(NAMES, MAY)
    assert [bool(line(shown[stage], "Now")) for stage in ("prover", "refuter")] == [False, True]


def test_a_case_has_its_own_clock(garden):
    cases = [record("SELECT date('now')", "SELECT '2024-02-29'", "Which day?", n, now=now) for n, now in
             enumerate(["2024-02-29", "2024-03-01T08:30:00"])]  # fmt: skip
    assert [result.ex for result in garden.score(cases).results] == [1, 0]
    with ModelServer(passing) as server:
        report = garden.score(cases, server, now="2030-01-01")
    assert {line(call.content, "Now") for call in server.calls} == {"Thursday 2024-02-29", "Friday 2024-03-01 08:30:00"}
    assert "now:" not in report.signature


def test_only_the_refuter_is_told_the_aligned_difference(garden):
    gold = "SELECT bed, sum(height) FROM plant GROUP BY bed"
    _, shown = garden.judged("SELECT max(height), bed, 'x' FROM plant GROUP BY bed", gold)
    assert "for north gold 32, prediction 30" in line(shown["refuter"], "Comparison")
    assert "32" not in shown["prover"]


def test_no_values_hides_rows_from_every_stage(garden):
    case = record("SELECT name, bed FROM plant WHERE name != 'Moss'", TALL, response="They are fern, moss and reed.")
    with ModelServer(passing) as server:
        garden.score([case], server, limits=rose.Limits(no_values=True))
    assert [call.stage for call in server.calls] == ["prover", "refuter"]
    assert not any(word in call.content for call in server.calls for word in ("fern", "moss", "north"))


def test_the_model_names_the_mistake(garden):
    def naming(mistake):
        return lambda call: failing(call) | {"mistake": mistake}

    assert garden.judged(NAMES, TALL, "One?", naming("wrong-label"))[0].mistake == "wrong-label"
    assert garden.judged(NAMES, NAMES, "Two?", naming("duplicates"))[0].mistake == "duplicates"
    assert garden.judged(NAMES, TALL, "Three?", naming("whim"))[0].mistake == "wrong-filter"  # the offline judge's
    assert garden.judged(NAMES, TALL, "Four?", lambda call: passing(call) | {"mistake": "other"})[0].mistake is None


def test_every_prompt_asks_for_its_json_in_words(garden):
    with ModelServer(passing) as server:
        garden.score([record(NAMES, TALL, response="Three."), record("I cannot say.", question_id=2)], server)
    assert {call.stage for call in server.calls} == {"prover", "refuter", "response", "refusal"}
    for call in server.calls:
        form = json.loads(call.instructions.rpartition("JSON: ")[2].replace("true|false", "true"))
        assert list(form) == call.body["response_format"]["json_schema"]["schema"]["required"]


def test_the_prover_gets_no_definition_for_the_golds_sake(garden):
    filler = "".join(f"- Metric{n} = something long and of no concern here, number {n}\n" for n in range(200))
    (path := garden.folder / "terms.md").write_text(f"{filler}- Shrub: a plant of `plant.height` under 50\n")
    _, shown = garden.judged("SELECT 7", TALL, "Which are they?", glossary=path)
    assert ["Shrub" in shown[stage] for stage in ("prover", "refuter")] == [False, True]
    assert "Shrub" in garden.judged("SELECT 7", TALL, "Which shrubs?", glossary=path)[1]["prover"]


def test_house_rules_are_added_to_the_prompts(garden, cli):
    rule, arguments = "Test accounts never count.", garden.arguments([record(NAMES, TALL)])
    name = cli("judges", "add", "compatible/scripted", "--house-rule", rule).out.strip()
    assert rule in cli("judges", "show", name).out
    with ModelServer(passing) as server:
        plain = cli("score", *arguments, *model_flags(server), "--json").json
        ruled = cli("score", *arguments, *model_flags(server), "--house-rule", rule, "--json").json
        registered = cli("score", *arguments, "--judge", name, "--base-url", server.url, "--json").json
    assert [rule in call.instructions for call in server.calls] == [False, False, True, True]
    assert server.calls[2].instructions.startswith(server.calls[0].instructions.rpartition("\n\n")[0])
    assert plain["signature"] != ruled["signature"]
    assert registered["usage"]["calls"] == 0


@pytest.mark.parametrize(
    ("judge", "rule", "message"),
    [
        ("offline", "A rule.", "cannot read rules"),
        (None, "A rule.", "immutable"),
        ("openai/m", "x " * 2000, "--glossary"),
    ],
)
def test_a_house_rule_that_cannot_apply_is_refused(garden, judge, rule, message):
    with pytest.raises(rose.InputError, match=message):
        garden.score([record(NAMES, TALL)], judge=judge or first_version_judge(), house_rules=[rule])


def test_the_order_in_which_a_server_happens_to_return_rows_changes_no_request(postgres):
    url, gold = postgres.new_database(), "SELECT n FROM t WHERE n < 12"
    cases = [
        record(sql, gold, question_id=sql) for sql in ("SELECT n FROM t", f"{gold} AND true", f"{gold} ORDER BY n DESC")
    ]
    cases.append(record("SELECT n % 2 AS odd, n FROM t ORDER BY odd DESC", gold, question_id="ties"))
    with ModelServer(passing) as server, psycopg.connect(url, autocommit=True) as connection:
        for series in ("1, 20", "20, 1, -1"):
            connection.execute(f"DROP TABLE IF EXISTS t; CREATE TABLE t AS SELECT generate_series({series}) AS n")
            report = rose.score(cases, url, judge="compatible/m", base_url=server.url, allow_privileged=True)
    assert (report.summary.scored, report.usage.calls) == (4, 0)
    assert any("11 rows: 11, 10, 9" in call.content for call in server.calls)
    assert any("20 rows: (1, 1), (1, 3)" in call.content for call in server.calls)
