"""What every report in text says about unsure verdicts, rulings, mistakes and differing results."""

from collections import defaultdict
from collections.abc import Iterator

from rose.cases import Case, QuestionId
from rose.judging.verdict import Difference
from rose.phrases import counted, figure, listed
from rose.runs.repeats import share_passed
from rose.runs.report import Report
from rose.runs.result import Result
from rose.runs.summary import Summary, questions_of


def unsure_sentences(summary: Summary, judge: str) -> Iterator[str]:
    presumption = "A sure verdict presumes that the gold is right."
    if summary.unsure:
        could_be = f", so ROSE could be {figure(summary.range)}" if summary.range else ""
        yield f"{counted(summary.unsure, 'verdict')} unsure{could_be}." + f" {presumption}" * (summary.ex is not None)
        model = ", or ask a model with `--judge`" if judge == "offline" else ""
        yield f"Settle one with `--json > RUN.json` and `rose rule RUN.json ID pass|fail --rulings FILE`{model}."
    elif summary.ex is not None and judge == "offline":
        yield f"No verdict is unsure. {presumption}"


def ruling_sentences(summary: Summary) -> Iterator[str]:
    if summary.ruled:
        yield f"Rulings decided {counted(summary.ruled, 'verdict')}."


def mistake_sentences(summary: Summary) -> Iterator[str]:
    outcomes = summary.outcomes
    declined = outcomes.get("declined-rightly") or outcomes.get("declined-wrongly")
    if summary.rose is not None and (declined or "invented-answer" in summary.mistakes):
        yield f"Outcomes: {', '.join(f'{count:,} {name}' for name, count in outcomes.items()).replace('-', ' ')}."
    if summary.mistakes:
        yield f"Mistakes: {', '.join(f'{count:,} {name}' for name, count in summary.mistakes.items())}."
    if summary.symptoms:
        yield f"Symptoms: {', '.join(f'{count:,} {name}' for name, count in summary.symptoms.items())}."


def coverage_sentences(report: Report) -> Iterator[str]:
    """What the score stands for, or why there is none."""
    summary, sample = report.summary, report.sample
    if summary.scored and summary.rose is None:
        which = "The scored cases are no fair sample" if summary.passed else "Only failures could be scored"
        yield f"{which}, so there is no score."
    if sample:
        yield f"This is a random sample of {sample.size:,} from {sample.drawn_from:,} cases, with seed {sample.seed}."
    if sample and summary.rose is not None and summary.interval and not summary.unscored:
        wrong, most, least = (
            round((100 - each) * sample.drawn_from / 100) for each in (summary.rose, *summary.interval)
        )
        yield f"About {wrong:,} of them all would fail (95% interval {least:,} to {most:,})."
    if repeats := summary.repeats:
        flaky = f"{len(repeats.flaky):,} flaky" if repeats.flaky else "None is flaky"
        yield f"{counted(repeats.questions, 'question')} asked {repeats.times:,} times, each counting once. {flaky}."
    if took := summary.latency:
        yield f"Latency: median {took.p50:.2f} s, p90 {took.p90:.2f} s, p95 {took.p95:.2f} s, longest {took.max:.2f} s."


def flaky_rows(report: Report) -> list[tuple[QuestionId, str, str]]:
    """The id, the question, and which repeats failed and why."""
    questions = {case.question_id: case.question for case in report.cases}
    rows = []
    for results in questions_of(report.results) if report.summary.repeats else ():
        scores, failed = [result.score for result in results], [result for result in results if result.score == 0]
        if failed and 1 in scores:
            why = f"{share_passed(scores)}Repeat {failed[0].repeat}: {failed[0].reason}"
            rows.append((failed[0].question_id, questions[failed[0].question_id], why))
    return rows


def failure_rows(report: Report) -> list[tuple[int, str, str]]:
    """For each way in which the system crashed or was late: how often, the ids and the reason."""
    groups: dict[str, list[QuestionId]] = defaultdict(list)
    for result in report.results:
        if result.system_failed:
            groups[result.reason].append(result.question_id)
    return sorted(((len(ids), listed(ids, 3), reason) for reason, ids in groups.items()), key=lambda row: -row[0])


def without_echoes(report: Report) -> list[tuple[Case, Result]]:
    """The cases and their results, less each repeat whose verdict and reason an earlier one has."""
    first: dict[object, tuple[Case, Result]] = {}
    for position, (case, result) in enumerate(zip(report.cases, report.results, strict=True)):
        key = (result.question_id, result.score, result.reason) if result.repeat else position
        first.setdefault(key, (case, result))
    return list(first.values())


def symptom_phrases(result: Result) -> list[str]:
    return [f"[{kind}] {text}" for kind, text in result.symptoms.items() if text != result.reason]


def review_rows(report: Report) -> list[tuple[str, str, str, str]]:
    """The ids, the verdict, the question and why. A log's repeats of one answer share a row."""
    questions = {case.question_id: case.question for case in report.cases}
    groups: dict[tuple[str, str, str], list[QuestionId]] = defaultdict(list)
    for result in report.to_review:
        verdict = {1: "passed", 0: "failed", None: "unscored"}[result.score] + ", unsure" * (result.sure is False)
        reasons = [f"[{result.mistake}]"] * bool(result.mistake)
        reasons += [result.reason] * (result.score == 0 or result.sure is False)
        reasons += symptom_phrases(result)
        groups[verdict, questions[result.question_id], " ".join(reasons)].append(result.question_id)
    return [(listed(ids, 3), *row) for row, ids in groups.items()]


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
