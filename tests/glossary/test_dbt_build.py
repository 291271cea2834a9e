"""A real dbt-duckdb project gives its metric's definition to the judge. ROSE_TEST_DBT names the dbt program."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from rose.formats.glossary import read_glossary

pytestmark = pytest.mark.extended

DBT = os.environ.get("ROSE_TEST_DBT", "dbt")
CASE = {
    "question_id": 1,
    "db_id": "nursery",
    "question": "What were our takings in March 2024?",
    "predicted_sql": "SELECT SUM(amount) FROM main_sales.orders WHERE strftime(ordered_on, '%Y-%m') = '2024-03'",
}
OTHER_MODELS = 60  # so that the glossary must be cut


def dbt(project, *arguments):
    command = [DBT, *arguments, "--profiles-dir", ".", "--no-send-anonymous-usage-stats"]
    environment = {"PATH": os.environ["PATH"], "HOME": str(project), "DO_NOT_TRACK": "1"}
    done = subprocess.run(command, cwd=project, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = shutil.copytree(Path(__file__).parent / "nursery", tmp_path_factory.mktemp("dbt") / "nursery")
    schema = folder / "models/marts/schema.yml"
    others = ""
    for n in range(OTHER_MODELS):
        (folder / f"models/glasshouse_{n}.sql").write_text("select 1 as celsius")
        others += f"  - name: glasshouse_{n}\n    description: Hourly readings of thermometer {n}, kept a year.\n"
    schema.write_text(schema.read_text().replace("\nmodels:\n", f"\nmodels:\n{others}", 1))
    dbt(folder, "build")
    return folder


@pytest.fixture
def prompt(project, cli, tmp_path):
    def request(*flags):
        (tmp_path / "databases").mkdir(exist_ok=True)
        shutil.copy(project / "nursery.duckdb", tmp_path / "databases")
        (cases := tmp_path / "cases.json").write_text(json.dumps([CASE]))
        batch = tmp_path / "requests.jsonl"
        run = cli(
            "score", cases, "--databases", tmp_path / "databases", "--judge", "openai/x", "--batch-out", batch, *flags
        )
        assert run.code == 3, run.err
        (line,) = batch.read_text().splitlines()
        return "\n".join(message["content"] for message in json.loads(line)["body"]["messages"])

    return request


@pytest.mark.parametrize(
    ("glossary", "table"),
    [("target/manifest.json", "main_sales.orders"), ("models/marts/schema.yml", "orders"), (".", "orders")],
)
def test_the_judge_is_given_the_metric_that_the_sql_ignores(project, prompt, glossary, table):
    text = prompt("--glossary", project / glossary)
    assert f"Metric net_revenue (Takings) = SUM(amount - refunded) FROM {table} WHERE status = 'delivered'" in text
    assert "What delivered orders brought in, after refunds." in text
    assert f"{table}.status: Where the order stands. - `delivered`: the customer has the plants" in text
    assert "700" in text  # the query ran on the database that dbt built
    assert "thermometer" not in text


def test_without_the_glossary_the_judge_does_not_know_it(prompt):
    assert "net_revenue" not in prompt()


def test_the_manifest_and_the_yaml_say_the_same_but_for_schemas(project):
    from_manifest = (each.text for each in read_glossary(project / "target/manifest.json").definitions)
    unqualified = {text.replace("main_sales.", "").replace("main.", "") for text in from_manifest}
    assert unqualified == {each.text for each in read_glossary(project).definitions}


def test_parsing_again_elsewhere_keeps_the_digest(project, tmp_path):
    copy = shutil.copytree(project, tmp_path / "elsewhere", ignore=shutil.ignore_patterns("target"))
    dbt(copy, "parse")
    assert read_glossary(copy / "target").digest == read_glossary(project / "target").digest
