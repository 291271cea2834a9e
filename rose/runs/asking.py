"""Where a run's model replies come from: a live provider, batch files, or nowhere in a dry run."""

from collections.abc import Iterable

from rose.judging.judge import ModelJudge
from rose.providers.batch import BatchSource
from rose.providers.budget import SpendingCap
from rose.providers.caller import Caller
from rose.providers.live import LiveSource
from rose.providers.prices import find_price
from rose.providers.usage import Usage
from rose.runs.estimate import Estimator
from rose.runs.settings import Settings
from rose.store.replies import StoredReplies
from rose.store.store import Store


class Asking:
    def __init__(self, judge: ModelJudge, settings: Settings, store: Store) -> None:
        self._judge, self._settings = judge, settings
        self._replies = StoredReplies(store)
        self._price = find_price(judge.model, settings.price or judge.price)
        self._batch = BatchSource(settings.batch_in, self._price) if settings.batch else None
        self._live: LiveSource | None = None
        self._caller: Caller | None = None
        self.estimator = Estimator(self._replies, self._price, batch=settings.batch) if settings.dry_run else None
        self.exported = 0

    def asker(self) -> Caller | Estimator:
        """Made on first need, so that a finished run can be shown again with no key."""
        if self.estimator:
            return self.estimator
        if self._caller is None:
            self._caller = Caller(self._replies, self._batch or self._connect())
        return self._caller

    def _connect(self) -> LiveSource:
        settings = self._settings
        self._live = LiveSource(
            self._judge.model,
            base_url=settings.base_url or self._judge.base_url,
            concurrency=settings.concurrency,
            price=self._price,
            budget=None if settings.max_cost is None else SpendingCap(settings.max_cost),
        )
        return self._live

    @property
    def usage(self) -> Usage:
        return self._caller.usage if self._caller else Usage()

    def export(self, answered: Iterable[str]) -> None:
        """Writes the waiting requests. Replies to the `answered` ones may be given again, and are no strays."""
        if not self._batch or self.estimator:
            return
        for key in answered:
            self._batch.skip(key)
        if self._settings.batch_out:
            self.exported = self._batch.write(self._settings.batch_out)

    def warnings(self) -> list[str]:
        if self._live and self._live.stopped:
            return [f"The run stopped early: {self._live.stopped}"]
        return self._batch.warnings() if self._batch and not self.estimator else []

    async def close(self) -> None:
        if self._caller:
            await self._caller.aclose()
