"""Renaming, removing, databases, keys and judges, in Chromium."""

import re
from pathlib import Path

import duckdb
from playwright.sync_api import expect

from rose.store.store import Store
from rose_api.pages.routes.judges import DOCUMENTED
from support.browsing import fits_a_phone, sign_in
from support.deployment import ADMIN_KEY, Deployment
from support.traces import tables_holding


def press(tab, name):
    tab.get_by_role("button", name=name, exact=True).click()


def manage(tab, address):
    tab.goto(address)
    tab.get_by_role("link", name="Rename or remove").first.click()


def rename(tab, name):
    tab.get_by_label("Name").fill(name)
    press(tab, "Rename")


def test_a_run_a_board_and_a_dataset_are_renamed_and_removed(site, tab):
    cases = [case | {"question": f"Doomed: {case['question']}"} for case in site.cases]
    site.add_dataset("doomed", cases)
    run, _ = (site.add_run("doomed", name, [case["gold_sql"] for case in cases]) for name in ("tpyo", "other"))
    board = site.add_board("doomed", "Doomed board")
    sign_in(tab, site, "admin")

    manage(tab, f"{site.url}/runs/{run}")
    rename(tab, "typo")
    expect(tab.get_by_role("heading", level=1)).to_contain_text("typo")
    manage(tab, tab.url)
    expect(tab.get_by_role("button", name="Remove")).to_have_count(0)
    assert fits_a_phone(tab)
    tab.get_by_role("link", name="Doomed board").click()
    manage(tab, tab.url)
    rename(tab, "Renamed board")
    expect(tab.get_by_role("heading", level=1)).to_contain_text("Renamed board")
    manage(tab, tab.url)
    expect(tab.get_by_role("listitem")).to_have_text(["1 edition"])
    tab.get_by_role("button", name="Remove this leaderboard").dblclick()
    expect(tab).to_have_url(f"{site.url}/leaderboards")
    assert site.admin.get(f"/v1/leaderboards/{board}").status_code == 404

    manage(tab, f"{site.url}/runs/{run}")
    expect(tab.get_by_role("listitem")).to_have_text(["12 cases with their results"])
    press(tab, "Remove this run for good")
    expect(tab).to_have_url(f"{site.url}/runs")

    manage(tab, f"{site.url}/datasets/doomed")
    rename(tab, "condemned")
    expect(tab.get_by_role("heading", level=1)).to_contain_text("condemned")
    assert "renamed to condemned" in tab.request.get(f"{site.url}/datasets/doomed/1").text()
    manage(tab, tab.url)
    expect(tab.get_by_role("listitem").nth(1)).to_have_text("1 run")
    press(tab, "Remove this dataset for good")
    expect(tab).to_have_url(f"{site.url}/datasets")
    with Store(site.store_url) as store:
        assert not tables_holding(store, "Doomed:")


def test_a_run_that_came_after_the_confirmation_page_is_not_removed_unseen(site):
    site.add_dataset("overtaken")
    admin = site.visitor("admin")
    assert 'name="runs" value="0"' in admin.get("/datasets/overtaken/manage").text
    site.add_run("overtaken", "late", [case["gold_sql"] for case in site.cases])
    refused = site.send(admin, "/datasets/overtaken/remove", runs=0, _form="remove", _page="/datasets/overtaken/manage")
    assert refused.status_code == 409 and "<li>1 run</li>" in refused.text and 'name="runs" value="1"' in refused.text


def test_a_database_is_uploaded_renamed_and_removed(site, tab, tmp_path):
    (tmp_path / "tides.csv").write_text("port,height,day\nnorth,3,03/04/2026\n")
    sign_in(tab, site, "admin")
    tab.get_by_role("link", name="Databases").click()
    tab.get_by_label("File").set_input_files(tmp_path / "tides.csv")
    press(tab, "Upload")
    expect(tab.get_by_role("status")).to_contain_text("tides")
    expect(tab.locator(".outline")).to_contain_text(re.compile("DuckDB.*1 table.*tides.*port.*height", re.S))
    expect(tab.locator(".outline .notice")).to_contain_text("dates are read as")
    assert fits_a_phone(tab)
    expect(tab.get_by_role("link", name="Rename or remove ferries")).to_have_count(0)
    expect(tab.get_by_role("main")).to_contain_text("cannot be renamed or removed here")
    tab.get_by_role("link", name="Rename or remove tides").click()
    rename(tab, "harbour")
    expect(tab.get_by_role("status")).to_contain_text("harbour")
    case = {
        "db_id": "harbour",
        "question": "How high?",
        "gold_sql": "SELECT 3",
        "predicted_sql": "SELECT height FROM tides",
    }
    assert site.admin.post("/v1/score", json=case).json()["ex"] == 1
    tab.get_by_role("link", name="Rename or remove harbour").click()
    press(tab, "Remove this database for good")
    expect(tab.locator("tbody tr")).to_have_count(1)


