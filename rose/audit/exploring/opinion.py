"""Turns the model's readings and ruling into evidence for a curator."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from rose.analysis.comparison import same_rows
from rose.analysis.side import Side
from rose.audit.exploring.blind import Reading
from rose.audit.exploring.replies import Kind, Ruling
from rose.audit.inquiry import Evidence
from rose.audit.pooling import same_answer
from rose.judging.verdict import Step
from rose.phrases import counted, shorten
from rose.runs.result import Preview


@dataclass(frozen=True, slots=True)
class Opinion:
    p_gold_wrong: float
    p_ambiguous: float
    kind: Kind
    reason: str
    fix: str | None  # only a query that ran
    evidence: list[Evidence]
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
    ruling: Ruling, fix: Side | None, readings: Sequence[Reading], gold: Side, steps: tuple[Step, ...]
) -> Opinion:
    verdict = Evidence(
        layer="model",
        kind="verdict",
        text=ruling.reason,
        suggests=None if ruling.kind is Kind.NONE else "GoldX",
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
    return Opinion(ruling.p_gold_wrong, ruling.p_ambiguous, ruling.kind, ruling.reason, verdict.fix, evidence, steps)


def _proved(evidence: Evidence, side: Side) -> Evidence:
    assert side.query
    return replace(evidence, sql=side.query.statement, rows=Preview.of(side.table))


def _weight(group: Sequence[Reading]) -> float:
    return sum(reading.likelihood for reading in group)


def _share(group: Sequence[Reading], groups: Sequence[Sequence[Reading]]) -> float:
    total = sum(map(_weight, groups))
    return round(_weight(group) / total, 3) if total else len(group) / sum(map(len, groups))


def _groups(readings: Sequence[Reading]) -> list[list[Reading]]:
    """The readings by answer, the weightiest first. One that finds nothing counts only if all do."""
    ran = [reading for reading in readings if not reading.side.failure]
    groups: list[list[Reading]] = []
    for reading in [reading for reading in ran if reading.side.table.rows] or ran:
        group = next((group for group in groups if same_answer(reading.side, group[0].side)), None)
        if group is None:
            groups.append(group := [])
        group.append(reading)
    return sorted(groups, key=_weight, reverse=True)


def _vote(groups: list[list[Reading]], gold: Side) -> Iterator[Evidence]:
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
    vote = Evidence(layer="model", kind="vote", text=text, suggests=None)
    yield _proved(replace(vote, suggests="GoldX", strength=1 - share), groups[0][0].side) if outvoted else vote


def _differences(groups: list[list[Reading]]) -> Iterator[Evidence]:
    if len(groups) < 2:
        return
    doubt = round(1 - _share(groups[0], groups), 3)
    for number, (first, *_) in enumerate(groups, 1):
        text = f"Reading {number} of {len(groups)} that differ on the data: {shorten(first.meaning, 300)}"
        yield _proved(Evidence(layer="model", kind="reading", text=text, suggests="AmbQ", strength=doubt), first.side)
