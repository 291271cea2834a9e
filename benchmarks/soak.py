"""Scores the same cases twice on PostgreSQL and Redis, once calmly and once under faults, and compares.

    python benchmarks/soak.py --cases 20000 --seed 0

Every server is started here, on loopback. The seed fixes the cases, the model's faults and the schedule of kills,
but not which calls a kill meets. Exits with 1 if a case is lost, doubled or scored differently.
"""

import argparse
import random
import re
import shutil
import sys
import tempfile
import threading
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import measuring  # noqa: F401 (it puts `support` on the path)

from support.deployment import Deployment
from support.faults import results_of, submit
from support.model_server import Call, Fault, Hangup, ModelServer, Outcome
from support.scenes import PLANTS, Scene, failing, model_flags, passing, record
from support.servers import PostgresServer, RedisServer

VICTIMS = ("worker", "server", "Redis", "PostgreSQL")
FAULT_SHARE = 0.08
STUBBORN_SHARE = 0.005  # cases that get only rubbish until the run is retried
RETRIES = 5
RUBBISH = ("", "<html>Bad gateway</html>", '{"reason": "Cut sh', '{"reason": "Hm.", "verdict": "perhaps"}', "[0]")
Record = dict[str, Any]
Kills = list[tuple[int, str, float]]


def invent(count: int, seed: int) -> tuple[list[Record], list[int]]:
    """Distinct cases, and the score that each must get. Their results match, differ, or do not exist."""
    chance, cases, scores = random.Random(seed), [], []
    for number in range(count):
        gold = f"SELECT name FROM plant WHERE height < {100 + number % 500}"
        predicted, broken = chance.choices(
            [(f"{gold} ORDER BY id", False), (f"{gold} AND bed = 'north'", False), (f"{gold} AND absent", True)],
            weights=[70, 25, 5],
        )[0]
        cases.append(record(predicted, gold, f"Which plants are on order {number}?", number))
        scores.append(int(not broken and chance.random() < 0.75))
    return cases, scores


class Model:
    """Knows each case's verdict. Whether a call fails depends on the seed, the request and how often it was made."""

    def __init__(self, scores: list[int], seed: int, *, faulty: bool) -> None:
        self._scores, self._seed, self._faulty = scores, seed, faulty
        self._lock = threading.Lock()
        self._asked: Counter[str] = Counter()
        self.answered: Counter[str] = Counter()
        self.faults: Counter[str] = Counter()
        self.stubborn = faulty

    def __call__(self, call: Call) -> Outcome:
        number = int(re.findall(r"on order (\d+)\?", call.content)[0])
        request = f"{call.stage} {number}"
        with self._lock:
            self._asked[request] += 1
            chance = random.Random(f"{self._seed} {request} {self._asked[request]}")
            faults = {
                "429": Fault(429, headers={"retry-after": "0.2"}),
                "500": Fault(500),
                "rubbish": chance.choice(RUBBISH),
                "silence": Hangup(delay=chance.uniform(0.5, 2)),
            }
            if self.stubborn and random.Random(f"{self._seed} {number}").random() < STUBBORN_SHARE:
                kind = "rubbish"
            elif self._faulty and chance.random() < FAULT_SHARE:
                kind = chance.choice(list(faults))
            else:
                self.answered[request] += 1
                return (passing if self._scores[number] else failing)(call)
            self.faults[kind] += 1
            return faults[kind]


def schedule(cases: int, kills: int, seed: int) -> Kills:
    """After how many finished cases, what is killed, and for how many seconds."""
    chance = random.Random(seed)
    victims = chance.sample(VICTIMS * kills, len(VICTIMS) * kills)
    moments = sorted(int(cases * chance.uniform(0.02, 0.9)) for _ in victims)
    return [(moment, victim, chance.uniform(0.5, 3)) for moment, victim in zip(moments, victims, strict=True)]


@dataclass
class Ending:
    run: Record
    results: list[Record]
    seconds: float
    kills: Counter[str]
    retried: list[int]
    crashes: int


class Cluster(Deployment):
    def __init__(self, folder: Path, postgres: PostgresServer, redis: RedisServer, *flags: str) -> None:
        fixed = "--databases", Scene(folder, PLANTS).databases, "--lease", 10, "--concurrency", 64
        super().__init__(folder, *fixed, *flags, store_url=postgres.new_database(), redis_url=redis.url)
        self._services = {"PostgreSQL": postgres, "Redis": redis}
        self.kills: Counter[str] = Counter()

    def kill(self, victim: str, seconds: float) -> None:
        if service := self._services.get(victim):
            stop, start = service.stop, service.start
        elif victim == "server":
            stop, start = self.server.kill, self.start_server
        else:
            stop, start = self.living()[0].kill, self.start_worker
        stop()
        time.sleep(seconds)
        start()
        self.kills[victim] += 1

    def follow(self, run_id: str, kills: Kills, deadline: float) -> Record:
        """Carries out the kills as they fall due, until the run ends."""
        while True:
            response = self.admin.get(f"/v1/runs/{run_id}")
            run = response.json() if response.is_success else {}
            if run.get("summary"):
                return run
            if time.monotonic() > deadline or not self.living():
                state = f"{run.get('finished_cases')} cases, with {len(self.living())} workers alive"
                sys.exit(f"FAILED: the run did not end, but stands at {state}. Logs are in {self.folder}.")
            if kills and run and run["finished_cases"] >= kills[0][0]:
                self.kill(*kills.pop(0)[1:])
                print(f"killed {self.kills.total()}, at {run['finished_cases']} cases", file=sys.stderr)
            else:
                time.sleep(0.5)


