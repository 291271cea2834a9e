import json
from datetime import datetime

import pytest

from rose.cases import Case
from rose.execution.sources import open_source
from rose.rewards import Rewarder
from rose.training.tasks import tasks_from


@pytest.fixture
def source(garden):
    with open_source(garden.databases) as opened:
        yield opened


@pytest.fixture
def rewarder(garden):
    with Rewarder(garden.databases, judge="offline") as made:
        yield made


@pytest.fixture
def task(source):
    case = Case(question_id=1, db_id="garden", question="Which plants are there?", golds=("SELECT name FROM plant",))
    ((made,), _) = tasks_from([case], source.open, datetime(2026, 1, 1))
    return made


@pytest.fixture
def group(task):
    """The turns of four rollouts: right, right with a wrong proposal, wrong, and one that breaks the protocol."""
    *explore, propose, generate, confirm = task.demonstration
    wide = propose.replace(json.dumps(["name"]), json.dumps(["name", "bed"]))
    return [
        [*explore, propose + " So.", generate, confirm],
        [*explore, wide, generate, confirm],
        [*explore, propose, generate, confirm.replace("name", "sum(height)")],
        ["Ferns.", confirm.replace("name", "colour")],
    ]
