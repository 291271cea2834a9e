"""The pages of runs and cases, in Chromium."""

import json
import re
import subprocess

from playwright.sync_api import expect

from support.browsing import fits_a_phone, sign_in
from support.model_server import Fault, ModelServer
from support.scenes import COMMAND, ENDLESS, counting, passing


def case(n, predicted, gold, question=None):
    asked = {"question_id": n, "db_id": "ferries", "question": question or f"What is number {n}?"}
    return asked | {"gold_sql": gold, "predicted_sql": predicted}


def start(client, cases, **body):
    return client.post("/v1/runs", json={"cases": cases} | body).raise_for_status().json()["id"]


def link(tab, name, **how):
    return tab.get_by_role("link", name=name, **how)


def test_a_run_that_the_judge_refused_leads_with_the_cause_and_is_retried(site, tab):
    with ModelServer(lambda call: Fault(401, {})) as model:
        body = {"model": "compatible/locked-out", "base_url": model.url}
        judge = site.admin.post("/v1/judges", json=body).json()["name"]
        own = site.client(sign_in(tab, site, "submitter")["secret"])
        cases = [case(0, "SELECT 1", "SELECT 1"), case(1, "SELECT nothing", "SELECT 1"), case(2, None, "SELECT 1")]
        run = site.finished(start(own, cases, judge=judge, name="locked out"))["id"]
        tab.reload()
        row = tab.locator("#runs tbody tr")
        expect(row).to_contain_text("The judge refused the API key.")
        expect(row.get_by_role("button", name="Retry")).to_be_visible()
        assert "0.00" not in row.inner_text() and fits_a_phone(tab)
        link(tab, "locked out").click()
        expect(tab.locator("main h2").first).to_have_text("Incomplete. The judge refused the API key.")
        text = tab.locator("main").inner_text()
        assert "0.00" not in text and "1 of 3 cases" in text and "key “submitter”" in text and fits_a_phone(tab)
        model.script = passing
        tab.get_by_role("button", name="Retry").click()
        expect(tab.locator(".figures .lead b")).to_have_text("33.33")
    with tab.expect_download() as saving:
        link(tab, "JSON").click()
    assert json.loads(saving.value.path().read_text())["signature"] == site.finished(run)["signature"]


def test_a_cancelled_run_shows_no_score(site, tab):
    own = site.client(sign_in(tab, site, "submitter")["secret"])
    tab.goto(f"{site.url}/runs/{start(own, [case(0, f'{ENDLESS} AS cancelled', 'SELECT 1')], timeout_seconds=4)}")
    tab.get_by_role("button", name="Cancel").click()
    expect(tab.get_by_role("alert")).to_contain_text("The run was cancelled.")
    expect(tab.get_by_role("button", name="Retry")).to_be_visible()
    expect(tab.locator(".figures")).to_have_count(0)


def test_a_submitter_on_a_hidden_dataset_is_told_what_its_file_lacks(site, tab):
    site.add_dataset("mostly-missing", [case(100 + n, None, f"SELECT {n}") for n in range(19)], hidden="true")
    sign_in(tab, site, "submitter")
    sent = [{"question_id": 100, "predicted_sql": "SELECT 0"}, {"question_id": 107, "predicted_sql": "SELECT nothing"}]
    upload = {"name": "few.json", "mimeType": "application/json", "buffer": json.dumps(sent).encode()}
    tab.get_by_label("Predictions").set_input_files(upload)
    tab.get_by_label("Dataset", exact=False).first.select_option("mostly-missing@1")
    tab.get_by_label("Judge").select_option("offline")
    tab.get_by_role("button", name="Score").click()
    expect(tab.locator("main h2").first).to_have_text("18 of 19 predictions give no result")
    expect(tab.locator("#flaws li")).to_have_text(
        [re.compile("17 missing"), re.compile(r"1 failing when run: id\s+107")]
    )
    assert tab.locator("#flaws").bounding_box()["y"] < tab.locator(".figures").bounding_box()["y"]
    assert "What is number" not in tab.content() and fits_a_phone(tab)
    link(tab, "Runs", exact=True).click()
    expect(tab.locator("#runs tbody tr")).to_contain_text("18 give no result")


