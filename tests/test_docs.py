"""The manual's examples run, its links lead somewhere, and it names every flag."""

import argparse
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import openpyxl
import pytest

from rose_api.cli.parser import build_parser
from support.deployment import ADMIN_KEY, Deployment
from support.servers import program

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"^ *```(console|python|toml(?=\n# rose.toml))\n(.*?)^ *```", re.DOTALL | re.MULTILINE)
LIVE = re.compile(r"^```(shell|py)\n(.*?)^```", re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [p for p in PAGES if EXAMPLE.search(p.read_text())], ids=lambda page: page.name)
def test_examples_run(page, cli, tmp_path, monkeypatch):
    """A command must exit with 0, or with the code in its comment, as in `# exits 3`."""
    monkeypatch.chdir(tmp_path)
    assert cli("demo", "example").code == 0
    names = {}
    for language, block in EXAMPLE.findall(page.read_text()):
        if language == "toml":
            Path("rose.toml").write_text(block)
        if language == "python":
            exec(block, names)
            continue
        for folder in re.findall(r"^ *\$ cd (examples/.*)", block, re.MULTILINE):
            left_by_a_reader = shutil.ignore_patterns("rulings.jsonl")
            monkeypatch.chdir(shutil.copytree(ROOT / folder, tmp_path / folder, ignore=left_by_a_reader))
        for line in re.findall(r"^ *\$ rose (.*)", block.replace("\\\n", ""), re.MULTILINE):
            command, _, saved = line.partition(" > ")
            run = cli(*shlex.split(command, comments=True))
            assert run.code == int((re.findall(r"# exits (\d)", line) or [0])[0]), (line, run.err)
            if saved:
                Path(saved.split()[0]).write_text(run.out)


@pytest.mark.parametrize("page", [p for p in PAGES if LIVE.search(p.read_text())], ids=lambda page: page.name)
def test_examples_run_against_a_service(page, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ROSE_API_KEY", ADMIN_KEY)
    tools = [Path(sys.executable).parent, *(Path(program(name)).parent for name in ("curl", "jq"))]
    monkeypatch.setenv("PATH", os.pathsep.join([*map(str, tools), os.environ["PATH"]]))
    cli("demo", "example")
    (function,) = re.findall(r"^rose_api\(\).*\n", (ROOT / "docs/service.md").read_text(), re.MULTILINE)
    with Deployment(tmp_path, "--databases", "example/databases") as service:
        for language, block in LIVE.findall(page.read_text()):
            here = (function * (language == "shell") + block).replace("http://127.0.0.1:8000", service.url)
            command = ["bash", "-euo", "pipefail"] if language == "shell" else [sys.executable]
            run = subprocess.run([*command, "-c", here], capture_output=True, text=True)
            assert run.returncode == 0, (block, run.stdout, run.stderr)


def test_the_readme_goes_from_parquet_and_a_spreadsheet_to_a_verdict(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("warehouse").mkdir()
    duckdb.sql("SELECT * FROM (VALUES ('north', 5), ('south', 7)) t(region, net)").write_parquet(
        "warehouse/orders.parquet"
    )
    book, gold = openpyxl.Workbook(), "SELECT sum(net) FROM orders"
    book.active.append(["question", "gold_sql", "Assistant SQL"])
    book.active.append(["What did we take?", gold, "SELECT sum(o.net) AS takings FROM orders o"])
    book.active.append(["What did we take in all?", gold, "SELECT max(net) FROM orders"])
    book.save("questions.xlsx")
    (command,) = re.findall(r"^rose (score questions.xlsx.*)", PAGES[0].read_text(), re.MULTILINE)
    run = cli(*shlex.split(command))
    assert (run.code, "ROSE 50.00" in run.out, run.err) == (0, True, "")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def flags(parser):
    for action in parser._actions:
        yield from action.option_strings
        if isinstance(action, argparse._SubParsersAction):
            for command in action.choices.values():
                yield from flags(command)


def test_every_flag_is_in_the_manual():
    documented = set(re.findall(r"--[a-z-]+|(?<=[ `])-k\b", " ".join(page.read_text() for page in PAGES)))
    assert set(flags(build_parser())) - documented == {"-h", "--help", "--version"} - documented
