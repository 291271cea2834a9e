"""The examination: the model sees the gold, with its own readings and layers 1 and 2 in hand."""

from collections.abc import Iterator, Sequence

from rose.analysis.preview import show_rows
from rose.analysis.side import Side
from rose.audit.exploring.blind import Study
from rose.audit.exploring.catalog import named_by, show_relation
from rose.audit.exploring.interview import Interview
from rose.audit.exploring.opinion import against_gold
from rose.audit.exploring.record import Room, clip, show_outcome, show_query
from rose.audit.exploring.replies import Ruling
from rose.audit.inquiry import Evidence, Inquiry
from rose.phrases import counted, shorten

ROUNDS = 2
_MOST_OTHER_GOLDS = 2


class Examination:
    """All methods but `conduct` block."""

    def __init__(self, inquiry: Inquiry, evidence: Sequence[Evidence], study: Study) -> None:
        self._inquiry, self._evidence, self._study = inquiry, evidence, study
        self.fix: Side | None = None  # of the latest ruling; it may have failed

    async def conduct(self, interview: Interview) -> Ruling:
        ruling = None
        for number in range(1, ROUNDS + 1):
            ruling = await interview.ruling(await interview.work(self._record, ruling, number == ROUNDS))
            if await interview.work(self._settles, ruling):
                break
        assert ruling
        return ruling

    def _settles(self, ruling: Ruling) -> bool:
        gold, fix = self._inquiry.gold, self._inquiry.run(ruling.fix) if ruling.fix else None
        unchanged = fix and not fix.failure and not gold.failure and fix.canonical == gold.canonical
        self.fix = None if unchanged else fix
        return not (self.fix and self.fix.failure) and not ruling.probes

    def _record(self, earlier: Ruling | None, last: bool) -> str:
        study, catalog, room = self._study, self._study.catalog, Room()
        question, gold = room.take(study.question.lines), room.take(self._gold())
        own = room.take(self._earlier(earlier)) if earlier else []
        if earlier:
            study.prober.answer(earlier.probes)
        # Probes that were asked for in this phase come before all that the model has already weighed.
        probed = study.prober.show(room, 8_000) if earlier else []
        findings = room.take(map(_show_evidence, self._evidence), 4_500)
        readings = room.take(self._readings(), 5_500)
        schema = room.take(catalog.whole or self._tables(), 7_000)
        sides = [self._inquiry.gold, *(reading.side for reading in study.readings)]
        places = [place for side in sides for place in named_by(side)]
        notes = room.take(catalog.notes(places + (catalog.likely_columns()[:4] if catalog.preloaded else [])), 3_000)
        probed = probed if earlier else study.prober.show(room, 4_000)
        heading = f"{'Whole' if catalog.preloaded else 'Part of the'} schema ({study.dialect}):"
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
        for number, reading in enumerate(self._study.readings, 1):
            compared = "" if reading.side.failure else f"\n  It {against_gold(reading.side, self._inquiry.gold)}."
            yield reading.show(number) + compared

    def _tables(self) -> Iterator[str]:
        """Of a large schema, the gold's tables and the proposed ones. A wide table shows the columns in use."""
        gold, proposal = self._inquiry.gold, self._study.proposal
        used = named_by(gold) + [(relation, column) for relation, columns in proposal.items() for column in columns]
        for relation in dict.fromkeys([*gold.relations, *proposal]):
            if len(line := show_relation(relation, relation.columns)) > 1_200:
                columns = dict.fromkeys(column for owner, column in used if owner is relation)
                line = shorten(f"{show_relation(relation, columns)} and more columns", 1_200)
            yield line

    def _earlier(self, ruling: Ruling) -> Iterator[str]:
        yield f"Your earlier ruling ({ruling.kind}, {ruling.p_gold_wrong:.2f}): {clip(ruling.reason, 600)}"
        if self.fix:
            yield f"Your fix: {show_query(self.fix, 1_500)}"
            compared = "" if self.fix.failure else f". It {against_gold(self.fix, self._inquiry.gold)}."
            yield f"Its result: {show_outcome(self.fix)}{compared}"


def _show_evidence(evidence: Evidence) -> str:
    label = "Submissions" if evidence.layer == "pool" else "Check" if evidence.suggests else "Check, warning only"
    text = f"{label} ({evidence.kind}): {clip(evidence.text, 450)}"
    if evidence.sql:
        text += f"\n  SQL: {clip(' '.join(evidence.sql.split()), 700)}"
    if evidence.rows and evidence.layer == "check":
        rows = show_rows([tuple(row) for row in evidence.rows.rows], characters=150)
        text += f"\n  Result: {counted(evidence.rows.row_count, 'row')}: {shorten(rows, 200)}"
    return text
