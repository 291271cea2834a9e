"""The manual's examples run, its links lead somewhere, and it names every flag."""

import argparse
import re
import shlex
from pathlib import Path

import pytest

from rose_api.cli.parser import build_parser

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"^ *```(console|python)\n(.*?)^ *```", re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [p for p in PAGES if EXAMPLE.search(p.read_text())], ids=lambda page: page.name)
def test_examples_run(page, cli, tmp_path, monkeypatch):
    """A command must exit with 0, or with the code in its comment, as in `# exits 3`."""
    monkeypatch.chdir(tmp_path)
    assert cli("demo", "example").code == 0
    names = {}
    for language, block in EXAMPLE.findall(page.read_text()):
        if language == "python":
            exec(block, names)
            continue
        for line in re.findall(r"^ *\$ rose (.*)", block.replace("\\\n", ""), re.MULTILINE):
            command, _, saved = line.partition(" > ")
            run = cli(*shlex.split(command, comments=True))
            assert run.code == int((re.findall(r"# exits (\d)", line) or [0])[0]), (line, run.err)
            if saved:
                Path(saved.split()[0]).write_text(run.out)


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
