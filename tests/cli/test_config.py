"""rose.toml."""

import json
from pathlib import Path

import pytest

import rose
from rose_api.cli.config import flags_of
from rose_api.cli.parser import build_parser
from rose_api.cli.project import project_keywords
from support.model_server import ModelServer
from support.scenes import passing, record

NAMES, BEDS = "SELECT name FROM plant", "SELECT bed FROM plant"
MODEL = """
judge = "compatible/one"
base-url = "http://localhost:9/v1"
price = [1, 2.5]
house-rules = ["Weeds never count."]
save-rulings = "saved.jsonl"
[param]
temperature = 0
max_output_tokens = 50
"""


@pytest.fixture
def project(garden, monkeypatch):
    """Writes the file, in a folder that has a database and two cases, of which one passes."""
    garden.write([record(NAMES, NAMES), record(BEDS, NAMES, "Name the plants.", 2)])
    monkeypatch.chdir(garden.folder)
    return lambda text: (garden.folder / "rose.toml").write_text(text)


def parsed(*arguments):
    return build_parser().parse_args(arguments)


def test_a_gate_a_ruling_and_a_pass_need_no_flags(project, cli):
    project('databases = "databases"\nrulings = "rulings.jsonl"\nfail_under = 90')
    first = cli("score", "cases.json", "--json")
    assert first.code == 1
    assert "Using rose.toml: databases, rulings, fail-under. There are no rulings yet" in first.err
    Path("run.json").write_text(first.out)
    assert cli("rule", "run.json", "2", "pass").code == 0
    assert cli("score", "cases.json").code == 0
    assert cli("score", "cases.json", "--unset", "rulings").code == 1
    assert cli("score", "cases.json", "--unset", "rulings", "--fail-under", "0").code == 0
    assert "no such file" in cli("score", "cases.json", "--rulings", "typo.jsonl").err
    assert "--databases DIR is required" in cli("score", "cases.json", "--no-config").err


def test_it_is_found_from_below_only_within_a_repository(project, cli, garden, monkeypatch):
    project('databases = "databases"\ndataset = "cases.json"\n[score]\nmarkdown = "out.md"')
    (below := garden.folder / "a" / "b").mkdir(parents=True)
    monkeypatch.chdir(below)
    assert cli("score", "../../cases.json").code == 2
    assert cli("score", "../../cases.json", "--config", "../../rose.toml").code == 0
    (garden.folder / ".git").mkdir()
    assert "Using ../../rose.toml" in cli("score", "../../cases.json").err
    assert "ROSE 50.00" in (garden.folder / "out.md").read_text()
    assert len(cli("audit", "--json").json["results"]) == 2


def test_rose_run_alone_asks_a_sample_and_saves_what_passed(project, cli, garden, monkeypatch):
    project('databases = "databases"\n[run]\ndataset = "cases.json"\nsystem = "names_only:answer"\nsample = 1')
    Path("names_only.py").write_text(f"def answer(case): return {NAMES!r}")
    (garden.folder / ".git").mkdir()
    monkeypatch.chdir(garden.databases)
    run = cli("run", "--json", "--save-dataset", "../made.json")
    assert (run.code, run.json["summary"]["cases"], run.json["sample"]["drawn_from"]) == (0, 1, 2)
    assert [each["gold_sql"] for each in json.loads(Path("../made.json").read_text())] == [NAMES]


def test_a_required_flag_is_still_required_where_the_file_lacks_it(project, cli):
    project("show = 3")
    assert "required: dataset, --databases" in cli("audit").err


def test_flags_override_values_lists_tables_and_switches(project):
    project('timeout = 5\nno-values = true\nalso = ["spider"]\n[fields]\nnow = "at"\nquestion = "q"\n[score]\nshow = 2')
    plain = parsed("score", "x")
    assert (plain.timeout_seconds, plain.no_values, plain.also, plain.show) == (5, True, ["spider"], 2)
    given = parsed("score", "x", "--timeout", "30", "--unset", "no-values", "--also", "soft-f1", "--field", "now=ts")
    assert (given.timeout_seconds, given.no_values, given.also) == (30, False, ["soft-f1"])
    assert given.field == ["question=q", "now=ts"]
    assert parsed("audit", "x", "--databases", "y").show == 10


