import html
import json
import re
from urllib.parse import urljoin

import pytest
from playwright.sync_api import sync_playwright

from rose.example import write_example
from support.deployment import Deployment
from support.servers import program


class Site(Deployment):
    """The service with the bundled example's database."""

    def __init__(self, folder):
        self.cases_file, databases = write_example(folder / "example")
        self.cases = json.loads(self.cases_file.read_bytes())
        super().__init__(folder, "--databases", databases)

    def signed_in(self, secret):
        """A client that has only a cookie."""
        client = self.client()
        assert self.send(client, "/sign-in", key=secret).status_code == 303
        return client

    def visitor(self, role, **fields):
        return self.signed_in(self.new_key(role, **fields)["secret"])

    def token(self, client):
        return re.search(r'name="token" value="(\w+)"', client.get("/sign-in").text)[1]

    def send(self, client, path, files=None, **fields):
        return client.post(path, data={"token": self.token(client)} | fields, files=files)

    def walk(self, client, *starts):
        """Follows links from these pages, and gives one response for each kind of address."""
        waiting, seen = list(starts), {}
        while waiting:
            address = waiting.pop(0)
            kind = re.sub(r"=[^&]*|[0-9a-f]{32}|\d+", "", address.partition("#")[0])
            if kind not in seen or address in starts:
                response = client.get(address, follow_redirects=True)
                seen[kind] = True
                links = re.findall(r'href="([/?][^"]*)"', response.text.partition("<main")[2])
                waiting += [urljoin(address, html.unescape(link)) for link in links]
                yield address, response

    def add_dataset(self, name, cases=None, **fields):
        files = {"file": ("dev.json", json.dumps(cases or self.cases))}
        self.admin.post("/v1/datasets", data={"name": name} | fields, files=files).raise_for_status()

    def add_run(self, dataset, name, predictions, client=None):
        body = {"dataset": dataset, "name": name, "predictions": predictions}
        return self.finished((client or self.admin).post("/v1/runs", json=body).raise_for_status().json()["id"])["id"]

    def add_board(self, dataset, name="Board"):
        body = {"name": name, "dataset": dataset}
        return self.admin.post("/v1/leaderboards", json=body).raise_for_status().json()["id"]


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("site")) as site:
        yield site


@pytest.fixture(scope="module")
def browser():
    """For one module only: while Playwright is open, its event loop stops others from running in this thread."""
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


@pytest.fixture
def tab(browser):
    """Fails its test on any console error, which a broken security policy or a missing icon would also give."""
    errors = []
    with browser.new_context() as context:
        tab = context.new_page()
        tab.on("console", lambda said: said.type == "error" and not _is_refusal(said) and errors.append(said.text))
        tab.on("pageerror", lambda error: errors.append(str(error)))
        yield tab
    assert errors == []


def _is_refusal(message):
    """Chromium logs every page that comes with a 4xx status, as a refused form does."""
    return re.search(r"status of (401|403|409|413|422|429)", message.text)
