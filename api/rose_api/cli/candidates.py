"""``rose candidates``."""

from argparse import Namespace

from rose.candidates.reading import read_candidates
from rose.candidates.scoring import CandidateReport, score_candidate_sets
from rose.formats.submission import Submission
from rose.phrases import counted
from rose_api.cli.exits import Exit
from rose_api.cli.options import options_from
from rose_api.cli.running import present, reading_from, run_command
from rose_api.cli.score_view import causes, print_judge, print_next_steps, print_unscored
from rose_api.cli.terminal import print_table, say

_TITLES = {"rose": "ROSE", "ex": "EX"}


def run(arguments: Namespace) -> Exit:
    options = options_from(arguments)
    given = read_candidates(arguments.candidates, arguments.dataset, k=arguments.k, reading=reading_from(arguments))

    questions = Submission([candidate_set.question for candidate_set in given.candidate_sets], given.warnings)
    report = run_command(
        "Scoring", arguments, options, questions, lambda run: score_candidate_sets(run, given.candidate_sets)
    )
    if not present(arguments, report.run, report.to_dict, lambda: _print(report, arguments.show)):
        return Exit.DONE
    print_next_steps(report.run.summary.statuses, report.run.exported, options)
    return Exit.UNSCORED if report.summary.unscored else Exit.DONE


def _print(report: CandidateReport, most: int) -> None:
    summary = report.summary
    lost = [
        (o.question_id, o.chosen, o.votes, ", ".join(name for name, result in o.candidates.items() if result.score))
        for o in report.outcomes
        if o.scored and o.pass_at_k["rose"] and not o.majority_at_k["rose"]
    ]
    title = f"Where the vote missed a right candidate ({len(lost):,})"
    print_table(title, ["id", "chosen", ">votes", "right candidates"], lost, most)
    print_unscored(causes(report.run.results), most)
    rows = [(_TITLES.get(name, name), value, summary.majority_at_k[name]) for name, value in summary.pass_at_k.items()]
    print_table("", ["measure", f">Pass@{summary.k}", f">Majority@{summary.k}"], rows)
    say()
    say(f"{summary.scored:,} of {counted(summary.questions, 'question')} scored.")
    print_judge(report.run.judge, report.run.validated, report.run.usage)
    say(f"Signature: {report.run.signature}", "dim")
