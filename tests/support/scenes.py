"""Small databases, cases about them, and scripted judges."""

import json
import sqlite3
import sys
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import datetime

import rose
from rose.analysis.side import Side
from rose.execution.sources import DatabaseFolder
from rose.judging.model_judge import Prompts
from rose.judging.registry import Registry
from rose.providers.models import parse_model
from rose.runs.plan import Plan
from rose.store.store import Store
from support.model_server import Answer, Call, ModelServer, completion_body

PLANTS = """
CREATE TABLE plant(id INTEGER PRIMARY KEY, name TEXT, bed TEXT, height INT);
INSERT INTO plant VALUES (1,'fern','north',30), (2,'moss','north',2), (3,'reed','south',90);
"""
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i+1 FROM n) SELECT count(*) FROM n"
COMMAND = [sys.executable, "-m", "rose_api"]


@dataclass
class Run:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def passing(call):
    return {"reason": "Fine.", "verdict": "uphold" if call.stage == "refuter" else "correct"}


def failing(call):
    return {"reason": "Wrong.", "verdict": "overturn" if call.stage == "refuter" else "incorrect"}


def first_version_judge():
    """Registers a judge as the first release did, and returns its name."""
    with Store() as store:
        return Registry(store).add(parse_model("compatible/scripted", {}), Prompts.bundled(1), cascade=1).name


def has_note(result, kind, side=None):
    return any(note.kind == kind and side in (None, note.side) for note in result.notes)


def counting(rows, shown="i"):
    return f"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i+1 FROM n WHERE i < {rows}) SELECT {shown} FROM n"


def model_flags(server):
    return ["--judge", "compatible/scripted", "--base-url", server.url]


def offline_plan(limits=None, now=datetime(2026, 1, 1)):
    return Plan(
        judge="offline", fingerprint="", dataset_digest="", databases={}, limits=limits or rose.Limits(), now=now
    )


def record(predicted, gold=None, question="Which plants?", question_id=1, **fields):
    given = {"question_id": question_id, "db_id": "garden", "question": question}
    return given | {"gold_sql": gold, "predicted_sql": predicted} | fields


class Scene:
    """A folder with one database, named garden."""

    def __init__(self, folder, script):
        self.folder = folder
        self.databases = folder / "databases"
        self.path = self.databases / "garden" / "garden.sqlite"
        self.path.parent.mkdir(parents=True)
        self.execute(script)

    def execute(self, script):
        with closing(sqlite3.connect(self.path)) as connection:
            connection.executescript(script)

    def write(self, records, name="cases.json"):
        (self.folder / name).write_text(json.dumps(records))
        return self.folder / name

    def arguments(self, records):
        return [self.write(records), "--databases", self.databases]

    def score(self, records, server=None, **options):
        if server:
            options = {"judge": "compatible/scripted", "base_url": server.url} | options
        return rose.score(records, self.databases, **options)

    @contextmanager
    def running(self, **limits):
        """Gives a function from a query to its side."""
        with DatabaseFolder(self.databases) as folder:
            yield lambda answer: Side(answer, folder.open("garden"), rose.Limits(**limits), datetime(2026, 1, 1))

    def offline(self, predicted, gold=None, question="Which plants?", **options):
        return self.score([record(predicted, gold, question)], **options).results[0]

    def judged(self, predicted, gold=None, question="Which plants?", script=passing, **options):
        """The result under a scripted model, and what each stage was shown."""
        with ModelServer(script) as server:
            report = self.score([record(predicted, gold, question)], server, **options)
        return report.results[0], {call.stage: call.content for call in server.calls}


def answer_batch(requests, replies, script=passing):
    """Plays a provider's batch service, which returns its lines in any order."""
    lines = []
    for line in reversed(requests.read_text().splitlines()):
        request = json.loads(line)
        body = request["body"]
        stage = body["response_format"]["json_schema"]["name"]
        call = Call("chat", body["model"], stage, *(message["content"] for message in body["messages"]), body, {})
        response = {"status_code": 200, "body": completion_body("chat", call.model, Answer(script(call)))}
        lines.append(json.dumps({"custom_id": request["custom_id"], "response": response, "error": None}))
    replies.write_text("\n".join(lines))
