"""A disk that fills up, and a home that two commands share."""

import json
import resource
import subprocess
import threading
from pathlib import Path

import pytest

from support.faults import garden_cases, query, steady
from support.model_server import ModelServer
from support.scenes import COMMAND, model_flags

FULL = Path("/dev/full")
needs_full = pytest.mark.skipif(not FULL.exists(), reason="there is no /dev/full")


def start(*arguments, stdout=subprocess.PIPE):
    return subprocess.Popen([*COMMAND, *map(str, arguments)], stdout=stdout, stderr=subprocess.PIPE, text=True)


def leave_room(process, size):
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (size, size))


def scores(report):
    return [result["score"] for result in report["results"]]


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="only Linux can limit a running process")
def test_a_home_that_fills_up_stops_the_spending_and_a_later_run_resumes(garden, cli, home, monkeypatch):
    def filling(call):
        if len(server.calls) == 20:
            leave_room(process, 0)
        return steady(call)

    with ModelServer(filling) as server:
        command = "score", *garden.arguments(garden_cases(50, "disk")), *model_flags(server), "--concurrency", 2
        process = start(*command, "--json")
        _, said = process.communicate(timeout=100)
        assert process.returncode in (2, 3) and str(home) in said and "Traceback" not in said, said
        assert "Make room" in said
        paid = len(server.calls)
        kept = query(f"sqlite:///{home}/store.sqlite", "SELECT count(*) FROM replies")
        assert 0 < kept < paid < 50
        resumed = cli(*command, "--json")
        assert resumed.code == 0
        assert len(server.calls) - paid == 50 - kept  # only the replies that found no room are paid for again
        monkeypatch.setenv("ROSE_HOME", str(garden.folder / "roomy"))
        assert scores(resumed.json) == scores(cli(*command, "--json").json)


@needs_full
@pytest.mark.parametrize("flag", ["--html", "--junit", "--markdown"])
def test_a_report_that_finds_no_room_loses_no_reply(garden, cli, flag):
    with ModelServer(steady) as server:
        command = "score", *garden.arguments(garden_cases(3, "report")), *model_flags(server)
        refused = cli(*command, flag, FULL)
        assert refused.code == 2 and f"{FULL}: cannot be written (No space left" in refused.err
        assert cli(*command, flag, garden.folder / "report").code == 0
    assert len(server.calls) == 3


@needs_full
def test_standard_output_that_finds_no_room_is_not_a_failed_gate(garden):
    with FULL.open("w") as full:
        process = start("score", *garden.arguments(garden_cases(1, "output")), "--json", stdout=full)
        _, said = process.communicate(timeout=100)
    assert process.returncode == 2 and "No space left" in said and "Traceback" not in said, said


def test_two_commands_share_a_new_home(garden, cli, home):
    sides = "east", "north"  # both sort before "shared", so each command's own cases are among its first calls
    callers, both = set(), threading.Event()

    def together(call):
        callers.update(side for side in sides if f"Which plants, {side} " in call.content)
        if len(callers) == 2:
            both.set()
        assert both.wait(100)
        return steady(call)

    with ModelServer(together) as server:
        commands = []
        for side in sides:
            cases = garden_cases(5, side) + garden_cases(60, "shared")[5:]
            commands.append(["score", garden.write(cases, f"{side}.json"), "--databases", garden.databases, "--json"])
        processes = [start(*command, *model_flags(server)) for command in commands]
        outputs = [process.communicate(timeout=100) for process in processes]
        assert [process.returncode for process in processes] == [0, 0], outputs
        east, north = (scores(json.loads(out)) for out, _ in outputs)
        assert east[5:] == north[5:] and set(east) == {0, 1}
        server.calls.clear()
        assert [scores(cli(*command, *model_flags(server)).json) for command in commands] == [east, north]
        assert not server.calls
    assert query(f"sqlite:///{home}/store.sqlite", "PRAGMA integrity_check") == "ok"
