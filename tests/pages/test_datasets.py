"""Adding, hiding and downloading datasets, in Chromium."""

import json

from playwright.sync_api import expect

from support.browsing import fits_a_phone, sign_in


def choose_file(tab, records):
    file = {"name": "dev.json", "mimeType": "application/json", "buffer": json.dumps(records).encode()}
    tab.get_by_label("Questions").set_input_files(file)


def test_a_mistyped_name_never_publishes_the_golds(site, tab):
    submitter = site.new_client("submitter")
    sign_in(tab, site, "curator")
    tab.goto(f"{site.url}/datasets")
    sees, add = tab.get_by_label("Submitters see"), tab.get_by_role("button", name="Add")
    for choice in ("Everything", "Only aggregates"):
        choose_file(tab, site.cases)
        tab.get_by_label("Name", exact=True).fill("secret set")
        sees.select_option(label=choice)
        add.click()
        expect(tab.locator("form[aria-busy]")).to_have_count(0)
        expect(tab.get_by_role("alert")).to_contain_text("letters, digits")
        expect(sees.locator("option:checked")).to_have_text(choice)
    choose_file(tab, site.cases)
    tab.get_by_label("Name", exact=True).fill("secret-set")
    add.click()
    expect(tab.get_by_role("heading", level=1)).to_have_text("secret-set hidden")
    assert submitter.get("/v1/datasets/secret-set/1/cases").status_code == 403
    assert fits_a_phone(tab)

    sees.select_option(label="Everything")
    tab.get_by_role("button", name="Save").click()
    expect(tab.get_by_role("heading", level=1)).to_have_text("secret-set")
    assert submitter.get("/v1/datasets/secret-set/1/cases").is_success


def test_a_spider_dataset_shows_its_changes_and_downloads_as_it_came(site, tab):
    first = [{"db_id": c["db_id"], "query": c["gold_sql"], "question": c["question"]} for c in site.cases[:5]]
    site.add_dataset("spiderlike", first)
    sign_in(tab, site, "curator")
    tab.goto(f"{site.url}/datasets/spiderlike")
    for _ in range(2):
        choose_file(tab, second := first[:2] + first[3:])
        tab.get_by_role("button", name="Add").click()
        expect(tab.get_by_text("Since version 1")).to_contain_text("4 unchanged, 1 dropped")
    expect(tab.get_by_role("status")).to_contain_text("no version was added")
    with tab.expect_download() as download:
        tab.get_by_role("link", name="Download").first.click()
    assert json.loads(download.value.path().read_text()) == second
    assert "query" in site.admin.get("/v1/datasets/spiderlike/2/export").json()[0]
    tab.get_by_role("link", name="1 dropped").click()
    expect(tab.get_by_role("article")).to_contain_text(first[2]["question"])
    site.add_dataset("spiderlike", [first[0] | {"evidence": "A hint.", "query": "SELECT 1"}, *second[1:]])
    tab.goto(f"{site.url}/datasets/spiderlike")
    expect(tab.get_by_text("Since version 2")).to_contain_text("1 reworded (1 with the gold changed too)")
    tab.get_by_role("link", name="1 reworded").click()
    expect(tab.get_by_role("article")).to_contain_text("gold changed")
    assert fits_a_phone(tab)


def test_no_upload_shows_golds_without_a_clear_choice(site):
    curator, submitter = site.visitor("curator"), site.visitor("submitter")
    for cases, fields, status in (
        (site.cases, {}, 303),
        (site.cases[1:], {}, 303),
        (site.cases, {"hidden": "false"}, 422),
    ):
        files = {"file": ("dev.json", json.dumps(cases))}
        assert site.send(curator, "/datasets", files, name="unclear", **fields).status_code == status
        assert site.new_client("submitter").get("/v1/datasets/unclear/1/cases").status_code == 403
    text = submitter.get("/datasets/unclear").text
    assert "Version 2" in text and "dropped" not in text and "Download" not in text
    assert submitter.get("/datasets/unclear/2/changes").status_code == 403
    assert site.send(submitter, "/datasets/unclear/hiding", hidden="false").status_code == 403
