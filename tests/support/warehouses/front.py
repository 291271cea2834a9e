"""An HTTP server on loopback that stands in front of an engine, and notes what a driver sends."""

import gzip
import http.client
import json
import os
import re
import subprocess
import threading
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from support.servers import wait_until

TOOLS = Path(os.environ.get("ROSE_TEST_TOOLS", ".venv/extended")).resolve()  # where .ci/extended installs them
ENDLESS = "plant p23"  # in the query with which the conformance tests pass the deadline
TROUBLE = "'trouble'"  # in a query that is to get a server's `trouble` for its answer
# The emulators hand these to DuckDB, which runs them. The engines that they stand for have no such syntax.
DUCKDB_ONLY = re.compile(r"RETURNING|read_text|FROM '")


def statements(script):
    return [each for each in map(str.strip, script.split(";")) if each]


def keyless(script):
    """For an engine that has no keys."""
    return script.replace(" PRIMARY KEY", "").replace(
        ",\n                   FOREIGN KEY (bed_id) REFERENCES bed(id)", ""
    )


@dataclass
class Request:
    method: str
    target: str
    headers: dict
    body: bytes

    @property
    def path(self):
        return urlsplit(self.target).path

    @property
    def parameters(self):
        return dict(parse_qsl(urlsplit(self.target).query))

    @property
    def json(self):
        return json.loads(self.body or "{}")


class Front(ThreadingHTTPServer):
    """A reply is a status, a body that is bytes or JSON, and perhaps headers."""

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.socket = tls.wrap_socket(self.socket, server_side=True) if tls else self.socket
        self.port, self.requests = self.server_address[1], []
        self.trouble = None  # a test's reply to a query that asks for it

    def answer(self, request):
        return 502, b""

    def handle_error(self, request, address):
        """A driver that passes its deadline hangs up."""

    def sql_in(self, request):
        return request.body.decode(errors="replace")

    @property
    def sent(self):
        """The statements so far."""
        return [sql for sql in map(self.sql_in, self.requests) if sql]

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def _reply(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = gzip.decompress(body) if self.headers.get("Content-Encoding") == "gzip" else body
        request = Request(self.command, self.path, {key.lower(): value for key, value in self.headers.items()}, body)
        self.server.requests.append(request)
        troubled = self.server.trouble and TROUBLE in self.server.sql_in(request)
        status, body, *headers = self.server.trouble if troubled else self.server.answer(request)
        self.send_response(status)
        if not isinstance(body, bytes):
            body, headers = json.dumps(body).encode(), [*headers, {"Content-Type": "application/json"}]
        for each in (*headers, {"Content-Length": len(body)}):
            for name, value in each.items():
                self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = do_HEAD = do_CONNECT = _reply

    def log_message(self, *arguments):
        pass


def forward(request, port):
    """Passes a request on to a server on loopback, and returns its status and JSON."""
    dropped = ("content-length", "content-encoding", "accept-encoding")
    with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        headers = {name: value for name, value in request.headers.items() if name not in dropped}
        connection.request(request.method, request.target, request.body, headers)
        reply = connection.getresponse()
        body = reply.read()
    return reply.status, json.loads(body) if body.startswith(b"{") else body


@contextmanager
def running(command, port, folder, ready=lambda reply: True, path="/"):
    """Starts a program, and waits until it answers on the port."""

    def answers():
        assert process.poll() is None, (folder / "log").read_text()[-3000:]
        with suppress(OSError):
            return ready(forward(Request("GET", path, {}, b""), port))

    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log)
    try:
        wait_until(answers, 280)
        yield
    finally:
        process.kill()
        process.wait()
