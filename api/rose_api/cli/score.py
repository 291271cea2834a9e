"""``rose score``."""

from argparse import Namespace

from rose.errors import InputError
from rose.formats.submission import read_submission
from rose.runs.summary import Summary
from rose.scoring import score_submission
from rose_api.cli.exits import Exit
from rose_api.cli.options import settings_from
from rose_api.cli.outputs import check_outputs, pages, write_outputs
from rose_api.cli.score_view import print_estimate, print_next_steps, print_report
from rose_api.cli.terminal import print_json, progress_bar, say, warn
from rose_api.reports.ci import run_junit, run_markdown


def run(arguments: Namespace) -> Exit:
    settings = settings_from(arguments)
    check_outputs(arguments)
    with progress_bar("Scoring") as progress:
        if arguments.server:
            from rose_api.cli.remote import score_remotely

            report = score_remotely(arguments, settings, progress)
        elif arguments.databases:
            submission = read_submission(arguments.predictions, arguments.dataset, gold=arguments.gold)
            report = score_submission(submission, arguments.databases, settings, progress)
        else:
            raise InputError("--databases DIR is required", mend="Or score on a service, with --server URL.")
    warn(report.warnings)
    if arguments.json:
        print_json(report.to_dict())
    elif report.estimate:
        print_estimate(report.estimate, report.judge)
    else:
        print_report(report, arguments.show)
    if report.estimate:
        return Exit.DONE
    write_outputs(
        arguments,
        html=lambda: pages().run_html(report),
        junit=lambda: run_junit(report),
        markdown=lambda: run_markdown(report),
    )
    print_next_steps(report.summary.statuses, report.exported, settings)
    return gate(report.summary, arguments.fail_under)


def gate(summary: Summary, threshold: float | None) -> Exit:
    """With cases unscored, the gate fails only if it would fail however they turned out."""
    if threshold is not None:
        failed = 100 * (summary.passed + summary.unscored) < threshold * summary.cases - 1e-9
        if summary.unscored and not failed:
            say(f"No decision on the threshold of {threshold:g}: some cases are unscored.", "yellow", stderr=True)
        else:
            outcome = "Failed: ROSE is below" if failed else "Passed: ROSE is at least"
            say(f"{outcome} {threshold:g}.", "bold red" if failed else "bold green", stderr=True)
            if summary.interval and summary.interval[0] < threshold < summary.interval[1]:
                say("This decision is within noise: the threshold lies inside the 95% interval.", stderr=True)
        if failed:
            return Exit.GATE_FAILED
    return Exit.UNSCORED if summary.unscored else Exit.DONE
