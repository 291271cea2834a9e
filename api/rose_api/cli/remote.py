"""``rose score --server``: the same report as a local run, from a service."""

import re
from argparse import Namespace
from dataclasses import fields, replace

from rose.errors import InputError
from rose.formats.submission import read_submission
from rose.formats.writing import case_of
from rose.limits import Limits
from rose.providers.usage import Usage
from rose.runs.options import RunOptions
from rose.runs.report import Report
from rose.runs.result import Result
from rose.runs.run import Progress
from rose.runs.runner import local_reading
from rose.runs.sampling import draw
from rose.runs.summary import Summary
from rose_api.cli.terminal import say
from rose_api.client import Client
from rose_api.documents import REFERENCE, RunIn

_TAKEN = {field.alias or name for name, field in RunIn.model_fields.items()}


def score_remotely(arguments: Namespace, options: RunOptions, progress: Progress) -> Report:
    if options.rulings or options.save_rulings:
        raise InputError(
            "a service keeps its own rulings", source="--server", mend="A curator can import a file there."
        )
    timeout = options.limits.timeout_seconds
    sent = {each.name: getattr(options, each.name) for each in fields(options) if each.name in _TAKEN}
    del sent["rulings"]
    if options != RunOptions(**sent, limits=Limits(timeout_seconds=timeout)):
        flags = ", ".join(f"--{name.replace('_', '-')}" for name in sorted(sent))
        raise InputError(f"a service takes only {flags} and --timeout", source="--server")
    choices = {name: value for name, value in sent.items() if value}
    choices["name"] = (arguments.name or arguments.predictions.stem)[:200]
    choices["timeout_seconds"] = None if timeout == Limits().timeout_seconds else timeout
    warnings = ["--databases is ignored: the service uses its own."] if arguments.databases else []
    dataset = arguments.dataset
    is_stored = dataset and not dataset.exists() and not arguments.gold and re.match(REFERENCE, str(dataset))
    if is_stored and arguments.sample:
        raise InputError("cannot be drawn from a service's dataset", source="--sample", mend="Give it as a file.")
    sample = None
    with Client(arguments.server) as client:
        reading = local_reading(None, arguments.field, options)
        if not options.no_execute:
            reading = replace(reading, databases=lambda: [database.db_id for database in client.databases()])
        if is_stored:
            run = client.submit_file(arguments.predictions, str(arguments.dataset), field=reading.columns, **choices)
        else:
            submission = read_submission(arguments.predictions, arguments.dataset, gold=arguments.gold, reading=reading)
            cases, sample = draw(submission.cases, arguments.sample, arguments.seed)
            run, warnings = client.submit(cases, **choices), warnings + submission.warnings
        say(f"The service accepted run {run.id}.", "dim", stderr=True)
        run = client.wait(run.id, progress)
        entries = [] if run.aggregates_only else list(client.results(run.id))
    assert run.summary and run.signature
    # What the service says of the cases that we sent has been said already, with the files' names.
    warnings += [text for text in run.warnings if not text.startswith(("dataset: ", "predictions: "))]
    if run.aggregates_only:
        warnings.append("The dataset is hidden, so only aggregates are shown.")
    return Report(
        judge=run.judge,
        validated=run.validated,
        signature=run.signature,
        now=run.now.replace(tzinfo=None),
        summary=Summary(**dict(run.summary)),
        usage=run.usage or Usage(),
        cases=[case_of(entry.case) for entry in entries],
        results=[Result(**{field.name: getattr(entry, field.name) for field in fields(Result)}) for entry in entries],
        warnings=warnings,
    ).of_sample(sample)
