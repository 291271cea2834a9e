"""What this process has done, for Prometheus."""

from collections.abc import Iterable

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from rose.providers.usage import Usage
from rose.runs.result import Result


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        labels = ["method", "route", "status"]
        self.requests = Histogram("rose_request_seconds", "HTTP requests", labels, registry=registry)
        self.active_runs = Gauge("rose_active_runs", "Runs queued or running, in the whole service", registry=registry)
        self.waiting_cases = Gauge(
            "rose_waiting_cases", "Cases with no result, in the whole service", registry=registry
        )
        self._cases = Counter("rose_cases", "Cases finished", ["status"], registry=registry)
        self._calls = Counter("rose_model_calls", "Model replies paid for", registry=registry)
        self._cost = Counter("rose_cost_usd", "Estimated spending", registry=registry)

    def count(self, results: Iterable[Result], usage: Usage) -> None:
        for result in results:
            self._cases.labels(result.status).inc()
        self._calls.inc(usage.calls)
        self._cost.inc(usage.cost_usd or 0)
