"""Tells which questions of two versions of a dataset are the same question.

Content decides, since ids may be positions, renumbered or reused. A wrong pairing is worse than none.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self, TypeVar

from rose.cases import Case, QuestionId, question_digest
from rose.digests import digest
from rose.errors import InputError
from rose.formats.fields import NO_RECORD, Submitted
from rose.formats.rulings import asked_digest, gold_words
from rose.formats.submission import Submission
from rose.phrases import counted, listed

T = TypeVar("T")
_WORD = re.compile(r"\w+|[^\w\s.,;:!?'\"]")
_ALIKE = 2 / 3  # of their runs of three characters. A wrong gold may be shared by two questions that are less alike


@dataclass(frozen=True)
class _Question:
    position: int
    case: Case

    @cached_property
    def id(self) -> str:
        return str(self.case.question_id)

    @cached_property
    def asked(self) -> str:
        return asked_digest(self.case)

    @cached_property
    def digest(self) -> str:
        return question_digest(self.case)

    @cached_property
    def words(self) -> tuple[str, ...]:
        return tuple(_WORD.findall(self.case.question.casefold()))

    @cached_property
    def gold(self) -> Hashable:
        """The first gold query or else table, with its database, or None."""
        golds = [*gold_words(self.case), *self.case.golds]
        return (self.case.db_id, repr(golds[0])) if golds else None

    @property
    def text(self) -> Hashable:
        """A follow-up such as "And in 2020?" means nothing without its dialogue."""
        return self.case.db_id, self.words, self.case.context.dialogue


def _are_alike(old: _Question, new: _Question) -> bool:
    one, other = ({text[at : at + 3] for at in range(len(text))} for text in (" ".join(old.words), " ".join(new.words)))
    return 2 * len(one & other) >= _ALIKE * (len(one) + len(other))


def _is_clarified(old: _Question, new: _Question) -> bool:
    """Words were only added. One that is exchanged, as "north" for "south", may make another question."""
    remaining = iter(new.words)
    is_kept = all(word in remaining for word in old.words) and 2 * len(old.words) >= len(new.words)
    return is_kept and old.case.context.dialogue == new.case.context.dialogue


class _Matching:
    def __init__(self, old: Sequence[Case], new: Sequence[Case]) -> None:
        # A lone database takes its id from its folder, which each export may name anew.
        if all(len({case.db_id for case in side}) == 1 for side in (old, new)) and old[0].db_id != new[0].db_id:
            old = [replace(case, db_id=new[0].db_id) for case in old]
        self.all = [[_Question(*each) for each in enumerate(side)] for side in (old, new)]
        self.free = self.all
        self.found: dict[int, int] = {}

    def repeats(self, key: Callable[[_Question], Hashable]) -> None:
        """Pairs questions that ask the very same, so that any of them will do for another."""
        pairs: list[tuple[_Question, _Question]] = []
        for group in self._groups(key):
            olds, news = (sorted(side, key=lambda q: (len(q.id), q.id, q.digest)) for side in group)
            pairs += zip(olds, news, strict=False)
        self._take(pairs)

    def lone(self, key: Callable[[_Question], Hashable], fits: Callable[[_Question, _Question], bool]) -> None:
        """Pairs two questions only if no other that is still free has their key."""
        pairs = [(olds[0], news[0]) for olds, news in self._groups(key) if len(olds) == len(news) == 1]
        self._take([pair for pair in pairs if fits(*pair)])

    def _groups(self, key: Callable[[_Question], Hashable]) -> list[tuple[list[_Question], list[_Question]]]:
        groups: dict[Hashable, tuple[list[_Question], list[_Question]]] = defaultdict(lambda: ([], []))
        for side, questions in enumerate(self.free if all(self.free) else ()):
            for question in questions:
                if (value := key(question)) is not None:
                    groups[value][side].append(question)
        return list(groups.values())

    def _take(self, pairs: Sequence[tuple[_Question, _Question]]) -> None:
        self.found |= {new.position: old.position for old, new in pairs}
        taken = set(self.found.values()), self.found
        self.free = [[q for q in side if q.position not in gone] for side, gone in zip(self.free, taken, strict=True)]


def follow(old: Sequence[Case], new: Sequence[Case]) -> list[int | None]:
    """For each new question, the position of the same question among the old. The order of neither matters."""
    matching = _Matching(old, new)
    # What is asked is unchanged. Golds and ids only tell repeats apart.
    matching.repeats(lambda q: (q.digest, q.id))
    matching.repeats(lambda q: q.digest)
    matching.repeats(lambda q: (q.asked, q.id))
    matching.repeats(lambda q: q.asked)
    # The hint or the context has changed. If several questions have these words, that is what told them apart.
    uses = [Counter(q.text for q in side) for side in (matching.all if all(matching.free) else ())]
    matching.lone(lambda q: q.text, lambda a, b: all(n[a.text] == 1 for n in uses) or a.gold == b.gold is not None)
    # Its database has another name.
    matching.lone(
        lambda q: (q.words, q.id, repr(q.case.golds)), lambda a, b: a.case.db_id != b.case.db_id and bool(a.gold)
    )
    # The words have changed, so two of the gold, the id and the wording must agree.
    matching.lone(lambda q: q.gold and (q.gold, q.id), lambda a, b: True)
    matching.lone(lambda q: q.gold, _are_alike)
    matching.lone(lambda q: (q.case.db_id, q.id), lambda a, b: a.text != b.text and _is_clarified(a, b))
    return [matching.found.get(position) for position in range(len(new))]


def fingerprint(case: Case) -> str:
    """Enough of a question to follow it by, with none of its text."""
    question = _Question(0, replace(case, db_id=""))
    parts = case.db_id, question.text, question.asked, question.gold
    return " ".join(digest(part)[:10] for part in parts if part is not None)


def follow_prints(old: Iterable[tuple[QuestionId, str]], new: Iterable[tuple[QuestionId, str]]) -> list[int | None]:
    """Like `follow`, from each question's id and its fingerprint. Any other digest finds the unchanged questions."""

    def stand_in(question_id: QuestionId, mark: str) -> Case:
        db_id, text, asked, *golds = mark.split() if mark.count(" ") > 1 else ("", digest(mark), "")
        return Case(question_id=question_id, db_id=db_id, question=text, evidence=asked, golds=tuple(golds))

    return follow([stand_in(*each) for each in old], [stand_in(*each) for each in new])


