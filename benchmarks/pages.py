"""What every GET page and route costs on a large store: python benchmarks/pages.py [CASES QUESTIONS SYSTEMS]

The large run, the audit and two systems are really scored. The other systems' rows are blended from those two's.
"""

import sys
import tempfile
import time
from pathlib import Path

# In place of this folder, whose limits.py would hide the package that the service needs.
sys.path.pop(0)
sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from support.deployment import Deployment
from support.large_store import addresses, fill, measuring
from support.scenes import PLANTS, Scene


def main(cases=20_000, questions=10_000, systems=100):
    with tempfile.TemporaryDirectory() as folder:
        scene, started = Scene(Path(folder), PLANTS), time.perf_counter()
        with Deployment(scene.folder, "--databases", scene.databases) as service:
            made = fill(service, "garden", cases=cases, questions=questions, systems=systems)
        seconds = time.perf_counter() - started
        print(
            f"A run of {cases:,} cases, {questions:,} audited questions, {systems} systems: made in {seconds:.0f} s.\n"
        )
        print("| GET | Status | First, ms | Again, ms | Rows fetched | kB fetched | kB sent |")
        print("|---|--:|--:|--:|--:|--:|--:|")
        with measuring(service, scene.databases) as (app, measure):
            for path, address in addresses(app, *made).items():
                first, again = measure(address), min(measure(address).seconds for _ in range(3))
                figures = 1000 * first.seconds, 1000 * again, first.rows, first.fetched / 1000, first.sent / 1000
                print(f"| `{path}` | {first.status} | {' | '.join(f'{each:,.0f}' for each in figures)} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
