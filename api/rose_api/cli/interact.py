"""``rose interact``."""

from argparse import Namespace
from pathlib import Path

from rose.asking.options import AskingOptions
from rose.concurrency import run_blocking
from rose.conversations.live import episodes_text
from rose.interacting.protocol import Protocol
from rose.interacting.report import InteractionReport
from rose.interacting.running import Interaction
from rose.interacting.tasks import read_tasks
from rose.phrases import counted, shorten
from rose_api.cli.episodes import phase_cells
from rose_api.cli.exits import Exit
from rose_api.cli.options import options_from
from rose_api.cli.outputs import check_outputs, pages, write_outputs
from rose_api.cli.running import present, reading_from
from rose_api.cli.score_view import print_judge, print_next_steps
from rose_api.cli.terminal import print_table, progress_bar, say


def run(arguments: Namespace) -> Exit:
    options, warnings = options_from(arguments), list[str]()
    check_outputs(arguments)
    interaction = Interaction(
        protocol=Protocol(arguments.mode, arguments.patience, not arguments.no_ask),
        asking=AskingOptions.of(vars(arguments) | {"folder": arguments.folder_of.get("system", Path())}),
        tasks=read_tasks(arguments.dataset, arguments.gold, arguments.knowledge, reading_from(arguments), warnings),
        user=arguments.user,
        options=options,
        warnings=warnings,
    )
    with progress_bar("Estimating" if options.dry_run else "Talking") as progress:
        report = run_blocking(interaction.report(arguments.databases, progress))
    scored = report.scored
    if not present(arguments, scored.turns, report.to_dict, lambda: _print(report, arguments.show)):
        return Exit.DONE
    write_outputs(
        arguments,
        out=lambda: episodes_text(each.episode for each in scored.episodes),
        html=lambda: pages().episodes_html(scored, arguments),
    )
    print_next_steps(report.unfinished, scored.turns.exported, options)
    if report.unfinished:
        return Exit.UNSCORED
    return Exit.GATE_FAILED if (scored.rose.reward or 0) * 100 < (arguments.fail_under or 0) else Exit.DONE


def _print(report: InteractionReport, most: int) -> None:
    scored, asked = report.scored, report.questions
    short = [
        (each.episode.id, each.rose.reward, each.episode.ending, shorten(rejected[-1].reason, 300) if rejected else "")
        for each in scored.episodes
        for rejected in [[result for result in each.results if result.score == 0]]
        if not each.episode.unfinished and not all(each.rose.passed)
    ]
    print_table(
        f"Not fully met ({len(short):,})", ["task", ">reward", "how it ended", "the last rejection"], short, most
    )
    left = [(e.id, e.unfinished, e.ending) for each in scored.episodes if (e := each.episode).unfinished]
    print_table(f"Unfinished ({len(left):,})", ["task", "status", "why"], left, most)
    title = f"{counted(len(scored.episodes), 'conversation')} ({scored.episodes[0].episode.mode})"
    if report.is_partial:
        say()
        say(f"{title}. There is no reward until they have all ended.", "bold")
    else:
        labels = [*("first request", "follow-up")[: len(scored.rose.phases)], "reward"]
        print_table(title, ["", ">ROSE"], list(zip(labels, phase_cells(scored.rose, False), strict=True)))
        say()
    if report.user:
        say(
            f"The user, played by {report.user}, was asked {counted(asked['asked'], 'question')} and declined "
            f"{asked['unanswerable']:,}. Replies stopped for quoting the gold: {asked['stopped']:,}."
        )
    print_judge(scored.turns.judge, scored.turns.validated, scored.turns.usage)
    say(f"Signature: {scored.turns.signature}", "dim")
