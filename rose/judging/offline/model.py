"""A logistic regression over named signals, which turns an assessment into a verdict."""

import json
import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from rose.judging.offline.assessment import Assessment
from rose.judging.offline.rules import RuleVerdict
from rose.judging.offline.signals import AGAINST, FOR, SIGNS
from rose.judging.verdict import GOLD_WRONG, Verdict

WEIGHTS = Path(__file__).with_name("weights.json")
_UNSEEN_RULE = (0.1, 0.9)  # the probability under a rule that no training case met, by its score
_WORTH_TELLING = 1.0  # the weight of a doubt that is mentioned even in a pass


@dataclass(frozen=True, slots=True)
class Weights:
    threshold: float
    weights: Mapping[str, float]  # in log-odds
    rules: Mapping[str, float]  # how often the prediction is right where each rule decides

    @classmethod
    def read(cls, path: Path = WEIGHTS) -> Self:
        return cls(**json.loads(path.read_bytes()))

    def write(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self), indent=2) + "\n", encoding="utf-8")

    def decide(self, assessments: list[Assessment]) -> Verdict:
        """The best verdict over the golds."""
        return max(map(self._verdict, assessments), key=lambda verdict: (verdict.score, verdict.probability))

    def probability(self, assessment: Assessment) -> float:
        if isinstance(assessment, RuleVerdict):
            return self.rules.get(assessment.name, _UNSEEN_RULE[assessment.score])
        return round(1 / (1 + math.exp(-sum(self.weights.get(name, 0) for name in assessment))), 3)

    def _verdict(self, assessment: Assessment) -> Verdict:
        probability = self.probability(assessment)
        if isinstance(assessment, RuleVerdict):
            tags = (GOLD_WRONG,) if assessment.gold_wrong else ()
            return Verdict(assessment.score, "offline", _sentence(assessment.text), tags, probability=probability)
        passes = probability >= self.threshold
        (kind, relation), *others = assessment.items()
        # Heaviest first. A pass in spite of other results rests on the gold's faults, and all else is a doubt.
        wanted = FOR if passes and kind == "differ" else AGAINST
        others.sort(key=lambda signal: -abs(self.weights.get(signal[0], 0)))
        grounds = [(name, text) for name, text in others if SIGNS[name] == wanted and text != relation]
        if passes and kind == "agree":
            link, grounds = ", though ", [g for g in grounds if self.weights.get(g[0], 0) <= -_WORTH_TELLING][:1]
        else:
            link = ", but " if passes or kind == "agree" else ": "
        reason = relation + (link + "; ".join(text for _, text in grounds[:2]) if grounds else "")
        tags = (GOLD_WRONG,) if passes and kind == "differ" else ()
        return Verdict(int(passes), "offline", _sentence(reason), tags, probability=probability)


def _sentence(text: str) -> str:
    return f"{text[0].upper()}{text[1:]}."
