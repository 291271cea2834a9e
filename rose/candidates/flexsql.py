"""Reads a FlexSQL run: a folder for each task, with each candidate's program and output."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from rose.candidates.contest import Candidate
from rose.cases import Case, Table
from rose.errors import InputError
from rose.formats.spider2 import read_answer, warn_of_strangers
from rose.phrases import listed

_FILE = re.compile(r"program_(\d+_\d+)\.(?:sql|py)|program_output_(\d+_\d+)\.csv")
_NOT_TASKS = ("total_usage", "evaluation")


def read_run(folder: Path, questions: Sequence[Case], warnings: list[str]) -> list[tuple[Candidate, ...]]:
    """Each question's candidates, in the order of their file names. Python programs are never run."""
    tasks = {path.name: path for path in sorted(folder.glob("[!.]*")) if path.is_dir() and path.name not in _NOT_TASKS}
    ids = [str(question.question_id) for question in questions]
    offers = [_candidates(tasks[task], warnings) if task in tasks else () for task in ids]
    if not any(offers):
        problem = f"holds no <id>/program_<plan>_<n>.sql or output for the dataset, whose ids are {listed(ids, 3)}"
        raise InputError(problem, source=folder, mend="Give the run's own folder, and check --dataset.")
    warn_of_strangers(folder, tasks, set(ids), warnings)
    return offers


def _candidates(folder: Path, warnings: list[str]) -> tuple[Candidate, ...]:
    files: dict[str, list[Path]] = defaultdict(list)
    for path in sorted(folder.glob("program_*")):
        if match := _FILE.fullmatch(path.name):
            files[match[1] or match[2]].append(path)
    candidates = []
    for name, paths in sorted(files.items()):
        answers = [read_answer(path, warnings) for path in paths if path.suffix != ".py"]
        sql = next((answer for answer in answers if isinstance(answer, str)), None)
        output = next((answer for answer in answers if isinstance(answer, Table)), None)
        candidates.append(Candidate(name, sql, output))
    return tuple(candidates)
