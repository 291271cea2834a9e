"""Fits the model, and cross-validates it by database."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from sklearn.linear_model import LogisticRegression

from rose.judging.offline.model import Weights
from rose.judging.offline.rules import RuleVerdict
from rose.judging.offline.signals import SIGNS
from rose_validation.training.corpus import BUGS, MINIDEV, ROSE_VEC
from rose_validation.training.examples import NOT_RUN, Example

# About the same total for each source: Mini-Dev has 19 model-labelled answers to each question.
SOURCE_WEIGHTS = {ROSE_VEC: 2.0, BUGS: 1.0, MINIDEV: 0.2}
INVERSE_PENALTY = 1.0
THRESHOLD = 0.55  # above a half, since a false pass is worse than a false alarm
_RULE_PRIOR = 4.0  # the weight of imagined cases that bear a rule out


def fit(examples: Sequence[Example]) -> Weights:
    model = Weights(THRESHOLD, _weights([e for e in examples if not isinstance(e.assessment, RuleVerdict)]), {})
    return replace(model, rules=_rule_rates(examples))


def cross_validate(examples: Sequence[Example]) -> list[int]:
    """Each example's score under a model that saw no case of its database, from any source."""
    models = {
        db_id: fit([example for example in examples if example.labelled.case.db_id != db_id])
        for db_id in {example.labelled.case.db_id for example in examples}
    }
    return [models[example.labelled.case.db_id].decide([example.assessment]).score for example in examples]


def _weights(examples: Sequence[Example]) -> dict[str, float]:
    """Refits without the signal that most defies its stated direction, until none does."""
    masses: dict[tuple[frozenset[str], int], float] = defaultdict(float)
    for example in examples:
        assert not isinstance(example.assessment, RuleVerdict)
        masses[frozenset(example.assessment), example.labelled.label] += SOURCE_WEIGHTS[example.labelled.source]
    names = list(SIGNS)
    present = np.array([[name in signals for name in names] for signals, _ in masses], dtype=float)
    labels = [label for _, label in masses]
    while True:
        regression = LogisticRegression(C=INVERSE_PENALTY, fit_intercept=False, solver="newton-cholesky", tol=1e-8)
        weights = regression.fit(present, labels, sample_weight=list(masses.values())).coef_[0]
        agreement = weights * [SIGNS[name] for name in names]
        if agreement[worst := int(agreement.argmin())] >= 0:
            return {name: rounded for name, w in zip(names, weights, strict=True) if (rounded := round(float(w), 2))}
        present = np.delete(present, worst, axis=1)
        del names[worst]


def _rule_rates(examples: Sequence[Example]) -> dict[str, float]:
    tallies: dict[tuple[str, int], list[float]] = defaultdict(lambda: [0.0, 0.0])
    for example in examples:
        if isinstance(ruling := example.assessment, RuleVerdict) and ruling != NOT_RUN:
            tallies[ruling.name, ruling.score][example.labelled.label] += SOURCE_WEIGHTS[example.labelled.source]
    return {
        name: round((tally[1] + _RULE_PRIOR * (0.9 if score else 0.1)) / (sum(tally) + _RULE_PRIOR), 3)
        for (name, score), tally in sorted(tallies.items())
    }
