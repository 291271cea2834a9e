"""``rose train``."""

import tempfile
from argparse import Namespace
from dataclasses import asdict, fields
from functools import partial
from pathlib import Path

from rose.errors import InputError
from rose.example import write_example
from rose.formats.submission import read_dataset
from rose.training.example_questions import example_questions
from rose.training.options import TrainingOptions
from rose.training.report import TrainingReport
from rose.training.run import train
from rose_api.cli.exits import Exit
from rose_api.cli.running import reading_from
from rose_api.cli.terminal import print_json, print_table, say, warn


def run(arguments: Namespace) -> Exit:
    options = TrainingOptions(**{each.name: getattr(arguments, each.name) for each in fields(TrainingOptions)})
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.dataset and arguments.databases:
            dataset = read_dataset(arguments.dataset, gold=arguments.gold, reading=reading_from(arguments))
            warn(dataset.warnings)
            cases, databases = dataset.cases, arguments.databases
        elif arguments.dataset or arguments.databases or arguments.gold or arguments.field:
            mend = "Give both, or neither to train on the example."
            raise InputError("your own questions need a DATASET and --databases", mend=mend)
        else:
            cases, databases = example_questions(), write_example(Path(scratch))[1]
        try:
            report = train(cases, databases, arguments.out, options, partial(say, stderr=True))
        except KeyboardInterrupt:  # the usual advice, to give the command again, would not resume this
            say("rose: interrupted. If a model was saved, go on from it with --model and --warm-up 0.", stderr=True)
            return Exit.INTERRUPTED
    if arguments.json:
        print_json({"options": asdict(options), "out": str(arguments.out), **asdict(report)})
    else:
        _print(report)
    return Exit.DONE


def _print(report: TrainingReport) -> None:
    stages = {"before": report.before, "after the warm-up": report.after_warm_up, "after GRPO": report.after_grpo}
    rows = [
        (name, *(f"{mean:.3f}" for mean in (each.total, each.answer, each.format, each.schema)), each.passed)
        for name, each in stages.items()
    ]
    title = f"Mean reward on the held-out questions ({len(report.held_out_questions):,})"
    print_table(title, ["", ">total", ">answer", ">format", ">schema", ">passed"], rows)
    useful = sum(step.has_signal for step in report.steps)
    say(f"The rollouts' rewards differed in {useful:,} of {len(report.steps):,} GRPO steps. Only those teach anything.")
