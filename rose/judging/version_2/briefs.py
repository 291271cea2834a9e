"""What each stage is told about a case. Untrusted text never starts a line."""

import json
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from rose.analysis.alignment.numerals import LARGEST
from rose.analysis.answers import compare_answers
from rose.analysis.comparison import same_rows
from rose.analysis.examination import Examination, sorts
from rose.analysis.preview import show_cell, show_rows, show_table
from rose.analysis.side import CopiedSide, Side, show_changes
from rose.cases import Case, Row, Table
from rose.glossary import Glossary
from rose.judging.briefs import Briefs, task_lines
from rose.judging.definitions import definitions_for
from rose.judging.stance import Stance
from rose.judging.version_2.dates import may_depend_on_date
from rose.judging.version_2.row_order import in_fixed_order, sort_keys
from rose.judging.version_2.schema_view import show_tables
from rose.phrases import counted, one_line, shorten
from rose.sql.schema import fold

_MOST_GOLDS, _MOST_FACTS, _MOST_TITLES, _MOST_DIFFERENCES = 4, 3, 40, 3
_TITLE_CHARACTERS, _GLOSSARY_CHARACTERS, _TOLD_CHARACTERS = 60, 2000, 12_000
_SPARE = {"prover": (700, 3), "refuter": (200, 1), "refusal": (8000, 40)}  # characters for tables, and column notes
_RESPONSE_ROWS, _RESPONSE_CHARACTERS = 60, 4000
_DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")  # strftime follows the locale


def brief(stance: Stance, *, values: bool, glossary: Glossary | None) -> Briefs:
    ran = stance.examination
    prediction, *golds = map(in_fixed_order, (ran.prediction, *ran.golds[:_MOST_GOLDS]))
    moved = prediction is not ran.prediction or golds[:1] != list(ran.golds[:1])
    match = same_rows(prediction.table, golds[0].table) if ran.match and moved else None
    examination = replace(ran, prediction=prediction, golds=tuple(golds), match=match or ran.match)
    return _Writer(examination, values, glossary).briefs(stance)


class _Writer:
    def __init__(self, examination: Examination, values: bool, glossary: Glossary | None) -> None:
        self._examination, self._values, self._glossary = examination, values, glossary
        self._case, self._prediction = examination.case, examination.prediction
        self._told_date = False

    def briefs(self, stance: Stance) -> Briefs:
        examination, prediction = self._examination, self._prediction
        told = stance.words or (self._case.response if self._values else None)
        prover = refuter = response = refusal = None
        if told:
            refusal = "\n".join([*self._setting("refusal", []), f"Assistant: {_quoted(told)}"])
        if stance.words is None:
            response = told and "\n".join([*self._for_response(), f"Response: {_quoted(told)}"])
            if stance.expected != "refusal" and not examination.match:
                # The golds are not among the arguments, and `_setting` reads none from the case.
                prover = "\n".join([*self._setting("prover", [prediction]), *self._shown("Prediction", prediction)])
            if stance.expected != "refusal" and examination.golds:
                refuter = "\n".join(self._for_refuter())
        return Briefs(prover, refuter, response or None, refusal, stance.expected, self._told_date)

    def _for_refuter(self) -> Iterator[str]:
        match = self._examination.match
        golds = self._examination.golds[: 1 if match else None]
        yield from self._setting("refuter", [self._prediction, *golds])
        yield from self._shown("Prediction", self._prediction)
        for number, gold in enumerate(golds, 1):
            yield from self._shown("Gold" if len(golds) == 1 else f"Gold {number}", gold, rows=not match)
        for number, gold in enumerate(golds, 1):
            label = "Comparison" if len(golds) == 1 else f"Comparison with gold {number}"
            yield f"{label}: {one_line('; '.join(self._comparison(gold)))}"

    def _for_response(self) -> Iterator[str]:
        table = self._prediction.table
        yield from self._question([self._prediction])
        yield from self._shown("Query", self._prediction, rows=self._case.writes, facts=False)
        if self._case.writes:
            return
        first, rest = table.rows[:_RESPONSE_ROWS], table.rows[_RESPONSE_ROWS:]
        yield f"Result: {counted(len(table.rows), 'row')}: {_many_rows(first)}" if first else "Result: no rows"
        if len(first) > 8:
            told = (self._case.response or "").lower()
            named = [row for row in rest if any(isinstance(c, str) and len(c) > 2 and c.lower() in told for c in row)]
            if named:
                yield f"Later rows that the response may mean: {_many_rows(named)}"
            yield from _totals(table)

    def _setting(self, stage: str, sides: Sequence[Side]) -> Iterator[str]:
        database, case = self._prediction.database, self._case
        yield f"Schema ({database.dialect.name}):"
        asked = f"{case.question} {case.evidence}"
        yield from show_tables(database, sides, asked, *_SPARE[stage])
        yield from self._question(sides)

    def _question(self, sides: Sequence[Side]) -> Iterator[str]:
        case = self._case
        definitions = self._definitions(sides)
        yield from (f"Definition: {one_line(text)}" for text in definitions)
        yield from task_lines(case)
        if case.now or may_depend_on_date(_asked(case), sides):
            self._told_date, now = True, self._examination.now
            yield f"Now: {_DAYS[now.weekday()]} {now.isoformat(' ').removesuffix(' 00:00:00')}"

    def _definitions(self, sides: Sequence[Side]) -> list[str]:
        if not self._glossary:
            return []
        tables = list(dict.fromkeys(table.name for side in sides for table in side.tables))
        names = {fold(token.name) for side in sides if side.query for token in side.query.tokens}
        case = self._case
        return definitions_for(self._glossary, case.db_id, _asked(case), tables, names, characters=_GLOSSARY_CHARACTERS)

    def _shown(self, label: str, side: Side, *, rows: bool = True, facts: bool = True) -> Iterator[str]:
        yield f"{label}: {one_line(side.canonical or 'a table with no SQL')}"
        if isinstance(side, CopiedSide) and side.writes:
            if rows:
                yield f"{label} changes: {show_changes(side.table, values=self._values)}"
            return
        # The user never sees a gold's titles, so they are given only where nothing else explains its columns.
        if (side is self._prediction or not side.query) and (titles := _titles(side, self._values)):
            yield f"{label} titles: {titles}"
        if rows:
            yield f"{label} result: {show_table(side.table) if self._values else counted(len(side.table.rows), 'row')}"
        found = [fact.text for fact in side.facts if fact.worth_telling] if facts and self._values else []
        yield from (f"{label} fact: {one_line(text)}" for text in found[:_MOST_FACTS])

    def _comparison(self, gold: Side) -> Iterator[str]:
        prediction, match = self._prediction, self._examination.match
        if match and [] in (sort_keys(prediction), sort_keys(gold)):
            yield "the same rows" + ", which only the gold sorts" * (sorts(gold) and len(gold.table.rows) > 1)
        elif match:
            order = "" if match.same_order else " in another order" + ", and the gold sorts them" * sorts(gold)
            yield f"the same rows{order}"
        elif not prediction.table.rows and not gold.table.rows:
            yield "both are empty, which proves nothing"
        elif self._case.writes:
            yield "the changes differ"
        else:
            yield from _aligned(prediction, gold, self._values)


