"""Equal signatures and predictions give equal scores, and every option that can change a score is in both."""

import json
from dataclasses import dataclass, fields

import pytest

import rose
from rose.judging.offline import judge
from rose.runs import plan
from rose.runs.options import RunOptions, ScoringOptions
from rose.runs.plan import Plan, parts_of, shared_signature
from support.scenes import offline_plan, record

YEAR, THIS_YEAR = "SELECT '2030'", "SELECT strftime('%Y', 'now')"


def test_a_prediction_that_reads_the_clock_puts_it_in_the_signature(garden):
    reports = [garden.score([record(THIS_YEAR, YEAR)], now=now) for now in ("2030-01-01", "2031-01-01")]
    assert [report.results[0].score for report in reports] == [1, 0]
    assert [parts_of(report.signature)["now"] for report in reports] == ["2030-01-01", "2031-01-01"]


def test_a_run_that_never_reads_the_clock_is_comparable_under_any(garden, cli):
    runs = {"still": (YEAR, "2040-01-01"), "early": (THIS_YEAR, "2030-01-01"), "late": (THIS_YEAR, "2031-01-01")}
    signatures = {}
    for name, (sql, now) in runs.items():
        report = garden.score([record(sql, YEAR)], now=now)
        signatures[name] = report.signature
        garden.write(report.to_dict(), name)
    assert cli("compare", garden.folder / "late", "--baseline", garden.folder / "still").code == 0
    refused = cli("compare", garden.folder / "late", "--baseline", garden.folder / "early")
    assert (refused.code, "now (2031-01-01 against 2030-01-01)" in refused.err) == (2, True)
    assert shared_signature([signatures["still"], signatures["late"]]) == signatures["late"]
    with pytest.raises(rose.InputError, match="differ in now"):
        shared_signature(list(signatures.values()))


def test_the_offline_judges_rules_are_in_the_signature(garden, monkeypatch):
    before = garden.score([record(YEAR, YEAR)]).signature
    monkeypatch.setattr(judge, "VERSION", judge.VERSION + 1)
    assert garden.score([record(YEAR, YEAR)]).signature != before


def test_a_new_scoring_option_enters_keys_and_signatures_only_when_it_is_set(monkeypatch):
    @dataclass(frozen=True, kw_only=True)
    class Wider(ScoringOptions):
        house_style: str = ""

    @dataclass(frozen=True, kw_only=True)
    class WiderPlan(Plan):
        house_style: str = ""

    def described(kind, **options):
        made = kind(**vars(offline_plan()) | {"databases": {"garden": {"digest": "d", "engine": "e"}}} | options)
        return made.result_key("garden", "question", YEAR), parts_of(made.signature([]))

    released = described(Plan)
    monkeypatch.setattr(plan, "ScoringOptions", Wider)
    assert described(WiderPlan) == released
    key, parts = described(WiderPlan, house_style="terse")
    assert (key != released[0], parts.keys() - released[1].keys()) == (True, {"house-style"})


def test_every_option_is_a_keyword_of_score():
    assert {each.name for each in fields(RunOptions)} <= rose.score.__annotations__.keys()


def test_candidates_vote_after_the_set_up_sql(garden, cli):
    sql = "SELECT name FROM tall"
    case = record(
        None, sql, setup_sql="CREATE TABLE tall AS SELECT * FROM plant WHERE height > 9", candidates=[sql] * 2
    )
    summary = json.loads(cli("candidates", *garden.arguments([case]), "--json").out)["summary"]
    assert (summary["pass_at_k"]["rose"], summary["majority_at_k"]["rose"]) == (100, 100)
