"""What a user may choose about asking a system. Nothing slow may be imported here."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self

from rose.errors import InputError

CONCURRENCY, TIMEOUT_SECONDS = 4, 120.0
_LONGEST_SECONDS = 7 * 86400


@dataclass(frozen=True, kw_only=True)
class AskingOptions:
    system: str | Callable[[dict[str, Any]], Any]
    folder: Path = Path()  # where its module is looked for
    system_concurrency: int | None = None
    system_timeout: float = TIMEOUT_SECONDS
    repeats: int = 1
    fresh: bool = False
    resume: bool = False
    save_answers: Path | None = None

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        """Picks the options out of a command's flags or a function's arguments."""
        given = {each.name: values[each.name] for each in fields(cls) if values.get(each.name) is not None}
        given["system"], saved = values["system"], given.pop("save_answers", None)
        return cls(**given, save_answers=Path(saved) if saved else None)

    def __post_init__(self) -> None:
        for flag, value in ("--system-concurrency", self.system_concurrency), ("--repeats", self.repeats):
            if value is not None and (type(value) is not int or value < 1):
                raise InputError(f"must be a whole number, 1 or more, not {value!r}", source=flag)
        timeout = self.system_timeout if isinstance(self.system_timeout, int | float) else math.nan
        if not 0 < timeout <= _LONGEST_SECONDS:
            raise InputError(f"must be above 0 seconds, and at most {_LONGEST_SECONDS:,}", source="--system-timeout")
        if self.fresh and self.resume:
            raise InputError("is the opposite of --resume", source="--fresh", mend="Give only one of them.")
        if self.save_answers and self.save_answers.suffix.lower() not in (".json", ".jsonl"):
            mend = "End its name in .json or .jsonl."
            raise InputError("answers are written as JSON", source=self.save_answers, mend=mend)

    @property
    def answer_files(self) -> list[Path]:
        """One for each repeat, since a predictions file has one answer a question."""
        if not (first := self.save_answers):
            return []
        return [first, *(first.with_stem(f"{first.stem}-{repeat}") for repeat in range(2, self.repeats + 1))]
