"""Teaches the protocol by example. A model that never follows it would give GRPO nothing to prefer."""

import random
import tempfile
from collections.abc import Callable, Sequence
from itertools import cycle, islice
from typing import Any

from transformers import PrinterCallback, Trainer, TrainerCallback, TrainingArguments

from rose.training.learning.policy import Policy
from rose.training.options import TrainingOptions
from rose.training.tasks import Task


def warm_up(policy: Policy, tasks: Sequence[Task], options: TrainingOptions, tell: Callable[[str], None]) -> None:
    if not options.warm_up:
        return
    chosen = islice(cycle(random.Random(options.seed).sample(tasks, len(tasks))), options.warm_up)

    class Progress(TrainerCallback):
        def on_log(self, args: Any, state: Any, control: Any, logs: Any = None, **_: Any) -> None:
            if "loss" in logs:
                tell(f"Warm-up {state.global_step} of {options.warm_up}: loss {logs['loss']:.3f}.")

    with tempfile.TemporaryDirectory() as folder:
        arguments = TrainingArguments(
            **policy.trainer_settings(folder, options.seed),
            num_train_epochs=1,
            learning_rate=options.warm_up_rate,
            warmup_steps=0.05,
            logging_steps=10,
        )
        examples = list(map(policy.demonstration, chosen))
        trainer = Trainer(model=policy.model, args=arguments, train_dataset=examples, callbacks=[Progress()])
        trainer.remove_callback(PrinterCallback)
        trainer.train()
        trainer.accelerator.unwrap_model(policy.model, keep_fp32_wrapper=False)
