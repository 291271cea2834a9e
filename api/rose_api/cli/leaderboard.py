"""``rose leaderboard``."""

import sys
from argparse import Namespace
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from rich.prompt import Confirm

from rose.boards.baseline import read_saved
from rose.boards.board import Board, recorded_board
from rose.boards.changes import check_in_step, since
from rose.boards.kept import keep_board, kept_board
from rose.boards.ranking import Pair, check_pair
from rose.boards.scoring import score_board
from rose.cases import Case
from rose.errors import InputError
from rose.formats.identity import carried_over
from rose.formats.reading import Reading
from rose.formats.records import read_records
from rose.formats.submission import Submission, read_dataset, read_submission, system_files
from rose.judging.model_judge import ModelJudge
from rose.judging.registry import Registry
from rose.runs.options import RunOptions, read_now
from rose.runs.plan import parts_of
from rose.runs.report import Report
from rose.runs.runner import check_source
from rose.store.store import Store
from rose_api.cli.board_view import print_board, print_pair
from rose_api.cli.exits import Exit
from rose_api.cli.options import options_from
from rose_api.cli.outputs import check_outputs, pages, write_outputs
from rose_api.cli.running import present, reading_from, run_command, systems_named
from rose_api.cli.score_view import print_estimate, print_next_steps, run_fields
from rose_api.cli.terminal import say, warn
from rose_api.reports.board import board_csv, board_markdown


def run(arguments: Namespace) -> Exit:
    options = options_from(arguments)
    check_outputs(arguments)
    if not arguments.verdicts:
        check_source(arguments.databases, options, ", or import recorded verdicts, with --verdicts DIR")
    elif arguments.made_for:
        raise InputError("applies to predictions, and not to --verdicts", source="--made-for")
    reading = reading_from(arguments, options)
    dataset = read_dataset(arguments.dataset, gold=arguments.gold, reading=reading)
    warn(dataset.warnings)
    files = systems_named(arguments, dataset)
    for system, other in arguments.pair:
        check_pair(system, other, system_files(arguments.verdicts) if arguments.verdicts else files)
    with Store() as store:
        old_id, old = _baseline(store, arguments.baseline) if arguments.baseline else (None, None)
        if arguments.verdicts:
            board, report = _recorded(arguments, dataset.cases, list(files)), None
        else:
            systems = _submissions(files, dataset.cases, arguments.made_for, reading)
            if old and not arguments.made_for:
                check_in_step(old, systems)
            options = _like(old, options, arguments) if old else options
            pays = isinstance(Registry(store).resolve(options.judge), ModelJudge) and not options.batch
            if old and pays and not options.dry_run and not _agrees_to_cost(arguments, systems, options):
                return Exit.INTERRUPTED
            board, report = _scored(arguments, systems, options)
        board = replace(board, dataset=arguments.dataset.name, validated=report.validated if report else None)
        estimate = report and report.estimate
        board_id = None if estimate else keep_board(store, board, arguments.submissions.resolve().name, old_id)
    moved = since(old, board) if old and not estimate else None
    pairs = [] if estimate else _pairs(board, arguments.pair)

    def as_json() -> dict[str, Any]:
        moving = asdict(moved) if moved else {"moves": None, "causes": None}
        about = {"id": board_id} | run_fields(report, "exported", "estimate")
        return about | board.to_dict() | moving | {"pairs": list(map(asdict, pairs))}

    def as_text() -> None:
        print_board(board, moved, report, list(files), arguments.show)
        say(f"Kept as board {board_id}. To re-score it and see who moves, add --baseline {board_id}.", "dim")
        for pair in pairs:
            print_pair(pair)

    if not present(arguments, report, as_json, as_text):
        return Exit.DONE
    write_outputs(
        arguments,
        html=lambda: pages().board_html(board, moved, pairs, arguments),
        csv=lambda: board_csv(board, moved),
        markdown=lambda: board_markdown(board, moved, pairs),
    )
    if report:
        print_next_steps(report.summary.statuses, report.exported, options)
    return Exit.DONE if all(entry.rank for entry in board.entries) else Exit.UNSCORED


def _submissions(
    files: Mapping[str, Path], questions: list[Case], made_for: Path | None, reading: Reading
) -> dict[str, Submission]:
    answered = read_dataset(made_for, reading=reading).cases if made_for else questions
    systems = {name: read_submission(path, answered, reading=reading) for name, path in files.items()}
    if made_for:
        systems, said = carried_over(systems, answered, questions)
        warn(said)
    return systems


def _pairs(board: Board, asked: list[list[str]]) -> list[Pair]:
    """An incomplete system costs only its own pairs, and not the board."""
    pairs = []
    for system, other in asked:
        try:
            pairs.append(board.pair(system, other))
        except InputError as error:
            warn([f"--pair: {error}"])
    return pairs


def _baseline(store: Store, given: str) -> tuple[str, Board]:
    if not Path(given).is_file():
        return given, kept_board(store, given)
    from pydantic import TypeAdapter, ValidationError  # slow to import, and seldom needed

    saved = read_saved(Path(given), "leaderboard", "entries", "question_ids")
    try:
        board = TypeAdapter(Board).validate_python(saved)
    except ValidationError as error:
        first = error.errors()[0]
        problem = f"the board is damaged ({'.'.join(map(str, first['loc']))}: {first['msg']})"
        raise InputError(problem, source=given, mend="Save it again.") from None
    return str(saved.get("id")), board


def _like(old: Board, options: RunOptions, arguments: Namespace) -> RunOptions:
    """What was not asked to change stays as on the old board, or it would move scores and be paid for."""
    if old.now is None:  # recorded verdicts
        return options
    limits, timeout = options.limits, parts_of(old.signature).get("timeout", "")
    if arguments.timeout_seconds is None:
        with suppress(ValueError):
            limits = replace(limits, timeout_seconds=float(timeout))
    return replace(options, judge=options.judge or old.judge, now=options.now or read_now(old.now), limits=limits)


def _recorded(arguments: Namespace, questions: list[Case], systems: list[str]) -> Board:
    verdicts = {name: read_records(path, "results") for name, path in system_files(arguments.verdicts).items()}
    warn(f"{name} has no recorded verdicts." for name in systems if name not in verdicts)
    return recorded_board(verdicts, questions, arguments.judge or "recorded")


def _scored(arguments: Namespace, systems: Mapping[str, Submission], options: RunOptions) -> tuple[Board, Report]:
    questions = Submission(next(iter(systems.values())).cases, [])
    return run_command("Scoring", arguments, options, questions, lambda run: score_board(run, systems))


def _agrees_to_cost(arguments: Namespace, systems: Mapping[str, Submission], options: RunOptions) -> bool:
    """A re-score shows its cost first. Only a person at a terminal is asked."""
    _, report = _scored(arguments, systems, replace(options, dry_run=True))
    assert report.estimate
    print_estimate(report.estimate, report.judge, stderr=True)
    asks = report.estimate.most_calls and not arguments.yes and sys.stdin.isatty() and sys.stdout.isatty()
    return not asks or Confirm.ask("Go on?")
