"""The second phase: the model reviews the gold, and its answers become evidence for a curator."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from rose.analysis.answers import same_answer
from rose.analysis.comparison import same_rows
from rose.analysis.preview import show_rows
from rose.analysis.side import Side
from rose.audit.model_review.model_calls import FaultKind, ModelCalls, ReviewReply
from rose.audit.model_review.question_reading import Interpretation, QuestionReader
from rose.audit.observations import Inquiry, Observation
from rose.judging.verdict import Step
from rose.phrases import counted, shorten
from rose.probing.excerpts import MessageBudget, clip, named_by, show_outcome, show_query, show_relation
from rose.runs.result import Preview

ROUNDS = 2
_MOST_OTHER_GOLDS = 2


class GoldReview:
    """Only `conduct` is asynchronous. The other methods may run SQL, so they are called in threads."""

    def __init__(self, inquiry: Inquiry, evidence: Sequence[Observation], reader: QuestionReader) -> None:
        self._inquiry, self._evidence, self._reader = inquiry, evidence, reader
        self.fix: Side | None = None  # the corrected query in the latest reply; it may have failed

    async def conduct(self, calls: ModelCalls) -> ReviewReply:
        ruling = None
        for number in range(1, ROUNDS + 1):
            ruling = await calls.ruling(await calls.work(self._record, ruling, number == ROUNDS))
            if await calls.work(self._settles, ruling):
                break
        assert ruling
        return ruling

    def _settles(self, ruling: ReviewReply) -> bool:
        gold, fix = self._inquiry.gold, self._inquiry.run(ruling.fix) if ruling.fix else None
        unchanged = fix and not fix.failure and not gold.failure and fix.canonical == gold.canonical
        self.fix = None if unchanged else fix
        return not (self.fix and self.fix.failure) and not ruling.probes

    def _record(self, earlier: ReviewReply | None, last: bool) -> str:
        reader, catalog, room = self._reader, self._reader.catalog, MessageBudget()
        question, gold = room.take(reader.question.lines), room.take(self._gold())
        own = room.take(self._earlier(earlier)) if earlier else []
        if earlier:
            reader.tools.answer(earlier.probes)
        # Probes that were asked for in this phase come before all that the model has already weighed.
        probed = reader.tools.show(room, 8_000) if earlier else []
        findings = room.take(map(_show_evidence, self._evidence), 4_500)
        readings = room.take(self._readings(), 5_500)
        schema = room.take(catalog.whole or self._tables(), 7_000)
        sides = [self._inquiry.gold, *(reading.side for reading in reader.readings)]
        places = [place for side in sides for place in named_by(side)]
        notes = room.take(catalog.notes(places + (catalog.likely_columns()[:4] if catalog.preloaded else [])), 3_000)
        probed = probed if earlier else reader.tools.show(room, 4_000)
        heading = f"{'Whole' if catalog.preloaded else 'Part of the'} schema ({reader.dialect}):"
        closing = ["This is the last round: no more probes are run."] if last else []
        return "\n".join([heading, *schema, *notes, *question, *gold, *findings, *readings, *probed, *own, *closing])

    def _gold(self) -> Iterator[str]:
        gold = self._inquiry.gold
        yield f"Gold: {show_query(gold, 4_000)}"
        yield f"Gold result: {show_outcome(gold)}"
        for other in self._inquiry.case.golds[1 : 1 + _MOST_OTHER_GOLDS]:
            if isinstance(other, str):
                yield f"Also accepted by the dataset: {show_query(self._inquiry.run(other), 800)}"

    def _readings(self) -> Iterator[str]:
        for number, reading in enumerate(self._reader.readings, 1):
            compared = "" if reading.side.failure else f"\n  It {against_gold(reading.side, self._inquiry.gold)}."
            yield reading.show(number) + compared

    def _tables(self) -> Iterator[str]:
        """Of a large schema, the gold's tables and the proposed ones. A wide table shows the columns in use."""
        gold, proposal = self._inquiry.gold, self._reader.proposal
        used = named_by(gold) + [(relation, column) for relation, columns in proposal.items() for column in columns]
        for relation in dict.fromkeys([*gold.tables, *proposal]):
            if len(line := show_relation(relation, relation.columns)) > 1_200:
                columns = dict.fromkeys(column for owner, column in used if owner is relation)
                line = shorten(f"{show_relation(relation, columns)} and more columns", 1_200)
            yield line

    def _earlier(self, ruling: ReviewReply) -> Iterator[str]:
        yield f"Your earlier ruling ({ruling.kind}, {ruling.p_gold_wrong:.2f}): {clip(ruling.reason, 600)}"
        if self.fix:
            yield f"Your fix: {show_query(self.fix, 1_500)}"
            compared = "" if self.fix.failure else f". It {against_gold(self.fix, self._inquiry.gold)}."
            yield f"Its result: {show_outcome(self.fix)}{compared}"


