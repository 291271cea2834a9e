"""The first phase: the model writes a query for each reading of the question, without seeing the gold."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from rose.analysis.side import Side
from rose.audit.model_review.model_calls import ModelCalls, ReadingsReply
from rose.audit.observations import is_blank
from rose.cases import Case
from rose.glossary import Glossary
from rose.judging.definitions import definitions_for
from rose.phrases import counted
from rose.probing.excerpts import Catalog, MessageBudget, clip, show_outcome, show_query, show_relation
from rose.probing.tools import Tools
from rose.sql.schema import Column, Relation

PRELOADED_ROUNDS = 2
EXPLORING_ROUNDS = 8


@dataclass(frozen=True, slots=True)
class ShownQuestion:
    words: str
    lines: tuple[str, ...]

    @classmethod
    def of(cls, case: Case, glossary: Glossary | None = None, house_rules: str = "") -> Self:
        """The definitions are chosen by the question's words alone, since the tables would give the gold away."""
        lines = [f"House rules: {clip(house_rules, 2_000)}"] if house_rules else []
        if glossary:
            asked = " ".join([*(text for _, text in case.context.dialogue), case.question, case.evidence])
            definitions = definitions_for(glossary, case.db_id, asked, (), frozenset(), characters=2_000)
            lines += [f"Definition: {text}" for text in definitions]
        if case.now:
            lines.append(f"Asked at: {case.now.isoformat(' ')}")
        if case.context.documents:
            lines.append(f"Document: {clip(' '.join(case.context.documents), 4_000)}")
        lines += [f"Earlier turn, {clip(f'{speaker}: {text}', 300)}" for speaker, text in case.context.dialogue[-4:]]
        lines.append(f"Question: {clip(case.question, 2_000)}")
        if case.evidence:
            lines.append(f"Hint: {clip(case.evidence, 1_500)}")
        return cls(f"{case.question} {case.evidence}", tuple(lines))


@dataclass(frozen=True, slots=True)
class Interpretation:
    meaning: str
    likelihood: float
    side: Side

    def show(self, number: int) -> str:
        head = f"Reading {number} ({self.likelihood:.2f}): {clip(self.meaning, 240)}"
        return f"{head}\n  SQL: {show_query(self.side, 1_200)}\n  Result: {show_outcome(self.side, 400)}"


class QuestionReader:
    """Only `conduct` is asynchronous. The other methods may run SQL, so they are called in threads."""

    def __init__(self, question: ShownQuestion, run: Callable[[str], Side]) -> None:
        self.question, self._run = question, run
        neutral = run("SELECT 1")
        self.dialect = neutral.database.dialect.name
        self.catalog = Catalog(neutral.database, neutral.probe, question.words)
        self.tools = Tools(neutral.database, run)
        self.readings: list[Interpretation] = []  # the likeliest first
        self.proposal: dict[Relation, list[Column]] = {}
        self._notes = self._objection = ""
        self._rounds = PRELOADED_ROUNDS if self.catalog.preloaded else EXPLORING_ROUNDS
        if not self.catalog.preloaded:
            self.tools.introduce(self.catalog.likely_tables())

    async def conduct(self, calls: ModelCalls) -> None:
        for number in range(1, self._rounds + 1):
            move = await calls.move(await calls.work(self._record, number))
            if await calls.work(self._play, move):
                return

    def _record(self, number: int) -> str:
        room, catalog = MessageBudget(), self.catalog
        question = room.take(self.question.lines)
        own = room.take([f"Your notes: {clip(self._notes, 800)}"] if self._notes else [])
        objection = room.take([clip(self._objection, 600)] if self._objection else [])
        if catalog.preloaded:
            schema = [f"Whole schema ({self.dialect}):", *room.take(catalog.whole)]
            places = catalog.likely_columns()
        else:
            size = counted(len(catalog.schema.relations), "table")
            schema = [f"The schema ({self.dialect}) has {size}, too much to show: explore it."]
            if self.proposal:
                lines = (clip(show_relation(*entry), 1_000) for entry in self.proposal.items())
                schema += ["Accepted proposal:", *room.take(lines, 3_000)]
            places = [(relation, column) for relation, columns in self.proposal.items() for column in columns]
        readings = room.take(reading.show(n) for n, reading in enumerate(self.readings, 1))
        probed = self.tools.show(room, 14_000)
        notes = room.take(catalog.notes(places), 2_400)
        last = " This is the last: give your readings now." if number == self._rounds else ""
        closing = f"Round {number} of at most {self._rounds}.{last}"
        return "\n".join([*schema, *notes, *question, *own, *probed, *readings, *objection, closing])

    def _play(self, move: ReadingsReply) -> bool:
        """Carries out a move, and says whether the phase is over."""
        shown = [reading.side.canonical for reading in self.readings if not reading.side.failure]
        self._notes, self._objection = move.notes, ""
        self.tools.answer(move.probes)
        if move.proposal and not self.catalog.preloaded:
            proposal, unseen = self.tools.resolve(move.proposal)
            if unseen:
                self._objection = f"Proposal rejected, with any readings. Not yet listed: {', '.join(unseen)}"
                return False
            self.proposal = proposal
        if move.drafts and not self._write(move):
            return False
        if not self.readings:
            return False
        if any(reading.side.failure for reading in self.readings):
            self._objection = "A query failed. Repair it, and give all your readings again."
            return False
        if not self.catalog.preloaded:
            # Only results that have been shown can be confirmed.
            return move.action == "confirm" and shown == [reading.side.canonical for reading in self.readings]
        if is_blank(self.readings[0].side.table):
            self._objection = "Your likeliest reading finds nothing. Change the plan, or confirm if that is the answer."
        return not self._objection

    def _write(self, move: ReadingsReply) -> bool:
        readings = [Interpretation(draft.meaning, draft.likelihood, self._run(draft.sql)) for draft in move.drafts]
        outside = {r.name for reading in readings for r in reading.side.tables if r not in self.proposal}
        if outside and not self.catalog.preloaded:
            self._objection = f"Readings rejected. Not in an accepted proposal: {', '.join(sorted(outside))}"
            return False
        self.readings = sorted(readings, key=lambda reading: -reading.likelihood)
        return True
