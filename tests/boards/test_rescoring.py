"""`rose compare --databases` scores a baseline's predictions again."""

import json
import shutil

import psycopg
import pytest

from support.model_server import ModelServer
from support.scenes import PLANTS, model_flags, passing, record

TALL, LUCKY = "SELECT name FROM plant WHERE height > 50", "SELECT name FROM plant WHERE id = 3"
ALSO_TALL, WRONG = "SELECT name FROM plant WHERE 50 < height", "SELECT bed FROM plant"
NEW_ROW = "INSERT INTO plant VALUES (4, 'oak', 'east', 900)"


def cases(*predictions, gold=TALL):
    return [record(sql, gold, f"Which plants are tall? ({n})", n) for n, sql in enumerate(predictions)]


class Team:
    def __init__(self, cli, garden):
        self.cli, self.garden, self.databases = cli, garden, garden.databases
        self.old, self.new = garden.folder / "baseline.json", garden.folder / "run.json"

    def _score(self, records, *flags):
        return self.cli("score", self.garden.write(records), "--databases", self.databases, "--json", *flags)

    def baseline(self, records, *flags):
        self._score(records, "--save-baseline", self.old, *flags)

    def run(self, records, *flags):
        self.new.write_text(self._score(records, *flags).out)

    def plain(self, *flags):
        return self.cli("compare", self.new, "--baseline", self.old, "--max-regressions", 0, *flags)

    def compare(self, *flags):
        return self.plain("--databases", self.databases, *flags)


@pytest.fixture
def team(cli, garden):
    return Team(cli, garden)


def ids(run, kind):
    return [change["question_id"] for change in run.json[kind]]


def test_only_what_the_system_changed_counts_once_the_data_has_grown(team, garden):
    team.baseline(cases(TALL, LUCKY, WRONG, LUCKY, TALL))
    garden.execute(NEW_ROW)
    team.run(cases(WRONG, LUCKY, TALL, WRONG, ALSO_TALL))
    refused = team.plain()
    assert (refused.code, "Add --databases" in refused.err) == (2, True)
    run = team.compare("--json")
    assert (run.code, ids(run, "broken"), ids(run, "fixed"), run.json["baseline_rose"]) == (1, [0], [2], 40)
    assert run.json["rescored"] == {"rose_before": 80, "now_failing": [1, 3], "now_passing": [], "kept": []}
    said = team.compare("--markdown", garden.folder / "out.md").out
    assert all("It had scored 80.00 before" in text for text in (said, (garden.folder / "out.md").read_text()))


def test_questions_are_paired_by_their_words_and_judged_by_todays_gold(team):
    def numbered(*rows):
        return [record(sql, gold, question, n) for n, (question, sql, gold) in enumerate(rows)]

    team.baseline(numbered(("Gone?", TALL, TALL), ("Tall?", ALSO_TALL, WRONG), ("Beds?", WRONG, WRONG)))
    team.run(numbered(("Tall?", WRONG, TALL), ("Beds?", WRONG, WRONG), ("New?", WRONG, TALL), ("Also?", TALL, TALL)))
    run = team.compare("--json")
    assert (ids(run, "broken"), run.json["left_out"], run.json["removed"]) == ([0], 2, 1)
    assert run.json["rescored"]["now_passing"] == [0]


def test_a_repeated_question_is_told_apart_by_its_id(team):
    team.baseline([record(sql, TALL, "Tall?", n) for n, sql in enumerate([TALL, WRONG])])
    team.run([record(WRONG, TALL, "Tall?", 1)])
    assert team.compare().code == 0


def test_a_renamed_column_neither_hides_a_regression_nor_makes_a_fix(team, garden):
    team.baseline(cases(TALL, TALL, TALL))
    garden.execute("ALTER TABLE plant RENAME height TO cm")
    renamed = TALL.replace("height", "cm")
    team.run(cases(renamed, WRONG, TALL, gold=renamed))
    run = team.compare("--json")
    assert (ids(run, "broken"), ids(run, "fixed"), run.json["rescored"]["kept"]) == ([1, 2], [], [0, 1, 2])


