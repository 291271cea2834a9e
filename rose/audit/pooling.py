"""The audit's second layer: what many systems' submissions, and their verdicts, say about one gold."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from rose.analysis.answers import same_answer
from rose.analysis.comparison import same_rows
from rose.analysis.preview import show_table
from rose.analysis.side import Side
from rose.audit.counterexamples import separate
from rose.audit.observations import CONFIRMED, Inquiry, Observation, is_blank
from rose.judging.verdict import AMBIGUOUS, GOLD_WRONG
from rose.phrases import counted
from rose.runs.result import Preview, Result

_FEWEST_RIVALS = 2
_DOUBT = 2  # imagined further voters who take no side, so that a vote among few proves little
_MOST_GROUPS = 32  # a bound, since each result is compared with every group

_MOST_SEARCHES = 2  # for each question, starting with the query that most systems wrote


@dataclass(slots=True)
class AnswerGroup:
    """The systems that give one answer."""

    answer: Side
    members: dict[str, Side]


def pool_evidence(inquiry: Inquiry) -> list[Observation]:
    return [*_of_votes(inquiry), *_of_verdicts(inquiry)]


def _groups(inquiry: Inquiry) -> tuple[list[str], list[AnswerGroup]]:
    """The systems that give the gold's answer, and the others by answer, the largest group first."""
    gold = AnswerGroup(inquiry.gold, {})
    groups: list[AnswerGroup] = []
    joined: dict[Side, AnswerGroup] = {}
    for name, side in sorted(inquiry.submissions.items()):
        if side.failure:
            continue
        if side not in joined:
            known = ([] if inquiry.gold.failure else [gold]) + groups[:_MOST_GROUPS]
            group = next((group for group in known if same_answer(side, group.answer)), None)
            if group is None:
                groups.append(group := AnswerGroup(side, {}))
            joined[side] = group
        joined[side].members[name] = side
    return list(gold.members), sorted(groups, key=lambda group: -len(group.members))


def _of_votes(inquiry: Inquiry) -> Iterator[Observation]:
    allies, groups = _groups(inquiry)
    # Broken queries often agree on no rows, zero or NULL, so such answers do not vote against the gold.
    groups = [group for group in groups if not is_blank(group.answer.table)]
    voters = len(allies) + sum(len(group.members) for group in groups)
    if allies:
        text = f"The gold's answer is given by {len(allies)} of {counted(voters, 'system')} with an answer."
        yield Observation(
            layer="pool", kind=CONFIRMED, text=text, suggests=None, strength=len(allies) / (voters + _DOUBT)
        )
    elif voters > _DOUBT and not inquiry.gold.failure:
        text = f"None of {voters} systems with an answer gives the gold's."
        yield Observation(layer="pool", kind="unconfirmed", text=text, suggests=None, strength=_by_count(voters))
    if groups and (rivals := len(groups[0].members)) >= _FEWEST_RIVALS:
        side = _representative(groups[0])
        sql = side.query.statement if side.query else None
        text = f"{rivals} of {voters} systems agree on another answer, against {len(allies)} for the gold's: "
        yield Observation(
            layer="pool",
            kind="outvoted" if rivals > len(allies) else "rival-answer",
            text=f"{text}{show_table(side.table)}.",
            suggests="GoldX" if rivals > len(allies) else None,
            sql=sql,
            rows=Preview.of(side.table),
            fix=sql if rivals > len(allies) else None,
            strength=rivals / (rivals + len(allies) + _DOUBT),
        )


def _representative(group: AnswerGroup) -> Side:
    """The shortest query among those that return the group's most usual result."""
    forms: dict[tuple[int, int], list[Side]] = {}
    for side in group.members.values():
        forms.setdefault((len(side.table.columns), len(side.table.rows)), []).append(side)
    usual: list[Side] = max(forms.values(), key=len)
    return min(usual, key=lambda side: len(side.query.text) if side.query else math.inf)


