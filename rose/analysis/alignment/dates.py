"""Links two columns of dates or times that differ in spelling or grain."""

import re
import unicodedata
from collections.abc import Hashable, Iterator
from datetime import date, datetime, timedelta
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from rose.analysis.alignment.columns import Column, Link, counts, is_one_to_one, per_column, texts
from rose.analysis.alignment.outcome import Kind
from rose.analysis.alignment.vocabulary import MONTHS, WEEKDAYS, plain_letters
from rose.cases import Cell

# A moment is the fields that its text gives: y(ear), q(uarter), m(onth), d(ay), w(eek), (weekd)a(y), H, M and S.
Moment = dict[str, float]
_CLOCK = re.compile(
    r"(?:t|\b|(?<=日))(\d\d?)(?:[:h时時](\d\d)分?(?::?(\d\d(?:\.\d+)?)秒?)?|(?= ?[ap]\.?m\b))"
    r" ?(?:([ap])\.?m\b\.?)? ?(?:z|utc|gmt)?(?:([-+])(\d\d):?(\d\d)?$)?"
)
_TOKEN = re.compile(r"\d+|[^\W\d_]+")
_MARKS_BEFORE = dict.fromkeys(("q", "t", "qtr", "quarter", "quartal", "trimestre"), "q")
_MARKS_BEFORE |= dict.fromkeys(("w", "wk", "week", "kw", "cw", "semana", "semaine"), "w") | {"m": "m"}
_MARKS_AFTER = dict(zip("年月日号년월일", "ymddymd", strict=True)) | dict.fromkeys(("q", "季度", "四半期", "분기"), "q")
_MARKS_AFTER |= {"年第": "y", "周": "w", "quarter": "q", "quartal": "q", "trimestre": "q"}
_RANGES = {"y": (1, 9999), "q": (1, 4), "m": (1, 12), "d": (1, 31), "w": (0, 53), "H": (0, 23)}
_ORDERS = ("ymd", "dmy", "mdy")
_CLOCK_FIELDS = frozenset("HMS")


class Moments(NamedTuple):
    """One reading of a column."""

    values: dict[Cell, Moment]
    stated: frozenset[str]  # the fields that are written
    needed: frozenset[str]  # those that say something: the first days of months need no day
    weak: str | None = None


def date_links(gold: Column, predicted: Column) -> Iterator[Link]:
    if not (texts(gold) or texts(predicted)):
        return
    theirs, ours = read_dates(gold), read_dates(predicted)
    if not theirs and not ours:
        return
    for one, other in product(theirs or _bare(gold), ours or _bare(predicted)):
        if link := _link(gold, one, predicted, other):
            yield link


def holds_years(column: Column, dates: Column) -> bool:
    """Whether it has the years of these dates, which then must be in the right rows."""
    years = {moment.get("y") for reading in read_dates(dates) for moment in reading.values.values()}
    return any(each.stated == {"y"} and years <= {m["y"] for m in each.values.values()} for each in _bare(column))


def _link(gold: Column, theirs: Moments, predicted: Column, ours: Moments) -> Link | None:
    common = _known(theirs.stated) & _known(ours.stated)
    if not common or not (theirs.stated <= common or ours.stated <= common or "y" in common):
        return None
    lost, gained = _unsaid(theirs, common), _unsaid(ours, common)
    if "w" in common and "d" not in common:
        common = common - {"y"} | ({"iso"} if "y" in common else set())
    fields = sorted(common)
    their_keys, our_keys = (
        {cell: tuple(moment.get(field) for field in fields) for cell, moment in side.values.items()}
        for side in (theirs, ours)
    )
    if (lost and not is_one_to_one(their_keys)) or (gained and not is_one_to_one(our_keys)):
        return None
    weak = theirs.weak or ours.weak
    if lost - {"y", "S"}:
        if not lost <= _CLOCK_FIELDS or "d" not in common:
            return None
        weak = weak or "it leaves out the gold's time of day"
    elif gained - {"y"} - (_CLOCK_FIELDS if common & {"d", "M"} else set()):
        weak = weak or "it is a finer date than the gold's"
    if "y" in lost:
        months = [12 * moment.get("y", 0) + moment.get("m", 0) for moment in theirs.values.values()]
        weak = weak or ("it leaves out years that differ" if max(months) - min(months) >= 12 else None)
    kind: Kind = "date-grain" if lost or gained else "date-format"
    keys: list[dict[Cell, Hashable]] = [dict(their_keys), dict(our_keys)]
    link = Link(gold, predicted, keys[0], keys[1], (kind,), weak, yearless="y" in lost)
    return link if link.shared else None


