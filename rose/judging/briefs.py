"""What a model is told about a case, and how cascade version 1 writes it. Untrusted text never starts a line."""

from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial

from rose.analysis.checks.version_1 import first_facts
from rose.analysis.examination import Examination, sorts
from rose.analysis.preview import show_rows, show_table
from rose.analysis.side import CopiedSide, Side, per_side, show_changes
from rose.cases import Case
from rose.glossary import Glossary
from rose.judging.schema_view import show_schema
from rose.judging.stance import Expected, Stance
from rose.phrases import counted, one_line, shorten

_MOST_GOLDS = 4
_MOST_FACTS = 3
_DOCUMENT_CHARACTERS = 12_000


@dataclass(frozen=True, slots=True)
class Briefs:
    """Holds only text, so that a case that waits for a model holds no rows in memory."""

    prover: str | None  # None if the results match
    refuter: str | None  # None if no gold ran
    response: str | None = None  # if the user was told something about the rows
    refusal: str | None = None  # if the user was told anything, since that may decline
    expected: Expected = "answer"
    tells_date: bool = False  # even if no query reads the clock

    def refuter_after(self, prover_reason: str | None) -> str:
        assert self.refuter
        if prover_reason is None:
            return self.refuter
        return f"{self.refuter}\nProver accepted: {one_line(shorten(prover_reason, 400))}"


def first_briefs(stance: Stance, *, values: bool, glossary: Glossary | None) -> Briefs:
    examination = stance.examination
    return Briefs(
        None if examination.match else _for_prover(examination.case, examination.prediction, examination.now, values),
        _for_refuter(examination, values) if examination.golds else None,
    )


def _for_prover(case: Case, prediction: Side, now: datetime, values: bool) -> str:
    # The golds are not among the arguments, and `_setting` reads none from the case.
    return "\n".join([*_setting(case, [prediction], now, spare=900), *_shown("Prediction", prediction, values)])


def _for_refuter(examination: Examination, values: bool) -> str:
    prediction, golds = examination.prediction, examination.golds[:_MOST_GOLDS]
    lines = _setting(examination.case, [prediction, *golds], examination.now, spare=400)
    lines += _shown("Prediction", prediction, values)
    for number, gold in enumerate(golds, 1):
        same = number == 1 and examination.match is not None
        lines += _shown("Gold" if len(golds) == 1 else f"Gold {number}", gold, values, result=not same)
    lines.append(f"Comparison: {_comparison(examination, values)}")
    return "\n".join(lines)


def _setting(case: Case, sides: list[Side], now: datetime, *, spare: int) -> list[str]:
    database = sides[0].database
    schema = show_schema(database.schema, sides, f"{case.question} {case.evidence}", spare_characters=spare)
    lines = [f"Schema ({database.dialect.name}):", schema.replace("`", database.dialect.quote_mark)]
    lines += task_lines(case)
    if any(side.execution.reads_clock for side in sides):
        lines.append(f"Now: {now.isoformat(' ')}")
    return lines


def task_lines(case: Case) -> list[str]:
    """The question, with its context and hint."""
    lines = [f"Already run: {one_line(shorten(' '.join(sql.split()), 2000))}" for sql in case.context.setup_sql]
    lines += [f"Document: {one_line(shorten(text, _DOCUMENT_CHARACTERS))}" for text in case.context.documents]
    lines += [f"Earlier turn, {one_line(f'{speaker}: {text}')}" for speaker, text in case.context.dialogue]
    lines.append(f"Question: {one_line(case.question)}")
    if case.writes:
        lines.append(
            "Task: change the database. The SQL answers the question if it makes the changes asked for, and no other."
        )
    if case.evidence:
        lines.append(f"Hint: {one_line(case.evidence)}")
    return lines


def _shown(label: str, side: Side, values: bool, *, result: bool = True) -> list[str]:
    if side.canonical is None:
        lines = [f"{label}: a table with no SQL, headed {show_rows([side.table.columns])}"]
    else:
        lines = [f"{label}: {one_line(side.canonical)}"]
    if result and isinstance(side, CopiedSide) and side.writes:
        lines.append(f"{label} changes: {show_changes(side.table, values=values)}")
    elif result:
        lines.append(f"{label} result: {show_table(side.table) if values else counted(len(side.table.rows), 'row')}")
    return lines + [f"{label} fact: {one_line(text)}" for text in (_facts(side) if values else ())]


@per_side
def _facts(side: Side) -> list[str]:
    # Its probes have a fixed budget, or a registered judge would be sent new facts about a large database.
    subject = side.as_parsed and replace(side.as_parsed, probe=partial(side.probe, factor=0))
    facts = first_facts(subject) if subject else []
    return [fact.text for fact in facts if fact.worth_telling][:_MOST_FACTS]


def _comparison(examination: Examination, values: bool) -> str:
    prediction, gold = examination.prediction, examination.golds[0]
    if match := examination.match:
        if match.same_order:
            return "the same rows"
        return "the same rows in another order" + (", and the gold sorts them" if sorts(gold) else "")
    ours, theirs = set(prediction.table.rows), set(gold.table.rows)
    if not ours and not theirs:
        return "both are empty, which proves nothing"
    if ours == theirs:
        return "the same rows but for duplicates"
    if ours & theirs and values:
        only_ours = [row for row in dict.fromkeys(prediction.table.rows) if row not in theirs]
        only_theirs = [row for row in dict.fromkeys(gold.table.rows) if row not in ours]
        parts = [f"{len(ours & theirs):,} distinct rows in common"]
        for name, rows in (("prediction", only_ours), ("gold", only_theirs)):
            if rows:
                parts.append(f"{len(rows):,} only in the {name}: {show_rows(rows, most=3, characters=120)}")
        return "; ".join(parts)
    return "the results differ"
