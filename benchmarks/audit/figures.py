"""How well an audit finds the golds that experts corrected.

    rose audit DATASET --databases DIR --now 2026-12-25 --json > audit.json
    python benchmarks/audit/figures.py LABELLED audit.json DIR --now 2026-12-25

LABELLED is a JSON list with question_id, db_id, gold_wrong and corrected_sql. Leave the last two out of DATASET.
Intervals are 95% percentile bootstraps over questions.
"""

import argparse
import json
from datetime import datetime
from pathlib import Path

import numpy as np
from sklearn.model_selection import StratifiedKFold

from rose.analysis.comparison import bird_ex, same_rows
from rose.analysis.side import Side
from rose.execution.sources import DatabaseFolder
from rose.limits import Limits

RESAMPLES, FOLDS, REPEATS = 2_000, 5, 10


def scores(wrong, flagged):
    """Precision, recall and F1, along the last axis."""
    found, raised, known = (wrong & flagged).sum(-1), flagged.sum(-1), wrong.sum(-1)
    return np.array(
        [found / np.maximum(raised, 1), found / np.maximum(known, 1), 2 * found / np.maximum(raised + known, 1)]
    )


def best_threshold(wrong, probability):
    """Halfway between two neighbouring probabilities, so that it does not sit on a training case."""
    values = np.unique(np.append(probability, 0.0))
    cuts = (values[:-1] + values[1:]) / 2 if len(values) > 1 else np.ones(1)
    return cuts[scores(wrong, probability >= cuts[:, None])[2].argmax()]


def cross_validated(wrong, probability):
    """For each repeat, every question's flag under a threshold chosen without it; and the thresholds."""
    flagged, thresholds = np.zeros((REPEATS, len(wrong)), bool), []
    for repeat in range(REPEATS):
        for train, test in StratifiedKFold(FOLDS, shuffle=True, random_state=repeat).split(probability, wrong):
            thresholds.append(best_threshold(wrong[train], probability[train]))
            flagged[repeat, test] = probability[test] >= thresholds[-1]
    return flagged, thresholds


def show(wrong, flagged):
    """`flagged` has a row for each repeat, and the figures are means over them."""
    draws = np.random.default_rng(0).integers(len(wrong), size=(RESAMPLES, len(wrong)))
    lows, highs = np.percentile(scores(wrong[draws], flagged[:, draws]).mean(1), [2.5, 97.5], axis=1)
    for name, value, low, high in zip(
        ("precision", "recall", "F1"), scores(wrong, flagged).mean(1), lows, highs, strict=True
    ):
        print(f"  {name:9} {value:.2f}  [{low:.2f}, {high:.2f}]")


def same_result(one, other):
    return not one.failure and not other.failure and bool(same_rows(one.table, other.table))


def show_fixes(cases, results, databases, now):
    proposed = exact = as_sets = 0
    with DatabaseFolder(databases) as folder:
        for case, result in zip(cases, results, strict=True):
            if case["gold_wrong"] and "GoldX" in result["tags"] and result.get("fix"):
                database = folder.open(case["db_id"])
                ours, theirs = (Side(sql, database, Limits(), now) for sql in (result["fix"], case["corrected_sql"]))
                proposed += 1
                exact += same_result(ours, theirs)
                as_sets += not ours.failure and not theirs.failure and bird_ex(ours.table, theirs.table)
    print(f"Fixes for the wrong golds found: {exact} of {proposed} return the experts' result ({as_sets} by BIRD's EX)")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("labelled", "audit", "databases"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--now", type=datetime.fromisoformat, default=datetime.now(), help="the clock for both queries")
    arguments = parser.parse_args()
    cases = json.loads(arguments.labelled.read_bytes())
    audited = {str(result["question_id"]): result for result in json.loads(arguments.audit.read_bytes())["results"]}
    if absent := [case["question_id"] for case in cases if str(case["question_id"]) not in audited]:
        parser.error(f"{arguments.audit} lacks {len(absent)} of the labelled questions, such as {absent[0]}")
    results = [audited[str(case["question_id"])] for case in cases]
    wrong = np.array([bool(case["gold_wrong"]) for case in cases])
    tagged = np.array(["GoldX" in result["tags"] for result in results])
    print(f"{len(cases)} questions, {wrong.sum()} with a wrong gold")
    print(f"The GoldX tag: {tagged.sum()} flagged, {(wrong & tagged).sum()} rightly")
    show(wrong, tagged[None])
    flagged, thresholds = cross_validated(wrong, np.array([result["p_gold_wrong"] or 0.0 for result in results]))
    print(f"p_gold_wrong, {REPEATS} times {FOLDS}-fold cross-validated (median cut {np.median(thresholds):.2f}):")
    show(wrong, flagged)
    show_fixes(cases, results, arguments.databases, arguments.now)


if __name__ == "__main__":
    main()
