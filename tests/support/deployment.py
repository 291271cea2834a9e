"""The service as users run it: real `rose serve` and `rose worker` processes on loopback."""

import os
import subprocess

import httpx2

from support.scenes import COMMAND
from support.servers import free_port, wait_until

ADMIN_KEY = "the-admin-key"


class Deployment:
    """Embedded, unless it is given a store and a Redis. Each process has a home of its own, as on many machines."""

    def __init__(self, folder, *flags, store_url=None, redis_url=None, **environment):
        self.folder, self.flags = folder, [str(flag) for flag in flags]
        self.distributed = redis_url is not None
        self.store_url = store_url or f"sqlite:///{folder}/server/store.sqlite"
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.workers, self._processes = [], []
        ours = ("ROSE_", "OPENAI_", "GEMINI_", "GOOGLE_")
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
        self.environment |= {"ROSE_STORE_URL": store_url or "", "ROSE_REDIS_URL": redis_url or ""}
        self.environment |= {"ROSE_ADMIN_KEY": ADMIN_KEY} | environment
        self.admin = self.client(ADMIN_KEY)

    def client(self, key=None):
        return httpx2.Client(base_url=self.url, headers={"Authorization": f"Bearer {key}"} if key else {}, timeout=120)

    def new_key(self, role, **fields):
        return self.admin.post("/v1/keys", json={"name": role, "role": role} | fields).raise_for_status().json()

    def new_client(self, role, **limits):
        return self.client(self.new_key(role, **limits)["secret"])

    def start_server(self):
        self.server = self._start("server", "serve", "--port", str(self.port))
        wait_until(self._answers)

    def start_worker(self, *flags):
        self.workers.append(self._start(f"worker-{len(self.workers)}", "worker", *map(str, flags)))
        return self.workers[-1]

    def living(self):
        return [worker for worker in self.workers if worker.poll() is None]

    def staff(self, count, *flags):
        for _ in range(count - len(self.living())):
            self.start_worker(*flags)
        for worker in self.living():
            wait_until(lambda worker=worker: "worker ready" in self.log_of(worker))

    def log_of(self, worker):
        return (self.folder / f"worker-{self.workers.index(worker)}.log").read_text()

    def _start(self, name, command, *flags):
        environment = self.environment | {"ROSE_HOME": str(self.folder / name)}
        with (self.folder / f"{name}.log").open("a") as log:
            process = subprocess.Popen(
                [*COMMAND, command, *self.flags, *flags], env=environment, stdout=log, stderr=log
            )
        self._processes.append(process)
        return process

    def _answers(self):
        assert self.server.poll() is None, self.logs()
        try:
            return self.admin.get("/healthz").is_success
        except httpx2.TransportError:
            return False

    def logs(self):
        return "".join(path.read_text() for path in sorted(self.folder.glob("*.log")))

    def finished(self, run_id, seconds=120):
        """The run, once it has ended."""
        return wait_until(lambda: (run := self.admin.get(f"/v1/runs/{run_id}").json()).get("summary") and run, seconds)

    def __enter__(self):
        try:
            self.start_server()
            if self.distributed:
                self.start_worker()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception):
        self.admin.close()
        for process in self._processes:
            process.kill()
            process.wait()
