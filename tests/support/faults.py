"""What the durability tests share: a model whose calls can be held in flight, and views of a deployment."""

import threading
import zlib
from collections import Counter

import sqlalchemy as sa

from support.model_server import ModelServer
from support.scenes import failing, passing, record
from support.servers import wait_until


def steady(call):
    """Mixed verdicts, and always the same for the same request."""
    return (passing if zlib.crc32(call.content.encode()) % 4 else failing)(call)


class HeldModel(ModelServer):
    """Holds calls until it is told to go on, so that a fault meets a known set of calls in flight."""

    def __init__(self):
        super().__init__(self._answer)
        self._going = threading.Event()
        self.reset()

    def reset(self, answer=steady, hold_after=None):
        self.go_on()
        self.calls.clear()
        self.answer, self.held, self._hold_after = answer, [], hold_after
        if hold_after is not None:
            self._going = threading.Event()

    def go_on(self):
        self._going.set()

    def wait_for_held(self, calls):
        wait_until(lambda: len(self.held) >= calls)

    def _answer(self, call):
        going = self._going
        if not going.is_set() and len(self.calls) > self._hold_after:
            self.held.append(request_of(call))
            going.wait()
        return self.answer(call)

    def paid(self):
        return Counter(map(request_of, self.calls))

    def __exit__(self, *exception):
        self.go_on()
        super().__exit__(*exception)


def request_of(call):
    return call.stage, call.content


def garden_cases(count, topic):
    """Each needs one call, since the results match."""
    sql = "SELECT name FROM plant"
    return [record(sql, f"{sql} ORDER BY id", f"Which plants, {topic} {number}?", number) for number in range(count)]


def submit(client, cases):
    response = client.post("/v1/runs", json={"cases": cases})
    assert response.status_code == 202, response.text
    return response.json()["id"]


def results_of(deployment, run_id):
    found, url = [], f"/v1/runs/{run_id}/results"
    while page := deployment.admin.get(url, params={"offset": len(found), "limit": 500}).json()["items"]:
        found += page
    return found


def query(store_url, sql):
    engine = sa.create_engine(store_url.replace("postgresql:", "postgresql+psycopg:"), poolclass=sa.NullPool)
    with engine.begin() as connection:
        result = connection.execute(sa.text(sql))
        return result.scalar() if result.returns_rows else None
