"""What every report in text says about unsure verdicts, rulings, mistakes and differing results."""

from collections.abc import Iterator

from rose.judging.verdict import Difference
from rose.phrases import counted, figure
from rose.runs.summary import Summary


def unsure_sentences(summary: Summary, judge: str) -> Iterator[str]:
    presumption = "A sure verdict presumes that the gold is right."
    if summary.unsure:
        yield f"{counted(summary.unsure, 'verdict')} unsure, so ROSE could be {figure(summary.range)}. {presumption}"
        model = ", or ask a model with `--judge`" if judge == "offline" else ""
        yield f"Settle one with `--json > RUN.json` and `rose rule RUN.json ID pass|fail --rulings FILE`{model}."
    elif summary.scored and judge == "offline":
        yield f"No verdict is unsure. {presumption}"


def ruling_sentences(summary: Summary) -> Iterator[str]:
    if summary.ruled:
        yield f"Rulings decided {counted(summary.ruled, 'verdict')}."


def mistake_sentences(summary: Summary) -> Iterator[str]:
    outcomes = summary.outcomes
    if outcomes.get("declined-rightly") or outcomes.get("declined-wrongly") or "invented-answer" in summary.mistakes:
        yield f"Outcomes: {', '.join(f'{count:,} {name}' for name, count in outcomes.items()).replace('-', ' ')}."
    if summary.mistakes:
        yield f"Mistakes: {', '.join(f'{count:,} {name}' for name, count in summary.mistakes.items())}."


def difference_lines(difference: Difference | None) -> Iterator[str]:
    if difference is None:
        return
    yield from (f"Column only in the gold: {name}" for name in difference.missing_columns)
    for change in difference.changed:
        where = f"{change.column} for {change.key}" if change.key else change.column
        yield f"Value of {where}: {_cell(change.gold)} in the gold, {_cell(change.predicted)} in the prediction"
    for side, rows in (("gold", difference.missing_rows), ("prediction", difference.extra_rows)):
        yield from (f"Row only in the {side}: {', '.join(map(_cell, row))}" for row in rows)
    shown = len(difference.changed) + len(difference.missing_rows) + len(difference.extra_rows)
    if (more := difference.changed_count + difference.missing_count + difference.extra_count - shown) > 0:
        yield f"And {counted(more, 'more difference')}."


def _cell(value: object) -> str:
    return "NULL" if value is None else repr(value)