def test_another_judge_inherits_nothing_of_the_files_judge(project):
    def judge(*flags):
        found = parsed("score", "x", *flags)
        return dict(found.param), found.base_url, found.price, found.house_rules, found.save_rulings

    project(MODEL)
    rules, saved = ["Weeds never count."], Path("saved.jsonl")
    own = {"temperature": 0, "max_output_tokens": 50}, "http://localhost:9/v1", (1, 2.5), rules, saved
    assert judge() == judge("--judge", "compatible/one") == own
    assert judge("--param", "temperature=1")[0] == {"temperature": 1, "max_output_tokens": 50}
    assert judge("--judge", "openai/two") == ({}, None, None, rules, saved)
    assert judge("--judge", "offline") == judge("--unset", "judge") == ({}, None, None, [], None)
    project(MODEL + '[score]\njudge = "openai/two"')
    assert judge() == ({}, None, None, rules, saved)
    assert judge("--judge", "compatible/one") == own


def test_another_source_of_rows_displaces_the_files(project):
    project('databases = "databases"')
    assert parsed("score", "x", "--no-execute").databases is None
    assert parsed("validate", "x", "--verdicts", "y").databases is None
    project('no-execute = true\ndialect = "oracle"')
    given = parsed("score", "x", "--databases", "y")
    assert (given.no_execute, given.dialect) == (False, None)


def test_the_model_gets_the_files_parameters_and_rules(project, cli):
    with ModelServer(passing) as server:
        project('databases = "databases"' + MODEL.replace("http://localhost:9/v1", server.url))
        run = cli("score", "cases.json")
    assert "ROSE 100.00" in run.out, run.err
    assert {(call.body["temperature"], "Weeds never count." in call.instructions) for call in server.calls} == {
        (0, True)
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('database = "x"', "rose.toml: unknown key 'database'. Is databases meant?"),
        ("[scores]\nshow = 1", "unknown key 'scores'. Is score meant?"),
        ("[audit]\nfail-under = 1", "unknown key 'audit.fail-under'"),
        ("[demo]\njson = true", "unknown key 'demo'"),
        ("fail-under = 1\nfail_under = 2", "fail-under is set twice"),
        ('fail-under = "90"', "rose.toml, fail-under: must be a number"),
        ("fail-under = 0.9", "write 90"),
        ("[compare]\nmax-regressions = -1", "compare.max-regressions: '-1' is not a whole number"),
        ("concurrency = true", "concurrency: must be a whole number"),
        ('no-values = "false"', "no-values: must be true or false"),
        ("judge = 4", "judge: must be text"),
        ('judge = ""', "judge: is empty"),
        ('house-rule = "One rule."', "house-rule: must be a list"),
        ('also = ["bird"]', "'bird' is none of"),
        ('now = "June"', "now: 'June' is not a date"),
        ('field = ["a=b"]', "field: must be a table"),
        ('[field]\nnow = "at"\njudge = "offline"', "field: 'judge' is no field of a case"),
        ('now = {env = "HOME"}', "now: must be a date"),
        ("judge = offline", "this is not TOML: Invalid value (at "),
    ],
)
def test_a_mistake_is_refused(project, cli, text, message):
    project(text)
    run = cli("score", "cases.json", "--databases", "databases")
    assert (run.code, run.out) == (2, "")
    assert message in run.err


