"""Each stated limit, just below and just above."""

import json

import pytest

from support.deployment import Deployment
from support.scenes import ENDLESS, counting, record

NAMES = "SELECT name FROM plant"


def padded(size):
    """Its comment has letters of two bytes, so characters are not bytes."""
    return f"{NAMES} -- ".encode().ljust(size - 20, b"x").decode() + "é" * 10


def holding(mebibytes):
    return f"SELECT length(randomblob({mebibytes * 2**20}))"


@pytest.mark.parametrize(
    ("flag", "limit", "below", "above", "said"),
    [
        ("--max-sql", 200, padded(200), padded(201), "200 bytes"),
        ("--max-rows", 1000, counting(1000), counting(1001), "1,000 rows"),
        ("--max-memory", 64, holding(48), holding(65), "memory"),
        ("--timeout", 1, counting(1000), ENDLESS, "1 s"),
    ],
    ids=["bytes", "rows", "memory", "time"],
)
def test_only_the_query_beyond_a_limit_fails(garden, cli, flag, limit, below, above, said):
    cases = [record(above, NAMES, question_id=1), record(below, below, question_id=2), record(NAMES, above, "All?", 3)]
    beyond, within, gold_beyond = cli("score", *garden.arguments(cases), flag, limit, "--json").json["results"]
    assert (within["status"], within["ex"]) == ("ok", 1)
    assert beyond["score"] == 0 and said in beyond["reason"]
    assert gold_beyond["score"] is None  # not the submitter's fault


def test_one_case_too_many_is_refused(garden, cli):
    arguments = garden.arguments([record(NAMES, NAMES, question_id=number) for number in range(5)])
    assert cli("score", *arguments, "--max-cases", 5).code == 0
    refused = cli("score", *arguments, "--max-cases", 4)
    assert refused.code == 2 and "--max-cases" in refused.err


def test_the_service_refuses_one_byte_or_one_case_too_many(garden):
    def post(count, size=0, chunked=False):
        body = json.dumps({"cases": [record(NAMES, NAMES, question_id=n) for n in range(count)]}).ljust(size).encode()
        content = iter([body]) if chunked else body
        return service.admin.post("/v1/runs", content=content, headers={"content-type": "application/json"}).status_code

    with Deployment(garden.folder, "--databases", garden.databases, "--max-request", 0.01, "--max-cases", 3) as service:
        assert [post(3), post(4)] == [202, 422]
        for chunked in (False, True):
            assert [post(1, 10_000, chunked), post(1, 10_001, chunked)] == [202, 413]
        assert len(service.admin.get("/v1/runs").json()["items"]) == 3
