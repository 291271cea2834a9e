"""What a CI job needs: the --fail-under decision, JUnit XML, and Markdown for a pull request."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple
from xml.etree import ElementTree

from rose.boards.baseline import Change, Comparison, Rescored
from rose.phrases import counted, figure, listed, one_line, shorten
from rose.runs.repeats import by_question, share_passed
from rose.runs.report import Report
from rose.runs.result import Result
from rose.runs.summary import Summary
from rose_api.reports.escaping import markdown_code, markdown_table, markdown_text
from rose_api.reports.explaining import (
    coverage_sentences,
    difference_lines,
    flaky_rows,
    mistake_sentences,
    review_rows,
    ruling_sentences,
    symptom_phrases,
    unsure_sentences,
    without_echoes,
)

_MOST_ROWS = 20  # a comment on a pull request holds 65,536 characters


class Test(NamedTuple):
    question_id: str
    question: str
    word: str | None  # JUnit's for the outcome; system-out is a pass with a remark
    message: str
    details: str | None
    mistake: str | None = None
    seconds: float | None = None


def run_junit(report: Report) -> str:
    """A wrong prediction is a failure. An unscored case is an error, since the fault is not the submitter's.

    A repeated question is one test, which shows its worst answer.
    """
    words = {1: None, 0: "failure", None: "error"}

    def test(positions: list[int]) -> Test:
        results = report.results
        worst = min(positions, key=lambda at: ([0, None, 1].index(results[at].score), results[at].sure is not False))
        case, result = report.cases[worst], results[worst]
        sql = case.prediction if isinstance(case.prediction, str) else ""
        details = "\n".join([sql, *difference_lines(result.difference)])
        message = share_passed([results[at].score for at in positions])
        message += "Unsure. " * (result.sure is False) + result.reason
        word = words[result.score] or ("system-out" if result.sure is False else None)
        if result.score is None and result.status == "no-gold":  # nothing went wrong
            word, message = "skipped", " ".join([result.reason, *symptom_phrases(result)])
        kind = result.status if result.system_failed else result.mistake
        return Test(str(result.question_id), case.question, word, message, details, kind, result.latency)

    return _junit(report.signature, map(test, by_question((r.question_id, r.repeat) for r in report.results)))


def comparison_junit(comparison: Comparison) -> str:
    """Only a newly broken case is a failure. One that was wrong already is skipped."""

    def word(change: Change) -> str | None:
        return "failure" if change.is_broken else {1: None, 0: "skipped", None: "error"}[change.after]

    tests = (Test(str(c.question_id), c.question, word(c), c.reason, c.sql_after) for c in comparison.cases)
    return _junit(comparison.signature, tests)


def _junit(signature: str, tests: Iterable[Test]) -> str:
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite", name="ROSE")
    ElementTree.SubElement(ElementTree.SubElement(suite, "properties"), "property", name="signature", value=signature)
    for question_id, question, word, message, details, mistake, seconds in tests:
        # `one_line` also escapes the control characters that XML cannot hold.
        name = one_line(f"{question_id}: {shorten(question, 200)}")
        case = ElementTree.SubElement(suite, "testcase", classname="rose", name=name)
        if seconds is not None:
            case.set("time", f"{seconds:.3f}")
        if word == "system-out":
            ElementTree.SubElement(case, word).text = one_line(message)
        elif word:
            outcome = ElementTree.SubElement(
                case, word, {"type": mistake} if mistake else {}, message=one_line(message)
            )
            outcome.text = "\n".join(map(one_line, (details or "").splitlines()))
    for total, path in (
        ("tests", "testcase"),
        ("failures", "*/failure"),
        ("errors", "*/error"),
        ("skipped", "*/skipped"),
    ):
        suite.set(total, str(len(suite.findall(path))))
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'


def run_markdown(report: Report, decision: Sequence[str]) -> str:
    summary = report.summary

    def rows(wanted: Callable[[Result], bool]) -> list[Sequence[object]]:
        others = ((case, result) for case, result in without_echoes(report) if result.question_id not in reviewed)
        return [(result.question_id, case.question, _why(result)) for case, result in others if wanted(result)]

    reviewed = {result.question_id for result in report.to_review if result.score is not None}
    is_log = not any(case.golds for case in report.cases)
    standing = " (an estimate)" if report.judge == "offline" else "" if report.validated else " (not validated)"
    figures = {"95% interval": summary.interval, "EX": summary.ex}
    blocks = [
        "### ROSE: no score" if summary.rose is None else f"### ROSE {figure(summary.rose)}",
        "".join(f"{name} {figure(value)}. " for name, value in figures.items() if value is not None)
        + f"{summary.scored:,} of {counted(summary.cases, 'case')} scored by {markdown_text(report.judge)}{standing}.",
        *filter(None, [" ".join(coverage_sentences(report))]),
        *[f"**{markdown_text(sentence)}**" for sentence in decision],
        *[f"Warning: {markdown_text(shorten(warning, 500))}" for warning in report.warnings[:_MOST_ROWS]],
        *filter(None, [" ".join([*ruling_sentences(summary), *unsure_sentences(summary, report.judge)])]),
        *_listing("Flaky", flaky_rows(report)),
        *_listing("Unsure", rows(lambda result: result.sure is False)),
        *_listing(
            "Unscored, and left out of the figures",
            rows(lambda r: r.score is None and not (is_log and r.status == "no-gold")),
        ),
        *mistake_sentences(summary),
        *_listing("To review", review_rows(report), ["id", "verdict", "question", "why"]),
        *_listing("Wrong", rows(lambda result: result.score == 0 and result.sure is not False)),
    ]
    return "\n\n".join([*blocks, markdown_code(report.signature, "text")]) + "\n"


def _why(result: Result) -> str:
    outcome = "Passed. " if result.score else f"Failed ({result.mistake}). " if result.mistake else ""
    return outcome + result.reason


def comparison_sentences(comparison: Comparison) -> list[str]:
    test, limit = comparison.test, comparison.max_regressions
    noise = "within noise" if test.within_noise else "more than noise"
    sentences = [
        f"{test.lost:,} newly broken, {test.gained:,} newly fixed.",
        f"The change of {test.difference:+.2f} points is {noise} (paired 95% interval {figure(test.interval)}).",
    ]
    if comparison.left_out:
        sentences.append(f"New or changed, and so not compared: {counted(comparison.left_out, 'case')}.")
    if comparison.removed:
        sentences.append(f"Only in the baseline, and so not compared: {counted(comparison.removed, 'case')}.")
    if comparison.rescored:
        sentences += _rescoring_sentences(comparison.rescored)
    if comparison.unscored:
        sentences.append(f"{counted(comparison.unscored, 'case')} unscored in either run could not be compared.")
    if comparison.failed or (limit is not None and not comparison.undecided):
        sentences.append(
            f"{'Failed' if comparison.failed else 'Passed'}: the limit is {counted(limit or 0, 'regression')}."
        )
    return sentences


def _rescoring_sentences(rescored: Rescored) -> list[str]:
    lists = {
        "Its predictions that passed then and fail today, which are not counted as broken": rescored.now_failing,
        "Its predictions that failed then and pass today": rescored.now_passing,
        "Its predictions that no longer run or cannot be judged again, and so keep their old scores": rescored.kept,
    }
    return [
        f"The baseline was re-scored on today's data and golds. It had scored {figure(rescored.rose_before)} before.",
        *(f"{title}: question_id {listed(ids)}." for title, ids in lists.items() if ids),
    ]


def comparison_markdown(comparison: Comparison) -> str:
    blocks = [
        f"### ROSE {figure(comparison.rose)} (baseline {figure(comparison.baseline_rose)})",
        " ".join(map(markdown_text, comparison_sentences(comparison))),
        *[f"Warning: {markdown_text(shorten(warning, 500))}" for warning in comparison.warnings[:_MOST_ROWS]],
    ]
    for title, changes in (("Newly broken", comparison.broken), ("Newly fixed", comparison.fixed)):
        blocks += _listing(title, [(change.question_id, change.question, change.reason) for change in changes])
    return "\n\n".join([*blocks, markdown_code(comparison.signature, "text")]) + "\n"


def _listing(
    title: str, rows: Sequence[Sequence[object]], headers: Sequence[str] = ("id", "question", "why")
) -> list[str]:
    if not rows:
        return []
    table = markdown_table(list(headers), ([shorten(str(c), 250) for c in row] for row in rows[:_MOST_ROWS]))
    more = [f"And {len(rows) - _MOST_ROWS:,} more."] if len(rows) > _MOST_ROWS else []
    return [f"**{title} ({len(rows):,})**", table, *more]


@dataclass(frozen=True, slots=True)
class Threshold:
    summary: Summary
    least: float | None
    allowed_unscored: int

    @property
    def _unscored(self) -> int:
        """The repeats of a question count as one."""
        return (self.summary.repeats or self.summary).unscored

    @property
    def undecided(self) -> bool:
        """With no score, unscored cases that are allowed still cannot fail a run."""
        summary = self.summary
        return self._unscored > self.allowed_unscored or (summary.rose is None and self._is_below(summary.passed))

    @property
    def failed(self) -> bool:
        """Allowed unscored cases count as wrong. If there are more, the run fails only if they could not save it."""
        return self._is_below(self.summary.passed + (self.summary.unscored if self.undecided else 0))

    def _is_below(self, passed: int) -> bool:
        return self.least is not None and 100 * passed < self.least * self.summary.cases - 1e-9

    def sentences(self) -> list[str]:
        summary, least = self.summary, self.least
        if least is None:
            return []
        if self.undecided and not self.failed:
            way_out = f" The rest meet it alone, so --allow-unscored {self._unscored} would pass."
            text = f"No decision on the threshold of {least:g}: some cases are unscored."
            return [text if self._is_below(summary.passed) else text + way_out]
        outcome = "Failed: ROSE is below" if self.failed else "Passed: ROSE is at least"
        allowed = summary.unscored and not self.undecided
        counting = f", counting {counted(summary.unscored, 'unscored case')} as wrong" if allowed else ""
        noisy = summary.interval is not None and summary.interval[0] < least < summary.interval[1]
        noise = ["This decision is within noise: the threshold lies inside the 95% interval."] if noisy else []
        sentences = [f"{outcome} {least:g}{counting}.", *noise]
        if summary.unsure and summary.range and summary.range[0] < least <= summary.range[1]:
            sentences.append("The unsure verdicts could turn this decision.")
        return sentences
