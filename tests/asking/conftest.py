import json
import textwrap

import pytest

from support.scenes import record

GOLD = "SELECT name FROM plant"
HEAD = f"""
import os, sys, time
GOLD = {GOLD!r}
def note(case):
    with open("asked", "a") as file:
        print(case["question_id"], file=file)
"""


class Project:
    """A folder with questions, a database and a system, which is the current one."""

    gold = GOLD

    def __init__(self, garden, cli):
        self.garden, self.folder, self._cli = garden, garden.folder, cli
        self.questions(3)

    def questions(self, count, **fields):
        records = [record(None, GOLD, f"Which plants? ({number})", number, **fields) for number in range(count)]
        self.dataset = self.garden.write(records, "questions.json")

    def system(self, code, name="bot.py"):
        (self.folder / name).write_text(HEAD + textwrap.dedent(code))

    def arguments(self, *flags, system="bot:answer"):
        flags = "--system-concurrency", "1", *map(str, flags)
        return ["run", str(self.dataset), "--databases", str(self.garden.databases), "--system", system, *flags]

    def run(self, *flags, **system):
        return self._cli(*self.arguments(*flags, **system))

    def asked(self):
        """The ids since the last call."""
        file = self.folder / "asked"
        ids = list(map(json.loads, file.read_text().split())) if file.exists() else []
        file.unlink(missing_ok=True)
        return ids


@pytest.fixture
def project(garden, cli, monkeypatch):
    monkeypatch.chdir(garden.folder)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    return Project(garden, cli)
