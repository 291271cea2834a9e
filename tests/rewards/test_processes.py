"""A Rewarder in process pools, called as verl's managers call it."""

import asyncio
import copy
import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor
from types import ModuleType

import pytest

from rose import InputError
from rose.rewards import Rewarder
from rose.rewards.verl import TrainingStopped
from support.model_server import Fault, ModelServer
from support.scenes import passing

GOLD = "SELECT name FROM plant WHERE bed = 'north'"
ASKED = {"question": "Which plants are in the north bed?"}
RIGHT, WRONG = f"<answer>{GOLD}</answer>", "<answer>SELECT height FROM plant</answer>"

pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")


def pool(method):
    if method not in multiprocessing.get_all_start_methods():
        pytest.skip(f"this system cannot {method}")
    return ProcessPoolExecutor(1, multiprocessing.get_context(method))


def calls_here(rewarder):
    """Counts on the copy's own store and processes, so the count starts again whenever they do."""
    rewarder.verl("garden", RIGHT, GOLD, ASKED)
    rewarder._workings.calls = getattr(rewarder._workings, "calls", 0) + 1
    return rewarder._workings.calls


@pytest.mark.parametrize("method", ["spawn", "fork"])
def test_a_worker_starts_once_and_gives_the_same_rewards(garden, method):
    with Rewarder(garden.databases, judge="offline", max_cost=1) as rewarder:
        assert copy.deepcopy(rewarder) is rewarder
        assert calls_here(rewarder) == 1
        with pool(method) as workers:
            scores = [workers.submit(rewarder.verl, "garden", each, GOLD, ASKED).result() for each in (RIGHT, WRONG)]
            assert [(each["score"], each[0]) for each in scores] == [(1, 1), (0.2, 0.2)]
            assert list(workers.map(calls_here, [rewarder] * 3)) == [1, 2, 3]
            task = ASKED | {"db_id": "garden", "gold_sql": GOLD}
            assert workers.submit(rewarder.group, task, [RIGHT, WRONG]).result() == rewarder.group(task, [RIGHT, WRONG])
        assert calls_here(rewarder) == 2


@pytest.mark.parametrize("method", ["spawn", "fork"])
def test_a_copy_cannot_spend_the_budget_again(garden, method):
    with (
        ModelServer(passing) as server,
        Rewarder(garden.databases, judge="compatible/scripted", base_url=server.url, max_cost=1, price=(1, 1)) as paid,
        pool(method) as workers,
        pytest.raises(InputError, match="max_cost: cannot cover a copy"),
    ):
        workers.submit(paid.verl, "garden", WRONG, GOLD, ASKED).result()
    assert not server.calls


@pytest.mark.parametrize("in_processes", [False, True])
def test_a_failure_gets_past_a_manager_that_zeroes_exceptions(garden, monkeypatch, in_processes):
    monkeypatch.setitem(sys.modules, "verl", ModuleType("verl"))

    async def manage(executor, compute_score):
        try:
            call = asyncio.get_running_loop().run_in_executor(executor, compute_score, "garden", WRONG, GOLD, ASKED)
            return await asyncio.wait_for(call, 300)
        except Exception:
            return 0.0

    with (
        ModelServer(lambda call: Fault(401)) as server,
        Rewarder(garden.databases, judge="compatible/scripted", base_url=server.url) as rewarder,
        pool("fork") as workers,
        pytest.raises(TrainingStopped, match=r"UnscoredError.*judge-error"),
    ):
        asyncio.run(manage(workers if in_processes else None, rewarder.verl))


def test_a_budget_for_each_of_verls_workers_is_not_silent(garden, monkeypatch):
    monkeypatch.setitem(sys.modules, "verl", ModuleType("verl"))
    with ModelServer(passing) as server, pytest.warns(UserWarning, match="each may spend max_cost"):
        Rewarder(garden.databases, judge="compatible/scripted", base_url=server.url, max_cost=1, price=(1, 1)).close()
