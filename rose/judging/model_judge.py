"""A model judge: a model, its prompts and a version of the cascade, which together decide every verdict."""

from dataclasses import dataclass, field
from typing import Self

from rose.analysis.examination import Examination
from rose.digests import digest
from rose.judging.briefs import Briefs
from rose.judging.cascade import CASCADES, Asker, newest_version
from rose.judging.offline import OfflineJudge
from rose.judging.verdict import Verdict
from rose.providers.exchange import Model


@dataclass(frozen=True, slots=True)
class Prompts:
    prover: str
    refuter: str

    @classmethod
    def bundled(cls) -> Self:
        """The prompts that a new judge gets."""
        folder = CASCADES[newest_version()].prompts
        return cls(*((folder / f"{stage}.txt").read_text("utf-8").strip() for stage in ("prover", "refuter")))


@dataclass(frozen=True, slots=True)
class ModelJudge:
    name: str
    model: Model
    prompts: Prompts
    cascade: int = field(default_factory=newest_version)
    # The address and the price change no verdict, so they are not in the fingerprint.
    base_url: str | None = None
    price: tuple[float, float] | None = None

    @property
    def fingerprint(self) -> str:
        return digest(self.model, self.prompts, self.cascade)

    def brief(self, examination: Examination, *, values: bool) -> Briefs:
        """Writes what the model is told about a case. Without `values`, no stored row is shown."""
        return CASCADES[self.cascade].brief(examination, values=values)

    async def decide(self, briefs: Briefs, asker: Asker, repeat: int = 0) -> Verdict:
        """Asks the model for a verdict. Raises `Unanswered` if a reply is not available."""
        return await CASCADES[self.cascade].decide(briefs, self, asker, repeat)


Judge = ModelJudge | OfflineJudge
