"""A seeded random sample of the cases, whose score is an estimate for them all."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from rose.cases import Case, prediction_key, question_digest
from rose.digests import digest
from rose.errors import InputError


@dataclass(frozen=True, slots=True)
class Sample:
    size: int
    drawn_from: int
    seed: int


def draw(cases: Sequence[Case], size: int | None, seed: int | None = None) -> tuple[list[Case], Sample | None]:
    """The chosen cases in their own order, and no sample if that is all of them.

    Each case draws a lot from its question alone. So neither the order of a file nor the answers in it change which
    questions are chosen, and a larger sample holds a smaller one. A question asked ten times has ten lots.
    """
    for flag, value, least in (("--sample", size, 1), ("--seed", seed, 0)):
        if value is not None and (type(value) is not int or value < least):
            raise InputError(f"must be a whole number, {least} or more, not {value!r}", source=flag)
    if size is None or size >= len(cases):
        return list(cases), None
    seed = seed or 0
    questions = list(map(question_digest, cases))
    asked, lots = Counter(questions), {}

    def turn(position: int) -> tuple[str, str]:
        """Orders the repeats of a question, which a log without ids can tell apart only by their answers."""
        case = cases[position]
        return digest(prediction_key(case)) if asked[questions[position]] > 1 else "", str(case.question_id)

    seen: Counter[str] = Counter()
    for position in sorted(range(len(cases)), key=turn):
        seen[question := questions[position]] += 1
        lots[position] = digest(seed, question, seen[question])
    chosen = sorted(sorted(lots, key=lots.__getitem__)[:size])
    return [cases[position] for position in chosen], Sample(size, len(cases), seed)
