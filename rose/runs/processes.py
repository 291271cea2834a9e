"""Examines the cases of a large run in several processes, since one interpreter parses SQL on one core only."""

import contextlib
import gc
import io
import math
import pickle
import signal
import sys
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, partial
from weakref import WeakKeyDictionary

from rose.cases import Case
from rose.execution.children import CORES, Children
from rose.execution.database import Database, DatabaseUnavailable
from rose.execution.pool import Pool
from rose.judging.model_judge import Judge
from rose.runs.examining import Examined, Examiner, examine_case
from rose.runs.plan import Plan
from rose.runs.result import unscored
from rose.runs.rulings import NO_RULINGS, RunRulings

WORTH_PROCESSES = 200  # cases; fewer are done before a process has started

_MOST_PROCESSES = 8  # each takes about 60 MB. Further cores go to SQL, through threads


class Processes:
    def __init__(self, cores: int = CORES) -> None:
        self.size = min(cores, _MOST_PROCESSES)
        self.children = Children(self.size, quiet=False)
        self._command = ("-P", "-m", __name__, str(math.ceil(cores / self.size)))
        self._packed: WeakKeyDictionary[Database, bytes] = WeakKeyDictionary()

    def examine(
        self,
        judge: Judge,
        plan: Plan,
        databases: Mapping[str, Database],
        cases: Sequence[Case],
        rulings: RunRulings = NO_RULINGS,
    ) -> list[Examined]:
        """If the process dies, each case is tried alone, so that only the one that kills it is left unscored."""

        def attempt(some: Sequence[Case]) -> list[Examined]:
            packed = {case.db_id: self._pack(databases[case.db_id]) for case in some}
            try:
                with self.children.lend(self._command) as child:
                    child.send(pickle.dumps((judge, plan, packed, some, rulings.only_on(some))))
                    return list(pickle.load(child.replies))
            except (EOFError, OSError, pickle.UnpicklingError):
                return []
            except DatabaseUnavailable as error:
                return [Examined(unscored(case, "worker-error", str(error))) for case in some]

        return attempt(cases) or [(attempt([case]) or [_given_up(case)])[0] for case in cases]

    def _pack(self, database: Database) -> bytes:
        if database not in self._packed:
            _Packer(packed := io.BytesIO()).dump(database)
            self._packed[database] = packed.getvalue()
        return self._packed[database]

    def close(self) -> None:
        self.children.close()


def _given_up(case: Case) -> Examined:
    return Examined(unscored(case, "worker-error", "The process that examines cases died twice on this one."))


class _Packer(pickle.Pickler):
    """A database travels without its pool, and is given the other process's."""

    def persistent_id(self, value: object) -> str | None:
        return "pool" if isinstance(value, Pool) else None


class _Unpacker(pickle.Unpickler):
    pool: Pool

    def persistent_load(self, _: object) -> Pool:
        return self.pool


def _serve(threads: int) -> None:
    _Unpacker.pool = pool = Pool(threads)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what an interrupt means
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    gc.freeze()
    gc.set_threshold(50_000, 20, 20)  # syntax trees and rows are made by the million
    unpack = lru_cache(maxsize=64)(lambda packed: _Unpacker(io.BytesIO(packed)).load())
    each = ThreadPoolExecutor(threads).map if threads > 1 else map
    parent_gone = contextlib.suppress(EOFError, BrokenPipeError, pickle.UnpicklingError)
    with contextlib.closing(pool), parent_gone, open(sys.stdout.fileno(), "wb", closefd=False) as replies:
        replies.write(b"!")
        while True:
            replies.flush()
            judge, plan, packed, cases, rulings = pickle.load(sys.stdin.buffer)
            examiner = Examiner(cases, {name: unpack(packed[name]) for name in packed}, plan.limits, plan.now, rulings)
            replies.write(pickle.dumps(list(each(partial(examine_case, judge, plan, examiner), cases))))


if __name__ == "__main__":
    try:
        _serve(int(sys.argv[1]))
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)  # nothing is left to clean up
