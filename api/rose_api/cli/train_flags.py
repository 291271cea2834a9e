"""The flags of ``rose train``. Nothing slow may be imported here."""

import argparse
from pathlib import Path

from rose.training.options import TrainingOptions
from rose_api.cli.options import add_databases, add_fields, add_gold, add_json

_FLAGS = {
    "model": ("NAME|DIR", "a chat model on Hugging Face, or in a folder"),
    "warm_up": ("N", "supervised steps, of one demonstration each"),
    "steps": ("N", "GRPO steps, of one question each"),
    "rollouts": ("N", "episodes in a step's group"),
    "held_out": ("N", "questions to measure on and not train on, up to a fifth of all"),
    "seed": ("N", "for the order of the questions, and for sampling"),
    "warm_up_rate": ("RATE", "the warm-up's learning rate"),
    "learning_rate": ("RATE", "GRPO's learning rate"),
    "judge": ("NAME", "whose verdict is the answer's reward"),
}


def add_training(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("dataset", nargs="?", type=Path, help="the questions and golds (default: some about the example database)")
    add_databases(parser)
    add_gold(parser)
    add_fields(parser)
    add("--out", type=Path, default="rose-model", metavar="DIR", help="for the trained model (default: %(default)s)")
    for name, (metavar, meaning) in _FLAGS.items():
        default, flag = getattr(TrainingOptions(), name), f"--{name.replace('_', '-')}"
        add(flag, type=type(default), default=default, metavar=metavar, help=f"{meaning} (default: {default})")
    add("--max-cost", type=float, metavar="USD", help="never spend more than this on a model judge")
    add_json(parser)
