"""``rose rewards``."""

from argparse import Namespace
from dataclasses import asdict

from rose.formats.submission import Submission
from rose.phrases import figure
from rose.rewards.from_verdicts import Reward, Scheme, reward_groups
from rose.rewards.rollout_inputs import Group, read_groups
from rose.runs.report import Report
from rose.runs.run import Run
from rose_api.cli.exits import Exit
from rose_api.cli.options import options_from
from rose_api.cli.running import present, run_command
from rose_api.cli.score_view import print_next_steps
from rose_api.cli.terminal import print_json, print_table, say, warn

_HEADERS = ["id", ">rollout", ">total", ">answer", ">format", ">schema", ">advantage", ">schema adv.", "format fault"]


def run(arguments: Namespace) -> Exit:
    groups = read_groups(arguments.trajectories, arguments.dataset, judged=bool(arguments.databases))
    if arguments.databases:
        return _judge(groups, arguments)
    warn(["Without --databases no answer is judged, and a proposal is rewarded for matching the gold's alone."])
    return _print(groups, reward_groups(groups, None, {}, Scheme("totalmatch")), arguments)


def _judge(groups: list[Group], arguments: Namespace) -> Exit:
    options, cases = options_from(arguments), [case for group in groups for case in group.cases()]

    async def score(run: Run) -> tuple[Run, Report]:
        return run, await run.score_and_report(cases)

    scored, report = run_command("Rewarding", arguments, options, Submission(cases, []), score)
    if estimate := report.estimate:
        present(arguments, report, lambda: {"estimate": asdict(estimate)}, lambda: None)
        return Exit.DONE
    warn(report.warnings)
    print_next_steps(report.summary.statuses, report.exported, options)
    return _print(groups, reward_groups(groups, report.results, scored.databases, Scheme()), arguments)


def _print(groups: list[Group], rewarded: list[list[Reward]], arguments: Namespace) -> Exit:
    named = [(group.case.question_id, rewards) for group, rewards in zip(groups, rewarded, strict=True)]
    if arguments.json:
        print_json({"groups": [{"question_id": name, "rewards": list(map(asdict, each))} for name, each in named]})
        return Exit.DONE
    rows = [(name, index, *_cells(reward)) for name, rewards in named for index, reward in enumerate(rewards)]
    print_table("Rewards", _HEADERS, rows, arguments.show)
    mean = sum(reward.total for rewards in rewarded for reward in rewards) / len(rows)
    say(f"Mean total {mean:.3f}. Rollouts: {len(rows):,}. Groups: {len(groups):,}.", "bold")
    return Exit.DONE


def _cells(reward: Reward) -> list[str]:
    figures = reward.total, reward.answer, reward.format, reward.schema, reward.advantage, reward.schema_advantage
    return [*map(figure, figures), reward.format_fault or ""]
