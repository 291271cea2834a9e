"""Findings and decisions, for a person at a terminal."""

from collections.abc import Sequence

from rose.audit.finding import Proposal
from rose.audit.review import Decision, Review
from rose.cases import Answer, Table
from rose.phrases import figure, shorten
from rose.runs.result import Preview
from rose_api.cli.terminal import print_table, say


def print_findings(flagged: Sequence[Review], most: int) -> None:
    rows = list(map(_row, flagged))
    print_table(f"Findings ({len(rows):,})", ["id", ">p(wrong)", "tags", "question", "why", "state"], rows, most)


def _row(review: Review) -> tuple[object, ...]:
    finding = review.finding
    offered = "partial fix" if finding.fix_leaves else "fix proposed" if finding.fix else ""
    reason = finding.reason
    if proposal := finding.proposal:
        offered, reason = "gold proposed", f"It has no gold. {proposal.vote_on(proposal.readings[0])}."
    state = offered if review.state == "open" else review.standing[-1].action
    texts = " ".join(finding.tags), shorten(finding.question, 140), shorten(reason, 300)
    return finding.question_id, finding.p_gold_wrong, *texts, state


def print_decisions(review: Review) -> None:
    for decision in review.decisions:
        title = f"Decision: {decision.action}, by {decision.author} at {decision.time}"
        title += f" ({decision.vote})" if decision.vote else ""
        title += f": {decision.note}" if decision.note else ""
        if review.is_undone(decision):
            _print_query(f"{title} (undone)", decision.sql, None)
        else:
            _print_decision(title, decision)
    for doubt in review.doubts_left:
        say(doubt, "yellow")
    # With several golds, the decisions alone do not show which has which number.
    if review.revised.golds != review.case.golds and max(len(review.revised.golds), len(review.case.golds)) > 1:
        for number, gold in enumerate(review.revised.golds, 1):
            _print_gold(f"Gold {number} of the next edition", gold)


def _print_decision(title: str, decision: Decision) -> None:
    _print_query(title, decision.sql, decision.result)
    for name, text in (("Question", decision.question), ("Hint", decision.hint)):
        if text is not None:
            say(f"  {name}: {text}")
    for doubt in decision.doubts:
        say(doubt, "yellow")


def print_finding(review: Review) -> None:
    finding = review.finding
    say(f"{finding.question_id} ({finding.db_id}): {finding.question}", "bold")
    if finding.hint:
        say(f"Hint: {finding.hint}")
    if finding.proposal:
        _print_proposal(finding.proposal)
        if review.awaits_gold:
            say()
            say("Add accept to take the proposed gold, or accept --number N to take reading N.")
        return
    if not finding.audited:
        say("This question has not been audited.")
    else:
        say(f"Wrong gold: {figure(finding.p_gold_wrong)}. Ambiguous: {figure(finding.p_ambiguous)}. {finding.reason}")
    _print_query("Gold", finding.gold_sql, finding.gold_result)
    for number, gold in enumerate(review.case.golds[1:], 2):
        _print_gold(f"Gold {number}", gold)
    for each in finding.evidence:
        proof = None if each.sql in (finding.gold_sql, finding.fix) else f"{each.setup_sql or ''}\n{each.sql or ''}"
        _print_query(f"{each.kind}: {each.text}", proof, each.rows if proof else None)
    if finding.fix:
        _print_query("Proposed fix", finding.fix, finding.fix_result)
    if finding.fix_caveat:
        say(finding.fix_caveat, "yellow")


def _print_proposal(proposal: Proposal) -> None:
    say(f"The dataset has no gold for this question. The drafts are by {proposal.judge}.")
    for number, reading in enumerate(proposal.readings, 1):
        title = f"{'Proposed gold' if number == 1 else f'Reading {number}'} ({proposal.vote_on(reading)})"
        _print_query(f"{title}: {reading.meaning}" if reading.meaning else title, reading.sql, reading.result)
        if not reading.sql:
            say("It has no SQL, so it cannot be accepted.", "dim")


def _print_gold(title: str, gold: Answer) -> None:
    _print_query(title, gold if isinstance(gold, str) else None, Preview.of(gold) if isinstance(gold, Table) else None)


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
