"""``rose restore``."""

from argparse import Namespace

from rose.store.backups import restore
from rose.store.store import Store
from rose_api.cli.backup import contents
from rose_api.cli.exits import Exit
from rose_api.cli.terminal import print_json, say


def run(arguments: Namespace) -> Exit:
    with Store() as store:
        rows = restore(arguments.file, store, replace=arguments.replace)
    if arguments.json:
        print_json({"store": store.place, "rows": rows})
    else:
        say(f"Restored {contents(rows)} to {store.place}")
        say("Unfinished runs go on when the service starts. A key that was revoked after the backup works again.")
    return Exit.DONE
