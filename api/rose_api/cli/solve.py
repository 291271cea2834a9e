"""``rose solve``."""

from argparse import Namespace
from collections import Counter

from rose.formats.submission import read_dataset
from rose.formats.writing import write_records
from rose.phrases import counted, shorten
from rose.solving.report import SolveReport, run_solver
from rose_api.cli.exits import Exit
from rose_api.cli.options import options_from
from rose_api.cli.outputs import check_outputs
from rose_api.cli.running import present, reading_from, run_command
from rose_api.cli.score_view import print_next_steps, print_unscored, print_usage
from rose_api.cli.terminal import print_table, say


def run(arguments: Namespace) -> Exit:
    options = options_from(arguments)
    check_outputs(arguments)
    dataset = read_dataset(arguments.dataset, reading=reading_from(arguments))
    k, python = arguments.k, not arguments.sql_only
    report = run_command(
        "Solving", arguments, options, dataset, lambda run: run_solver(run, dataset.cases, k, python=python)
    )
    if arguments.out and not report.estimate:
        write_records(arguments.out, report.records())
    if not present(arguments, report, report.to_dict, lambda: _print(report, arguments.show)):
        return Exit.DONE
    unfinished = Counter(draft.status for draft in report.unfinished)
    print_next_steps(unfinished, report.exported, options)
    return Exit.UNSCORED if unfinished else Exit.DONE


def _print(report: SolveReport, most: int) -> None:
    finished = sorted((draft for draft in report.drafts if draft.status == "ok"), key=lambda draft: draft.votes)
    rows = [
        (
            d.question_id,
            f"{d.votes} of {report.k}",
            d.reason or shorten(" ".join(str(d.chosen and d.chosen.sql).split()), 300),
        )
        for d in finished
    ]
    print_table(f"Drafts, the least agreed first ({len(rows):,})", ["id", ">votes", "answer"], rows, most)
    print_unscored([(draft.question_id, draft.status, draft.reason) for draft in report.unfinished], most)
    summary = report.summary
    say()
    done = f"{summary['finished']:,} of {counted(summary['questions'], 'question')} finished"
    say(f"{done}: {summary['answered']:,} with an answer, {summary['unanimous']:,} unanimous.", "bold")
    if summary["python_written"]:
        written = f"{summary['python_written']:,} of {counted(summary['candidates'], 'candidate')}"
        say(f"Python was used for {written}, and won {counted(summary['python_won'], 'vote')}.")
    print_usage(report.usage)
    if summary["proposed"]:
        say(f"Proposed {counted(summary['proposed'], 'gold')}. None counts until you accept it with `rose review`.")
