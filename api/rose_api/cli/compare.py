"""``rose compare``."""

from argparse import Namespace

from rose.boards.baseline import compare, read_saved
from rose.phrases import figure, shorten
from rose_api.cli.exits import Exit
from rose_api.cli.outputs import check_outputs, write_outputs
from rose_api.cli.terminal import print_json, print_table, say
from rose_api.reports.ci import comparison_junit, comparison_markdown, comparison_sentences


def run(arguments: Namespace) -> Exit:
    check_outputs(arguments)
    report, baseline = (read_saved(path, "score", "results") for path in (arguments.run, arguments.baseline))
    comparison = compare(
        report,
        baseline,
        arguments.max_regressions,
        allowed_unscored=arguments.allow_unscored,
        common=arguments.common,
    )
    write_outputs(
        arguments, junit=lambda: comparison_junit(comparison), markdown=lambda: comparison_markdown(comparison)
    )
    if arguments.json:
        print_json(comparison.to_dict())
    else:
        for title, changes in (("Newly broken", comparison.broken), ("Newly fixed", comparison.fixed)):
            rows = [(c.question_id, shorten(c.question, 140), shorten(c.reason, 300)) for c in changes]
            print_table(f"{title} ({len(rows):,})", ["id", "question", "why"], rows, arguments.show)
        say()
        ours, theirs = figure(comparison.rose), figure(comparison.baseline_rose)
        say(f"ROSE {ours} in {arguments.run.name}, against {theirs} in {arguments.baseline.name}.", "bold")
        for sentence in comparison_sentences(comparison):
            say(sentence)
        if comparison.broken and arguments.max_regressions is None:
            say("To make these fail a build, add --max-regressions N.", "dim")
    return Exit.GATE_FAILED if comparison.failed else Exit.UNSCORED if comparison.undecided else Exit.DONE
