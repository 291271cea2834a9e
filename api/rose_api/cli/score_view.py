"""A run's report, for a person at a terminal."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace
from typing import Any

from rose.cases import QuestionId
from rose.phrases import counted, dollars, figure, listed, shorten
from rose.providers import model_forms
from rose.providers.usage import Usage
from rose.runs.estimate import OUTPUT_TOKENS_A_CALL, Estimate
from rose.runs.options import RunOptions
from rose.runs.report import Report
from rose.runs.result import Result
from rose_api.cli.terminal import print_table, say
from rose_api.reports.explaining import (
    coverage_sentences,
    mistake_sentences,
    review_rows,
    ruling_sentences,
    unsure_sentences,
)

Cause = tuple[QuestionId, str, str]  # of a case's lack of a score: its id, status and reason

_FOR_THE_CURATOR = ("error", "timeout", "empty", "clock")


def print_report(report: Report, most: int) -> None:
    """Details first and the score last, where the eye lands."""
    questions = {case.question_id: shorten(case.question, 140) for case in report.cases}
    disagreements = [result for result in report.disagreements if result.sure is not False]
    reviewed = {result.question_id for result in report.to_review}
    unsure = [result for result in report.unsure if result.question_id not in reviewed]
    for title, results in (("Unsure", unsure), ("Where ROSE and EX disagree", disagreements)):
        rows = [(r.question_id, r.score, r.ex, questions[r.question_id], _why(r)) for r in results]
        print_table(f"{title} ({len(rows):,})", ["id", ">ROSE", ">EX", "question", "why"], rows, most)
    wrong = [
        (r.question_id, questions[r.question_id], _why(r))
        for r in report.results
        if r.score == 0 and not r.ex and r.sure is not False and r.question_id not in reviewed
    ]
    print_table(f"Wrong by both ({len(wrong):,})", ["id", "question", "why"], wrong, most)
    review = [(ids, word, shorten(asked, 140), shorten(why, 400)) for ids, word, asked, why in review_rows(report)]
    print_table(f"To review ({len(reviewed):,})", ["id", "verdict", "question", "why"], review, most)
    golds = [
        (r.question_id, " ".join(r.tags), "; ".join(f"the gold {text}" for text in notes) or shorten(r.reason, 300))
        for r in report.results
        if (notes := [n.text for n in r.notes if n.side == "gold" and n.kind in _FOR_THE_CURATOR]) or r.tags
    ]
    print_table(f"Golds and questions to look at ({len(golds):,})", ["id", "tags", "why"], golds, most)
    print_unscored(causes(report.results), most)
    for heading, groups in (("difficulty", report.summary.by_difficulty), ("database", report.summary.by_database)):
        table = [(name, t.scored, t.rose, t.interval, t.ex) for name, t in groups.items() if t.scored]
        is_telling = len(table) > 1 and report.summary.rose is not None
        print_table("", [heading, ">scored", ">ROSE", ">95% interval", ">EX"], table if is_telling else [])
    print_headline(report)


def causes(results: Iterable[Result]) -> list[Cause]:
    return [(result.question_id, result.status, result.reason) for result in results if result.score is None]


def _grouped(found: Iterable[Cause]) -> list[tuple[int, str, str, str]]:
    """Count, ids, status and reason. Each case that meets a spent budget has an amount of its own."""
    groups: dict[tuple[str, str], list[Cause]] = defaultdict(list)
    for cause in found:
        _, status, reason = cause
        groups[status, "" if status == "budget-spent" else shorten(reason, 300)].append(cause)
    return [
        (len(group), listed((each[0] for each in group), 3), group[-1][1], shorten(group[-1][2], 300))
        for group in sorted(groups.values(), key=len, reverse=True)
    ]


def print_unscored(found: Iterable[Cause], most: int) -> None:
    print_table("Unscored, and left out of the figures", [">cases", "ids", "status", "why"], _grouped(found), most)


def print_for_log(report: Report, most: int) -> None:
    """Why the exit code is what it is, when standard output is taken by JSON."""
    for count, ids, status, reason in _grouped(causes(report.results))[:most]:
        say(f"{counted(count, 'case')} unscored ({status}; question_id {ids}): {reason}", "yellow", stderr=True)


def run_fields(report: Report | None, *names: str) -> dict[str, Any]:
    """The usage, and these other fields of a run's JSON if there was a run."""
    run = replace(report, cases=[], results=[]).to_dict() if report else {"usage": asdict(Usage())}
    return {name: run[name] for name in ("usage", *names) if name in run}