def test_a_case_marks_and_pages_through_both_results(site, tab):
    ours = counting(61, "iif(i = 40, NULL, i * 7) AS amount, 'row ' || i AS name") + " ORDER BY i DESC"
    run = site.finished(start(site.admin, [case(0, ours, counting(60, "'row ' || i AS name, i * 7 AS amount"))]))
    sign_in(tab, site, "curator")
    tab.goto(f"{site.url}/runs/{run['id']}/cases/0")
    expect(tab.locator("#verdict")).to_contain_text(re.compile(r"fails this.*sure.*mistake: the prediction \w+", re.S))
    predicted, gold = tab.locator("#prediction-rows tbody tr"), tab.locator("#gold-rows tbody tr")
    expect(predicted.first).to_contain_text("only here")
    expect(tab.locator("#gold-rows mark")).to_have_count(0)
    link(tab, "Later rows").click()
    expect(tab.locator("#gold-rows mark")).to_have_text("280")
    link(tab, "Later rows").click()
    expect(gold.last).to_contain_text("row 60")
    link(tab, "Only rows that differ").click()
    expect(predicted).to_have_text([re.compile("row 61"), re.compile(r"NULL\s*gold: 280\s*row 40")])
    expect(gold).to_have_count(1)
    expect(gold.locator("td").first).to_have_css("border-top-style", "solid")
    assert fits_a_phone(tab)


def test_a_query_that_timed_out_is_run_again_only_when_asked(site, tab):
    run = site.finished(start(site.admin, [case(0, ENDLESS, counting(7))], timeout_seconds=0.2))
    sign_in(tab, site, "curator")
    tab.goto(f"{site.url}/runs/{run['id']}/cases/0")
    expect(tab.get_by_text("The first 5 of 7 rows")).to_be_visible()
    link(tab, "Show the whole results").click()
    expect(tab.locator("#gold-rows tbody tr")).to_have_count(7)


def test_next_and_back_keep_the_filter_and_the_place_after_a_ruling(site, tab):
    right, wrong = "SELECT name FROM port", "SELECT name FROM port WHERE name < 'A'"
    run = site.finished(start(site.admin, [case(n, wrong if n % 2 else right, right) for n in range(110)]))["id"]
    sign_in(tab, site, "curator")
    tab.goto(f"{site.url}/runs/{run}")
    link(tab, "Failed 55").click()
    link(tab, "Next").click()
    link(tab, "What is number 103?").click()
    place, title = tab.get_by_role("navigation", name="Cases"), tab.get_by_role("heading", level=1)
    expect(place).to_contain_text("52 of 55")
    link(tab, "Next").click()
    expect(title).to_have_text("What is number 105?")
    tab.get_by_role("button", name="Rule a pass").click()
    expect(place).to_contain_text("Not under this filter, which holds 54")
    assert [link(tab, name).get_attribute("href") for name in ("Previous", "Next")] == [
        f"/runs/{run}/cases/{n}?view=failed" for n in (103, 107)
    ]
    link(tab, "The run").click()
    expect(tab.locator("tr:target")).to_contain_text("What is number 107?")
    expect(tab.locator("tr:target")).to_be_in_viewport()
    expect(link(tab, "Failed 54")).to_have_attribute("aria-current", "true")
    tab.get_by_label("Search by id or words").fill("7 number ")
    tab.get_by_role("button", name="Filter").click()
    expect(tab.locator("#cases tbody tr")).to_have_count(1)
    link(tab, "What is number 7?").click()
    expect(place).to_contain_text("1 of 1")


def test_each_direction_of_disagreement_has_its_filter_and_a_ruling_keeps_the_order(site, tab):
    gold = "SELECT name, island FROM port"
    others = [
        case("swapped", "SELECT island, name FROM port", gold),
        case("twice", f"{gold} UNION ALL {gold}", gold, "How many ports?"),
    ]
    run = site.finished(start(site.admin, [*others, *(each | {"evidence": "Ordered."} for each in site.cases)]))["id"]
    sign_in(tab, site, "curator")
    tab.goto(f"{site.url}/runs/{run}")
    verdicts = tab.locator("#cases tbody td.fit .badge")
    for name, pair in (("ROSE passes, EX fails", ["pass", "fail"]), ("EX passes, ROSE fails", ["fail", "pass"])):
        count = int(link(tab, name).locator("b").inner_text())
        link(tab, name).click()
        expect(verdicts).to_have_text(pair * count)
    link(tab, re.compile("^All")).click()
    expect(tab.locator("#cases tbody tr").first).to_contain_text("unsure")
    tab.locator("#cases tbody tr a").first.click()
    following = link(tab, "Next").get_attribute("href")
    tab.get_by_role("button", name="Rule a fail").click()
    expect(tab.locator("#verdict")).to_contain_text("A ruling fails this.")
    expect(link(tab, "Next")).to_have_attribute("href", following)


