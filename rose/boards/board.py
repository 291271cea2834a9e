"""A leaderboard: systems ranked on one dataset by one judge, or by verdicts that were recorded elsewhere.

Recorded verdicts never enter the cache, because they give some identical queries both 0 and 1.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple, Self

from rose.boards.ranking import Pair, Ranking, bits
from rose.boards.significance import LEVEL
from rose.cases import Case, QuestionId, dataset_digest, question_digest
from rose.digests import digest
from rose.formats.fields import marks_of, record_id
from rose.formats.identity import fingerprint
from rose.formats.records import Record
from rose.formats.rulings import judge_scores
from rose.judging.verdict import AMBIGUOUS, GOLD_WRONG
from rose.phrases import shown
from rose.runs.result import Result, unscored
from rose.runs.summary import in_usual_order, summarize, wilson
from rose.store.store import from_stored

_SHORT = 12
NO_RESULT = ("prediction-missing", "prediction-error", "prediction-timeout", "system-error", "system-timeout")
_NOT_IN_ID = ("rank_range", "unsure", "no_result")  # so that boards from before them keep their ids


@dataclass(frozen=True, slots=True, kw_only=True)
class BoardEntry:
    name: str
    rank: int | None  # None while any case is unscored
    rank_range: tuple[int, int] | None = None  # the best and worst rank that the tests of all pairs leave open
    rose: float | None
    ex: float | None
    gap: float | None
    interval: tuple[float, float] | None
    scored: int
    by_difficulty: dict[str, float | None]
    p_next: float | None = None  # the p-value against the next rank, or the highest one if ranks are shared
    tied_with_next: bool = False  # the paired test cannot separate the two ranks
    scores: str  # a character for each case: 1, 0, or - for unscored
    predictions: str | None = None  # a digest of the system's predictions, if they are known
    unsure: int | None = None  # verdicts that the judge cannot stand behind. An older board lacks both counts
    no_result: int | None = None  # predictions that are missing or do not run


class Marks(NamedTuple):
    """All that a board needs of a system. `scores` and `ex` are as `marks` writes them."""

    scores: str
    ex: str
    predictions: str | None = None
    unsure: int | None = None
    no_result: int | None = None


class BoardQuestion(NamedTuple):
    question_id: QuestionId
    digest: str
    difficulty: str | None = None
    tags: Collection[str] = ()  # those that any system's result has


@dataclass(frozen=True, slots=True)
class GapShare:
    """How much ROSE and EX disagree, over all systems, on the questions that carry a given tag."""

    questions: int
    disagreement_rate: float | None  # percent of these questions' predictions
    share: float | None  # percent of all disagreements
    points: float  # what these questions add to the mean of ROSE minus EX


@dataclass(frozen=True, kw_only=True)
class Board:
    judge: str
    signature: str
    now: str | None  # None for recorded verdicts
    question_ids: list[QuestionId]
    question_digests: list[str]
    question_prints: list[str] = field(default_factory=list)  # by which a later board follows each question
    entries: list[BoardEntry]
    gap: dict[str, GapShare]
    warnings: list[str]
    dataset: str | None = None  # its name
    validated: bool | None = None  # whether the judge had been measured against labels; None if that is not known

    def __post_init__(self) -> None:
        if {len(self.question_digests), *(len(entry.scores) for entry in self.entries)} != {len(self.question_ids)}:
            raise ValueError("there must be one digest, and one score in each entry, for each question")
        if len(self.question_prints) not in (0, len(self.question_ids)):
            raise ValueError("there must be one fingerprint for each question, or none at all")
        if not all(0 <= (entry.rose or 0) <= 100 for entry in self.entries):
            raise ValueError("scores run from 0 to 100")

    @property
    def id(self) -> str:
        """The same board always gets the same one."""
        entries = [{name: value for name, value in asdict(e).items() if name not in _NOT_IN_ID} for e in self.entries]
        return digest(self.signature, self.now, self.question_ids, entries)[:_SHORT]

    def pair(self, system: str, other: str) -> Pair:
        return Ranking({entry.name: entry.scores for entry in self.entries}).pair(system, other)

    def to_dict(self) -> dict[str, Any]:
        return {"cases": len(self.question_ids), **asdict(self)}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        board = from_stored(cls, data)
        has_ranges = all(entry.rank_range for entry in board.entries if entry.rank)
        return board if has_ranges else replace(board, entries=ranked(board.entries))


def build_board(
    systems: Mapping[str, Sequence[Result]],
    questions: Sequence[Case],
    predictions: Mapping[str, Sequence[Case]],
    *,
    judge: str,
    signature: str,
    now: str | None,
    warnings: list[str],
) -> Board:
    """Each system has one result for each question, in order. `predictions` has the cases behind them, if known."""
    submitted = {name: predictions_digest(cases) for name, cases in predictions.items()}
    marked = {
        name: Marks(
            marks(r.score for r in results),
            marks(r.ex for r in results),
            submitted.get(name),
            unsure=sum(r.sure is False and r.score is not None for r in results),
            no_result=sum(r.status in NO_RESULT for r in results),
        )
        for name, results in systems.items()
    }
    asked = [
        BoardQuestion(case.question_id, question_digest(case), case.difficulty, {t for r in results for t in r.tags})
        for case, *results in zip(questions, *systems.values(), strict=True)
    ]
    board = board_of_marks(marked, asked, judge=judge, signature=signature, now=now, warnings=warnings)
    entries = [entry if entry.rank else _so_far(entry, systems[entry.name]) for entry in board.entries]
    return replace(board, entries=entries, question_prints=list(map(fingerprint, questions)))


def board_of_marks(
    systems: Mapping[str, Marks],
    questions: Sequence[BoardQuestion],
    *,
    judge: str,
    signature: str,
    now: str | None,
    warnings: list[str],
) -> Board:
    """An incomplete system gets no figures: marks cannot tell whether its scored cases stand for the others."""
    names = in_usual_order({question.difficulty for question in questions if question.difficulty})
    levels = {name: bits(marks(question.difficulty == name for question in questions)) for name in names}
    return Board(
        judge=judge,
        signature=signature,
        now=now,
        question_ids=[question.question_id for question in questions],
        question_digests=[question.digest[:_SHORT] for question in questions],
        entries=ranked([_entry(name, own, levels) for name, own in systems.items()]),
        gap=_gap_shares(systems.values(), questions),
        warnings=warnings,
    )


def marks(scores: Iterable[int | None]) -> str:
    return "".join("-" if score is None else "01"[score] for score in scores)


def predictions_digest(cases: Iterable[Case]) -> str:
    return digest(list(map(_submitted, cases)))[:_SHORT]


def ranked(entries: Iterable[BoardEntry]) -> list[BoardEntry]:
    """Best first, with all that depends on the other systems worked out afresh."""
    ordered = sorted(entries, key=lambda e: ("-" in e.scores, -e.scores.count("1") / (e.scored or 1), e.name))
    ranking = Ranking({entry.name: entry.scores for entry in ordered})
    for place, entry in enumerate(ordered):
        if entry.name in ranking.ranks:
            p_next = ranking.p_next(entry.name)
            ordered[place] = replace(
                entry,
                rank=ranking.ranks[entry.name],
                rank_range=ranking.rank_range(entry.name),
                p_next=p_next and round(p_next, 4),
                tied_with_next=(p_next or 0) >= LEVEL,
            )
    return ordered


def _entry(name: str, own: Marks, levels: Mapping[str, int]) -> BoardEntry:
    cases, scored, passed = len(own.scores), len(own.scores) - own.scores.count("-"), bits(own.scores)
    entry = partial(BoardEntry, name=name, rank=None, scored=scored, scores=own.scores, predictions=own.predictions)
    entry = partial(entry, unsure=own.unsure, no_result=own.no_result)
    if not 0 < scored == cases:
        return entry(rose=None, ex=None, gap=None, interval=None, by_difficulty={})
    rose, ex = _percent(passed.bit_count(), cases), _percent(own.ex.count("1"), cases - own.ex.count("-"))
    by_level = {name: _percent((passed & level).bit_count(), level.bit_count()) for name, level in levels.items()}
    interval = wilson(passed.bit_count(), cases)
    return entry(rose=rose, ex=ex, gap=_gap(rose, ex), interval=interval, by_difficulty=by_level)


def _so_far(entry: BoardEntry, results: Sequence[Result]) -> BoardEntry:
    """An incomplete entry, with the figures of its scored cases unless they would mislead."""
    own = summarize(results)
    by_level = {level: tally.rose for level, tally in own.by_difficulty.items()}
    gap = _gap(own.rose, own.ex)
    return replace(entry, rose=own.rose, ex=own.ex, gap=gap, interval=own.interval, by_difficulty=by_level)


def _gap(rose: float | None, ex: float | None) -> float | None:
    return None if rose is None or ex is None else round(rose - ex, 2)


def _gap_shares(systems: Collection[Marks], questions: Sequence[BoardQuestion]) -> dict[str, GapShare]:
    # For each system, the questions on which it has a given ROSE and EX.
    cells = {
        both: [bits(own.scores, both[0]) & bits(own.ex, both[1]) for own in systems]
        for both in ("00", "01", "10", "11")
    }

    def count(among: int, *kinds: str) -> int:
        return sum((own & among).bit_count() for kind in kinds for own in cells[kind])

    groups = {
        GOLD_WRONG: bits(marks(GOLD_WRONG in question.tags for question in questions)),
        AMBIGUOUS: bits(marks(AMBIGUOUS in question.tags for question in questions)),
        "either": bits(marks(bool(question.tags) for question in questions)),
        "neither": bits(marks(not question.tags for question in questions)),
    }
    every, shares = groups["either"] | groups["neither"], {}
    for name, group in groups.items():
        differing = count(group, "01", "10")
        rates = _percent(differing, count(group, *cells)), _percent(differing, count(every, "01", "10"))
        points = _percent(count(group, "10") - count(group, "01"), count(every, *cells))
        shares[name] = GapShare(group.bit_count(), *rates, points or 0.0)
    return shares


def _percent(part: int, whole: int) -> float | None:
    return round(100 * part / whole, 2) if whole else None


def recorded_board(verdicts: Mapping[str, list[Record]], questions: Sequence[Case], judge: str) -> Board:
    systems = {name: recorded_results(records, questions) for name, records in verdicts.items()}
    scores = {name: [result.score for result in results] for name, results in systems.items()}
    signature = f"judge:{judge}|recorded:{digest(scores)[:10]}|dataset:{dataset_digest(questions)[:10]}"
    return build_board(systems, questions, {}, judge=judge, signature=signature, now=None, warnings=[])


def recorded_results(records: list[Record], questions: Sequence[Case]) -> list[Result]:
    """Turns recorded verdicts into one result for each question. A question with no verdict is unscored."""
    scores = judge_scores(records)
    has_ex = all("ex" in record.fields for record in records)
    exes = marks_of(records, "ex", required=False) if has_ex else {}
    by_id = {record_id(record, position): record for position, record in enumerate(records)}
    known = {str(case.question_id) for case in questions}
    for key, record in by_id.items():
        if key not in known:
            raise record.refusal(f"question_id {shown(key)} is not in the dataset", "Give the dataset that was judged.")
    results = []
    for case in questions:
        key = str(case.question_id)
        result = unscored(case, "judge-error", "No verdict was recorded.")
        if scores.get(key) is not None:
            fields = by_id[key].fields
            reason = str(fields.get("judgement") or fields.get("reason") or "")
            result = replace(
                result, score=scores[key], ex=exes.get(key), status="ok", reason=reason, tags=_tags(fields)
            )
        results.append(result)
    return results


def _tags(fields: Mapping[str, object]) -> tuple[str, ...]:
    """Reads GoldX and AmbQ from ROSE's `tags` field, or from the fields that the paper's authors use."""
    own = str(fields.get("tags"))
    marks = {
        GOLD_WRONG: str(fields.get("gold_correct")).lower() in ("false", "0"),
        AMBIGUOUS: "ambiguous question" in str(fields.get("ambiguity")).lower(),
    }
    return tuple(tag for tag, marked in marks.items() if marked or tag in own)


def _submitted(case: Case) -> object:
    """A response counts only where there is one, so that stored boards keep their digests."""
    return case.prediction if case.response is None else {"prediction": case.prediction, "response": case.response}