def _aligned(prediction: Side, gold: Side, values: bool) -> Iterator[str]:
    answers = compare_answers(prediction, gold)
    found = answers.alignment
    if answers.renamed:
        yield "both name the same things, by other columns"
        return
    if found.rows_agree or found.only_repeats:
        yield "the same rows but for duplicates" if found.only_repeats else "the rows agree once aligned"
    if answers.tie:
        yield "they differ in which tied rows are kept"
    if found.steps:  # a title may be a stored value, as in a pivot
        yield "presentation differs in " + ", ".join(step.text if values else step.kind for step in found.steps)
    if found.missing_columns:
        names = ", ".join(show_cell(gold.table.columns[index]) for index in found.missing_columns[:_MOST_DIFFERENCES])
        yield f"{counted(len(found.missing_columns), 'gold column')} unmatched" + f": {names}" * values
    if found.changed_count:
        cells = (
            f"{f'for {cell.key} ' * bool(cell.key)}gold {show_cell(cell.gold)}, prediction {show_cell(cell.predicted)}"
            for cell in found.changed[:_MOST_DIFFERENCES]
        )
        yield f"{counted(found.changed_count, 'value')} changed" + f": {' | '.join(cells)}" * values
    lone = ("gold", found.missing_count, found.missing_rows), ("prediction", found.extra_count, found.extra_rows)
    for name, count, rows in lone:
        if count and not found.only_repeats:
            examples = show_rows(rows, most=_MOST_DIFFERENCES, characters=120)
            yield f"{counted(count, 'row')} only in the {name}" + f": {examples}" * values
    if found.swapped and values:
        yield found.swapped


def _titles(side: Side, values: bool) -> str:
    """The names that the user sees. One that only echoes an expression would vary with the query's layout."""
    written = {fold(token.name) for token in side.query.tokens} if side.query else set()
    stored = {fold(column.name) for table in side.tables for column in table.columns}

    def shown(title: str) -> str:
        is_data = not side.query or (values and title not in side.query.text and not re.search(r"[(?]", title))
        is_name = fold(title) in written or fold(title) in stored
        return show_cell(shorten(fold(title), _TITLE_CHARACTERS)) if is_name or is_data else "-"

    titles = [shown(title) for title in side.table.columns[:_MOST_TITLES]]
    return ", ".join(titles + ["…"] * (len(side.table.columns) > _MOST_TITLES)) if set(titles) - {"-"} else ""


def _many_rows(rows: Sequence[Row]) -> str:
    return show_rows(rows, most=_RESPONSE_ROWS, characters=_RESPONSE_CHARACTERS)


def _totals(table: Table) -> Iterator[str]:
    """A model adds up a long column badly, and may not be shown all of it."""
    for place in range(min(len(table.columns), _MOST_TITLES)):
        cells = [cell for row in table.rows if (cell := row[place]) is not None]
        numbers = [cell for cell in cells if isinstance(cell, int | float) and abs(cell) < LARGEST]
        if numbers and len(numbers) == len(cells):
            low, high, total = map(show_cell, (min(numbers), max(numbers), math.fsum(numbers)))
            yield f"Column {place + 1} fact: from {low} to {high}, sum {total}"


def _asked(case: Case) -> str:
    return "\n".join([case.question, case.evidence, *(text for _, text in case.context.dialogue)])


def _quoted(text: str) -> str:
    return one_line(json.dumps(shorten(text, _TOLD_CHARACTERS), ensure_ascii=False))
