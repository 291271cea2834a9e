"""Measures how far rulings carry: each Mini-Dev system is scored offline, with o3's verdicts on the others as rulings.

    python benchmarks/judge/rulings.py DATA

DATA holds minidev/ and databases/. The figures are agreement with o3's recorded verdicts, pooled over all systems.
"""

import json
import os
import sys
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

from sklearn.metrics import cohen_kappa_score

import rose
from rose.formats.rulings import Ruling, rulings_text
from rose.formats.submission import read_submission


def judged_cases(data):
    """By system, each case that has a recorded verdict, with that verdict."""
    systems = {}
    for path in sorted((data / "minidev/submissions").glob("*.json")):
        records = json.loads((data / "minidev/verdicts" / path.name).read_text())
        scores = {record["question_id"]: int(record["score"]) for record in records if record["score"] is not None}
        cases = read_submission(path, data / "minidev/questions.json").cases
        systems[path.stem] = [(case, scores[case.question_id]) for case in cases if case.question_id in scores]
    return systems


def source(result):
    return "judge" if not result.ruling else "same query" if result.ruling.binds else "same answer"


def main(data, scratch):
    systems, limits = judged_cases(data), rose.Limits(timeout_seconds=5)
    rulings = {
        name: [Ruling.on(case, score, model="o3") for case, score in judged if case.prediction]
        for name, judged in systems.items()
    }
    pairs = []
    for name, judged in systems.items():
        path = scratch / "rulings.jsonl"
        path.write_text(rulings_text(each for other, own in rulings.items() if other != name for each in own))
        cases, labels = zip(*judged, strict=True)
        report = rose.score(cases, data / "databases", judge="offline", rulings=path, limits=limits)
        pairs += [pair for pair in zip(report.results, labels, strict=True) if pair[0].judge_score is not None]
    labels = [label for _, label in pairs]
    print(f"{len(pairs):,} verdicts on {len(systems)} systems")
    for title, scores in (
        ("no rulings", [result.judge_score for result, _ in pairs]),
        ("same query only", [r.score if source(r) == "same query" else r.judge_score for r, _ in pairs]),
        ("all rulings", [result.score for result, _ in pairs]),
    ):
        print(f"{title}: κ {100 * cohen_kappa_score(labels, scores):.1f}")
    groups = defaultdict(list)
    for result, label in pairs:
        groups[source(result), "sure" if result.sure else "unsure"].append(result.score == label)
    for (decider, standing), right in sorted(groups.items()):
        print(f"{decider}, {standing}: {len(right):,} verdicts, {100 * sum(right) / len(right):.1f}% agree")


if __name__ == "__main__":
    with TemporaryDirectory() as os.environ["ROSE_HOME"]:
        main(Path(sys.argv[1]), Path(os.environ["ROSE_HOME"]))
