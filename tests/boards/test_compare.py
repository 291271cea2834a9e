from xml.etree import ElementTree

import pytest

from support.scenes import record

NAMES = "SELECT name FROM plant"
HOSTILE = "<script>x</script> | [a](b) @all \x01 ```"


@pytest.fixture
def saved(cli, garden):
    def save(name, marks, *flags):
        cases = [
            record(NAMES if mark == "1" else "SELECT 1", NAMES, f"{HOSTILE} {n}", n) for n, mark in enumerate(marks)
        ]
        (garden.folder / name).write_text(cli("score", *garden.arguments(cases), "--json", *flags).out)
        return garden.folder / name

    return save


@pytest.mark.parametrize(("limit", "code"), [([], 0), (["--max-regressions", 2], 0), (["--max-regressions", 1], 1)])
def test_regressions_set_the_exit_code(cli, saved, limit, code):
    run = cli("compare", saved("new.json", "00110"), "--baseline", saved("old.json", "11010"), "--json", *limit)
    changed = [[change["question_id"] for change in run.json[kind]] for kind in ("broken", "fixed")]
    assert (run.code, changed, run.json["difference"], run.json["within_noise"]) == (code, [[0, 1], [2]], -20, True)


def test_different_signatures_are_refused(cli, saved):
    run = cli("compare", saved("new.json", "1", "--timeout", 5), "--baseline", saved("old.json", "1"))
    assert (run.code, "timeout (5 against 30)" in run.err) == (2, True)


def test_another_file_is_refused(cli, garden, saved):
    run = cli("compare", saved("new.json", "1"), "--baseline", garden.folder / "cases.json")
    assert (run.code, "cases.json: this is not the report" in run.err) == (2, True)


def test_an_unscored_case_is_no_regression_and_no_pass(cli, saved):
    new = saved("new.json", "11")
    new.write_text(new.read_text().replace('"score": 1', '"score": null', 1))
    run = cli("compare", new, "--baseline", saved("old.json", "11"), "--max-regressions", 0)
    assert (run.code, "could not be compared" in run.out, "Passed" in run.out) == (3, True, False)


def test_junit_and_markdown_keep_text_as_text(cli, garden, saved):
    xml, summary = garden.folder / "out.xml", garden.folder / "out.md"
    outputs = "--junit", xml, "--markdown", summary

    def check(*counts):
        suite = ElementTree.parse(xml).find("testsuite")
        assert tuple(int(suite.get(name)) for name in ("tests", "failures", "skipped")) == counts
        assert "<script>" in suite.find("testcase").get("name")
        assert not any(markup in summary.read_text() for markup in ("<script>", "[a](b)", "@all", "\x01", "> | "))

    new = saved("new.json", "00110", *outputs)
    check(5, 3, 0)
    cli("compare", new, "--baseline", saved("old.json", "11010"), *outputs)
    check(5, 2, 1)
    assert "2 newly broken, 1 newly fixed" in summary.read_text()


def test_a_changed_dataset_is_compared_on_what_is_unchanged(cli, saved):
    files = saved("new.json", "1001"), "--baseline", saved("old.json", "110")
    refused = cli("compare", *files)
    assert (refused.code, "--common" in refused.err) == (2, True)
    run = cli("compare", *files, "--common", "--max-regressions", 0, "--json")
    assert (run.code, run.json["left_out"], [change["question_id"] for change in run.json["broken"]]) == (1, 1, [1])
    assert (run.json["rose"], run.json["baseline_rose"]) == (33.33, 66.67)
    assert cli("compare", saved("slow.json", "11", "--timeout", 5), *files[1:], "--common").code == 2


def test_unscored_cases_can_be_allowed(cli, saved):
    new = saved("new.json", "11")
    new.write_text(new.read_text().replace('"score": 1', '"score": null', 1))
    run = cli("compare", new, "--baseline", saved("old.json", "11"), "--max-regressions", 0, "--allow-unscored", 1)
    assert (run.code, "Passed" in run.out) == (0, True)
