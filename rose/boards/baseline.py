"""Compares a run with its baseline, case by case."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from rose.boards.significance import PairedTest, paired
from rose.cases import QuestionId
from rose.errors import InputError
from rose.formats.text import parse_json_values, read_text
from rose.runs.plan import shared_signature
from rose.runs.summary import mean_percent

_ADVICE = {
    "dataset": "Add --common to compare the questions that both have unchanged.",
    "databases": "Score the baseline again: a database that is built anew can differ in its bytes.",
    "rulings": "Score the baseline with these --rulings, or add --common to leave out questions whose rulings changed.",
    "now": "Give both the same --now.",
}


@dataclass(frozen=True, slots=True)
class Change:
    question_id: QuestionId
    question: str
    before: int | None
    after: int | None
    reason: str
    sql_before: str | None
    sql_after: str | None

    @property
    def is_broken(self) -> bool:
        return (self.before, self.after) == (1, 0)


@dataclass(frozen=True, kw_only=True)
class Comparison:
    signature: str
    rose: float | None
    baseline_rose: float | None
    test: PairedTest
    cases: list[Change]
    left_out: int  # cases that the baseline does not have as they are now
    max_regressions: int | None
    allowed_unscored: int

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
        names = "signature", "rose", "baseline_rose", "unscored", "left_out", "failed"
        plain = {name: getattr(self, name) for name in names}
        lists = {"broken": list(map(asdict, self.broken)), "fixed": list(map(asdict, self.fixed))}
        return plain | {"max_regressions": self.max_regressions} | asdict(self.test) | lists


def read_saved(path: Path, command: str, *fields: str) -> Mapping[str, Any]:
    """What a command printed with --json."""
    (_, saved), *_ = parse_json_values(read_text(path), str(path))
    if not isinstance(saved, Mapping) or not all(name in saved for name in ("signature", *fields)):
        mend = f"Save one with `rose {command} ... --json > FILE`."
        raise InputError(f"this is not the report of `rose {command}`", source=path, mend=mend)
    return saved


def compare(
    run: Mapping[str, Any],
    baseline: Mapping[str, Any],
    max_regressions: int | None = None,
    *,
    allowed_unscored: int = 0,
    common: bool = False,
) -> Comparison:
    """Both are reports as `rose score --json` prints them. With `common`, their datasets and rulings may differ."""
    try:
        _check_fields(run)
        _check_fields(baseline)
        shared_signature(
            [run["signature"], baseline["signature"]], but_for=["dataset", "rulings"] * common, advice=_ADVICE
        )
        now, before = (
            by_occurrence((_content(r) if common else r["question_id"], r) for r in report["results"])
            for report in (run, baseline)
        )
        if not now.keys() & before.keys() or (not common and now.keys() != before.keys()):
            raise InputError("the two reports do not hold results for the same questions")
        changes = [_change(result, before[key]) for key, result in now.items() if key in before]
        after, earlier = [change.after for change in changes], [change.before for change in changes]
        return Comparison(
            signature=run["signature"],
            rose=mean_percent(after),
            baseline_rose=mean_percent(earlier),
            test=paired(after, earlier),
            cases=changes,
            left_out=len(now) - len(changes),
            max_regressions=max_regressions,
            allowed_unscored=allowed_unscored,
        )
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(f"a report is damaged ({error!r})", mend="Save it again with `rose score --json`.") from error


def _content(result: Mapping[str, Any]) -> str:
    return f"{result['question_digest']} {result.get('rulings_digest')}"


def _check_fields(report: Mapping[str, Any]) -> None:
    if not isinstance(report["signature"], str):
        raise TypeError("its signature")
    for result in report["results"]:
        texts = result.get("question", ""), result["reason"], result.get("predicted_sql") or ""
        if result["score"] not in (0, 1, None) or not all(isinstance(text, str) for text in texts):
            raise TypeError(f"question_id {result['question_id']}")


def by_occurrence(items: Iterable[tuple[QuestionId, Any]]) -> dict[tuple[str, int], Any]:
    """A benchmark may repeat an id, so each is numbered."""
    seen = Counter[str]()
    numbered = {}
    for question_id, item in items:
        seen[str(question_id)] += 1
        numbered[str(question_id), seen[str(question_id)]] = item
    return numbered


def _change(result: Mapping[str, Any], before: Mapping[str, Any]) -> Change:
    texts = result.get("question", ""), before["score"], result["score"], result["reason"]
    return Change(result["question_id"], *texts, before.get("predicted_sql"), result.get("predicted_sql"))