def test_a_stale_ruling_is_refused_and_a_ruling_taken_back_keeps_the_place(site, tab):
    cases = [each | {"evidence": "Twice."} for each in site.cases] + [case("broken", "SELECT nothing", "SELECT 1")]
    run = site.finished(start(site.admin, cases))["id"]
    unsure = [each["position"] for each in site.admin.get(f"/v1/runs/{run}/results?view=unsure").json()["items"]]
    sign_in(tab, site, "curator")
    tab.goto(address := f"{site.url}/runs/{run}/cases/{unsure[0]}?view=unsure")
    expect(tab.locator(".path")).to_contain_text(re.compile(r"the prediction is \d+% likely to be right"))
    site.admin.put(f"/v1/runs/{run}/results/{unsure[0]}/ruling", json={"ruling": "pass", "note": "Theirs."})
    tab.get_by_label("Why").fill("Mine.")
    tab.get_by_role("button", name="Rule a fail").click()
    expect(tab.get_by_role("alert")).to_contain_text(re.compile("Nothing was saved.*ruled a pass.*Theirs"))
    expect(tab.get_by_label("Why")).to_have_value("Mine.")
    tab.get_by_role("button", name="Rule a fail").click()
    expect(tab.locator("#verdict")).to_contain_text(re.compile("A ruling fails this.*Mine", re.S))
    tab.goto(address)
    tab.get_by_role("button", name="Take the ruling back").click()
    expect(tab.get_by_role("navigation", name="Cases")).to_contain_text(f"1 of {len(unsure)}")
    assert len(unsure) > 1

    passed = site.admin.get(f"/v1/runs/{run}/results?view=passed").json()["items"][0]["position"]
    site.admin.put(f"/v1/runs/{run}/results/{passed}/ruling", json={"ruling": "fail"}).raise_for_status()
    tab.goto(f"{site.url}/runs/{run}/cases/{passed}")
    expect(tab.locator("#verdict p").first).to_have_text("A ruling fails this.")
    tab.goto(f"{site.url}/runs/{run}/cases/{len(cases) - 1}")
    expect(tab.get_by_text("This case takes no ruling")).to_be_visible()
    assert tab.goto(f"{site.url}/runs/{run}?view=wrongfilter").status == 422


def test_the_form_maps_columns_and_says_when_a_file_needs_no_dataset(site):
    site.add_dataset("preselected")
    visitor, files = (
        site.visitor("submitter"),
        {"file": ("own.csv", "question,gold_sql,Said\nOne?,SELECT 1,SELECT 1\n")},
    )
    fields = {"field": "predicted_sql=Said\r\n\r\n", "_form": "score", "_page": "/runs"}
    refused = site.send(visitor, "/runs", files, dataset="preselected@1", **fields).text
    assert "choose no dataset" in refused and "predicted_sql=Said" in refused
    files = {"file": ("own.csv", "db_id,question,gold_sql,Said\nferries,One?,SELECT 1,SELECT 1\n")}
    run = site.send(visitor, "/runs", files, dataset="", **fields).headers["location"].rpartition("/")[2]
    assert site.finished(run)["summary"]["passed"] == 1


def test_the_list_of_runs_is_filtered_and_leaves_out_copies(site, tab):
    predictions = [each["predicted_sql"] for each in site.cases]
    site.add_dataset("listed")
    for name in ("alpha", "beta"):
        site.add_run("listed", name, predictions)
    board = site.add_board("listed")
    site.add_dataset("listed", [site.cases[0] | {"gold_sql": "SELECT 'corrected'"}, *site.cases[1:]])
    site.admin.post(f"/v1/leaderboards/{board}/rescore", json={"dataset": "listed@2"}).raise_for_status()
    sign_in(tab, site, "curator")
    tab.get_by_label("Show the runs on").select_option("listed")
    tab.get_by_role("button", name="Filter").click()
    names = tab.locator("#runs tbody td:first-child a")
    expect(names).to_have_text(["beta", "alpha"])
    tab.get_by_label("Include re-scored copies (2)").check()
    tab.get_by_label("Search by name").fill("ALPHA ")
    tab.get_by_role("button", name="Filter").click()
    expect(names).to_have_text(["alpha", "alpha"])
    expect(tab.locator("#runs tbody tr").first).to_contain_text("re-scored")


def test_the_file_of_an_incomplete_run_names_itself_and_the_cause_and_is_searched(site, tab, tmp_path):
    path, databases = tmp_path / "run.html", site.cases_file.parent / "databases"
    (tmp_path / "ours.json").write_text(json.dumps([each["predicted_sql"] for each in site.cases]))
    with ModelServer(lambda call: Fault(401, {})) as model:
        flags = ["--databases", databases, "--judge", "compatible/any", "--base-url", model.url, "--html", path]
        # Its own process, since Playwright holds this thread's event loop.
        command = [*COMMAND, "score", tmp_path / "ours.json", "--dataset", site.cases_file, *flags]
        assert subprocess.run(command, check=False).returncode == 3
    tab.goto(path.as_uri())
    expect(tab.locator(".overview header")).to_contain_text(re.compile(r"ours\s*12 cases · cases.json · 20\d\d-"))
    expect(tab.locator("main h2").first).to_have_text("Incomplete. The judge refused the API key.")
    expect(tab.locator(".figures")).to_have_count(0)
    tab.get_by_label("Search the cases").fill("first vessel ")
    expect(tab.locator("#cases tbody tr:visible a")).to_have_text(["Which vessel was built first?"])
    assert fits_a_phone(tab)
