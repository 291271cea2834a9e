"""The training of the offline judge."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

from rose.cases import Case
from rose.judging.offline.model import Weights
from rose_validation.training.__main__ import main
from rose_validation.training.corpus import BUGS, MINIDEV, ROSE_VEC, Labelled, read_corpus
from rose_validation.training.examples import Example, gather
from rose_validation.training.figures import false_passes, kappa
from rose_validation.training.fitting import cross_validate, fit
from support.scenes import PLANTS, Scene, record

NAMES = "SELECT name FROM plant"


def examples(count, label, *signals, db_id="one", source=BUGS):
    labelled = Labelled(Case(question_id=1, db_id=db_id, question="?"), label, source)
    return [Example(labelled, dict.fromkeys(signals, "seen"), 0)] * count


def usual(db_id):
    return examples(40, 1, "agree", db_id=db_id) + examples(40, 0, "differ", db_id=db_id)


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


def test_the_command_reports_and_writes_the_same_weights_twice(data, capsys):
    runs = []
    for _ in range(2):
        assert main([str(data), "--out", str(data / "weights.json")]) == 0
        runs.append((capsys.readouterr().out, (data / "weights.json").read_bytes()))
    assert runs[0] == runs[1]
    assert "kappa 100.0 [100.0, 100.0], false passes 0.0" in runs[0][0]
    assert "Pearson over 2 systems 1.000" in runs[0][0]
    weights = Weights.read(data / "weights.json").weights
    assert weights["differ"] < 0 < weights["agree"]


def test_a_record_without_a_label_is_refused(data, capsys):
    (data / "labelled" / f"{BUGS}.json").write_text(json.dumps([record(NAMES, NAMES)]))
    assert main([str(data), "--out", str(data / "weights.json")]) == 2
    message = capsys.readouterr().err
    assert all(part in message for part in (f"{BUGS}.json", "record 1", "label"))
    assert not (data / "weights.json").exists()


def test_a_database_is_held_out_of_every_source():
    """What only one database teaches, in whichever source, does not help on that database."""
    lesson = [examples(200, 0, "agree", "agree.tie", source=source) for source in (BUGS, ROSE_VEC, MINIDEV)]
    corpus = [*lesson[0], *lesson[1], *lesson[2], *usual("one"), *usual("two")]
    assert fit(corpus).decide([corpus[0].assessment]).score == 0
    assert cross_validate(corpus)[:600] == [1] * 600


def test_a_signal_cannot_push_the_wrong_way():
    corpus = usual("one") + examples(50, 1, "differ", "differ.blank") + examples(50, 0, "differ", "differ.own_limit")
    weights = fit(corpus).weights
    assert "differ.blank" not in weights
    assert weights["differ.own_limit"] < 0


@given(st.lists(st.integers(1, 30), min_size=4, max_size=4))
def test_the_measures(cells):
    counts = np.array(cells, dtype=float).reshape(1, 2, 2)
    labels, scores = np.repeat([0, 0, 1, 1], cells), np.repeat([0, 1, 0, 1], cells)
    assert kappa(counts) == pytest.approx(cohen_kappa_score(labels, scores))
    assert false_passes(counts) == pytest.approx(scores[labels == 0].mean())


def test_the_shipped_weights_agree_with_the_experts(real_data):
    """Guards against regressions, on cases that the weights were trained on. The command gives held-out figures."""
    corpus, model = read_corpus(real_data), Weights.read()
    for source, target in ((ROSE_VEC, 0.62), (BUGS, 0.85)):
        gathered = gather([labelled for labelled in corpus if labelled.source == source], real_data / "databases")
        scores = [model.decide([example.assessment]).score for example in gathered]
        assert cohen_kappa_score([example.labelled.label for example in gathered], scores) >= target
