"""What --html writes: one file that needs no server and loads nothing."""

import os
import re
from argparse import Namespace
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from rose.audit.report import AuditReport
from rose.boards.board import Board
from rose.boards.changes import BoardChanges
from rose.boards.ranking import Pair
from rose.conversations.scoring import EpisodeReport
from rose.formats.text import without_gzip
from rose.runs.report import Report
from rose.runs.trouble import CAUSES, trouble_of
from rose.store.store import home, utc_now
from rose_api.pages.rendering import render
from rose_api.reports.board import pair_sentences
from rose_api.reports.explaining import coverage_sentences, flaky_rows
from rose_api.service.views import VIEWS, views_of

MOST_CASES = 2000  # a browser struggles with more
MOST_EPISODES = 600
Work = TypeVar("Work", Report, AuditReport, Board)


class Origin:
    """What a file says of where it came from. It is passed around, so it names files but never their folders."""

    def __init__(self, arguments: Namespace) -> None:
        given = vars(arguments)
        predictions, system = given.get("predictions"), given.get("system")
        self.date = utc_now()
        self.dataset: str = (given["dataset"] or given.get("run") or given["predictions"]).name
        if predictions:
            self.system = given.get("name") or without_gzip(predictions).stem
        else:
            self.system = system if not system or "://" in system else Path(system).name
        values = (each for value in given.values() for each in (value if isinstance(value, list) else [value]))
        paths = [Path(each) for each in values if isinstance(each, Path | str) and os.path.exists(each)]  # noqa: PTH110
        parents = {form.parent for path in [*paths, home()] for form in (path.absolute(), path.resolve())}
        folders = sorted({str(each) for each in (*parents, Path.cwd(), Path.home()) if each.name}, reverse=True)
        self._folders = re.compile(rf"(?<![\w./])(?:{'|'.join(map(re.escape, folders))})[/\\]")

    def without_folders(self, text: str) -> str:
        return self._folders.sub("", text)

    def tidied(self, work: Work) -> Work:
        return replace(work, warnings=list(map(self.without_folders, work.warnings)))


def run_html(report: Report, arguments: Namespace) -> str:
    origin = Origin(arguments)
    # An unscored case's reason is our own message, and not something that a query or a judge said.
    results = [replace(r, reason=origin.without_folders(r.reason)) if r.score is None else r for r in report.results]
    report = replace(origin.tidied(report), results=results)

    def interest(position: int) -> tuple[bool, ...]:
        result = report.results[position]
        return result.sure is not False, result.score == 1, result.score == result.ex and not result.symptoms

    shown = sorted(sorted(range(len(report.results)), key=interest)[:MOST_CASES], key=lambda at: (interest(at)[0], at))
    rows = [(position, report.cases[position], report.results[position]) for position in shown]
    counts = Counter(view for *_, result in rows for view in views_of(result))
    return render(
        "run_file",
        origin=origin,
        run=report,
        rows=rows,
        trouble=trouble_of(results),
        choices={name: f"{view.label} ({counts[name]:,})" for name, view in VIEWS.items() if counts[name]},
        flaky=flaky_rows(report)[:MOST_CASES],
        sample=" ".join(coverage_sentences(report)) if report.sample else "",
    )


def audit_html(report: AuditReport, arguments: Namespace) -> str:
    origin = Origin(arguments)
    results = [
        replace(each, finding=replace(each.finding, reason=origin.without_folders(each.finding.reason)))
        if each.finding.status != "ok"
        else each
        for each in report.results
    ]
    report = replace(origin.tidied(report), results=results)
    return render("audit_file", origin=origin, report=report, flagged=report.flagged[:MOST_CASES])


def episodes_html(report: EpisodeReport, arguments: Namespace) -> str:
    origin = Origin(arguments)
    statuses = {each.episode.unfinished for each in report.episodes} | {*report.turns.summary.statuses}
    return render(
        "episodes_file",
        origin=origin,
        report=replace(report, turns=origin.tidied(report.turns)),
        causes=[cause for status, (cause, _) in CAUSES.items() if status in statuses],
        shown=sorted(report.episodes, key=lambda each: each.rose.reward or 0)[:MOST_EPISODES],
    )


def board_html(board: Board, since: BoardChanges | None, pairs: Sequence[Pair], arguments: Namespace) -> str:
    origin = Origin(arguments)
    return render(
        "board_file",
        origin=origin,
        board=origin.tidied(board),
        cases=len(board.question_ids),
        moves=since and since.moves,
        causes=since.causes if since else [],
        pairs=list(map(pair_sentences, pairs)),
    )
