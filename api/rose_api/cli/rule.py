"""``rose rule``."""

import getpass
from argparse import Namespace
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rose.boards.baseline import read_saved
from rose.boards.repeats import answer_to_rule_on
from rose.errors import InputError
from rose.formats.fields import case_from_record
from rose.formats.records import Record
from rose.formats.rulings import add_rulings
from rose.phrases import listed, shorten, shown
from rose.runs.rulings import ruling_on
from rose_api.cli.exits import Exit
from rose_api.cli.options import check_output
from rose_api.cli.terminal import print_json, say

_CASE_FIELDS = ("question_id", "db_id", "question", "evidence", "gold_sql", "predicted_sql")
_CONTEXT_FIELDS = ("dialogue", "documents", "setup_sql", "writes", "answerable", "response", "now")


def run(arguments: Namespace) -> Exit:
    check_output(arguments, "rulings")
    result = _result(arguments.run, arguments.id, arguments.repeat)
    place = f"question_id {shown(result['question_id'])}"
    record = Record(str(arguments.run), place, {name: result.get(name) for name in _CASE_FIELDS + _CONTEXT_FIELDS})
    case, score = case_from_record(record), int(arguments.ruling == "pass")
    try:
        ruling = ruling_on(case, result, score, by=arguments.author or getpass.getuser(), note=arguments.note)
    except InputError as error:
        raise record.refusal(error.problem, error.mend or "") from None
    add_rulings(arguments.rulings, [ruling])
    if arguments.json:
        print_json(ruling.record)
        return Exit.DONE
    before = {1: "passed", 0: "failed"}.get(result.get("score"), "was unscored")  # type: ignore[arg-type]
    say(f"Question {case.question_id}: {shorten(case.question, 200)}")
    for text in filter(None, (ruling.sql, case.response)):
        say(shorten(" ".join(text.split()), 400), "dim")
    subject = "answer" if ruling.only_as_told else "query"
    say(f"This {subject} {before} in {arguments.run.name}, and is now ruled a {arguments.ruling}.", "bold")
    say(f"Commit {arguments.rulings}, and score with --rulings {arguments.rulings}.")
    return Exit.DONE


def _result(path: Path, question_id: str, repeat: int | None) -> Mapping[str, Any]:
    results = read_saved(path, "score", "results")["results"]
    if not isinstance(results, list) or not all(isinstance(each, Mapping) and "evidence" in each for each in results):
        mend = "Save it again with `rose score ... --json > FILE`."
        raise InputError("the report is damaged, or is from an earlier release", source=path, mend=mend)
    found: list[Mapping[str, Any]] = [each for each in results if str(each.get("question_id")) == question_id]
    if not found:
        mend = f"Its ids are {listed((str(each.get('question_id')) for each in results), 5)}."
        raise InputError(f"no case has question_id {shown(question_id)}", source=path, mend=mend)
    return answer_to_rule_on(found, repeat, path)