def _known(stated: frozenset[str]) -> set[str]:
    """With what follows from the written fields."""
    return {*stated, *"q" * ("m" in stated), *"aw" * (stated >= set("ymd"))}


def _unsaid(moments: Moments, common: set[str]) -> set[str]:
    unsaid = set(moments.needed - common)
    if "q" in common and "d" not in moments.needed and all(m.get("m", 1) % 3 == 1 for m in moments.values.values()):
        unsaid.discard("m")
    if "w" in common and all(moment.get("a") == 1 for moment in moments.values.values()):
        unsaid -= {"m", "d"}
    return unsaid


@per_column
def read_dates(column: Column) -> list[Moments]:
    """Every reading that holds for the column as a whole: 03/04 is a day in March, or in April, in all its rows."""
    found: list[dict[Cell, Moment]] = [{} for _ in _ORDERS]
    missed = 0
    for text in texts(column):
        readings = _moments(text) if len(text) < 60 else ()
        missed += not any(readings)
        if missed > 2 + len(found[0]) + len(found[1]):
            return []
        for values, moment in zip(found, readings, strict=False):
            if moment:
                values[text] = moment
    most = max(map(len, found))
    return [_reading(each) for i, each in enumerate(found) if most and len(each) == most and each not in found[:i]]


def _reading(values: dict[Cell, Moment], weak: str | None = None) -> Moments:
    stated = {field for moment in values.values() for field in moment} - {"iso"}
    if "d" in stated and "y" in stated:
        stated -= {"w"}
    if stated & {"d"}:
        stated -= {"a"}
    if "m" in stated:
        stated -= {"q"}
    if "H" in stated:  # a midnight is often written as its day
        values = {cell: dict.fromkeys(stated & _CLOCK_FIELDS, 0) | moment for cell, moment in values.items()}
    needed = set(stated)
    for field, start in (("S", 0), ("M", 0), ("H", 0), ("d", 1), ("m", 1)):
        if field in needed:
            if len(needed) == 1 or any(moment.get(field, start) != start for moment in values.values()):
                break
            needed.remove(field)
    if stated >= set("ymd") and "H" not in stated:
        values = {cell: moment for cell, moment in values.items() if "d" in moment}
    return Moments(values, frozenset(stated), frozenset(needed), weak)


@per_column
def _bare(column: Column) -> list[Moments]:
    """Whole numbers as one field of a date: a year, a month, a weekday."""
    numbers: dict[Cell, int] = {}
    for cell in counts(column):
        whole = isinstance(cell, int | float) and not cell % 1
        if whole or (isinstance(cell, str) and len(cell) < 12 and cell.strip().isdecimal()):
            numbers[cell] = int(cell or 0)
    if not numbers or len(numbers) + 3 < len(counts(column)):
        return []
    low, high = min(numbers.values()), max(numbers.values())
    if low >= 100_000:
        packed = {cell: _moments(f"{str(n)[:4]}-{str(n)[4:6]}-{str(n)[6:]}")[0] for cell, n in numbers.items()}
        return [_reading(packed)] if high < 10**8 and all(packed.values()) else []
    weak = "a count or sum may equal part of a date by chance" if column.measure and low < 1000 else None
    readings = [
        _reading({cell: _completed({field: n}) for cell, n in numbers.items()}, weak)
        for field, (least, most) in _RANGES.items()
        if (1000 if field == "y" else least) <= low and high <= most
    ]
    if low >= 0 and high <= 7:
        for shift in (0, -1, 1):  # Monday is 1 for most engines
            doubt = "engines number the days of the week differently" if shift else weak
            readings.append(_reading({cell: {"a": (n + shift) % 7} for cell, n in numbers.items()}, doubt))
    return readings