def _of_verdicts(inquiry: Inquiry) -> Iterator[Observation]:
    verdicts: dict[str, list[Result]] = {}
    for result in inquiry.judged:
        if result.query_digest and result.score is not None:
            verdicts.setdefault(result.query_digest, []).append(result)
    queries = [verdicts[digest] for digest in sorted(verdicts)]
    for tag, kind, claim in (
        (GOLD_WRONG, "tagged-wrong", "the gold wrong"),
        (AMBIGUOUS, "tagged-ambiguous", "the question ambiguous"),
    ):
        tagged = [found for results in queries if (found := next((r for r in results if tag in r.tags), None))]
        if tagged:
            text = f"Judges called {claim} for {len(tagged)} of {_distinct(len(queries))}: {tagged[0].reason}"
            evidence = Observation(layer="pool", kind=kind, text=text, suggests="AmbQ", strength=_by_count(len(tagged)))
            yield replace(evidence, suggests="GoldX") if tag == GOLD_WRONG else evidence
    if len(answers := _accepted_answers(queries)) > 1:
        text = f"Judges accepted {len(answers)} answers that differ, with no fault found in the gold."
        strength = _by_count(len(answers) - 1)
        yield Observation(
            layer="pool", kind="accepted-differ", text=text, suggests="AmbQ", rows=answers[-1], strength=strength
        )


def _distinct(queries: int) -> str:
    return f"{queries} distinct {'query' if queries == 1 else 'queries'}"


def _by_count(queries: int) -> float:
    """A strength at which one tagged query stays under the audit's threshold, and two pass it."""
    return queries / (queries + _DOUBT)


def _accepted_answers(queries: list[list[Result]]) -> list[Preview]:
    answers: list[Preview] = []
    for results in queries:
        if all(result.score == 1 and GOLD_WRONG not in result.tags for result in results):
            shown = results[0].predicted_result
            if shown and shown.rows and all(_surely_differ(shown, other) for other in answers[:_MOST_GROUPS]):
                answers.append(shown)
    return answers


def _surely_differ(one: Preview, other: Preview) -> bool:
    """A verdict keeps only the first rows of a result, so only whole results can be told apart."""
    if any(len(preview.rows) < preview.row_count for preview in (one, other)):
        return False
    ours, theirs = ([{_coarse(cell) for cell in column} for column in zip(*p.rows, strict=True)] for p in (one, other))
    # One column within another may be a tie, or the same things with more said about them.
    return not any(a <= b or b <= a for a in ours for b in theirs)


def _coarse(cell: float | str | None) -> str:
    return f"{cell:.3g}" if isinstance(cell, float) and not cell.is_integer() else str(cell).removesuffix(".0")


def counterexample_evidence(inquiry: Inquiry) -> list[Observation]:
    """Looks for a small database on which the gold differs from a submission that agrees with it on the real data.

    This gives only warnings: a counterexample shows that two queries differ, not which of them is right.
    """
    gold = inquiry.gold
    if not gold.subject:
        return []
    agreeing = [
        side
        for _, side in sorted(inquiry.submissions.items())
        if side.query and not side.failure and side.canonical != gold.canonical and same_rows(side.table, gold.table)
    ]
    sides = {side.canonical: side for side in reversed(agreeing)}
    searched = Counter(side.canonical for side in agreeing).most_common(_MOST_SEARCHES)
    for spelling, systems in searched:
        other = sides[spelling]
        if other.query and (found := separate(gold, other)):
            text = (
                f"This query, from {counted(systems, 'system')}, agrees with the gold on the real data but not on a "
                f"database of {counted(found.rows, 'row')}, where the gold gives {show_table(found.one)}."
            )
            note = Observation(layer="pool", kind="counterexample", text=text, suggests=None)
            return [replace(note, sql=other.query.statement, setup_sql=found.setup_sql, rows=Preview.of(found.other))]
    if not searched:
        return []
    text = (
        "No small database was found on which the commonest agreeing queries part from the gold. That proves nothing."
    )
    return [Observation(layer="pool", kind="no-counterexample", text=text, suggests=None)]