def print_headline(report: Report) -> None:
    summary = report.summary
    say()
    if summary.rose is not None:
        ex = "" if summary.ex is None else f"   EX {figure(summary.ex)}"
        say(f"ROSE {figure(summary.rose)}  (95% interval {figure(summary.interval)}){ex}", "bold")
    for sentence in coverage_sentences(report):
        say(sentence, "bold" if summary.rose is None else None)
    if summary.metrics:
        say("   ".join(f"{name} {figure(value)}" for name, value in summary.metrics.items()))
    usual = ("ok",) if any(case.golds for case in report.cases) else ("ok", "no-gold")
    others = ", ".join(f"{count:,} {status}" for status, count in summary.statuses.items() if status not in usual)
    say(f"{summary.scored:,} of {counted(summary.cases, 'case')} scored" + (f" ({others})." if others else "."))
    for sentence in (*mistake_sentences(summary), *ruling_sentences(summary), *unsure_sentences(summary, report.judge)):
        say(sentence)
    if report.judge == "offline" and summary.rose is None and "no-gold" in summary.statuses:
        say(f"For verdicts and a score with no gold, add --judge {model_forms()}.", "yellow")
    else:
        print_judge(report.judge, report.validated, report.usage)
    say(f"Signature: {report.signature}", "dim")


def print_judge(judge: str, validated: bool, usage: Usage) -> None:
    if judge == "offline":
        say("This is the offline judge's estimate, made with no model.", "yellow")
        say(f"For the full cascade add --judge {model_forms()}.", "yellow")
        return
    say(f"Judge: {judge}" + ("" if validated else " (not validated; see `rose validate`)"))
    print_usage(usage)


def print_usage(usage: Usage) -> None:
    cost = "price unknown, see --price" if usage.cost_usd is None else f"about {dollars(usage.cost_usd)}"
    tokens = f"{usage.input_tokens:,} tokens in ({usage.cached_tokens:,} cached), {usage.output_tokens:,} out"
    imported = f", {usage.imported:,} replies imported" if usage.imported else ""
    spent = f"; {tokens}; {cost}" if usage.calls or usage.imported else ""
    say(f"Usage: {counted(usage.calls, 'call')}{imported}{spent}.")


def print_estimate(estimate: Estimate, judge: str, *, stderr: bool = False) -> None:
    cost = "This model's price is unknown. Give it with --price IN,OUT."
    if estimate.least_usd is not None and estimate.most_usd is not None:
        cost = f"Estimated cost: {dollars(estimate.least_usd)} to {dollars(estimate.most_usd)}."
    for line, style in (
        (f"Estimate for {judge}: {estimate.least_calls:,} to {estimate.most_calls:,} calls.", "bold"),
        (f"At most about {estimate.input_tokens:,} tokens in and {estimate.output_tokens:,} out.", None),
        (cost, "bold"),
        (f"This assumes {OUTPUT_TOKENS_A_CALL} output tokens a call. Stored replies are free.", "dim"),
    ):
        say(line, style, stderr=stderr)


def print_next_steps(statuses: Mapping[str, int], exported: int, options: RunOptions) -> None:
    steps = []
    if exported:
        steps.append(
            f"Wrote {counted(exported, 'request')} to {options.batch_out}. "
            "Have them answered, then give the same command with --batch-in REPLIES."
        )
    elif "waiting" in statuses:
        steps.append("More requests are waiting. Add --batch-out FILE to write them.")
    if "budget-spent" in statuses:
        steps.append("Give the command again, with enough for --max-cost, to score only the unscored cases.")
    elif "judge-error" in statuses or "worker-error" in statuses:
        steps.append("Give the same command again to retry only the unscored cases.")
    for step in steps:
        say(step, "bold", stderr=True)


def _why(result: Result) -> str:
    return "".join(f"[{label}] " for label in (*result.tags, result.mistake) if label) + shorten(result.reason, 300)