def _show_evidence(evidence: Observation) -> str:
    label = "Submissions" if evidence.layer == "pool" else "Check" if evidence.suggests else "Check, warning only"
    text = f"{label} ({evidence.kind}): {clip(evidence.text, 450)}"
    if evidence.sql:
        text += f"\n  SQL: {clip(' '.join(evidence.sql.split()), 700)}"
    if evidence.rows and evidence.layer == "check":
        rows = show_rows([tuple(row) for row in evidence.rows.rows], characters=150)
        text += f"\n  Result: {counted(evidence.rows.row_count, 'row')}: {shorten(rows, 200)}"
    return text


@dataclass(frozen=True, slots=True)
class GoldAssessment:
    p_gold_wrong: float
    p_ambiguous: float
    kind: FaultKind
    reason: str
    fix: str | None  # only a query that ran
    evidence: list[Observation]
    steps: tuple[Step, ...]


def against_gold(side: Side, gold: Side) -> str:
    """How the result of a query that ran compares, as the end of a sentence."""
    if gold.failure:
        return "runs, and the gold does not"
    if not side.table.rows and not gold.table.rows:
        return "returns no rows, like the gold"
    if same_rows(side.table, gold.table):
        return "returns the same rows as the gold"
    if same_answer(side, gold):
        return "differs from the gold's result only in columns, repeats, rounding or ties"
    return "gives another answer than the gold"


def conclude(
    ruling: ReviewReply, fix: Side | None, readings: Sequence[Interpretation], gold: Side, steps: tuple[Step, ...]
) -> GoldAssessment:
    verdict = Observation(
        layer="model",
        kind="verdict",
        text=ruling.reason,
        suggests=None if ruling.kind is FaultKind.NONE else "GoldX",
        strength=ruling.p_gold_wrong,
    )
    if fix and not fix.failure:
        text = f"{ruling.reason} The corrected query {against_gold(fix, gold)}."
        verdict = _proved(replace(verdict, text=text), fix)
        verdict = replace(verdict, fix=verdict.sql)
    elif fix:
        verdict = replace(verdict, text=f"{ruling.reason} The model's corrected query failed, and is left out.")
    groups = _groups(readings)
    evidence = [verdict, *_vote(groups, gold), *_differences(groups)]
    return GoldAssessment(
        ruling.p_gold_wrong, ruling.p_ambiguous, ruling.kind, ruling.reason, verdict.fix, evidence, steps
    )


def _proved(evidence: Observation, side: Side) -> Observation:
    assert side.query
    return replace(evidence, sql=side.query.statement, rows=Preview.of(side.table))


def _weight(group: Sequence[Interpretation]) -> float:
    return sum(reading.likelihood for reading in group)


def _share(group: Sequence[Interpretation], groups: Sequence[Sequence[Interpretation]]) -> float:
    total = sum(map(_weight, groups))
    return round(_weight(group) / total, 3) if total else len(group) / sum(map(len, groups))


def _groups(readings: Sequence[Interpretation]) -> list[list[Interpretation]]:
    """The readings by answer, the weightiest first. One that finds nothing counts only if all do."""
    ran = [reading for reading in readings if not reading.side.failure]
    groups: list[list[Interpretation]] = []
    for reading in [reading for reading in ran if reading.side.table.rows] or ran:
        group = next((group for group in groups if same_answer(reading.side, group[0].side)), None)
        if group is None:
            groups.append(group := [])
        group.append(reading)
    return sorted(groups, key=_weight, reverse=True)


def _vote(groups: list[list[Interpretation]], gold: Side) -> Iterator[Observation]:
    if not groups or gold.failure:
        return
    readings = [reading for group in groups for reading in group]
    allies = [reading for reading in readings if same_answer(reading.side, gold)]
    share = _share(allies, groups)
    outvoted = not any(reading in allies for reading in groups[0]) and share < _share(groups[0], groups)
    text = (
        f"Of {counted(len(readings), 'reading')} written without seeing the gold, "
        f"{len(allies)} gave its answer, with {share:.0%} of the model's likelihood."
    )
    vote = Observation(layer="model", kind="vote", text=text, suggests=None)
    yield _proved(replace(vote, suggests="GoldX", strength=1 - share), groups[0][0].side) if outvoted else vote


def _differences(groups: list[list[Interpretation]]) -> Iterator[Observation]:
    if len(groups) < 2:
        return
    doubt = round(1 - _share(groups[0], groups), 3)
    for number, (first, *_) in enumerate(groups, 1):
        text = f"Reading {number} of {len(groups)} that differ on the data: {shorten(first.meaning, 300)}"
        yield _proved(
            Observation(layer="model", kind="reading", text=text, suggests="AmbQ", strength=doubt), first.side
        )
