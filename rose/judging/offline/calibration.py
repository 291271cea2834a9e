"""How often a prediction was right in labelled cases, by the ground of its verdict. This decides no score."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from rose.judging.offline.assessment import Assessment

RATES = Path(__file__).with_name("calibration.json")


@dataclass(frozen=True, slots=True)
class Calibration:
    rates: Mapping[str, float]

    @classmethod
    def read(cls, path: Path = RATES) -> Self:
        return cls(**json.loads(path.read_bytes()))

    def write(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self), indent=2) + "\n", encoding="utf-8")

    def probability(self, assessment: Assessment) -> float:
        return self.rates.get(rate_name(assessment), prior(assessment))


def rate_name(assessment: Assessment) -> str:
    return f"{'pass' if assessment.verdict.score else 'fail'}.{assessment.ground}"


def prior(assessment: Assessment) -> float:
    """The probability on a ground that no labelled case has met."""
    belief = 0.95 if assessment.verdict.sure else 0.75
    return belief if assessment.verdict.score else round(1 - belief, 2)