def score(folder: Path, cases: list[Record], model: Model, kills: Kills, options: argparse.Namespace) -> Ending:
    with (
        PostgresServer() as postgres,
        RedisServer() as redis,
        ModelServer(model) as server,
        Cluster(folder, postgres, redis, *model_flags(server), "--price", "1,1") as cluster,
    ):
        cluster.start_worker()
        start, retried = time.monotonic(), list[int]()
        # The hard case: under a cap, each call is also set aside and settled in the store.
        payer = cluster.new_client("submitter", cap_usd=1e6)
        run_id = submit(payer, cases)
        run = cluster.follow(run_id, kills, start + options.seconds)
        model.stubborn = False
        while (unscored := len(cases) - run["summary"]["scored"]) and len(retried) < RETRIES:
            retried.append(unscored)
            cluster.admin.post(f"/v1/runs/{run_id}/retry").raise_for_status()
            run = cluster.follow(run_id, kills, start + options.seconds)
        seconds, crashes = time.monotonic() - start, 2 - len(cluster.living())
        return Ending(run, results_of(cluster, run_id), seconds, cluster.kills, retried, crashes)


def harm(scores: list[int], calm: Ending, rough: Ending) -> dict[str, int]:
    """Each count must be 0."""

    def verdicts(ending: Ending) -> dict[int, tuple[Any, ...]]:
        return {each["question_id"]: (each["score"], each["ex"], each["status"]) for each in ending.results}

    before, after = verdicts(calm), verdicts(rough)
    scored = {number: verdict[0] for number, verdict in after.items() if verdict[0] is not None}
    return {
        "lost": sum(number not in scored for number in range(len(scores))),
        "doubled": max(len(rough.results), rough.run["finished_cases"]) - len(after),
        "wrongly zero": sum(given == 0 and scores[number] == 1 for number, given in scored.items()),
        "unlike the calm run": sum(before.get(number) != after.get(number) for number in range(len(scores))),
        "wrong in the calm run": sum(before.get(number, [None])[0] != due for number, due in enumerate(scores)),
        "summaries that differ": int(calm.run["summary"] != rough.run["summary"]),
        "workers that ended unasked": calm.crashes + rough.crashes,
    }


def listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{name}: {count}" for name, count in counts.items())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cases", type=int, default=20_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--kills", type=int, default=3, help="of each of: " + ", ".join(VICTIMS))
    parser.add_argument("--seconds", type=float, default=3600, help="the most that each of the two runs may take")
    arguments = parser.parse_args()
    cases, scores = invent(arguments.cases, arguments.seed)
    folder = Path(tempfile.mkdtemp(prefix="rose-soak-"))
    steady, faulty = (Model(scores, arguments.seed, faulty=faulty) for faulty in (False, True))

    calm = score(folder / "calm", cases, steady, [], arguments)
    print(f"{len(cases)} cases, seed {arguments.seed}")
    print(f"calm run: ROSE {calm.run['summary']['rose']:.2f}, {calm.seconds:.0f} s", flush=True)
    kills = schedule(len(cases), arguments.kills, arguments.seed)
    rough = score(folder / "rough", cases, faulty, kills, arguments)
    print(f"run with faults: ROSE {rough.run['summary']['rose']:.2f}, {rough.seconds:.0f} s")
    print("model faults:", listed(dict(sorted(faulty.faults.items()))))
    print("kills:", listed({victim: rough.kills[victim] for victim in VICTIMS}))
    print("cases retried:", ", then ".join(map(str, rough.retried)) or 0)
    twice = [model.answered.total() - len(model.answered) for model in (faulty, steady)]
    print(f"calls paid twice: {twice[0]} of {len(faulty.answered)} ({twice[1]} in the calm run)")
    counts = harm(scores, calm, rough) | {"kills that came too late": len(kills)}
    print(listed(counts))
    if any(counts.values()):
        print(f"FAILED. Logs are in {folder}.")
        return 1
    shutil.rmtree(folder)
    print("PASSED")
    return 0


if __name__ == "__main__":
    sys.exit(main())
