"""Programs keep working: no command, flag, public name or route may go, or ask for more."""

import ast
from pathlib import Path

import pytest

from promises.surface import RECORD, surface

ROOT = Path(__file__).parents[2]


def test_all_that_was_offered_still_is():
    recorded, present = set(RECORD.read_text().splitlines()), set(surface())
    assert sorted(line for line in recorded - present if not line.startswith("needs ")) == []
    demands = [line for line in present - recorded if line.startswith("needs ")]
    assert [line for line in demands if line.removeprefix("needs ").partition(" :: ")[0] in recorded] == []
    assert sorted(present - recorded) == [], "Record the additions with `python tests/promises/surface.py`."


@pytest.mark.parametrize(
    ("package", "forbidden"), [("rose", {"rose_api", "rose_validation"}), ("validation", {"rose_api"})]
)
def test_imports_point_one_way(package, forbidden):
    imported = set()
    for path in (ROOT / package).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [node.module or ""] if isinstance(node, ast.ImportFrom) else [each.name for each in node.names]
                imported |= {(name.partition(".")[0], path.name) for name in names}
    assert any(name == "rose" for name, _ in imported)
    assert sorted(pair for pair in imported if pair[0] in forbidden) == []
