"""Logs, as one JSON object a line on standard error, and metrics for Prometheus."""

import json
import logging
from collections.abc import Iterable
from contextvars import ContextVar
from datetime import UTC, datetime

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from rose.providers.usage import Usage
from rose.runs.result import Result

request_id: ContextVar[str] = ContextVar("request_id", default="")
_BUILT_IN = {*vars(logging.makeLogRecord({})), "message", "color_message"}


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
        }
        if request_id.get():
            line["request_id"] = request_id.get()
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return json.dumps(
            line | {key: value for key, value in vars(record).items() if key not in _BUILT_IN}, default=str
        )


def start_logging() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonLines())
    # Libraries stay at warnings: at lower levels they log addresses and headers.
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("rose").setLevel(logging.INFO)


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
