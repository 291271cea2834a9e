"""How well verdicts agree with labels, from 0 to 100."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn import metrics

FIGURES = {"accuracy": "accuracy", "kappa": "κ", "mcc": "MCC", "f1": "F1"}  # keys, and names for people
_RESAMPLES = 10_000

Figures = dict[str, float]
Intervals = dict[str, tuple[float, float]]


@dataclass(frozen=True, slots=True)
class Agreement:
    """Agreement with the labels over the scored cases. The dictionaries are empty if no case is scored."""

    cases: int
    scored: int
    figures: Figures
    intervals: Intervals  # 95%, percentile bootstrap over cases
    confusion: dict[str, int]


def agree(labels: Sequence[int], scores: Sequence[int | None]) -> Agreement:
    pairs = [(label, score) for label, score in zip(labels, scores, strict=True) if score is not None]
    if not pairs:
        return Agreement(len(labels), 0, {}, {}, {})
    truth, verdicts = zip(*pairs, strict=True)
    cells = metrics.confusion_matrix(truth, verdicts, labels=[0, 1]).ravel()
    confusion = dict(zip(("true_fail", "false_pass", "false_fail", "true_pass"), map(int, cells), strict=True))
    intervals = _intervals(from_counts(_resampled(cells)))
    return Agreement(len(labels), len(pairs), figures(truth, verdicts), intervals, confusion)


def figures(labels: Sequence[int], scores: Sequence[int]) -> Figures:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # with one class only, an undefined figure counts as 0
        values = (
            metrics.accuracy_score(labels, scores),
            metrics.cohen_kappa_score(labels, scores),
            metrics.matthews_corrcoef(labels, scores),
            metrics.f1_score(labels, scores),
        )
    return {name: 100 * float(np.nan_to_num(value)) for name, value in zip(FIGURES, values, strict=True)}


def paired_intervals(labels: Sequence[int], candidate: Sequence[int], incumbent: Sequence[int]) -> Intervals:
    """Bootstrap intervals for candidate minus incumbent, with both measured on the same resampled cases."""
    kinds = 4 * np.array(labels) + 2 * np.array(candidate) + np.array(incumbent)
    samples = _resampled(np.bincount(kinds, minlength=8)).reshape(-1, 2, 2, 2)
    ours, theirs = (from_counts(samples.sum(axis=other).reshape(-1, 4)) for other in (3, 2))
    return _intervals(ours - theirs)


def from_counts(cells: NDArray[np.int64]) -> NDArray[np.float64]:
    """The four figures for many confusion matrices at once; scikit-learn would take a minute."""
    tn, fp, fn, tp = cells.astype(float).T
    covariance = tp * tn - fp * fn
    with np.errstate(invalid="ignore"):
        values = [
            (tp + tn) / (tp + tn + fp + fn),
            2 * covariance / ((tp + fp) * (fp + tn) + (tp + fn) * (fn + tn)),
            covariance / np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)),
            2 * tp / (2 * tp + fp + fn),
        ]
    return np.asarray(100 * np.nan_to_num(np.array(values)))


def _resampled(counts: NDArray[np.int64]) -> NDArray[np.int64]:
    """Bootstrap samples. Drawing how many cases there are of each kind equals drawing cases, and is faster."""
    return np.random.default_rng(0).multinomial(counts.sum(), counts / counts.sum(), size=_RESAMPLES)


def _intervals(samples: NDArray[np.float64]) -> Intervals:
    bounds = np.percentile(samples, [2.5, 97.5], axis=1).round(2).T
    return {name: (float(low), float(high)) for name, (low, high) in zip(FIGURES, bounds, strict=True)}


def rounded(values: Figures) -> dict[str, float | None]:
    return {name: round(values[name], 2) if values else None for name in FIGURES}
