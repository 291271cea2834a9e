"""``rose leaderboard``."""

import sys
from argparse import Namespace
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path

from rich.prompt import Confirm

from rose.boards.board import Board
from rose.boards.comparison import read_saved
from rose.boards.moves import Move, moves
from rose.boards.recorded import recorded_board
from rose.boards.scoring import keep_board, kept_board, score_board
from rose.errors import InputError
from rose.formats.folders import read_submissions, system_files
from rose.formats.records import read_records
from rose.formats.submission import Submission, read_dataset
from rose.judging.judge import ModelJudge
from rose.judging.registry import Registry
from rose.phrases import figure, listed
from rose.providers.usage import Usage
from rose.runs.blocking import run_blocking
from rose.runs.report import Report
from rose.runs.runner import Runner
from rose.runs.settings import Settings, read_now
from rose.store.store import Store
from rose_api.cli.exits import Exit
from rose_api.cli.options import settings_from
from rose_api.cli.outputs import check_outputs, pages, write_outputs
from rose_api.cli.score_view import causes, print_estimate, print_judge, print_next_steps, print_unscored
from rose_api.cli.terminal import print_json, print_table, progress_bar, say, warn
from rose_api.reports.board import TIE_NOTE, board_csv, board_markdown, board_rows

_RUN_FIELDS = ("validated", "usage", "exported", "estimate")


def run(arguments: Namespace) -> Exit:
    settings = settings_from(arguments)
    check_outputs(arguments)
    dataset = read_dataset(arguments.dataset, gold=arguments.gold)
    warn(dataset.warnings)
    with Store() as store:
        old = _baseline(store, arguments.baseline) if arguments.baseline else None
        report = None
        if arguments.verdicts:
            verdicts = {name: read_records(path, "results") for name, path in system_files(arguments.verdicts).items()}
            warn(
                f"{name} has no recorded verdicts."
                for name in system_files(arguments.submissions)
                if name not in verdicts
            )
            board = recorded_board(verdicts, dataset.cases, arguments.judge or "recorded")
        elif not arguments.databases:
            raise InputError("--databases DIR is required", mend="Or import recorded verdicts with --verdicts DIR.")
        else:
            systems = read_submissions(arguments.submissions, dataset.cases)
            if old and old.now and not settings.now:  # or a later day would move scores, and be paid for
                settings = replace(settings, now=read_now(old.now))
            pays = isinstance(Registry(store).resolve(settings.judge), ModelJudge) and not settings.batch
            if old and pays and not settings.dry_run and not _agrees_to_cost(arguments, systems, settings):
                return Exit.INTERRUPTED
            board, report = _scored(arguments, systems, settings)
        estimate = report and report.estimate
        board_id = None if estimate else keep_board(store, board, arguments.submissions.resolve().name)
    warn(board.warnings)
    moved = moves(old, board) if old and not estimate else None
    if arguments.json:
        run = {
            name: value
            for name, value in (replace(report, cases=[], results=[]).to_dict() if report else {}).items()
            if name in _RUN_FIELDS
        }
        moving = {"moves": None if moved is None else list(map(asdict, moved))}
        print_json({"id": board_id, "usage": asdict(Usage())} | run | board.to_dict() | moving)
    elif estimate:
        print_estimate(estimate, board.judge)
    else:
        _print(board, moved, report, arguments.show)
        say(
            f"Kept as board {board_id}. To see who moves under another judge or dataset, add --baseline {board_id}.",
            "dim",
        )
    if estimate:
        return Exit.DONE
    write_outputs(
        arguments,
        html=lambda: pages().board_html(board, moved),
        csv=lambda: board_csv(board),
        markdown=lambda: board_markdown(board),
    )
    if report:
        print_next_steps(report.summary.statuses, report.exported, settings)
    return Exit.DONE if all(entry.rank for entry in board.entries) else Exit.UNSCORED


def _baseline(store: Store, given: str) -> Board:
    if not Path(given).is_file():
        return kept_board(store, given)
    try:
        return Board.from_dict(read_saved(Path(given), "leaderboard", "entries", "question_ids"))
    except (KeyError, TypeError) as error:
        raise InputError(f"the board is damaged ({error!r})", source=given, mend="Save it again.") from error


def _scored(arguments: Namespace, systems: Mapping[str, Submission], settings: Settings) -> tuple[Board, Report]:
    async def score() -> tuple[Board, Report]:
        async with Runner(arguments.databases, settings, progress) as runner:
            return await score_board(runner, systems)

    with progress_bar("Estimating" if settings.dry_run else "Scoring") as progress:
        return run_blocking(score())


def _agrees_to_cost(arguments: Namespace, systems: Mapping[str, Submission], settings: Settings) -> bool:
    """A re-score shows its cost first. Only a person at a terminal is asked."""
    _, report = _scored(arguments, systems, replace(settings, dry_run=True))
    assert report.estimate
    print_estimate(report.estimate, report.judge, stderr=True)
    asks = report.estimate.most_calls and not arguments.yes and sys.stdin.isatty() and sys.stdout.isatty()
    return not asks or Confirm.ask("Go on?")


def _print(board: Board, moved: list[Move] | None, report: Report | None, most: int) -> None:
    headers, rows = board_rows(board)
    print_table("", headers[:2] + [f">{header}" for header in headers[2:]], rows)
    if any(entry.tied_with_next for entry in board.entries):
        say(TIE_NOTE, "dim")
    if not all(entry.rank for entry in board.entries):
        say("An incomplete entry is not ranked. Its figures are over the cases that it has a score for.", "dim")
    shares = [
        (name, s.questions, s.disagreement_rate, s.share, s.points) for name, s in board.gap.items() if s.questions
    ]
    headers = ["questions tagged", ">questions", ">% where they disagree", ">% of all disagreements", ">points of gap"]
    print_table("Where ROSE and EX part", headers, shares)
    changes = [
        (
            m.name,
            f"{figure(m.rank_before)} → {figure(m.rank)}",
            f"{figure(m.rose_before)} → {figure(m.rose)}",
            listed(m.gained, most),
            listed(m.lost, most),
        )
        for m in moved or ()
        if m.gained or m.lost or (m.rank, m.rose) != (m.rank_before, m.rose_before)
    ]
    print_table("Who moved", ["system", "rank", "ROSE", "cases gained", "cases lost"], changes)
    if report:
        print_unscored(causes(report.results), most)
    say()
    if moved is not None and not changes:
        say("Nobody moved.")
    if report:
        print_judge(report.judge, report.validated, report.usage)
    say(f"Signature: {board.signature}", "dim")
