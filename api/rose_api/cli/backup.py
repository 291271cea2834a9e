"""``rose backup``."""

from argparse import Namespace

from rose.phrases import counted
from rose.store.backups import back_up
from rose_api.cli.exits import Exit
from rose_api.cli.terminal import print_json, say


def run(arguments: Namespace) -> Exit:
    rows = back_up(arguments.file, replace=arguments.replace)
    if arguments.json:
        print_json({"file": str(arguments.file), "rows": rows})
    else:
        say(f"Wrote {contents(rows)} to {arguments.file}")
        say("It is not encrypted, and holds hidden datasets too. Only you can read it.")
    return Exit.DONE


def contents(rows: dict[str, int]) -> str:
    parts = [counted(rows["datasets"], "dataset"), counted(rows["runs"], "run")]
    parts += [counted(rows["results"], "cached result"), counted(rows["replies"], "model reply", "model replies")]
    return f"{', '.join(parts)} and the rest of the store"
