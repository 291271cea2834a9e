import re
from pathlib import Path

import pytest


@pytest.mark.parametrize("command", ["serve", "worker"])
def test_the_page_lists_every_flag(cli, command):
    page = (Path(__file__).parents[2] / "docs/settings.md").read_text()
    flags = set(re.findall(r"^  (--[a-z-]+)", cli(command, "--help").out, re.MULTILINE))
    assert "--lease" in flags
    assert flags <= set(re.findall(r"^\| `(--[a-z-]+)`", page, re.MULTILINE))
