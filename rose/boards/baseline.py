"""Compares a run with its baseline, case by case."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from rose.boards.repeats import BY_MAJORITY, has_repeats, one_a_question
from rose.boards.repeats import Saved as Saved
from rose.boards.significance import PairedTest, paired
from rose.cases import QuestionId
from rose.digests import digest
from rose.engines import dialects
from rose.errors import InputError
from rose.formats.identity import follow_prints
from rose.formats.text import parse_json_values, read_text
from rose.runs.plan import differences, parts_of, shared_signature
from rose.runs.summary import mean_percent

_RESCORE = "Add --databases to score the baseline's predictions again, as the run's were scored."
_ADVICE = {
    "dataset": "Add --common to compare the questions that both have unchanged, or --databases to score the baseline's "
    "predictions against today's golds.",
    "rulings": "Score the baseline with these --rulings, or add --common to leave out questions whose rulings changed.",
    "now": "Give both the same --now, or add --databases to score the baseline's predictions under the run's clock.",
}
_UNSEEN = f"A server's rows may have changed between the two runs, which their signatures cannot show. {_RESCORE}"
_ASKED = ("db_id", "question", "evidence", "dialogue", "documents", "setup_sql", "writes", "now")
_KEPT = ("question_id", "repeat", "score", "status", *_ASKED, "answerable", "gold_sql", "predicted_sql")
_DIGESTS = ("question_digest", "rulings_digest")


@dataclass(frozen=True, slots=True)
class Change:
    question_id: QuestionId
    question: str
    before: int | None
    after: int | None
    reason: str
    sql_before: str | None
    sql_after: str | None

    @classmethod
    def of(cls, result: Saved, before: Saved) -> Self:
        reason = result.get("reason", "")
        if before["score"] is None and result["score"] is not None:
            reason = f"The baseline's prediction is unscored. {before.get('reason', '')}".strip()
        texts = result.get("question", ""), before["score"], result["score"], reason
        return cls(result["question_id"], *texts, before.get("predicted_sql"), result.get("predicted_sql"))

    @property
    def is_broken(self) -> bool:
        return (self.before, self.after) == (1, 0)


@dataclass(frozen=True, kw_only=True)
class Rescored:
    """What came of scoring the baseline's predictions again."""

    rose_before: float | None  # what they had scored on the compared cases
    now_failing: list[QuestionId]  # though they had passed
    now_passing: list[QuestionId]
    kept: list[QuestionId]  # they cannot be scored again, and keep the score that they had


@dataclass(frozen=True, kw_only=True)
class Comparison:
    signature: str
    rose: float | None
    baseline_rose: float | None
    test: PairedTest
    cases: list[Change]
    left_out: int  # cases that the baseline does not have as they are now
    removed: int  # the baseline's cases that the run does not have as they were
    max_regressions: int | None = None
    allowed_unscored: int = 0
    rescored: Rescored | None = None
    warnings: Sequence[str] = ()

    @classmethod
    def of(cls, run: Saved, baseline: Saved, changes: list[Change], **others: Any) -> Self:
        after, before = [change.after for change in changes], [change.before for change in changes]
        return cls(
            signature=run["signature"],
            rose=_fair_mean(after),
            baseline_rose=_fair_mean(before),
            test=paired(after, before),
            cases=changes,
            left_out=len(run["results"]) - len(changes),
            removed=len(baseline["results"]) - len(changes),
            **others,
        )

    @property
    def broken(self) -> list[Change]:
        return [change for change in self.cases if change.is_broken]

    @property
    def fixed(self) -> list[Change]:
        return [change for change in self.cases if (change.before, change.after) == (0, 1)]

    @property
    def unscored(self) -> int:
        return len(self.cases) - self.test.cases

    @property
    def failed(self) -> bool:
        return self.max_regressions is not None and self.test.lost > self.max_regressions

    @property
    def undecided(self) -> bool:
        return self.unscored > self.allowed_unscored

    def to_dict(self) -> dict[str, Any]:
        names = "signature", "rose", "baseline_rose", "unscored", "left_out", "removed", "failed", "warnings"
        plain = {name: getattr(self, name) for name in names} | {"rescored": self.rescored and asdict(self.rescored)}
        lists = {"broken": list(map(asdict, self.broken)), "fixed": list(map(asdict, self.fixed))}
        return plain | {"max_regressions": self.max_regressions} | asdict(self.test) | lists


def read_saved(path: Path, command: str, *fields: str) -> Mapping[str, Any]:
    """What a command printed with --json."""
    (_, saved), *_ = parse_json_values(read_text(path), str(path))
    if not isinstance(saved, Mapping) or not all(name in saved for name in ("signature", *fields)):
        mend = f"Save one with `rose {command} ... --json > FILE`."
        raise InputError(f"this is not the report of `rose {command}`", source=path, mend=mend)
    return saved


