"""The calibration of the offline judge."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

from rose.cases import Case
from rose.judging.offline.assessment import Assessment
from rose.judging.offline.calibration import Calibration
from rose.judging.verdict import Verdict
from rose_validation.training.__main__ import main
from rose_validation.training.corpus import BUGS, MINIDEV, ROSE_VEC, Labelled, read_corpus
from rose_validation.training.examples import Example, gather
from rose_validation.training.figures import false_passes, kappa
from rose_validation.training.fitting import fit
from support.scenes import PLANTS, Scene, record

NAMES = "SELECT name FROM plant"


def examples(count, label, ground, source=BUGS):
    labelled = Labelled(Case(question_id=1, db_id="one", question="?"), label, source)
    return [Example(labelled, Assessment(Verdict(1, "offline", "", sure=False), ground), 0)] * count


@pytest.fixture
def data(tmp_path):
    """A data folder in which the first system is mostly right and the second mostly wrong."""
    scene = Scene(tmp_path, PLANTS)
    (scene.databases / "plot.sqlite").write_bytes(scene.path.read_bytes())

    def cases(wrong):
        answers = [f"{NAMES} LIMIT 1" if n < wrong else f"{NAMES} ORDER BY id" for n in range(20)]
        return [
            record(
                answer, NAMES, f"Plants {n}?", n, db_id=("garden", "plot")[n % 2], label=n >= wrong, score=n >= wrong
            )
            for n, answer in enumerate(answers)
        ]

    files = {f"labelled/{ROSE_VEC}": 8, f"labelled/{BUGS}": 10}
    files |= {f"{MINIDEV}/{kind}/{wrong}": wrong for kind in ("submissions", "verdicts") for wrong in (4, 16)}
    for name, wrong in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        scene.write(cases(wrong), f"{name}.json")
    return tmp_path


def test_the_command_reports_and_writes_the_same_rates_twice(data, capsys):
    runs = []
    for _ in range(2):
        assert main([str(data), "--out", str(data / "rates.json")]) == 0
        runs.append((capsys.readouterr().out, (data / "rates.json").read_bytes()))
    assert runs[0] == runs[1]
    assert "kappa 100.0 [100.0, 100.0], false passes 0.0" in runs[0][0]
    assert "Pearson over 2 systems 1.000" in runs[0][0]
    rates = Calibration.read(data / "rates.json").rates
    assert rates["fail.other-answer"] < 0.05 < 0.95 < rates["pass.same-answer"]


def test_a_record_without_a_label_is_refused(data, capsys):
    (data / "labelled" / f"{BUGS}.json").write_text(json.dumps([record(NAMES, NAMES)]))
    assert main([str(data), "--out", str(data / "rates.json")]) == 2
    message = capsys.readouterr().err
    assert all(part in message for part in (f"{BUGS}.json", "record 1", "label"))
    assert not (data / "rates.json").exists()


def test_a_rare_ground_stays_near_its_prior_and_a_common_one_follows_its_labels():
    rates = fit(examples(1, 0, "rare") + examples(300, 0, "common") + examples(100, 1, "common")).rates
    assert rates == {"pass.rare": 0.6, "pass.common": pytest.approx(0.25, abs=0.01)}


@given(st.lists(st.integers(1, 30), min_size=4, max_size=4))
def test_the_measures(cells):
    counts = np.array(cells, dtype=float).reshape(1, 2, 2)
    labels, scores = np.repeat([0, 0, 1, 1], cells), np.repeat([0, 1, 0, 1], cells)
    assert kappa(counts) == pytest.approx(cohen_kappa_score(labels, scores))
    assert false_passes(counts) == pytest.approx(scores[labels == 0].mean())


def test_the_judge_agrees_with_the_experts(real_data):
    """Guards against regressions, on cases that were seen while it was designed."""
    corpus = read_corpus(real_data)
    for source, target in ((ROSE_VEC, 0.60), (BUGS, 0.90)):
        gathered = gather([labelled for labelled in corpus if labelled.source == source], real_data / "databases")
        scores = [example.score for example in gathered]
        assert cohen_kappa_score([example.labelled.label for example in gathered], scores) >= target