def test_a_double_click_makes_one_key_whose_secret_is_shown_once(site, tab):
    sign_in(tab, site, "admin")
    tab.get_by_role("link", name="Keys").click()
    tab.get_by_label("Name").fill("double clicked")
    tab.get_by_role("spinbutton", name="Spending cap").fill("5")
    # The first click has been answered, and the browser has dropped that answer.
    form = tab.locator("form", has=tab.get_by_role("button", name="Make the key"))
    form.evaluate(
        "f => fetch(f.action, {method: 'POST', body: new URLSearchParams(new FormData(f)), redirect: 'manual'})"
    )
    tab.get_by_role("button", name="Make the key").dblclick()
    secret = tab.locator(".secret").inner_text()
    client = site.client(secret)
    assert [key["name"] for key in site.admin.get("/v1/keys").json()["items"]].count("double clicked") == 1
    assert client.get("/v1/me").json().items() >= {"name": "double clicked", "role": "submitter", "cap_usd": 5}.items()
    assert fits_a_phone(tab)

    tab.reload()
    expect(tab.get_by_role("main")).to_contain_text("shown only once")
    with Store(site.store_url) as store:
        assert not tables_holding(store, secret[5:])
    assert secret[5:] not in tab.content() + tab.url + site.logs() + str(tab.context.cookies())

    own = tab.locator("section", has=tab.get_by_role("heading", name="double clicked"))
    own.get_by_text("Change limits").click()
    expect(own.get_by_label("Spending cap")).to_have_value("5.0")
    own.get_by_label("Spending cap").fill("")
    own.get_by_label("Requests a minute").fill("60")
    own.get_by_role("button", name="Save").click()
    expect(own).to_contain_text("with no cap · 60 requests a minute")
    own.get_by_text("Revoke", exact=True).click()
    own.get_by_role("button", name="Revoke this key").click()
    expect(own.get_by_role("heading")).to_contain_text("revoked")
    assert client.get("/v1/me").status_code == 401


def test_judges_has_figures_a_next_step_and_the_services_own_judge(tmp_path, tab):
    flags = "--judge", "compatible/local", "--base-url", "http://127.0.0.1:1/v1"
    with duckdb.connect(tmp_path / "shop.duckdb") as shop:
        shop.execute("CREATE TABLE item AS SELECT 1 AS id")
    with Deployment(tmp_path, *flags, ROSE_DB_SHOP=f"duckdb:///{tmp_path}/shop.duckdb") as service:
        tab.goto(f"{service.url}/judges")
        tab.get_by_label("Key").fill(ADMIN_KEY)
        press(tab, "Sign in")
        expect(tab.get_by_role("heading", level=2).first).to_have_text(
            re.compile("ROSE-local.* default +not validated")
        )
        expect(tab.get_by_role("row", name="240 answers")).to_contain_text("80.371.6 to 87.9")
        expect(tab.get_by_role("main")).to_contain_text("docs/accuracy.md")
        expect(tab.locator("#next")).to_contain_text(re.compile("rose validate .* --judge ROSE-local"))
        assert fits_a_phone(tab)

        cases = [
            {"question_id": n, "db_id": "x", "question": f"{n}?", "predicted_sql": "SELECT 1", "label": n % 2}
            for n in range(40)
        ]
        verdicts = [{"question_id": n, "score": n % 2 if n > 5 else 1} for n in range(40)]
        body = {"cases": cases, "verdicts": verdicts, "judge": "recorded", "name": "ours"}
        measured = service.admin.post("/v1/validations", json=body).raise_for_status().json()["measurement"]
        tab.reload()
        low, high = measured["intervals"]["kappa"]
        expect(tab.get_by_role("row", name="ours")).to_contain_text(f"{measured['kappa']:.2f}{low:.1f} to {high:.1f}")
        assert fits_a_phone(tab)

        tab.get_by_role("link", name="Databases").click()
        tab.get_by_text("Connect a database").click()
        tab.get_by_label("Database's name").fill("shop")
        tab.get_by_label("Variable").fill("ROSE_DB_SHOP")
        press(tab, "Connect")
        expect(tab.get_by_role("row", name="shop")).to_contain_text("On a server")


def test_the_figures_on_the_page_are_those_of_the_manual():
    manual = (Path(__file__).parents[2] / "docs/accuracy.md").read_text()
    unseen, *tuning = DOCUMENTED
    (row,) = re.findall(
        r"^\| All (\d+) \|.*\| \*\*([\d.]+)\*\* \(95%: ([\d.]+) to ([\d.]+)\) \|$", manual, re.MULTILINE
    )
    assert (unseen.cases.split()[0], unseen.kappa, *unseen.interval) == (row[0], *map(float, row[1:]))
    assert f"EX has κ {unseen.ex_kappa} on these cases" in manual
    table = manual.partition("## The offline judge on its tuning cases")[2].partition("\n## ")[0]
    rows = re.findall(r"^\| (.+?) \| (.+?) \| ([\d.]+) \| ([\d.]+) \|", table, re.MULTILINE)
    assert [tuple(map(str, each[:4])) for each in tuning] == rows
