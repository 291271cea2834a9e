"""Draws small databases (drafts) that respect their keys, cuts them down, and writes them as SQL."""

from collections.abc import Iterator, Mapping, Sequence
from random import Random

from rose.audit.counterexamples.table_profiles import NULL, ForeignKey, TableProfile, literal, quoted
from rose.audit.counterexamples.telling_values import Place, TellingValues, unseen

MOST_ROWS = 20
_TRIES = 4  # to draw a row that breaks no key

Cells = list[str]  # a row, as SQL literals
Draft = dict[str, list[Cells]]  # by table, parents first


def size(draft: Draft) -> int:
    return sum(map(len, draft.values()))


def inserts(draft: Draft, profiles: Mapping[str, TableProfile]) -> str:
    return "".join(
        f"INSERT INTO {quoted(profiles[name].relation.name)} VALUES\n  ("
        + "),\n  (".join(map(", ".join, rows))
        + ");\n"
        for name, rows in draft.items()
        if rows
    )


class Drafter:
    """Draws the tables that the queries read. `completed` adds the rows that these refer to in other tables."""

    def __init__(self, profiles: Mapping[str, TableProfile], read: Sequence[str], clues: TellingValues) -> None:
        self._profiles, self._clues = profiles, clues
        self._chance = Random(0)
        self._read = [name for name in profiles if name in read]
        self._inner = {name: [k for k in profiles[name].foreign_keys if k.parent in read] for name in self._read}
        self._real = {
            (name, index): [NULL] if habit.blank else [literal(value) for value in habit.values]
            for name, profile in profiles.items()
            for index, habit in enumerate(profile.habits)
        }
        self._drawn = {name: [i for table, i in sorted(clues.read) if table == name] for name in self._read}
        self._spare = {name: self._spare_columns(name) for name in self._read}

    def _spare_columns(self, name: str) -> list[int]:
        """Parts of a composite key that can keep two rows apart without the queries seeing it."""
        profile = self._profiles[name]
        bound = {*self._drawn[name], *(index for key in self._inner[name] for index in key.columns)}
        parts = {index for key in profile.keys if len(key) > 1 for index in key}
        return [index for index in sorted(parts - bound, reverse=True) if not profile.habits[index].blank]

    def draw(self) -> Draft:
        chance = self._chance
        most = chance.choice((1, 2, 3, 3, 4, 5))
        counts = {name: chance.randint(1, most) + bool(self._inner[name]) for name in self._read}
        if self._clues.sizes and chance.random() < 0.4:
            many = chance.choice(self._clues.sizes) + chance.choice((0, 0, 1, 1, 2))
            counts = {name: chance.choice((1, 2, many)) for name in self._read}
            counts[chance.choice((self._read[-1], chance.choice(self._read)))] = many
        elif len(counts) > 1 and chance.random() < 0.15:
            counts[chance.choice(self._read[1:])] = 0
        keen, alike = chance.choice((0.5, 0.8, 0.95)), chance.choice((0.0, 0.5, 0.95))
        draft: Draft = {name: [] for name in self._read}
        for name, rows in draft.items():
            start = chance.randrange(len(self._profiles[name].samples))
            for _ in range(min(counts[name], MOST_ROWS - size(draft))):
                for attempt in range(_TRIES):
                    row = self._row(draft, name, start + len(rows), keen, alike / (1 + attempt))
                    if row and self._fits(name, row, rows):
                        rows.append(row)
                        break
        return draft

    def _row(self, draft: Draft, name: str, turn: int, keen: float, alike: float) -> Cells | None:
        """`keen` is the chance that a cell aims to meet a condition; `alike`, that it repeats the first row's."""
        chance, profile, rows = self._chance, self._profiles[name], draft[name]
        row = list(profile.samples[turn % len(profile.samples)])
        for index in self._drawn[name]:
            repeat = rows and not profile.habits[index].unique and chance.random() < alike * 0.8
            row[index] = rows[0][index] if repeat else self._cell(draft, (name, index), keen)
        self._make_unique(name, row, rows)
        for key in self._inner[name]:
            parents = draft[key.parent] + [row] * (key.parent == name)
            if (not parents or chance.random() < 0.15) and all(profile.habits[i].nullable for i in key.columns):
                for index in key.columns:
                    row[index] = NULL
            elif parents:
                _point(row, key, parents[0] if chance.random() < alike else chance.choice(parents))
            elif key.parent in self._read[: self._read.index(name)]:
                return None
        for index in self._spare[name]:
            if not self._fits(name, row, rows):
                row[index] = self._new_value(name, index, rows)
        return row

    def _cell(self, draft: Draft, place: Place, keen: float) -> str:
        chance, clues, habit = self._chance, self._clues, self._profiles[place[0]].habits[place[1]]
        if (links := clues.links.get(place)) and chance.random() < 0.75:
            table, index = chance.choice(links)
            if draft.get(table) and (value := chance.choice(draft[table])[index]) != NULL:
                return _retyped(value, self._real[place][0])
        if (edges := clues.edges.get(place)) and chance.random() < 0.2:
            return chance.choice(edges)
        if (passing := clues.passing.get(place)) and chance.random() < keen:
            return chance.choice(passing)
        if habit.nullable and chance.random() < 0.2:
            return NULL
        return chance.choice(self._real[place])

    def _make_unique(self, name: str, row: Cells, rows: list[Cells]) -> None:
        for index, habit in enumerate(self._profiles[name].habits):
            if habit.unique and row[index] != NULL and any(row[index] == other[index] for other in rows):
                row[index] = self._new_value(name, index, rows)

    def _new_value(self, name: str, index: int, rows: list[Cells]) -> str:
        taken = {row[index] for row in rows}
        free = (value for value in self._real[name, index] if value not in taken)
        return next(free, None) or literal(unseen(self._profiles[name].habits[index], len(rows)))

    def _fits(self, name: str, row: Cells, rows: list[Cells]) -> bool:
        profile = self._profiles[name]
        for key in profile.keys:
            cells = [row[index] for index in key]
            if cells != [NULL] and any(cells == [other[index] for index in key] for other in rows):
                return False
        return all(row[i] != NULL or profile.habits[i].nullable for key in profile.foreign_keys for i in key.columns)

    def smaller(self, draft: Draft) -> Iterator[Draft]:
        """The draft without each row in turn, and without the rows that then lack a parent."""
        for gone in [row for rows in draft.values() for row in rows]:
            kept = {name: [row for row in rows if row is not gone] for name, rows in draft.items()}
            while lost := [
                (name, row)
                for name, rows in kept.items()
                for row in rows
                if any(_orphan(row, key, kept) and not _orphan(row, key, draft) for key in self._inner[name])
            ]:
                for name, row in lost:
                    kept[name].remove(row)
            if size(kept):
                yield kept

    def completed(self, draft: Draft) -> Draft | None:
        """Gives every reference its parent, or None if that takes too many rows."""
        whole = {name: [list(row) for row in draft.get(name, ())] for name in self._profiles}
        waiting = [(name, row) for name, rows in whole.items() for row in rows]
        for name, row in waiting:
            for key in self._profiles[name].foreign_keys:
                if key.parent not in whole or not _orphan(row, key, whole):
                    continue
                free = name not in draft or not any((name, index) in self._clues.read for index in key.columns)
                if free and self._adopt(name, row, key, whole):
                    continue
                profile, parents = self._profiles[key.parent], whole[key.parent]
                parent = list(profile.samples[len(parents) % len(profile.samples)])
                self._make_unique(key.parent, parent, parents)
                for column, target in zip(key.columns, key.targets, strict=True):
                    parent[target] = row[column]
                if len(waiting) == MOST_ROWS or not self._fits(key.parent, parent, parents):
                    return None
                parents.append(parent)
                waiting.append((key.parent, parent))
        # Moving a row to another parent can change a key that its own children refer to.
        keys = [(row, key) for name, row in waiting for key in self._profiles[name].foreign_keys]
        return None if any(key.parent in whole and _orphan(row, key, whole) for row, key in keys) else whole

    def _adopt(self, name: str, row: Cells, key: ForeignKey, whole: Draft) -> bool:
        """Points a reference that no query reads at a row that is already there."""
        keys = (other for profile in self._profiles.values() for other in profile.foreign_keys)
        if any(other.parent == name and {*other.targets} & {*key.columns} for other in keys):
            return False
        for parent in whole[key.parent]:
            moved = list(row)
            _point(moved, key, parent)
            if self._fits(name, moved, [other for other in whole[name] if other is not row]):
                row[:] = moved
                return True
        return False


def _point(row: Cells, key: ForeignKey, parent: Cells) -> None:
    for column, target in zip(key.columns, key.targets, strict=True):
        row[column] = parent[target]


def _orphan(row: Cells, key: ForeignKey, draft: Draft) -> bool:
    cells = [row[index] for index in key.columns]
    return NULL not in cells and all(cells != [parent[i] for i in key.targets] for parent in draft[key.parent])


def _retyped(value: str, model: str) -> str:
    """A value copied from another column, as text or a number like the column's own. Else one of its own."""
    if value.startswith("'") == model.startswith("'"):
        return value
    if not value.strip("'").isdecimal() or not value.isascii():
        return model
    return f"'{value}'" if model.startswith("'") else value.strip("'")