def test_both_are_scored_again_if_the_data_has_moved_since_the_run(team, garden):
    team.baseline(cases(TALL))
    team.run(cases(LUCKY))
    assert team.compare().code == 0
    garden.execute(NEW_ROW)
    run = team.compare()
    assert (run.code, "not as they were for the run" in run.err) == (1, True)


def test_another_database_decides_nothing(team, garden):
    team.baseline(cases(TALL))
    team.run(cases(WRONG))
    garden.execute("ALTER TABLE plant RENAME TO tree")
    assert team.compare().code == 3


def test_a_server_whose_rows_have_changed(team, postgres):
    team.databases = url = postgres.new_database()
    with psycopg.connect(url) as connection:
        connection.execute(PLANTS)
    team.baseline(cases(LUCKY, TALL), "--allow-privileged")
    with psycopg.connect(url) as connection:
        connection.execute(NEW_ROW)
    team.run(cases(LUCKY, LUCKY), "--allow-privileged")
    run = team.compare("--allow-privileged", "--json")
    assert (ids(run, "broken"), run.json["rescored"]["now_failing"]) == ([1], [0])
    team.baseline(cases(LUCKY, TALL), "--allow-privileged")
    assert "rows may have changed between the two runs" in team.plain().err


def test_a_model_is_asked_only_about_predictions_that_differ(team, garden, home):
    with ModelServer(passing) as server:
        team.baseline(cases(TALL, TALL, TALL), *model_flags(server))
        team.run(cases(TALL, TALL, LUCKY), *model_flags(server))
        shutil.rmtree(home)
        flags = "--base-url", server.url, "--json"
        assert team.compare(*flags).json["usage"]["calls"] == 0  # nothing else has changed, so its scores stand
        garden.execute(NEW_ROW)
        team.run(cases(TALL, TALL, LUCKY), *model_flags(server))
        asked = len(server.calls)
        assert (team.compare(*flags, "--dry-run").json["estimate"]["most_calls"], len(server.calls)) == (1, asked)
        assert [team.compare(*flags).json["usage"]["calls"] for _ in range(2)] == [1, 0]


def test_a_judge_that_is_down_leaves_the_case_undecided(team, garden):
    team.baseline(cases(TALL))
    with ModelServer(passing) as server:
        team.run(cases(LUCKY), *model_flags(server))
    run = team.compare("--batch-out", garden.folder / "requests.jsonl")
    assert (run.code, "The baseline's prediction is unscored" in run.out, "Wrote 1 request" in run.err) == (
        3,
        True,
        True,
    )


def test_the_clock_and_the_limits_are_the_runs(team):
    year = "SELECT strftime('%Y', 'now')"
    team.baseline(cases(year, gold="SELECT '2020'"), "--now", "2019-01-01")
    team.run(cases(WRONG, gold="SELECT '2020'"), "--now", "2020-05-05", "--timeout", 7.5, "--max-rows", 9)
    assert ids(team.compare("--json"), "broken") == [0]
    for flags in (["--now", "2019-01-01"], ["--timeout", 3], ["--judge", "compatible/other"]):
        assert team.compare(*flags).code == 2


def test_the_runs_rulings_are_needed_and_used(team, cli, garden):
    rulings = garden.folder / "rulings.jsonl"
    team.baseline(cases(LUCKY))
    team.run(cases(LUCKY))
    cli("rule", team.new, 0, "fail", "--rulings", rulings, "--author", "ada")
    team.run(cases(WRONG), "--rulings", rulings)
    refused = team.compare()
    assert (refused.code, "the same --rulings" in refused.err) == (2, True)
    run = team.compare("--rulings", rulings, "--json")
    assert (run.code, run.json["rescored"]["now_failing"]) == (0, [0])


def test_golds_that_are_tables_come_from_the_dataset(team, garden):
    def tabled(sql):
        return [record(sql, None, gold_result={"columns": ["name"], "rows": [["reed"]]})]

    team.baseline(tabled(TALL))
    garden.execute("UPDATE plant SET height = 31 WHERE id = 1")
    team.run(tabled(WRONG))
    refused = team.compare()
    assert (refused.code, "--dataset" in refused.err) == (2, True)
    assert team.compare("--dataset", garden.folder / "cases.json").code == 1


