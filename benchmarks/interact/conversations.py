"""Holds conversations through batch files. Run it again after each round of replies, until no request is left.

    python benchmarks/interact/conversations.py DATA FOLDER

It reads the replies in FOLDER/replies.jsonl, and writes the waiting requests to FOLDER/requests/PART.jsonl. The system
has a file for each condition, so that no context in which it may not ask sees what the user told it in another.
The tasks and questions beside this file were written by one model, and the questions were labelled by another too.
"""

import asyncio
import json
import os
import sys
from collections import Counter, defaultdict
from contextlib import aclosing
from itertools import product
from pathlib import Path
from statistics import fmean

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))

from rose.asking.options import AskingOptions
from rose.engines.postgres import POSTGRES
from rose.formats.reading import AS_WRITTEN
from rose.interacting.protocol import Protocol
from rose.interacting.running import Interaction
from rose.interacting.tasks import read_tasks
from rose.interacting.user import SimulatedUser
from rose.providers.batch import BatchSource
from rose.providers.caller import Caller
from rose.providers.exchange import Unanswered
from rose.providers.models import parse_model
from rose.runs.options import RunOptions
from rose.store.cache import StoredReplies
from rose.store.store import Store
from support.engines import postgres_roles
from support.servers import PostgresServer

HERE, MODEL, NOW = Path(__file__).parent, "compatible/frontier", "2026-06-17"


def load(path):
    return list(map(json.loads, path.read_text("utf-8").splitlines())) if path.exists() else []


def tasks_by_database(data):
    alien = data / "formats/bird-interact"
    tasks = read_tasks(alien / "alien_tasks_public_fields.jsonl", None, alien, AS_WRITTEN, [])
    for name in ("labelled_tasks.jsonl", "plain_tasks.jsonl"):
        tasks += read_tasks(HERE / name, None, None, AS_WRITTEN, [])
    found = defaultdict(list)
    for task in tasks:
        found[task.opening.db_id].append(task)
    return found


async def held(tasks, protocol, reader, batch):
    options = RunOptions.of({"judge": MODEL, "now": NOW, **batch})
    interaction = Interaction(tasks=tasks, protocol=protocol, asking=AskingOptions(system=MODEL), options=options)
    return (await interaction.report(reader, lambda done, total: None)).to_dict()["episodes"]


async def classed(questions, tasks, batch):
    source = BatchSource(batch.get("batch_in"), None)
    with Store() as store:
        async with aclosing(Caller(StoredReplies(store), source)) as caller:
            users = (SimulatedUser(tasks[q["task"]], POSTGRES, parse_model(MODEL, {}), caller) for q in questions)
            asked = (user.answer(1, each["question"]) for user, each in zip(users, questions, strict=True))
            answers = await asyncio.gather(*asked, return_exceptions=True)
    source.write(batch["batch_out"])
    if failure := next((a for a in answers if isinstance(a, Exception) and not isinstance(a, Unanswered)), None):
        raise failure
    return answers


def show(name, episodes):
    if unfinished := Counter(each["unfinished"] for each in episodes if each["unfinished"]):
        print(f"{name}: {len(episodes)} tasks, unfinished: {dict(unfinished)}")
        return
    events = [event for each in episodes for event in each["events"]]
    met = Counter(event["phase"] for event in events if event.get("official"))
    print(
        f"{name}: reward {fmean(each['recorded_reward'] for each in episodes):.3f};",
        f"first requests {met[1]} of {len(episodes)}, follow-ups {met[2]} of",
        f"{sum(len(each['requests']) > 1 for each in episodes)};",
        f"questions {dict(Counter(event['kind'] for event in events if 'kind' in event))},",
        f"stopped replies {sum(event.get('stopped', 0) for event in events)}",
    )


def show_questions(questions, answers, folder):
    if waiting := sum(isinstance(each, Unanswered) for each in answers):
        print(f"questions: {waiting} of {len(questions)} wait")
        return
    pairs = list(zip(questions, answers, strict=True))
    (folder / "questions.json").write_text(json.dumps([q | {"kind": a.kind, "reply": a.reply} for q, a in pairs]))
    print(
        f"questions: {sum(q['label'] == a.kind for q, a in pairs)} of {len(pairs)} classed rightly;",
        f"{dict(Counter((q['label'], a.kind) for q, a in pairs))}; stopped replies {sum(a.stopped for a in answers)}",
    )


def main(data, folder):
    (folder / "requests").mkdir(parents=True, exist_ok=True)
    os.environ["ROSE_HOME"] = str(folder / "home")
    replies, part = folder / "replies.jsonl", folder / "part.jsonl"
    batch = {"batch_out": part} | ({"batch_in": replies} if replies.exists() else {})
    tasks, waiting, episodes = tasks_by_database(data), defaultdict(dict), defaultdict(list)

    def collect(condition):
        for request in load(part):
            stage = request["body"]["response_format"]["json_schema"]["name"]
            waiting[f"system-{condition}" if stage == "system" else stage][request["custom_id"]] = request

    with PostgresServer() as postgres:
        for db_id, own in tasks.items():
            source = "alien" if db_id == "alien" else "business"
            script = (
                "formats/bird-interact/alien/alien_full.sql" if db_id == "alien" else f"business/databases/{db_id}.sql"
            )
            reader, os.environ["ROSE_COPY_URL"] = postgres_roles(postgres, (data / script).read_text("utf-8"))
            for mode, asks in product(("c-interact", "a-interact"), (True, False)):
                condition = f"{mode}-{'asking' if asks else 'silent'}"
                saved = folder / f"{condition}-{db_id}.jsonl"
                if not (talks := load(saved)) or any(each["unfinished"] for each in talks):
                    talks = asyncio.run(held(own, Protocol(mode, asks=asks), reader, batch))
                    saved.write_text("".join(json.dumps(each) + "\n" for each in talks))
                    collect(condition)
                episodes[f"{source}, {condition}"] += talks
    questions, by_id = load(HERE / "questions.jsonl"), {task.opening.id: task for own in tasks.values() for task in own}
    answers = asyncio.run(classed(questions, by_id, batch))
    collect("")
    for old in (folder / "requests").iterdir():
        old.unlink()
    for name, requests in waiting.items():
        (folder / "requests" / f"{name}.jsonl").write_text("".join(json.dumps(r) + "\n" for r in requests.values()))
    for name, talks in sorted(episodes.items()):
        show(name, talks)
    show_questions(questions, answers, folder)
    print("waiting:", {name: len(requests) for name, requests in waiting.items()})


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
