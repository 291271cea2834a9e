"""Picks the entries of a glossary that a judge is shown for one case."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import takewhile

from rose.glossary import Definition, Glossary
from rose.judging.terms import COMMON, abbreviations, initials, roots, runs, spelling, words_of
from rose.phrases import one_line, shorten

_FEW = 5  # a term that more entries share is a heading or a name like `id`, and singles none of them out
_MANY = 100  # a word in more entries than this is not followed up, which bounds the work for a case
_SHORTEST = 200  # characters. An entry that is cut to less says too little

_SURE = 3  # the score of an entry that the case names. One that only shares words with it brings no others along
_USUAL_ROOTS = 12  # an entry with more shares some with any case by chance
_SQL_WORDS = """select distinct join left right inner outer group order having limit case else end null count sum avg
    min max cast asc desc union over partition like between round coalesce nullif"""

_Lookup = defaultdict[str, list[int]]


def definitions_for(
    glossary: Glossary, db_id: str, asked: str, tables: Sequence[str], names: Set[str], *, characters: int
) -> list[str]:
    """The whole glossary if it fits in `characters`, or else the entries that the case touches, best first.

    Args:
        asked: The question, the hint and the dialogue.
        tables: The tables that the queries read, perhaps qualified.
        names: The folded identifiers in the queries.
    """
    index = _index(_Scope(glossary.digest, db_id if db_id in glossary.db_ids else "", glossary))
    if index.characters <= characters:
        return list(index.lines)
    case = _Case(index, asked, tables, names)
    terms = case.terms_asked()
    chosen = dict(zip(terms, _shared_out([index.lines[at] for at in terms], characters), strict=False))
    left = characters - sum(map(len, chosen.values()))
    for group, sure in ((terms, True), *(([at], score >= _SURE) for at, score in case.others_touched())):
        for at in index.with_parts(group) if sure else group:
            line = shorten(index.lines[at], max(_SHORTEST, characters // 3))
            if at not in chosen and len(line) <= left:
                chosen[at] = line
                left -= len(line)
            elif at not in chosen and at in group:
                break  # its parts are of no use without it
    return list(chosen.values())


def _shared_out(lines: list[str], characters: int) -> list[str]:
    """As many of the first lines as can be shown, the longest of them cut so that all fit."""
    while len(lines) > 1 and sum(min(len(line), _SHORTEST) for line in lines) > characters:
        lines = lines[:-1]
    for waiting, length in zip(range(len(lines), 0, -1), sorted(map(len, lines)), strict=True):
        if length * waiting > characters:
            return [shorten(line, characters // waiting) for line in lines] if characters else []
        characters -= length
    return lines


@dataclass(frozen=True)
class _Scope:
    """Equal by digest, since comparing two large glossaries would take longer than a case."""

    digest: str
    db_id: str
    glossary: Glossary = field(compare=False)


@lru_cache(maxsize=32)
def _index(scope: _Scope) -> "_Index":
    return _Index([each for each in scope.glossary.definitions if each.db_id in ("", scope.db_id)])


class _Index:
    """The definitions of one database. Each is known by its position."""

    def __init__(self, definitions: list[Definition]) -> None:
        self.definitions = definitions
        self.lines = [one_line(each.text) for each in definitions]
        self.characters = sum(map(len, self.lines))
        self.term_roots: list[list[set[str]]] = []
        self.text_roots: list[set[str]] = []
        self.by_term: _Lookup = defaultdict(list)
        self.by_initials: _Lookup = defaultdict(list)
        self.by_abbreviation: _Lookup = defaultdict(list)
        self.by_root: _Lookup = defaultdict(list)
        self.by_term_root: _Lookup = defaultdict(list)
        self.by_table: _Lookup = defaultdict(list)  # without its schema
        self.by_mention: _Lookup = defaultdict(list)  # each word of an entry that belongs to no table
        self.by_key: _Lookup = defaultdict(list)
        self._parts: dict[int, list[int]] = {}
        for at, each in enumerate(definitions):
            terms = [words for term in each.terms if (words := words_of(term)) and not term.isdigit()]
            self.term_roots.append([found for words in terms if (found := roots(words))])
            self.text_roots.append(roots(words_of(each.text)).union(*self.term_roots[at]))
            for lookup, keys in (
                (self.by_term, set(map(spelling, terms))),
                (self.by_initials, {letters for words in terms for letters in initials(words)}),
                (self.by_abbreviation, {term.lower() for term in each.terms if term.isupper()}),
                (self.by_root, self.text_roots[at]),
                (self.by_term_root, set().union(*self.term_roots[at])),
                (self.by_table, _path(each.table)[:1]),
                (self.by_mention, () if each.table else set(re.findall(r"\w+", each.text.casefold()))),
                (self.by_key, (each.key,)),
            ):
                for key in keys:
                    lookup[key].append(at)

    def rarity(self, roots: Iterable[str]) -> float:
        """A root that only one entry has counts 1, and one that all have counts nearly 0."""
        count = len(self.definitions)
        shares = (count / len(self.by_root[root]) for root in roots)
        return math.fsum(math.log(1 + share) for share in shares) / math.log(1 + count)

    def terms_in(self, text: str) -> dict[str, list[int]]:
        """The terms that a text uses word for word, each with the entries that define it."""
        slight = {word for word in COMMON if len(word) <= 3} - abbreviations(text)  # "IT" is a term, but not "it"
        spellings = (spelling(run) for run in runs(words_of(text)) if len(run) > 1 or run[0] not in slight)
        return {key: self.by_term[key] for key in spellings if key in self.by_term}

    def with_parts(self, group: Sequence[int]) -> Iterator[int]:
        """These entries, then those that they are built from, the nearest first."""
        queue, seen = list(group), set(group)
        for at in queue:
            yield at
            new = [part for part in self._parts_of(at) if part not in seen] if len(queue) < _MANY else []
            queue += new
            seen.update(new)

    def _parts_of(self, at: int) -> list[int]:
        if at not in self._parts:
            each = self.definitions[at]
            if each.key:
                found = [self.by_key.get(key, []) for key in each.uses]
            else:  # prose does not list its parts, but names them
                named = self.terms_in(each.text).values()
                found = [entries for entries in named if len(entries) <= _FEW and at not in entries]
            self._parts[at] = list(dict.fromkeys(part for entries in found for part in entries))
        return self._parts[at]

    def on_table(self, table: str) -> list[int]:
        """The entries of the table with this name whose schema agrees best, since dbt's targets differ in schema."""
        path = _path(table)
        entries = self.by_table.get(path[0], []) if path else []

        def agreement(at: int) -> int:
            pairs = zip(path, _path(self.definitions[at].table), strict=False)
            return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))

        best = max(map(agreement, entries), default=0)
        return [at for at in entries if agreement(at) == best]


