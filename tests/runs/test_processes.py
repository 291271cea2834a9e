"""A large run is examined in processes, and must come out as a small one does in threads."""

import os
import signal
import subprocess
from contextlib import closing, suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rose import Case
from rose.execution.sources import DatabaseFolder
from rose.judging.offline import OfflineJudge
from rose.runs import run
from rose.runs.examining import batches
from rose.runs.processes import WORTH_PROCESSES, Processes
from support.model_server import ModelServer
from support.scenes import COMMAND, ENDLESS, offline_plan, passing, record
from support.servers import descendants, heed_interrupts, wait_until

NAMES = "SELECT name FROM plant"
KINDS = [
    NAMES,
    "SELECT name, bed FROM plant",
    f"{NAMES} ORDER BY bed LIMIT 1",
    f"{NAMES} WHERE bed = 'North'",
    "SELECT date('now'), CAST(x'ff' AS TEXT), x'00'",
    "SELECT nothing",
    "DELETE FROM plant",
    None,
]
MANY = [record(KINDS[n % 8], KINDS[n // 8 % 6], f"Which plants, {n}?", n) for n in range(WORTH_PROCESSES + 8)]
WORK = OfflineJudge(), offline_plan()
needs_proc = pytest.mark.skipif(not Path("/proc/self/task").exists(), reason="only Linux lists a process's children")


def case(sql, number=0):
    return Case(question_id=number, db_id="garden", question="Which?", prediction=sql, golds=NAMES)


def is_running(pid):
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    return False


def test_processes_and_threads_give_the_same_results_and_requests(garden, monkeypatch):
    def outcome(name):
        monkeypatch.setenv("ROSE_HOME", str(garden.folder / name))
        garden.score(MANY, judge="openai/any", batch_out=garden.folder / f"{name}.jsonl")
        return garden.score(MANY).to_dict(), (garden.folder / f"{name}.jsonl").read_text()

    sent, examine = [], Processes.examine
    monkeypatch.setattr(
        Processes, "examine", lambda *given, **named: sent.extend(given[-1]) or examine(*given, **named)
    )
    apart = outcome("apart")
    assert len(sent) == 2 * len(MANY)
    monkeypatch.setattr(run, "WORTH_PROCESSES", len(MANY) + 1)
    assert outcome("together") == apart
    assert len(sent) == 2 * len(MANY)


def test_many_cores_share_eight_processes(garden):
    with DatabaseFolder(garden.databases) as folder, closing(Processes(cores=24)) as processes:
        examined = processes.examine(*WORK, {"garden": folder.open("garden")}, [case(sql) for sql in KINDS])
        assert (processes.size, [each.result.score for each in examined]) == (8, [1, 1, 0, 0, 0, 0, 0, 0])


class Deadly(str):
    """Ends the process that unpickles it."""

    def __reduce__(self):
        return os._exit, (1,)


def test_only_a_case_that_kills_its_process_is_left_unscored(garden):
    with DatabaseFolder(garden.databases) as folder, closing(Processes(cores=1)) as processes:
        databases = {"garden": folder.open("garden")}
        examined = processes.examine(*WORK, databases, [case(NAMES), case(Deadly(NAMES)), case("SELECT 1")])
        assert [(result.score, result.status) for result, *_ in examined] == [
            (1, "ok"),
            (None, "worker-error"),
            (0, "ok"),
        ]
        for child in processes.children.living:
            child.process.kill()
        assert processes.examine(*WORK, databases, [case(NAMES)])[0].result.score == 1


@needs_proc
@pytest.mark.parametrize(("ending", "timeout"), [(signal.SIGINT, 250), (signal.SIGKILL, 0.2)])
def test_no_process_outlives_the_command(garden, ending, timeout):
    cases = [record(f"{ENDLESS} -- {n}", f"SELECT {n}", question_id=n) for n in range(WORTH_PROCESSES)]
    command = [*COMMAND, "score", *map(str, garden.arguments(cases)), "--timeout", str(timeout)]
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, preexec_fn=heed_interrupts
    ) as process:
        family = wait_until(lambda: any(map(descendants, descendants(process.pid))) and descendants(process.pid))
        process.send_signal(ending)
        assert "Traceback" not in process.communicate(timeout=100)[1]
    wait_until(lambda: not any(map(is_running, family)))


def test_the_last_cases_that_need_two_calls_go_first(garden):
    cases = [record(NAMES if n < 24 else "SELECT 1", NAMES, f"Which, {n:02}?", n) for n in range(25)]
    with ModelServer(passing) as server:
        garden.score(cases, server, concurrency=4)
    asked = [call.content.partition("Which, ")[2][:2] for call in server.calls]
    assert len(asked) == 26
    assert asked.index("24") < asked.index("23")


@given(st.lists(st.tuples(st.sampled_from("ab"), st.integers(0, 5)), max_size=60), st.integers(1, 9))
def test_a_batch_holds_all_the_cases_of_its_golds(asked, least):
    cases = [
        Case(question_id=n, db_id=db_id, question=f"{n}?", golds=f"SELECT {gold}")
        for n, (db_id, gold) in enumerate(asked)
    ]
    made = batches(cases, least)
    assert sorted(position for batch in made for position in batch) == list(range(len(cases)))
    assert all(len(batch) >= least for batch in made[:-1])
    golds = [{asked[position] for position in batch} for batch in made]
    assert sum(map(len, golds)) == len(set(asked))
