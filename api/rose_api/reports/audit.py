"""An audit as CSV and as Markdown."""

from rose.audit.report import AuditReport
from rose.audit.review import Review
from rose.phrases import counted
from rose.runs.result import Preview
from rose_api.reports.escaping import csv_table, markdown_code, markdown_table, markdown_text

CAVEAT = "A question that is not listed may still be wrong: finding nothing proves nothing."
_COLUMNS = ("question_id", "db_id", "status", "p_gold_wrong", "p_ambiguous", "kind", "reason", "question", "hint")


def audit_csv(report: AuditReport) -> str:
    rows = [
        [
            *(getattr(finding, name) for name in (*_COLUMNS, "gold_sql", "fix")),
            " ".join(finding.tags),
            " ".join(each.text for each in finding.evidence),
            *((made[-1].action, made[-1].author, made[-1].time) if made else ("", "", "")),
            " ".join(finding.fix_leaves),
        ]
        for finding, made in ((review.finding, review.standing) for review in report.results)
    ]
    added = ["gold_sql", "fix", "tags", "evidence", "decision", "author", "time", "fix_leaves"]
    return csv_table([*_COLUMNS, *added], rows)


def audit_headline(report: AuditReport) -> str:
    counts = report.summary
    return (
        f"{counts['audited']:,} of {counted(counts['questions'], 'question')} audited: "
        f"{counted(counts['GoldX'], 'likely wrong gold')} (probability {report.threshold:g} or more), "
        f"{counts['AmbQ']:,} ambiguous, {counts['undecided']:,} undecided."
    )


def audit_markdown(report: AuditReport) -> str:
    setting = f"Judge: {markdown_text(report.judge)}. Submissions pooled: {len(report.submissions)}."
    blocks = ["# Audit", f"{audit_headline(report)} {setting} {CAVEAT}"]
    return "\n\n".join(blocks + [block for review in report.flagged for block in _section(review)]) + "\n"


def _section(review: Review) -> list[str]:
    finding = review.finding
    blocks = [
        f"## {markdown_text(finding.question_id)}: {', '.join(finding.tags)} (wrong gold: {finding.p_gold_wrong:.2f})",
        f"**Question** ({markdown_text(finding.db_id)}): {markdown_text(finding.question)}",
        f"**Hint:** {markdown_text(finding.hint)}" if finding.hint else "",
        f"**Why:** {markdown_text(finding.reason)}",
        "**Gold**",
        *_query(finding.gold_sql, finding.gold_result),
        *(["**Proposed fix**", *_query(finding.fix, finding.fix_result)] if finding.fix else []),
        markdown_text(finding.fix_caveat),
    ]
    for each in finding.evidence:
        blocks.append(f"**{'Evidence' if each.suggests else 'Note'}** ({each.kind}): {markdown_text(each.text)}")
        if each.sql not in (finding.gold_sql, finding.fix):
            blocks += [markdown_code(each.setup_sql) if each.setup_sql else "", *_query(each.sql, each.rows)]
    for made in review.decisions:
        blocks.append(f"**Decision:** {markdown_text(f'{made.action}, by {made.author} at {made.time}. {made.note}')}")
    return [block for block in blocks if block]


def _query(sql: str | None, result: Preview | None) -> list[str]:
    blocks = [markdown_code(sql)] if sql else []
    if result and result.rows:
        rows = (["NULL" if cell is None else cell for cell in row] for row in result.rows)
        blocks.append(markdown_table(result.columns, rows))
    if result and (not result.rows or result.row_count > len(result.rows)):
        blocks.append(f"({result.row_count:,} rows in all)")
    return blocks