@pytest.mark.parametrize(
    "text",
    [
        'api_key = "hunter2"',
        'OPENAI_API_KEY = "hunter2"',
        '[headers]\nX-Gateway = "hunter2"',
        '[param.extra_headers]\nX-Gateway = "hunter2"',
        '[audit]\ndatabases = "postgresql://reader:hunter2@localhost/shop"',
        'databases = "postgresql://localhost/shop?pass%77ord=hunter2"',
        'databases = "databricks://localhost/shop?access_token=hunter2"',
        'base-url = "http://hunter2@localhost/v1"',
        'judge = "sk-hunter2hunter2hunter2hunter2"',
    ],
)
def test_a_secret_is_refused_and_not_quoted(project, cli, text):
    project(text)
    run = cli("score", "cases.json", "--databases", "databases", "--config", "rose.toml")
    assert (run.code, "must hold no secret" in run.err, "hunter2" in run.err) == (2, True, False)


def test_a_url_comes_from_the_environment_only_when_it_is_needed(project, cli, monkeypatch):
    project('databases = { env = "WAREHOUSE" }')
    assert "the variable WAREHOUSE is not set" in cli("score", "cases.json").err
    assert cli("score", "cases.json", "--databases", "databases").code == 0
    monkeypatch.setenv("WAREHOUSE", "hunter2")
    assert cli("score", "cases.json").err.startswith("rose: rose.toml, databases: the variable WAREHOUSE holds no URL.")
    monkeypatch.setenv("WAREHOUSE", url := "postgresql://reader:hunter2@db.example/shop")
    given = parsed("score", "x")
    assert (given.databases, given.config_note) == (url, "Using rose.toml: databases.")


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("base-url", "https://gateway.example/v1"),
        ("base-url", "http://localhost.example/v1"),
        ("server", "https://rose.example"),
        ("databases", "postgresql://reader@db.example/shop"),
        ("databases", "postgresql://localhost/shop?host=db.example"),
        ("markdown", "../notes.md"),
        ("junit", ".git/config"),
        ("allow-privileged", True),
    ],
)
def test_only_a_file_that_the_user_names_may_reach_beyond_the_project(project, monkeypatch, key, value):
    """Only parsed, so nothing is sent or written."""
    project(f"{key} = {json.dumps(value)}")
    with pytest.raises(rose.InputError, match=rf"rose.toml, {key}: .* add --config rose.toml"):
        parsed("score", "x")
    assert not parsed("score", "x", "--unset", key).config_note
    assert str(getattr(parsed("score", "x", "--config", "rose.toml"), key.replace("-", "_"))) == str(value)
    monkeypatch.setenv("ROSE_CONFIG", "rose.toml")
    assert key in parsed("score", "x").config_note


def test_the_demo_help_and_python_ignore_the_file(project, cli, garden):
    project("not toml")
    assert [cli(*each).code for each in (["demo"], ["score", "--help"], ["judges", "list"])] == [0, 0, 0]
    assert rose.score("cases.json", garden.databases).summary.rose == 50


def test_python_can_ask_for_the_files_keywords(project):
    assert project_keywords() == ({}, "")
    project(
        'databases = "databases"\ntimeout = 5\nnow = 2025-06-30\nrulings = "none.jsonl"\nfield.question = "question"'
    )
    keywords, note = project_keywords(["--judge", "offline"])
    assert set(keywords) == {"databases", "limits", "now", "field", "judge"}
    report = rose.score("cases.json", **keywords)
    assert ("timeout:5" in report.signature, report.now.month, note[:15]) == (True, 6, "Using rose.toml")


def test_every_flag_with_a_default_can_be_written_down(project):
    (commands,) = (action.choices for action in build_parser()._actions if action.dest == "command")
    for name, command in commands["score"].configured.items():
        defaults = {key: flag.default for key, flag in flags_of(command).items() if flag.default not in (None, "", [])}
        project(f"[{name}]\n" + "\n".join(f"{key} = {json.dumps(value)}" for key, value in defaults.items()))
        found = build_parser(lenient=True).parse_args([name])
        assert {key: getattr(found, flags_of(command)[key].dest) for key in defaults} == defaults