def read_pair(run: Path, baseline: Path) -> tuple[Saved, Saved, list[str]]:
    """Two reports with one result for each question, and warnings."""
    reports = [read_saved(path, "score", "results") for path in (run, baseline)]
    with reading_reports(*reports):
        ours, theirs = (one_a_question(report) if has_repeats(report) else report for report in reports)
        return ours, theirs, [BY_MAJORITY] * any(map(has_repeats, reports))


def baseline_text(report: Saved) -> str:
    """A report fit to commit, one case a line. It has no rows, nor the reasons and responses that quote them."""
    lines = []
    for result in report["results"]:
        kept = {name: result[name] for name in _KEPT + _DIGESTS if result.get(name) not in (None, "")}
        kept |= {"score": result["score"]} | ({"responded": True} if result.get("response") else {})
        kept |= {"declined": True} if result.get("declined") else {}
        lines.append(json.dumps(kept, ensure_ascii=False))
    head = json.dumps({name: report[name] for name in ("judge", "signature", "now")}).removesuffix("}")
    return head + ', "results": [\n' + ",\n".join(lines) + "\n]}\n"


def compare(run: Saved, baseline: Saved, *, common: bool = False) -> Comparison:
    """Takes both reports' scores as they stand. With `common`, their datasets and rulings may differ."""
    with reading_reports(run, baseline):
        signatures = [run["signature"], baseline["signature"]]
        # Each of these verdicts rests on the rows of its own day, which are part of the dataset.
        recorded = all(map(is_recorded, signatures))
        free = ["dataset", "rulings", "sample"] * common + ["dataset", "databases", "now"] * recorded
        differing = differences(*signatures)
        shared_signature(
            signatures, but_for=free, advice={} if recorded else dict.fromkeys(differing, _RESCORE) | _ADVICE
        )
        # Ids may be positions, and a dataset's digest is the same in any order.
        has_digests = all("question_digest" in r for report in (baseline, run) for r in report["results"])
        key = _content_but_rows if recorded else _content if has_digests or common else _id
        before, now = ([(r["question_id"], key(r)) for r in report["results"]] for report in (baseline, run))
        pairs = zip(run["results"], follow_prints(before, now), strict=True)
        changes = [Change.of(result, baseline["results"][at]) for result, at in pairs if at is not None]
        if not changes or (not common and not len(changes) == len(before) == len(now)):
            mend = "Add --common to compare those that both have unchanged." if recorded and not common else None
            raise InputError("the two reports do not hold results for the same questions", mend=mend)
        warnings = [_UNSEEN] if is_live(run["signature"]) and not recorded else []
        return Comparison.of(run, baseline, changes, warnings=warnings)


def _fair_mean(scores: Sequence[int | None]) -> float | None:
    """There is none if only failures could be scored."""
    return None if None in scores and not any(scores) else mean_percent(scores)


def is_recorded(signature: str) -> bool:
    return "no-execute" in parts_of(signature)


def is_live(signature: str) -> bool:
    in_files = tuple(dialect.name for dialect in dialects() if not dialect.live)
    return not all(engine.startswith(in_files) for engine in parts_of(signature).get("engine", "").split("+"))


def _id(result: Saved) -> str:
    return digest(result["question_id"])


def _content(result: Saved) -> str:
    return f"{result['question_digest']} {result.get('rulings_digest')}"


def _content_but_rows(result: Saved) -> str:
    return digest([result.get(name) or None for name in (*_ASKED, "gold_sql")], result.get("answerable"))


@contextmanager
def reading_reports(*reports: Saved) -> Iterator[None]:
    """Refuses a report whose fields are not as ROSE writes them."""
    try:
        for report in reports:
            if not isinstance(report["signature"], str):
                raise TypeError("its signature")
            for result in report["results"]:
                texts = result.get("question", ""), result.get("reason", ""), result.get("predicted_sql") or ""
                if result["score"] not in (0, 1, None) or not all(isinstance(text, str) for text in texts):
                    raise TypeError(f"question_id {result['question_id']}")
        yield
    except (KeyError, TypeError, AttributeError, ValueError) as error:
        raise InputError(f"a report is damaged ({error!r})", mend="Save it again with `rose score --json`.") from error


def by_occurrence(items: Iterable[tuple[QuestionId, Any]]) -> dict[tuple[str, int], Any]:
    """A benchmark may repeat an id, so each is numbered."""
    seen = Counter[str]()
    numbered = {}
    for question_id, item in items:
        seen[str(question_id)] += 1
        numbered[str(question_id), seen[str(question_id)]] = item
    return numbered
