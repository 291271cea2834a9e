"""A question and the candidates that were offered for it."""

from dataclasses import dataclass, replace

from rose.cases import Case, Table


@dataclass(frozen=True, slots=True)
class Candidate:
    name: str
    sql: str | None = None
    output: Table | None = None  # the result that its own system recorded


@dataclass(frozen=True, slots=True)
class Contest:
    question: Case
    candidates: tuple[Candidate, ...]

    @property
    def cases(self) -> list[Case]:
        """One case for each candidate. With no candidates, there is one case with a missing prediction."""
        return [replace(self.question, prediction=c.sql or c.output) for c in self.candidates] or [self.question]
