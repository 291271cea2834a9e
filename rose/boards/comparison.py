"""A run against its baseline."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from rose.boards.paired import Paired, paired
from rose.cases import QuestionId
from rose.errors import InputError
from rose.formats.json_text import parse_json_values
from rose.formats.text import read_text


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
    test: Paired
    cases: list[Change]
    max_regressions: int | None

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

    def to_dict(self) -> dict[str, Any]:
        plain = {name: getattr(self, name) for name in ("signature", "rose", "baseline_rose", "unscored", "failed")}
        lists = {"broken": list(map(asdict, self.broken)), "fixed": list(map(asdict, self.fixed))}
        return plain | {"max_regressions": self.max_regressions} | asdict(self.test) | lists


def read_saved(path: Path, command: str, *fields: str) -> Mapping[str, Any]:
    """What a command printed with --json."""
    (_, saved), *_ = parse_json_values(read_text(path), str(path))
    if not isinstance(saved, Mapping) or not all(name in saved for name in ("signature", *fields)):
        mend = f"Save one with `rose {command} ... --json > FILE`."
        raise InputError(f"this is not the report of `rose {command}`", source=path, mend=mend)
    return saved


def compare(run: Mapping[str, Any], baseline: Mapping[str, Any], max_regressions: int | None = None) -> Comparison:
    """Both are reports as `rose score --json` prints them."""
    try:
        check_comparable(run["signature"], baseline["signature"])
        now, before = (by_occurrence((r["question_id"], r) for r in report["results"]) for report in (run, baseline))
        if not now or now.keys() != before.keys():
            raise InputError("the two reports do not hold results for the same question ids")
        _check_fields(run)
        _check_fields(baseline)
        changes = [_change(result, before[key]) for key, result in now.items()]
        return Comparison(
            signature=run["signature"],
            rose=run["summary"]["rose"],
            baseline_rose=baseline["summary"]["rose"],
            test=paired([change.after for change in changes], [change.before for change in changes]),
            cases=changes,
            max_regressions=max_regressions,
        )
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(f"a report is damaged ({error!r})", mend="Save it again with `rose score --json`.") from error


def _check_fields(report: Mapping[str, Any]) -> None:
    rose = report["summary"]["rose"]
    if not isinstance(report["signature"], str) or not (rose is None or 0 <= rose <= 100):
        raise TypeError("its signature or its ROSE")
    for result in report["results"]:
        texts = result.get("question", ""), result["reason"], result.get("predicted_sql") or ""
        if result["score"] not in (0, 1, None) or not all(isinstance(text, str) for text in texts):
            raise TypeError(f"question_id {result['question_id']}")


def check_comparable(one: str, other: str) -> None:
    if one != other:
        ours, theirs = (dict(part.partition(":")[::2] for part in signature.split("|")) for signature in (one, other))
        names = (name for name in dict.fromkeys(chain(ours, theirs)) if ours.get(name) != theirs.get(name))
        differing = ", ".join(f"{name} ({ours.get(name, 'none')} against {theirs.get(name, 'none')})" for name in names)
        raise InputError(f"the signatures differ in {differing}", mend="Score both with the same settings.")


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
