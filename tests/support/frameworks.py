"""What the adapters' tests share: answers with known verdicts, and the manual's examples."""

import re
from pathlib import Path
from typing import NamedTuple

from support.model_server import Fault

PORTS, COUNT = "How many ports are there?", "SELECT count(*) FROM port"
DATABASES = "example/databases"


class Known(NamedTuple):
    question: str
    gold: str | None
    fields: dict
    output: str | dict
    score: int | None
    mistake: str | None = None


KNOWN = [
    Known(PORTS, COUNT, {"db_id": "ferries"}, "Here you are:\n```sql\nSELECT count(id) FROM port\n```\nEnjoy!", 1),
    Known("How many harbours?", COUNT, {}, "SELECT count(*) FROM harbour", 0, "invalid-sql"),
    Known("Count the ports.", COUNT, {}, {"sql": COUNT, "response": "There are 99 ports."}, 0, "wrong-response"),
    Known("Who is the oldest captain?", None, {"answerable": False}, "Sorry, I have no data on crews.", 1),
    Known("What year is it?", "SELECT '1999'", {"now": "1999-05-01"}, "SELECT strftime('%Y', 'now')", 1),
    Known("How many piers?", "SELECT count(*) FROM pier", {}, COUNT, None),
    Known("How many docks?", COUNT, {"db_id": "absent"}, COUNT, None),
]
SCORED = [each for each in KNOWN if each.score is not None]
MEAN = 3 / 5  # and 3 / 7 if unscored were 0


def judge_down(call):
    return Fault(400)


def model_judge(server):
    return {"judge": "compatible/scripted", "base_url": server.url}


def snippets(heading):
    """The blocks of code in a section of the manual."""
    page = (Path(__file__).parents[2] / "docs/frameworks.md").read_text()
    section = page.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return re.findall(r"^```\w+\n(.*?)^```", section, re.DOTALL | re.MULTILINE)


def run_snippet(heading):
    (code,) = snippets(heading)
    exec(code, names := {})
    return names
