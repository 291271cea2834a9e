"""Agreement of the scores with the labels, with bootstrap intervals."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from rose_validation.agreement import FIGURES, from_counts
from rose_validation.training.corpus import BUGS, MINIDEV, ROSE_VEC
from rose_validation.training.examples import Example

Numbers = NDArray[np.float64]
_RESAMPLES = 2_000


def report(examples: Sequence[Example]) -> Iterator[str]:
    yield "These cases were seen while the judge was designed. 95% intervals from resampling questions."
    for source in (ROSE_VEC, BUGS, MINIDEV):
        chosen = [(e, e.score) for e in examples if e.labelled.source == source]
        yield f"{source}: {len(chosen):,} cases"
        for judge, scored in (("offline", chosen), ("EX", [(example, example.ex) for example, _ in chosen])):
            counts = _counts(scored)
            figures = [f"{name} {_estimate(counts, measure, 100, 1)}" for name, measure in _MEASURES.items()]
            if source == MINIDEV:
                figures.append(f"Pearson over {counts.shape[1]} systems {_estimate(counts, pearson, 1, 3)}")
            yield f"  {judge:8}" + ", ".join(figures)
        if sure := [(e, score) for e, score in chosen if not e.assessment or e.assessment.verdict.sure]:
            right = sum(example.labelled.label == score for example, score in sure)
            yield f"  {len(sure) / len(chosen):.1%} of verdicts are sure, and {right / len(sure):.1%} of those agree"


def _counts(scored: Sequence[tuple[Example, int]]) -> Numbers:
    """How many cases there are by question, system, label and score."""
    keys = [((e.labelled.case.db_id, e.labelled.case.question), e.labelled.system) for e, _ in scored]
    questions, systems = ({key: at for at, key in enumerate(dict.fromkeys(part))} for part in zip(*keys, strict=True))
    counts = np.zeros((len(questions), len(systems), 2, 2))
    for (question, system), (example, score) in zip(keys, scored, strict=True):
        counts[questions[question], systems[system], example.labelled.label, score] += 1
    return counts


def _estimate(counts: Numbers, measure: Callable[[Numbers], float], scale: int, places: int) -> str:
    draws = np.random.default_rng(0).multinomial(len(counts), [1 / len(counts)] * len(counts), _RESAMPLES)
    with np.errstate(invalid="ignore", divide="ignore"):  # a resample of a tiny set may hold one label only
        low, high = np.nanpercentile([measure(sample) for sample in np.tensordot(draws, counts, 1)], (2.5, 97.5))
    return f"{scale * measure(counts.sum(0)):.{places}f} [{scale * low:.{places}f}, {scale * high:.{places}f}]"


def kappa(counts: Numbers) -> float:
    """Of counts by system, label and score, as are the other measures."""
    figures = from_counts(counts.sum(0).reshape(4).astype(np.int64))
    return float(figures[list(FIGURES).index("kappa")] / 100)


def false_passes(counts: Numbers) -> float:
    """The share of wrong predictions that pass."""
    return float(counts[:, 0, 1].sum() / counts[:, 0].sum())


def false_alarms(counts: Numbers) -> float:
    """The share of right predictions that fail."""
    return float(counts[:, 1, 0].sum() / counts[:, 1].sum())


def pearson(counts: Numbers) -> float:
    """Between the systems' mean labels and mean scores."""
    cases = counts.sum((1, 2))
    return float(np.corrcoef(counts[:, 1].sum(1) / cases, counts[:, :, 1].sum(1) / cases)[0, 1])


_MEASURES = {"kappa": kappa, "false passes": false_passes, "false alarms": false_alarms}
