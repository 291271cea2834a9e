"""``rose prune``."""

from argparse import Namespace
from dataclasses import asdict

from rose.errors import InputError
from rose.phrases import counted
from rose.store.store import Store
from rose_api.cli.exits import Exit
from rose_api.cli.terminal import print_json, say
from rose_api.service.pruning import prune

_MOST_DAYS = 100_000
_NOUNS = {
    "runs": ("run",),
    "results": ("cached result",),
    "replies": ("model reply", "model replies"),
    "uploads": ("replaced upload",),
    "copies": ("unpacked copy", "unpacked copies"),
    "responses": ("stored response",),
}


def run(arguments: Namespace) -> Exit:
    days = None if arguments.older_than is None else min(arguments.older_than, _MOST_DAYS)
    if days is None and (arguments.runs or arguments.replies):
        flag = "--runs" if arguments.runs else "--replies"
        raise InputError("needs an age", source=flag, mend="Add --older-than DAYS, where 0 means any age.")
    with Store() as store:
        pruned = prune(store, days, old_runs=arguments.runs, paid=arguments.replies, dry_run=arguments.dry_run)
    if arguments.json:
        print_json(asdict(pruned) | {"dry_run": arguments.dry_run})
        return Exit.DONE
    parts = [counted(number, *_NOUNS[name]) for name in _NOUNS if (number := pruned.removed[name])]
    say(f"{'Would remove' if arguments.dry_run else 'Removed'} {', '.join(parts) or 'nothing'} from {store.place}")
    if pruned.runs_in_use:
        say(f"Kept for leaderboards and audits: {counted(pruned.runs_in_use, 'old run')}.")
    if days is None:
        say("Cached results are kept. Add --older-than DAYS to remove the old ones.")
    elif not arguments.replies:
        say("Model replies were paid for, so they are kept. Add --replies to remove the old ones.")
    after = "" if arguments.dry_run else f", and now takes {pruned.bytes_after / 1e6:,.1f} MB"
    say(f"The store {'takes' if arguments.dry_run else 'took'} {pruned.bytes_before / 1e6:,.1f} MB{after}.")
    return Exit.DONE
