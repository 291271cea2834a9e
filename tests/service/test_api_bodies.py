import json
import re
from contextlib import contextmanager
from itertools import chain, pairwise, repeat
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rose_api.http.bodies import MOST_DEPTH, JsonDepth

MEGABYTE = 1_000_000
JSON = {"Content-Type": "application/json"}


@contextmanager
def little_memory(api):
    process = Path(f"/proc/{api.deployment.server.pid}")
    if not process.exists():
        pytest.skip("peak memory is read from /proc")

    def peak():
        return 1024 * int(re.search(r"VmHWM:\s*(\d+)", (process / "status").read_text())[1])

    (process / "clear_refs").write_text("5")  # forgets the earlier peak
    before = peak()
    yield
    assert peak() - before < 20 * MEGABYTE


@pytest.mark.parametrize("declared", [True, False], ids=["declared", "chunked"])
@pytest.mark.parametrize("kind", ["application/json", "multipart/form-data; boundary=b"])
def test_an_oversized_body_is_never_held(api, declared, kind):
    headers = {"Content-Type": kind} | ({"Content-Length": str(70 * MEGABYTE)} if declared else {})
    with little_memory(api):
        api.refused(api.submitter.post("/v1/runs/upload", content=repeat(b" " * MEGABYTE, 70), headers=headers), 413)


def test_a_deep_body_is_never_held(api):
    padding = b" " * 50 * MEGABYTE
    with little_memory(api):
        for pieces in (repeat(b"[" * MEGABYTE, 50), chain([padding], [b'{"a":' * 100])):
            assert api.refused(api.submitter.post("/v1/runs", content=pieces, headers=JSON)) == {"body"}
        assert api.refused(api.submitter.post("/v1/runs/upload", files=api.file(padding + b"[" * 100))) == {"file"}
        # In UTF-16 this character has the byte of a quotation mark.
        disguised = ('["\u2200",' + "[" * 25 * MEGABYTE).encode("utf-16-le")
        assert api.refused(api.submitter.post("/v1/runs", content=disguised, headers=JSON)) == {"body"}


def test_the_limit_of_depth_is_exact(api, cases):
    for depth, status in ((MOST_DEPTH, 200), (MOST_DEPTH + 1, 422)):
        case = cases[0] | {"extra": json.loads("[" * (depth - 1) + "]" * (depth - 1))}
        assert api.submitter.post("/v1/score", json=case).status_code == status


def depth_of(value):
    if isinstance(value, dict):
        value = list(value.values())
    return 1 + max(map(depth_of, value), default=0) if isinstance(value, list) else 0


TEXT = st.text('[]{}"\\\né\u2200', max_size=6)
VALUES = st.recursive(TEXT | st.none(), lambda inner: st.lists(inner) | st.dictionaries(TEXT, inner), max_leaves=12)


@given(VALUES, st.booleans(), st.data())
def test_depth_agrees_with_json_however_the_text_is_cut(value, escaped, data):
    text = json.dumps(value, ensure_ascii=escaped).encode()
    for cuts in (sorted(data.draw(st.lists(st.integers(0, len(text))))), range(len(text))):
        depth = JsonDepth()
        for start, end in pairwise([0, *cuts, len(text)]):
            depth.feed(text[start:end])
        assert depth.deepest == depth_of(json.loads(text))