@lru_cache(maxsize=4096)
def _moments(text: str) -> tuple[Moment, ...]:
    """What a text says under each order of year, month and day. A moment is empty if the text is no date."""
    text = (text if text.isascii() else unicodedata.normalize("NFKC", text)).strip().lower()
    clock: Moment = {}
    offset = 0
    if match := _CLOCK.search(text):
        hour, minute, second, half, sign, hours, minutes = match.groups("")
        clock = {"H": int(hour) % 12 + 12 * (half == "p") if half else int(hour)}
        clock |= {field: float(value) for field, value in (("M", minute), ("S", second)) if value}
        offset = int(sign + "1") * (60 * int(hours) + int(minutes or 0)) if sign else 0
        text = f"{text[: match.start()]} {text[match.end() :]}"
    tokens = _TOKEN.findall(text)
    if len(tokens) == 2 and re.fullmatch(r"\D*\d+[.,]\d{1,3}\D*", text):  # a number with a fraction
        return ({},) * len(_ORDERS)
    fields, loose, words = _fields(tokens)
    if words > (2 if len(fields) + len(loose) > 1 and (fields or len(loose) > 2) else 0) or len(loose) > 3:
        return ({},) * len(_ORDERS)
    if not fields and len(loose) == 1:
        return ({},) * len(_ORDERS)
    return tuple(_placed(fields, loose, order, clock, offset) for order in _ORDERS)


def _fields(tokens: list[str]) -> tuple[Moment, list[str], int]:
    """The fields that words name, the numbers that are left, and how many words say nothing."""
    fields: Moment = {}
    loose: list[str] = []
    words = 0
    rest = list(tokens)
    while rest:
        token = rest.pop(0)
        following = rest[0] if rest else ""
        if token.isdecimal():
            if following in ("st", "nd", "rd", "th", "er", "o"):
                rest.pop(0)
                following = rest[0] if rest else ""
            mark = _MARKS_AFTER.get(following)
            if mark and (mark != "q" or len(token) == 1):
                fields[mark] = int(token)
                rest.pop(0)
            else:
                loose.append(token)
        elif token in _MARKS_BEFORE and following.isdecimal() and len(following) < 3:
            fields[_MARKS_BEFORE[token]] = int(rest.pop(0))
        elif (word := plain_letters(token)) in MONTHS and "m" not in fields:
            fields["m"] = MONTHS[word]
        elif word in WEEKDAYS:
            fields["a"] = WEEKDAYS[word]
        elif word not in ("de", "of", "del", "feira", "第"):
            words += 1
    return fields, loose, words


def _placed(named: Moment, loose: list[str], order: str, clock: Moment, offset: int) -> Moment:
    moment, numbers = dict(named), list(loose)
    years = [number for number in numbers if len(number) == 4]
    if years and "y" not in moment:
        if numbers[0] == years[0] and len(numbers) > 1:
            order = "ymd"
        elif order == "ymd" and len(numbers) == 3:
            return {}
        moment["y"] = int(years[0])
        numbers.remove(years[0])
    free = [field for field in order if field not in moment and (field == "y" or not moment.keys() & {"q", "w"})]
    if len(numbers) < len(free):
        if "y" in moment or (order == "ymd" and "m" in moment):  # 'Jan 25' is a month, or a day
            free = [field for field in free if field != "d"]
        else:
            free = [field for field in free if field != "y" or len(free) == 1]
    if len(numbers) > len(free) or any(len(number) > 2 for number in numbers):
        return {}
    for field, number in zip(free, numbers, strict=False):
        if field == "y" and len(number) < 2:
            return {}
        moment[field] = int(number) + (0 if field != "y" else 2000 if int(number) < 69 else 1900)
    moment |= clock
    if not all(low <= moment.get(field, low) <= high for field, (low, high) in _RANGES.items()):
        return {}
    try:
        if offset and moment.keys() >= set("ymd"):
            at = datetime(*(int(moment.get(field, 0)) for field in "ymdHM")) - timedelta(minutes=offset)  # type: ignore[arg-type]
            moment |= dict(zip("ymdHM", at.timetuple(), strict=False))
        return _completed(moment)
    except (ValueError, OverflowError):
        return {}


def _completed(moment: Moment) -> Moment:
    if "m" in moment:
        moment["q"] = (moment["m"] + 2) // 3
    if "y" in moment:
        moment["iso"] = moment["y"]
        if "m" in moment and "d" in moment:
            year, week, weekday = date(int(moment["y"]), int(moment["m"]), int(moment["d"])).isocalendar()
            if moment.get("a", weekday % 7) != weekday % 7:
                return {}
            moment |= {"iso": year, "w": week, "a": weekday % 7}
    return moment
