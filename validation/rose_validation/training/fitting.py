"""Counts how often a prediction was right, for each ground of a verdict."""

from collections import defaultdict
from collections.abc import Sequence

from rose.judging.offline.calibration import Calibration, prior, rate_name
from rose_validation.training.corpus import BUGS, MINIDEV, ROSE_VEC
from rose_validation.training.examples import Example

# About the same total for each source: Mini-Dev has 19 model-labelled answers to each question.
SOURCE_WEIGHTS = {ROSE_VEC: 2.0, BUGS: 1.0, MINIDEV: 0.2}
_PRIOR_WEIGHT = 4.0  # of imagined cases, so that a rare ground stays near its prior


def fit(examples: Sequence[Example]) -> Calibration:
    right: dict[str, float] = {}
    seen: dict[str, float] = defaultdict(lambda: _PRIOR_WEIGHT)
    for example in examples:
        if assessment := example.assessment:
            name, weight = rate_name(assessment), SOURCE_WEIGHTS[example.labelled.source]
            right[name] = right.get(name, _PRIOR_WEIGHT * prior(assessment)) + weight * example.labelled.label
            seen[name] += weight
    return Calibration({name: round(right[name] / seen[name], 3) for name in sorted(right)})
