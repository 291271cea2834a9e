"""What the benchmarks share. Importing it lets them use the tests' servers and scenes."""

import os
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from support.scenes import COMMAND, record
from support.servers import descendants


class Peak(threading.Thread):
    """Watches the resident memory of a process and all its descendants together."""

    def __init__(self, pid):
        super().__init__(daemon=True)
        self.mb, self._pid, self._done = 0, pid, threading.Event()

    def run(self):
        while not self._done.wait(0.2):
            with suppress(OSError):
                family = [self._pid, *descendants(self._pid)]
                pages = sum(int(Path(f"/proc/{pid}/statm").read_text().split()[1]) for pid in family)
                self.mb = max(self.mb, pages * os.sysconf("SC_PAGE_SIZE") / 1e6)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self._done.set()


def rose(home, *arguments, codes=(0, 3)):
    """Seconds, peak memory in MB, and what the command printed."""
    started, environment = time.perf_counter(), os.environ | {"ROSE_HOME": str(home)}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    process = subprocess.Popen([*COMMAND, *map(str, arguments)], env=environment, text=True, **pipes)
    with Peak(process.pid) as peak:
        out, err = process.communicate()
    assert process.returncode in codes, err
    return time.perf_counter() - started, peak.mb, out or err


def timed(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def distinct_cases(count):
    sql = "SELECT name FROM plant WHERE height < {}"
    return [record(sql.format(n + n % 2), sql.format(n), f"Which plants are under {n}?", n) for n in range(count)]
