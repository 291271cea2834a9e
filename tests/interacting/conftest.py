import json
from itertools import count

import pytest

from support.model_server import ModelServer
from support.talks import SCRIPTED, obliging


@pytest.fixture
def talk(cli, garden):
    """Runs `rose interact` with a system that takes these turns, and gives the run with the turns that it was shown."""
    numbers = count()

    def run(tasks, turns, *flags, user=obliging, name=None):
        module = garden.folder / f"{name or f'system{next(numbers)}'}.py"
        module.write_text(SCRIPTED.format(turns=turns))
        log = module.with_suffix(".log")
        log.write_text("")
        with ModelServer(user) as server:
            played = [] if "--no-ask" in flags else ["--user", "compatible/scripted"]
            played += ["--base-url", server.url] if played and not {"--batch-out", "--batch-in"} & {*flags} else []
            files = garden.write(tasks, "tasks.json"), "--databases", garden.databases
            ran = cli("interact", *files, "--system", f"{module}:act", *played, *flags)
        ran.turns, ran.calls = list(map(json.loads, log.read_text().splitlines())), server.calls
        return ran

    return run
