"""Measures `rose solve` through batch files. Run it again after each round of replies, until no request is left.

    python benchmarks/solve.py DATA FOLDER [LANES]

It reads the replies in FOLDER/replies.jsonl, and writes the waiting requests to FOLDER/requests/STAGE-LANE.jsonl.
Two requests about one question are never in the same lane. The solver is given the questions without their golds.
The judge's requests hold the golds, so they are written only when every question is solved.
"""

import json
import os
import random
import sys
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import psycopg

sys.path.insert(0, str(Path(__file__).parent / "judge"))

from trades import NOW, PostgresServer, built

from rose.candidates.outcome import total
from rose.candidates.reading import read_candidates
from rose.candidates.scoring import score_candidate_sets
from rose.formats.submission import read_dataset
from rose.phrases import one_line
from rose.runs.options import RunOptions
from rose.runs.runner import run_locally
from rose.solving.report import run_solver
from rose.store.cache import StoredReplies
from rose.store.store import Store

K, BUSINESS_QUESTIONS, SEED, MODEL = 4, 40, 0, "compatible/frontier"


def settled(script, postgres, scratch):
    """With statistics from the start, since gaining them midway could change the order of a query's rows."""
    with psycopg.connect(url := built(script, postgres, scratch), autocommit=True) as connection:
        connection.execute("VACUUM ANALYZE")
    return url


def parts(data, postgres, scratch):
    """The set, the cases, the databases and the options of each run."""
    lite = data / "formats/spider2-lite"
    present = {path.stem for path in (lite / "databases").glob("*.sqlite")}
    tasks = [case for case in read_dataset(lite / "spider2-lite.jsonl").cases if case.db_id in present]
    yield "spider2", tasks, lite / "databases", {}
    fields = "question_id", "db_id", "question", "evidence", "gold_sql"
    distinct = {}
    for case in json.loads((data / "business/cases.json").read_text("utf-8")):
        distinct.setdefault((case["db_id"], case["question"]), {field: case[field] for field in fields})
    drawn = read_dataset(random.Random(SEED).sample(list(distinct.values()), BUSINESS_QUESTIONS)).cases
    for script in sorted((data / "business/databases").glob("*.sql")):
        if own := [case for case in drawn if case.db_id == script.stem]:
            glossary = {"glossary": script.parent} if script.with_suffix(".glossary.md").exists() else {}
            yield "business", own, settled(script, postgres, scratch), glossary


class Batches:
    def __init__(self, folder, scratch, lanes):
        self.folder, self.part, self.lanes = folder, scratch / "part.jsonl", lanes
        self.waiting = defaultdict(list)  # by question
        (folder / "requests").mkdir(parents=True, exist_ok=True)

    def run(self, work, cases, place, options, judge=MODEL):
        options = options | {"judge": judge, "now": NOW, "allow_privileged": True}
        if judge == "offline":
            return run_locally(work, cases, place, RunOptions.of(options | {"glossary": None}))
        replies = self.folder / "replies.jsonl"
        options |= {"batch_out": self.part} | ({"batch_in": replies} if replies.exists() else {})
        report = run_locally(work, cases, place, RunOptions.of(options))
        for line in self.part.read_text("utf-8").splitlines():
            self.waiting[self.question_in(line, cases)].append(line)
        return report

    @staticmethod
    def question_in(line, cases):
        content = " ".join(json.loads(line)["body"]["messages"][-1]["content"].split())
        forms = ((case, form) for case in cases for form in (case.question, one_line(case.question)))
        found = [case for case, form in forms if " ".join(form.split()) in content]
        case = max(found, key=lambda case: len(case.question))
        return case.db_id, case.question

    def write(self, stage):
        for old in (self.folder / "requests").glob("*.jsonl"):
            old.unlink()
        lines = [line for _, own in sorted(self.waiting.items()) for line in own]
        lanes = max([self.lanes, *map(len, self.waiting.values())])
        for lane in range(min(lanes, len(lines))):
            text = "".join(f"{line}\n" for line in lines[lane::lanes])
            (self.folder / "requests" / f"{stage}-{lane}.jsonl").write_text(text, "utf-8")
        print(f"{len(lines)} requests wait ({stage}), about {len(self.waiting)} questions.")


