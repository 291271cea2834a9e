"""`rose train`: checks the input, then measures, warms up, trains and saves."""

import tempfile
import time
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from importlib.util import find_spec
from pathlib import Path

from rose.cases import Case, File, utc_moment
from rose.errors import InputError
from rose.execution.database import DatabaseUnavailable
from rose.execution.sources import open_source
from rose.rewards import Rewarder
from rose.training.environment import QUERY_LIMITS
from rose.training.options import TrainingOptions
from rose.training.report import Measure, TrainingReport
from rose.training.tasks import split, tasks_from

_NEEDED = ("torch", "transformers", "trl")


def train(
    cases: Sequence[Case], databases: File, out: Path, options: TrainingOptions, tell: Callable[[str], None]
) -> TrainingReport:
    """`tell` is given each warning and each piece of progress."""
    started, now = time.monotonic(), utc_moment(datetime.now(UTC).date())
    _check_folder(out)
    with (
        open_source(databases, keep_seconds=float("inf")) as source,
        Rewarder(databases, judge=options.judge, max_cost=options.max_cost, limits=QUERY_LIMITS, now=now) as rewarder,
    ):
        try:
            tasks, warnings = tasks_from(cases, source.open, now)
        except DatabaseUnavailable as error:
            raise InputError(str(error).rstrip("."), source=source.place, mend="Check --databases.") from None
        for warning in warnings:
            tell(f"warning: {warning}")
        trained, held_out = split(tasks, options.held_out)
        _check_installed()
        from rose.training.learning.grpo import run_grpo
        from rose.training.learning.policy import Policy
        from rose.training.learning.warm_up import warm_up

        policy = Policy(options.model, trained)

        def measure(when: str) -> Measure:
            played = zip(held_out, policy.play(held_out, sample=False), strict=True)
            found = Measure.of([rewarder.group(task.record(), [each.transcript])[0] for task, each in played])
            tell(f"Held-out reward {when}: {found.total:.3f}, with {found.passed} of {found.rollouts} passed.")
            return found

        tell(f"Training on {len(trained):,} questions, with {len(held_out):,} held out.")
        before = measure("before the warm-up")
        warm_up(policy, trained, options, tell)
        warmed = measure("after the warm-up") if options.warm_up else before
        try:
            steps = run_grpo(policy, trained, rewarder, options, tell)
        finally:  # an outage or an interrupt must not cost what has been learnt
            policy.save(out)
            tell(f"The model is saved in {out}.")
        return TrainingReport(
            trained_questions=len(trained),
            held_out_questions=[task.case.question_id for task in held_out],
            before=before,
            after_warm_up=warmed,
            after_grpo=measure("after GRPO") if steps else warmed,
            steps=steps,
            seconds=round(time.monotonic() - started, 1),
        )


def _check_folder(out: Path) -> None:
    try:
        if out.exists() and any(out.iterdir()):
            raise InputError("is not empty", source=out, mend="Name a new folder with --out.")
        tempfile.TemporaryFile(dir=next(each for each in (out, *out.absolute().parents) if each.exists())).close()
    except OSError as error:
        raise InputError(f"cannot be written: {error.strerror}", source=out, mend="Check --out.") from None


def _check_installed() -> None:
    if missing := [name for name in _NEEDED if not find_spec(name)]:
        problem = f"training needs packages that are not installed: {', '.join(missing)}"
        raise InputError(problem, mend="Install them with: pip install 'rose-sql[train]'")
