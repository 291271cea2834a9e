"""A large dataset's queue reads only the questions that it shows."""

import json
from dataclasses import replace

from rose.audit.finding import Finding, keep_findings
from rose.cases import Case
from rose.store.store import Store
from rose.store.tables import dataset_findings
from rose_api.service.datasets import Datasets
from rose_api.service.reviews import Reviews


def test_counting_sorting_and_searching_decode_only_the_page(home, monkeypatch):
    decoded, loads = [], json.loads
    monkeypatch.setattr(json, "loads", lambda text, **options: decoded.append(text) or loads(text, **options))
    cases = [Case(question_id=n, db_id="garden", question=f"Plant {n}?", golds=("SELECT 1",)) for n in range(500)]
    found = [
        replace(Finding.blank(case), p_gold_wrong=n / 500, tags=("GoldX",) * (n >= 400)) for n, case in enumerate(cases)
    ]
    with Store() as store:
        reviews = Reviews(store, Datasets(store).publish("plants", cases, [{}] * len(cases), "ada"))
        keep_findings(store, "first", cases, [replace(each, p_gold_wrong=0.1, tags=()) for each in found])
        keep_findings(store, "second", cases, found)
        with store.writing() as connection:
            connection.execute(dataset_findings.update().values(dataset="plants"))
        decoded.clear()
        assert (reviews.counts().audited, reviews.counts().undecided, reviews.total("all", "plant 49")) == (
            500,
            100,
            15,
        )
        assert decoded == []
        assert [each.question.position for each in reviews.page("flagged", 10, 3)] == [489, 488, 487]
        assert [each.question.position for each in reviews.page("all", 0, 2, "49")] == [49, 499]
        assert reviews.with_id(7).review.finding.p_gold_wrong == 7 / 500
        assert len(decoded) == 2 * 6  # a record and a finding each