def solved(batches, cases, place, options):
    blind = [replace(case, golds=()) for case in cases]
    return batches.run(lambda run: run_solver(run, blind, K), blind, place, options)


def scored(batches, report, cases, place, options, judge):
    offered = read_candidates(json.loads(json.dumps(list(report.records()))), cases).candidate_sets
    options = options | {"also": ["spider2"]}
    return batches.run(lambda run: score_candidate_sets(run, offered), cases, place, options, judge).outcomes


def show_work(name, reports):
    summary = sum((Counter(report.summary) for report in reports), Counter())
    drafts = [draft for report in reports for draft in report.drafts]
    with Store() as store:
        exchanges = [StoredReplies(store).exchange(step.request) for draft in drafts for step in draft.steps]
    sent = [len(each["instructions"] + each["content"]) / 4 for each in exchanges]
    received = sum(len(each["reply"]) / 4 for each in exchanges)
    size, moves = len(drafts), Counter(f"{step.stage} {step.verdict}" for draft in drafts for step in draft.steps)
    print(
        f"{name}: {size} questions, {summary['answered']} answered, {summary['unanimous']} unanimous;"
        f" {len(sent)} calls ({len(sent) / size:.1f} a question); tokens a question: {sum(sent) / size:,.0f} in,"
        f" {received / size:,.0f} out; largest request {max(sent):,.0f}\n"
        f"  Python: {summary['python_written']} of {summary['candidates']} candidates, won {summary['python_won']}"
        f" votes, {summary['untranslated']} of them not turned into SQL\n  {dict(sorted(moves.items()))}"
    )


def show_scores(name, judge, drafts, outcomes):
    totals = total(outcomes)
    if totals.unscored:
        statuses = Counter(each.status for o in outcomes for each in o.candidates.values() if each.score is None)
        print(f"{name}, {judge}: {totals.unscored} of {totals.questions} questions are unscored", dict(statuses))
        if "waiting" in statuses:
            return
    for measure, passed in totals.pass_at_k.items():
        agreed = [o.majority_at_k[measure] for d, o in zip(drafts, outcomes, strict=True) if d.unanimous and o.scored]
        share = f"{sum(agreed):g} of {len(agreed)}" + (f" ({sum(agreed) / len(agreed):.1%})" if agreed else "")
        print(
            f"{name}, {judge}, {measure}: Pass@{K} {passed:.1f}, Majority@{K} {totals.majority_at_k[measure]:.1f};"
            f" unanimous drafts that pass: {share}"
        )


def main(data, folder, lanes, scratch):
    os.environ["ROSE_HOME"] = str(folder / "home")
    batches, sets = Batches(folder, scratch, lanes), defaultdict(list)
    with PostgresServer() as postgres:
        for name, *part in parts(data, postgres, scratch):
            sets[name].append((solved(batches, *part), *part))
        reports = [report for runs in sets.values() for report, *_ in runs]
        for warning in (text for report in reports for text in report.warnings if "could not be used" in text):
            print(warning)
        if unfinished := [draft for report in reports for draft in report.unfinished]:
            print("Unfinished:", dict(Counter(f"{draft.status}: {draft.reason}" for draft in unfinished)))
            batches.write("solve")
            return
        for name, runs in sets.items():
            show_work(name, [report for report, *_ in runs])
            drafts = [draft for report, *_ in runs for draft in report.drafts]
            kept = [draft.to_dict() for draft in drafts]
            for judge in ("offline", MODEL):
                outcomes = [outcome for run in runs for outcome in scored(batches, *run, judge)]
                show_scores(name, judge, drafts, outcomes)
                for record, outcome in zip(kept, outcomes, strict=True):
                    record[judge] = {number: result.to_dict() for number, result in outcome.candidates.items()}
            (folder / f"{name}.json").write_text(json.dumps(kept), "utf-8")
        batches.write("judge")


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]) if sys.argv[3:] else 8, Path(temporary))