def test_a_saved_baseline_holds_no_rows_and_is_the_same_each_time(team):
    records = [each | {"response": "It is the reed."} for each in cases(TALL, WRONG, "SELECT name FROM plant")]
    team.baseline(records)
    text = team.old.read_text()
    assert not any(value in text for value in ("reed", "fern", "north", str(team.databases)))
    assert [result["score"] for result in json.loads(text)["results"]] == [1, 0, 0]
    team.baseline(records)
    team.run(records)
    assert (team.old.read_text(), team.plain().code, team.compare().code) == (text, 0, 0)


def test_a_whole_report_serves_as_a_baseline(team, garden):
    team.run(cases(TALL))
    team.new.rename(team.old)
    garden.execute(NEW_ROW)
    team.run(cases(LUCKY))
    assert team.compare().code == 1


def test_the_baseline_is_judged_with_the_runs_glossary(team, garden):
    (glossary := garden.folder / "terms.md").write_text("- Tall: over fifty centimetres.\n")
    with ModelServer(passing) as server:
        team.baseline(cases(TALL), *model_flags(server))
        team.run(cases(LUCKY), *model_flags(server), "--glossary", glossary)
        asked, refused = len(server.calls), team.compare("--base-url", server.url)
        assert (refused.code, "the same --glossary" in refused.err, len(server.calls)) == (2, True, asked)
        assert team.compare("--base-url", server.url, "--glossary", glossary).code == 0
    assert ["over fifty centimetres" in call.content for call in server.calls[asked:]] == [True]


def test_an_old_response_is_not_set_against_todays_rows(team, garden):
    with ModelServer(passing) as server:
        team.baseline([each | {"response": "Only the reed."} for each in cases(TALL)], *model_flags(server))
        garden.execute(NEW_ROW)
        team.run([each | {"response": "Reed and oak."} for each in cases(ALSO_TALL)], *model_flags(server))
        asked = len(server.calls)
        assert team.compare("--base-url", server.url).code == 0
    assert server.calls[asked:] and not any(
        "Reed and oak" in c.content or "Only the" in c.content for c in server.calls[asked:]
    )


def test_recorded_rows_may_differ_from_day_to_day(team, cli, garden):
    def day(now, gold, *predicted):
        def table(names):
            return {"columns": ["name"], "rows": [[name] for name in names]}

        pairs = zip(cases(*[ALSO_TALL] * len(predicted)), predicted, strict=True)
        records = [each | {"gold_result": table(gold), "predicted_result": table(rows)} for each, rows in pairs]
        return cli("score", garden.write(records), "--no-execute", "--json", "--now", now, "--save-baseline", saved).out

    saved = garden.folder / "saved.json"
    day("2026-01-01", ["reed"], ["reed"], ["reed"])
    saved.rename(team.old)
    team.new.write_text(day("2026-02-01", ["reed", "oak"], ["oak", "reed"], ["fern"]))
    run = team.plain("--json")
    assert (run.code, ids(run, "broken"), run.err, "reed" in team.old.read_text()) == (1, [1], "", False)
    refused = team.compare()
    assert (refused.code, "Leave out --databases" in refused.err) == (2, True)
    team.new.write_text(day("2026-02-01", ["oak"], ["oak"]))
    assert (team.plain().code, team.plain("--common").code) == (2, 0)
    team.run(cases(TALL, WRONG))  # the baseline's SQL can be run, once there is a database
    assert ids(team.compare("--json"), "broken") == [1]


def test_an_export_in_a_folder_of_another_name(team, garden):
    for name, rows, save in (("may", "reed,90", team.baseline), ("june", "reed,90\noak,900", team.run)):
        team.databases = garden.folder / name
        team.databases.mkdir()
        (team.databases / "plant.csv").write_text(f"name,height\nfern,30\n{rows}\n")
        save(
            [{"question": "Tall?", "gold_sql": TALL, "predicted_sql": TALL if name == "may" else "FROM plant LIMIT 1"}]
        )
    assert ids(team.compare("--json"), "broken") == [0]
