"""``rose review``."""

import getpass
from argparse import Namespace
from contextlib import ExitStack

from rose.audit.finding import Finding, stored_findings
from rose.audit.report import Reviewed, reviewed_dict, stored_queue
from rose.audit.review import Decision, decide, decisions_on
from rose.cases import Case
from rose.errors import InputError
from rose.execution.database import Database
from rose.execution.sources import open_source
from rose.formats.submission import read_dataset
from rose.limits import Limits
from rose.phrases import counted
from rose.runs.runner import local_reading
from rose.store.store import Store
from rose_api.cli.audit_view import print_decision, print_finding, print_findings
from rose_api.cli.exits import Exit
from rose_api.cli.terminal import print_json, say


def run(arguments: Namespace) -> Exit:
    given = {name: getattr(arguments, name) for name in ("sql", "question", "hint", "note")}
    if not arguments.action and any(given.values()):
        raise InputError("--sql, --question, --hint and --note belong to a decision", mend="Name one, such as edit.")
    reading = local_reading(arguments.databases, arguments.field)
    cases = read_dataset(arguments.dataset, gold=arguments.gold, reading=reading).cases
    with Store() as store:
        if arguments.id is None:
            return _list(stored_queue(store, cases), arguments)
        case = next((case for case in cases if str(case.question_id) == arguments.id), None)
        if case is None:
            raise InputError(f"has no question_id {arguments.id!r}", source=arguments.dataset)
        if arguments.action:
            decision = Decision(**given, action=arguments.action, author=arguments.author or getpass.getuser())
            _decide(store, case, decision, arguments.databases)
        finding = stored_findings(store, [case])[0] or Finding.blank(case)
        (made,) = decisions_on(store, [case])
    if arguments.json:
        print_json(reviewed_dict((finding, made)))
        return Exit.DONE
    if not arguments.action:
        print_finding(finding)
    for decision in made:
        print_decision(decision)
    return Exit.DONE


def _decide(store: Store, case: Case, decision: Decision, databases: str | None) -> None:
    def database() -> Database:
        if not databases:
            raise InputError("a new gold needs --databases DIR, where it is tried out")
        exits.callback((source := open_source(databases)).pool.close)
        return source.open(case.db_id)

    with ExitStack() as exits:
        decide(store, case, decision, database, Limits())


def _list(audited: list[Reviewed], arguments: Namespace) -> Exit:
    if arguments.json:
        print_json({"results": list(map(reviewed_dict, audited))})
    else:
        flagged = [(finding, made) for finding, made in audited if finding.tags or made]
        print_findings(flagged, arguments.show)
        say(f"{counted(len(audited), 'question')} audited." if audited else "Nothing is audited yet. Run `rose audit`.")
    return Exit.DONE
