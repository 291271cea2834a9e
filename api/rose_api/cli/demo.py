"""``rose demo``."""

import json
import shlex
import tempfile
from argparse import Namespace
from pathlib import Path

import rose
from rose.example import write_example
from rose_api.cli.exits import Exit
from rose_api.cli.score_view import print_headline
from rose_api.cli.terminal import print_json, print_table, say


def run(arguments: Namespace) -> Exit:
    with tempfile.TemporaryDirectory() as scratch:
        cases, databases = write_example(arguments.folder or Path(scratch))
        report = rose.score(cases, databases, judge="offline")
        records = json.loads(cases.read_bytes())
    if arguments.json:
        print_json(report.to_dict())
        return Exit.DONE
    rows = [
        (result.question_id, record["shows"], result.score, result.ex, " ".join(result.tags), result.reason)
        for record, result in zip(records, report.results, strict=True)
    ]
    headers = ["id", "the case", ">ROSE", ">EX", "tags", "the judge's reason"]
    print_table("Twelve predictions about a ferry company", headers, rows)
    print_headline(report)
    say()
    if arguments.folder:
        say(f"Now try: {shlex.join(['rose', 'score', str(cases), '--databases', str(databases)])}")
    else:
        say("To keep these files and try other commands on them: rose demo example")
    return Exit.DONE
