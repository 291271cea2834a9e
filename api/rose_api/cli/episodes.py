"""``rose episodes``."""

import json
from argparse import Namespace

from rose.conversations.episode import EpisodeTotals
from rose.conversations.scoring import EpisodeReport, read_conversations, score_conversations
from rose.formats.submission import Submission
from rose.formats.writing import record_of
from rose_api.cli.exits import Exit
from rose_api.cli.options import options_from
from rose_api.cli.outputs import check_outputs, pages, write_outputs
from rose_api.cli.running import present, run_command
from rose_api.cli.score_view import causes, print_judge, print_next_steps, print_unscored
from rose_api.cli.terminal import print_table, say


def run(arguments: Namespace) -> Exit:
    options = options_from(arguments)
    check_outputs(arguments)
    conversations = read_conversations(arguments.run, arguments.dataset, arguments.gold, arguments.knowledge)
    questions = Submission(conversations.cases, conversations.warnings)
    report = run_command("Scoring", arguments, options, questions, lambda run: score_conversations(run, conversations))
    turns = report.turns
    write_outputs(arguments, cases_out=lambda: "".join(json.dumps(record_of(case)) + "\n" for case in turns.cases))
    if not present(arguments, turns, report.to_dict, lambda: _print_report(report, arguments.show)):
        return Exit.DONE
    write_outputs(arguments, html=lambda: pages().episodes_html(report, arguments))
    print_next_steps(turns.summary.statuses, turns.exported, options)
    unfinished = any(episode.unfinished for episode in conversations.episodes)
    return Exit.UNSCORED if turns.summary.unscored or unfinished else Exit.DONE


def _print_report(report: EpisodeReport, most: int) -> None:
    differing = [
        (result.question_id, result.score, int(attempt.official), result.reason)
        for each in report.episodes
        for attempt, result in zip(each.episode.attempts, each.results, strict=True)
        if attempt.official is not None and result.score not in (None, attempt.official)
    ]
    title = f"Where ROSE and the official verdict disagree ({len(differing):,})"
    print_table(title, ["task.phase.attempt", ">ROSE", ">official", "why"], differing, most)
    print_unscored(causes(report.turns.results), most)
    mode = report.episodes[0].episode.mode
    step, whole = ("turn", "every turn") if mode == "multi-turn" else ("phase", "reward")
    columns = {"ROSE": report.rose}
    if any(attempt.official is not None for each in report.episodes for attempt in each.episode.attempts):
        columns["official"] = report.official
    labels = [*(f"{step} {phase.phase}" for phase in report.rose.phases), whole]
    rows = list(zip(labels, *(phase_cells(each, mode == "multi-turn") for each in columns.values()), strict=True))
    print_table(f"Episodes: {len(report.episodes):,} ({mode})", ["", *(f">{name}" for name in columns)], rows)
    say()
    if report.rose.unasked:
        say(f"Follow-ups never asked, though ROSE passes the first task: {report.rose.unasked:,}. They earn nothing.")
    say(f"Submissions scored: {report.turns.summary.scored:,} of {report.turns.summary.cases:,}.")
    print_judge(report.turns.judge, report.turns.validated, report.turns.usage)
    say(f"Signature: {report.turns.signature}", "dim")


def phase_cells(totals: EpisodeTotals, as_share: bool) -> list[str]:
    cells = [
        "unscored" if phase.success is None else f"{phase.success:.1f}% ({phase.passed:,} of {phase.scored:,})"
        for phase in totals.phases
    ]
    if totals.reward is None:
        return [*cells, "unscored"]
    return [*cells, f"{totals.reward:{'.1%' if as_share else '.3f'}} (over {totals.scored:,})"]