@dataclass(frozen=True, slots=True)
class Pairing:
    """What became of one version's questions in another. All are positions in the new one, but for `dropped`."""

    earlier: list[int | None]  # for each new question, its position among the old
    same: list[int]
    corrected: list[int]  # asked as before, with another gold
    reworded: list[int]  # the question, its hint or its context has changed
    added: list[int]
    dropped: list[int]

    @classmethod
    def of(cls, earlier: list[int | None], old: Sequence[tuple[str, str]], new: Sequence[tuple[str, str]]) -> Self:
        """Each question is given by its `asked_digest` and its `question_digest`."""
        pairing = cls(earlier, [], [], [], [], sorted(set(range(len(old))) - set(earlier)))
        for position, (was, now) in enumerate(zip(earlier, new, strict=True)):
            if was is None:
                pairing.added.append(position)
            elif old[was][0] != now[0]:
                pairing.reworded.append(position)
            else:
                (pairing.same if old[was] == now else pairing.corrected).append(position)
        return pairing

    @classmethod
    def between(cls, old: Sequence[Case], new: Sequence[Case]) -> Self:
        was, now = ([(asked_digest(case), question_digest(case)) for case in side] for side in (old, new))
        return cls.of(follow(old, new), was, now)

    def carried(self, items: Sequence[T], lacking: T) -> list[T]:
        """What belonged to each old question, such as its prediction, in the order of the new."""
        return [lacking if position is None else items[position] for position in self.earlier]

    def __str__(self) -> str:
        kinds = {"with only the gold changed": self.corrected, "reworded": self.reworded, "added": self.added}
        changes = (f", {len(each):,} {kind}" for kind, each in (kinds | {"dropped": self.dropped}).items() if each)
        return f"{counted(len(self.same), 'question')} unchanged{''.join(changes)}"


def carried_over(
    systems: Mapping[str, Submission], old: Sequence[Case], new: Sequence[Case]
) -> tuple[dict[str, Submission], list[str]]:
    """Each system's predictions for the old questions as cases of the new, and what to say before scoring them."""
    pairing, carried = Pairing.between(old, new), {}
    if len(pairing.added) == len(new):
        raise InputError("the two datasets have no question in common", source="--made-for")
    for name, submission in systems.items():
        answers = pairing.carried(list(map(Submitted.of, submission.cases)), NO_RECORD)
        carried[name] = Submission(list(map(Submitted.to, answers, new)), submission.warnings)
    doubts = {
        "These have no prediction, and score 0": pairing.added,
        "These were reworded after they were answered": pairing.reworded,
    }
    said = [
        f"{text}: question_id {listed(new[at].question_id for at in each)}." for text, each in doubts.items() if each
    ]
    return carried, [f"The predictions follow their questions: {pairing}.", *said]
