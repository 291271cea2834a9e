"""A judge: all that decides a verdict, fixed for good."""

from dataclasses import dataclass
from importlib.resources import files
from typing import Self

from rose.digests import digest
from rose.judging.offline import OfflineJudge
from rose.providers.requests import Model

# Names the routing, the briefs and the reply schemas. tests/judging/test_briefs.py pins it.
CASCADE_VERSION = 1


@dataclass(frozen=True, slots=True)
class Prompts:
    prover: str
    refuter: str

    @classmethod
    def bundled(cls) -> Self:
        folder = files("rose.judging") / "prompts"
        return cls(*((folder / f"{stage}.txt").read_text("utf-8").strip() for stage in ("prover", "refuter")))


@dataclass(frozen=True, slots=True)
class ModelJudge:
    name: str
    model: Model
    prompts: Prompts
    cascade: int = CASCADE_VERSION
    # Where the model is served and what it costs are no part of what the judge is.
    base_url: str | None = None
    price: tuple[float, float] | None = None

    @property
    def fingerprint(self) -> str:
        return digest(self.model, self.prompts, self.cascade)


Judge = ModelJudge | OfflineJudge
