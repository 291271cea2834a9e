"""``rose review``."""

import getpass
from argparse import Namespace
from dataclasses import asdict

from rose.audit.finding import GoldFinding, stored_findings
from rose.audit.review import Decision, decide, decisions_on
from rose.errors import InputError
from rose.execution.sources import open_source
from rose.formats.submission import read_dataset
from rose.limits import Limits
from rose.phrases import figure
from rose.runs.result import Preview
from rose.store.store import Store
from rose_api.cli.exits import Exit
from rose_api.cli.terminal import print_json, print_table, say


def run(arguments: Namespace) -> Exit:
    cases = read_dataset(arguments.dataset, gold=arguments.gold).cases
    case = next((case for case in cases if str(case.question_id) == arguments.id), None)
    if case is None:
        raise InputError(f"has no question_id {arguments.id!r}", source=arguments.dataset)
    with Store() as store:
        if arguments.action:
            if not arguments.databases:
                raise InputError("a decision needs --databases DIR, where a new gold is tried out")
            given = {name: getattr(arguments, name) for name in ("action", "sql", "question", "hint", "note")}
            with open_source(arguments.databases) as source:
                decision = Decision(**given, author=arguments.author or getpass.getuser())
                decide(store, case, decision, source.open(case.db_id), Limits())
        finding = stored_findings(store, [case])[0] or GoldFinding.blank(case)
        (made,) = decisions_on(store, [case])
    if arguments.json:
        print_json(asdict(finding) | {"decisions": list(map(asdict, made))})
        return Exit.DONE
    if not arguments.action:
        _print(finding)
    rows = [(d.time, d.author, d.action, " ".join((d.sql or d.question or d.hint or "").split()), d.note) for d in made]
    print_table("Decisions", ["when", "who", "what", "to", "note"], rows)
    return Exit.DONE


def _print(finding: GoldFinding) -> None:
    say(f"{finding.question_id} ({finding.db_id}): {finding.question}", "bold")
    if finding.hint:
        say(f"Hint: {finding.hint}")
    if finding.p_gold_wrong is None:
        say("This question has not been audited.")
    else:
        say(f"Wrong gold: {figure(finding.p_gold_wrong)}. Ambiguous: {figure(finding.p_ambiguous)}. {finding.reason}")
    _print_query("Gold", finding.gold_sql, finding.gold_result)
    for each in finding.evidence:
        proof = None if each.sql in (finding.gold_sql, finding.fix) else f"{each.setup_sql or ''}\n{each.sql or ''}"
        _print_query(f"{each.kind}: {each.text}", proof, each.rows if proof else None)
    if finding.fix:
        _print_query("Proposed fix", finding.fix, finding.fix_result)


def _print_query(title: str, sql: str | None, result: Preview | None) -> None:
    say()
    say(title, "bold")
    for line in (sql or "").strip().splitlines():
        say(f"  {line.expandtabs(4)}", "cyan")
    if result:
        print_table(
            "", result.columns, [["NULL" if cell is None else str(cell) for cell in row] for row in result.rows]
        )
        say(f"({result.row_count:,} in all)", "dim")
