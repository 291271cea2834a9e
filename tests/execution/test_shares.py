"""Who gets the next turn. Only the order of events is tested, never the clock."""

import threading
from contextlib import ExitStack
from contextvars import Context
from unittest.mock import Mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rose.execution.shares import OwnThreads, Turns, owner
from support.servers import wait_until


def as_owner(name, work, *arguments):
    context = Context()
    context.run(owner.set, name)
    return context.run(work, *arguments)


class Job:
    """Asks for a turn, and holds it until it is told to end."""

    def __init__(self, turns, name):
        self.name, self._ending = name, threading.Event()
        held, waiting = turns._held.total(), len(turns._waiting)
        self._thread = threading.Thread(target=as_owner, args=(name, self._work, turns), daemon=True)
        self._thread.start()
        while (turns._held.total(), len(turns._waiting)) == (held, waiting):
            self._ending.wait(0.0002)
        with turns._lock:
            self._granted = turns._waiting[-1][1] if len(turns._waiting) > waiting else None

    @property
    def runs(self):
        return not self._ending.is_set() and (self._granted is None or self._granted.is_set())

    def _work(self, turns):
        with turns.take():
            self._ending.wait()

    def end(self):
        self._ending.set()
        self._thread.join()


def end_all(jobs):
    while jobs:
        jobs.remove(ended := next(job for job in jobs if job.runs))
        ended.end()


def test_a_free_turn_goes_to_whoever_holds_the_fewest():
    turns = Turns(4)
    hog, other = [Job(turns, "hog") for _ in range(7)], [Job(turns, "other") for _ in range(3)]
    seen = []
    for job in (*hog[:4], other[0]):
        seen.append((sum(job.runs for job in hog), sum(job.runs for job in other)))
        job.end()
    assert seen == [(4, 1), (3, 1), (2, 2), (2, 2), (2, 2)]
    end_all([*hog[4:], *other[1:]])


@given(st.integers(1, 3), st.lists(st.sampled_from("abcd") | st.integers(0, 9), max_size=25))
def test_turns_are_bounded_never_idle_and_never_kept_from_a_newcomer(size, steps):
    """A letter is a new job of that owner, and a number ends one that runs."""
    turns, jobs = Turns(size, spare=2), []
    for step in steps:
        if isinstance(step, str):
            jobs.append(Job(turns, step))
        elif running := [job for job in jobs if job.runs]:
            jobs.remove(ended := running[step % len(running)])
            ended.end()
        running = [job.name for job in jobs if job.runs]
        assert min(size, len(jobs)) <= len(running) <= size + 2
        assert len(running) == size + 2 or set(running) == {job.name for job in jobs}
        assert all(running.count(name) <= size for name in running)
    end_all(jobs)


def test_an_interrupted_wait_loses_no_turn(monkeypatch):
    turns = Turns(1)
    with turns.take(), monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(threading.Event, "wait", Mock(side_effect=KeyboardInterrupt))
        ExitStack().enter_context(turns.take())
    job = Job(turns, owner.get())
    assert job.runs
    job.end()


def test_each_owner_has_threads_of_its_own_which_end_when_it_is_long_gone():
    gate = threading.Event()
    with OwnThreads(2, "shared-out") as threads:
        stuck = [as_owner("hog", threads.submit, gate.wait) for _ in range(5)]
        names = [f"key {number}" for number in range(200)]
        assert [as_owner(name, threads.submit, owner.get).result(30) for name in names] == names
        assert [future.running() for future in stuck] == [True, True, False, False, False]
        gate.set()
        assert all(future.result(30) for future in stuck)
        wait_until(lambda: sum(thread.name.startswith("shared-out") for thread in threading.enumerate()) <= 64)
