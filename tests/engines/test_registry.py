"""An engine is one file, and no other file asks which engine it has."""

import ast
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

import rose
from rose.engines import REGISTRY, dialects, engine_names
from rose.execution.sources import open_source
from rose.runs.processes import WORTH_PROCESSES
from support.model_server import ModelServer
from support.scenes import PLANTS, passing, record

ROOT = Path(__file__).parents[2]
NORTH = "SELECT name FROM plant WHERE bed = 'north'"


@pytest.fixture
def toy(tmp_path):
    """The URL of a toy database. The engine is registered only while the test runs."""
    sys.modules.pop("support.toy_engine", None)
    import_module("support.toy_engine")
    (tmp_path / "garden.sql").write_text(PLANTS)
    yield f"toy:///{tmp_path}/garden.sql"
    del REGISTRY["toy"]


@pytest.mark.parametrize("copies", [1, WORTH_PROCESSES // 4], ids=["in threads", "in processes"])
def test_a_toy_engine_scores_cases(toy, copies):
    scores = {
        "```toy\nSELECT name # one; not two\nFROM plant WHERE 'north' = bed```": 1,
        "SELECT name FROM plant WHERE bed = 'south'": 0,
        "SELECT nothing_here FROM plant": 0,
        "VALUES ('fern'), ('moss')": 0,  # the right rows, from a statement that this engine does not permit
    }
    cases = [record(sql, NORTH, "Which plants are in the north bed?", n) for n, sql in enumerate([*scores] * copies)]
    assert [result.score for result in rose.score(cases, toy).results] == [*scores.values()] * copies


def test_a_model_is_told_of_the_toy_engine_and_its_facts(toy):
    calls = []
    with ModelServer(lambda call: calls.append(call) or passing(call)) as server:
        rose.score([record(NORTH.replace("north", "North"), NORTH)], toy, judge="compatible/m", base_url=server.url)
    assert "Schema (toy):" in calls[0].content
    assert '"North" is nowhere in plant.bed' in calls[0].content


def test_messages_list_the_registered_engines(toy):
    assert engine_names()[0] == "SQLite" and engine_names(by_url=True) == engine_names()[1:]
    assert "ToyDB" in engine_names()
    with pytest.raises(rose.InputError, match=r"postgresql://reader@host/shop.*toy:///shop\.sql"):
        rose.score([record(NORTH, NORTH)], "unknown:///garden")


def test_a_file_in_the_package_is_found_and_no_large_library_is_loaded(tmp_path):
    (tmp_path / "toy.py").write_text((ROOT / "tests/support/toy_engine.py").read_text())
    script = f"""import sys, rose.engines
rose.engines.__path__.append({str(tmp_path)!r})
assert "ToyDB" in rose.engines.engine_names()
assert not {{"sqlglot", "sqlalchemy", "psycopg", "pymysql", "duckdb"}} & sys.modules.keys()"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_missing_driver_library_names_the_extra(tmp_path, monkeypatch):
    (tmp_path / "duckdb.py").write_text("raise ModuleNotFoundError(name='duckdb')")
    monkeypatch.syspath_prepend(tmp_path)
    source = open_source(f"duckdb:///{tmp_path}/garden.duckdb")
    with source, pytest.raises(rose.RoseError, match=r"duckdb is not installed\. Install ROSE's `duckdb` extra"):
        source.open("garden")


def singled_out(source):
    """The lines that hold an engine's name as a string of its own, or compare a dialect with something."""
    names = {name.lower() for d in dialects() for name in (d.name, d.title, d.grammar, *d.schemes)}
    identities = ("dialect", "dialect.name", "dialect.title", "dialect.grammar")
    lines = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and node.value.lower() in names:
            lines.add(node.lineno)
        elif isinstance(node, ast.Compare):
            operands = [ast.unparse(operand) for operand in (node.left, *node.comparators)]
            if "None" not in operands and any(operand.endswith(identities) for operand in operands):
                lines.add(node.lineno)
    return sorted(lines)


@pytest.mark.parametrize("source", ["name != 'mysql'", "{'duckdb': 1}[name]", "query.dialect is SQLITE"])
def test_the_search_sees_each_way_to_single_out_an_engine(source):
    assert singled_out(source) == [1]


def test_no_engine_is_singled_out_beyond_its_module():
    exempt = (ROOT / "rose/engines", ROOT / "rose/store")  # the store's own database is not one that is judged
    files = [path for folder in ("rose", "api/rose_api") for path in (ROOT / folder).rglob("*.py")]
    assert len(files) > 100
    found = {path: singled_out(path.read_text()) for path in files if not any(map(path.is_relative_to, exempt))}
    assert {path: lines for path, lines in found.items() if lines} == {}