@lru_cache(maxsize=10_000)
def _path(table: str) -> tuple[str, ...]:
    """The parts of a qualified name, the table's own first."""
    return tuple(part.strip('"`[]') for part in reversed(table.casefold().split(".")) if part)


class _Case:
    """Weighs the entries for one case."""

    def __init__(self, index: _Index, asked: str, tables: Sequence[str], names: Set[str]) -> None:
        self.index = index
        self.asked = asked
        self.words = words_of(asked)
        self.roots = roots(self.words)
        bare_tables = {name for table in tables for name in _path(table)[:1]}
        self.names = {name.casefold() for name in names} | bare_tables
        telling = self.names.difference(_SQL_WORDS.split()) | bare_tables
        self.sql_roots = {root for name in telling for root in roots(words_of(name))}
        self.read = {at for table in tables for at in index.on_table(table)}
        self.on_read = {at for name in bare_tables for at in index.by_mention.get(name, [])[: 5 * _MANY]}
        self.near = self._sharing(self.roots, index.by_root) | self._sharing(self.roots, index.by_term_root)

    def terms_asked(self) -> list[int]:
        """The entries whose term the question uses, apart from tables and columns, whose names are everyday words."""
        terms = [at for at, weight in self._named.items() if weight >= 1 and not self._is_schema(at)]
        return sorted(terms, key=lambda at: (-self._named[at], -self._score(at), at))

    def others_touched(self) -> list[tuple[int, float]]:
        """Entries with their scores, the best first."""
        by_sql = self._sharing(self.sql_roots, self.index.by_root)
        scores = {at: self._score(at) for at in {*self._named, *self.near, *self.read, *self.on_read, *by_sql}}
        return sorted((pair for pair in scores.items() if pair[1] >= 1), key=lambda pair: (-pair[1], pair[0]))[:_MANY]

    @cached_property
    def _named(self) -> dict[int, float]:
        """How surely the question names each entry: from 1 if it does, and less if it may."""
        index, weights = self.index, dict[int, float]()

        def note(entries: Sequence[int], weight: float) -> None:
            if len(entries) > _FEW:
                weight = min(weight, _FEW / len(entries))
            for at in entries[:_MANY]:
                weights[at] = max(weights.get(at, 0), weight)

        used = index.terms_in(self.asked)
        for term, entries in used.items():
            note([at for at in entries if not self._is_schema(at)], 2 + len(term) / 100)  # the longest first
            note(entries, 1)
        # A word in lower case is taken for an abbreviation only if the glossary does not know it as a word.
        unknown = {word for word in self.words if len(word) > 2 and not roots([word]) <= index.by_root.keys()}
        for letters in abbreviations(self.asked) | unknown:
            if spelling([letters]) not in used:
                note(index.by_initials.get(letters, []), 1)
        for run in runs(self.words):
            if 3 <= len(run) <= 6 and run[0] not in COMMON and run[-1] not in COMMON:
                for letters in initials(run):
                    note(index.by_abbreviation.get(letters, []), 0.8)
        for at in self.near:
            # In another order, as "customers who are active", or with the endings of another language
            if any(term <= self.roots and (len(term) > 1 or not min(term).isascii()) for term in index.term_roots[at]):
                note([at], 1.5)
        return weights

    def _score(self, at: int) -> float:
        """From 1, the case touches the entry."""
        index, each = self.index, self.index.definitions[at]
        terms, text = index.term_roots[at], index.text_roots[at]
        shares = (index.rarity(term & self.roots) / index.rarity(term) for term in terms if term & self.roots)
        by_question = 3 * max(shares, default=0) + self._overlap(text, self.roots)
        named = 6 * min(1, self._named.get(at, 0))
        if not self._is_schema(at):
            in_sql = 3 * any(term <= self.sql_roots for term in terms) + self._overlap(text, self.sql_roots) / 2
            return named + by_question + in_sql + (at in self.on_read) + (at in self.read) / 2
        if at not in self.read:
            return named + by_question / 4
        return named + by_question + 3 * (not each.column or each.column.casefold() in self.names)

    def _overlap(self, text: Set[str], roots: Set[str]) -> float:
        return min(2, self.index.rarity(text & roots) / math.sqrt(max(1, len(text) / _USUAL_ROOTS)))

    def _is_schema(self, at: int) -> bool:
        return self.index.definitions[at].describes_table

    @staticmethod
    def _sharing(roots: Set[str], lookup: _Lookup) -> set[int]:
        return {at for root in roots if len(entries := lookup.get(root, [])) <= _MANY for at in entries}
