"""Programs keep working: no command, flag, field of JSON, public name or route may go, or ask for more."""

from promises.surface import RECORD, surface


def test_all_that_was_offered_still_is():
    recorded, present = set(RECORD.read_text().splitlines()), set(surface())
    assert sorted(line for line in recorded - present if not line.startswith("needs ")) == []
    demands = [line for line in present - recorded if line.startswith("needs ")]
    assert [line for line in demands if line.removeprefix("needs ").partition(" :: ")[0] in recorded] == []
    assert sorted(present - recorded) == [], "Record the additions with `python tests/promises/surface.py`."
