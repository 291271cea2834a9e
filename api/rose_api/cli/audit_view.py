"""Findings and decisions, for a person at a terminal."""

from collections.abc import Sequence

from rose.audit.finding import Finding
from rose.audit.report import Reviewed
from rose.audit.review import Decision
from rose.phrases import figure, shorten
from rose.runs.result import Preview
from rose_api.cli.terminal import print_table, say


def print_findings(flagged: Sequence[Reviewed], most: int) -> None:
    rows = [
        (
            finding.question_id,
            finding.p_gold_wrong,
            " ".join(finding.tags),
            shorten(finding.question, 140),
            shorten(finding.reason, 300),
            made[-1].action if made else "partial fix" if finding.fix_leaves else "fix proposed" if finding.fix else "",
        )
        for finding, made in flagged
    ]
    print_table(f"Findings ({len(rows):,})", ["id", ">p(wrong)", "tags", "question", "why", "state"], rows, most)


def print_decision(decision: Decision) -> None:
    note = f": {decision.note}" if decision.note else ""
    _print_query(
        f"Decision: {decision.action}, by {decision.author} at {decision.time}{note}", decision.sql, decision.result
    )
    for name, text in (("Question", decision.question), ("Hint", decision.hint)):
        if text is not None:
            say(f"  {name}: {text}")
    for doubt in decision.doubts:
        say(doubt, "yellow")


def print_finding(finding: Finding) -> None:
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
    if finding.fix_caveat:
        say(finding.fix_caveat, "yellow")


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
