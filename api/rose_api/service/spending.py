"""Each key's spending cap, shared by every process through the store."""

import asyncio
import contextlib
import uuid
from collections import defaultdict
from collections.abc import Iterator
from contextvars import ContextVar
from datetime import timedelta

import sqlalchemy as sa

from rose.errors import StoreError
from rose.providers.exchange import Unanswered
from rose.store.store import Store, utc_now
from rose.store.tables import keys, reservations

# Runs of many keys share one connection to a provider, so the key travels with the task.
_payer: ContextVar[str] = ContextVar("payer")
_held: ContextVar[str] = ContextVar("held")
_POLL_SECONDS = 0.1
_UNRESERVED = "unreserved-"


@contextlib.contextmanager
def paid_by(key_id: str) -> Iterator[None]:
    token = _payer.set(key_id)
    try:
        yield
    finally:
        _payer.reset(token)


class KeyBudget:
    """Sets aside a call's worst case before it starts. What a dead process had set aside counts as spent."""

    def __init__(self, store: Store, lease_seconds: float) -> None:
        self._store = store
        self._lease = timedelta(seconds=lease_seconds)
        self._open: set[str] = set()
        self._unsettled: dict[str, tuple[str, float]] = {}
        self._turns: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def reserve(self, usd: float) -> None:
        key_id, reservation = _payer.get(), uuid.uuid4().hex
        # Reserving locks the key's row, which would queue every worker's calls for no purpose.
        if await asyncio.to_thread(self._is_uncapped, key_id):
            _held.set(_UNRESERVED + reservation)
            return
        async with self._turns[key_id]:
            try:
                while not await asyncio.to_thread(self._try_reserve, key_id, reservation, usd):  # noqa: ASYNC110
                    await asyncio.sleep(_POLL_SECONDS)
            except (asyncio.CancelledError, StoreError):
                self._unsettled[reservation] = key_id, 0.0  # it may have been written all the same
                raise
        self._open.add(reservation)
        _held.set(reservation)

    async def settle(self, reserved_usd: float, spent_usd: float) -> None:
        key_id, reservation = _payer.get(), _held.get()
        self._open.discard(reservation)
        self._unsettled[reservation] = key_id, spent_usd
        with contextlib.suppress(StoreError):  # raising would lose a reply that is paid for; `renew` tries again
            await asyncio.to_thread(self._settle, key_id, reservation, spent_usd)

    def renew(self) -> None:
        for reservation, (key_id, spent_usd) in self._unsettled.copy().items():
            self._settle(key_id, reservation, spent_usd)
        if held := list(self._open):
            with self._store.writing() as connection:
                renewal = reservations.update().where(reservations.c.id.in_(held))
                connection.execute(renewal.values(expires=utc_now() + self._lease))

    def _is_uncapped(self, key_id: str) -> bool:
        with self._store.reading() as connection:
            query = sa.select(keys.c.id).where(keys.c.id == key_id, keys.c.cap_usd.is_(None), ~keys.c.revoked)
            return connection.scalar(query) is not None

    def _try_reserve(self, key_id: str, reservation: str, usd: float) -> bool:
        mine = reservations.c.key_id == key_id
        with self._store.writing() as connection:
            key = connection.execute(keys.select().where(keys.c.id == key_id).with_for_update()).one()
            lapsing = reservations.delete().where(mine, reservations.c.expires < utc_now())
            if lapsed := sum(connection.scalars(lapsing.returning(reservations.c.usd))):
                _charge(connection, key_id, lapsed)
            held = connection.scalar(sa.select(sa.func.sum(reservations.c.usd)).where(mine)) or 0.0
            cap = 0.0 if key.revoked else key.cap_usd
            if cap is None or key.spent_usd + lapsed + held + usd <= cap:
                row = {"id": reservation, "key_id": key_id, "usd": usd, "expires": utc_now() + self._lease}
                connection.execute(reservations.insert().values(row))
                return True
        if held and key.spent_usd + lapsed + usd <= cap:
            return False  # calls in flight may turn out cheap
        why = "is revoked" if key.revoked else f"has a spending cap of ${cap:g}, which another call could pass"
        raise Unanswered("budget-spent", f"The key “{key.name}” {why}.")

    def _settle(self, key_id: str, reservation: str, spent_usd: float) -> None:
        if reservation.startswith(_UNRESERVED):
            if self._unsettled.pop(reservation, None) and spent_usd:  # taken first, or `renew` could charge it too
                try:
                    with self._store.writing() as connection:
                        _charge(connection, key_id, spent_usd)
                except StoreError:
                    self._unsettled[reservation] = key_id, spent_usd
                    raise
            return
        with self._store.writing() as connection:
            connection.execute(sa.select(keys.c.id).where(keys.c.id == key_id).with_for_update())
            if connection.execute(reservations.delete().where(reservations.c.id == reservation)).rowcount:
                _charge(connection, key_id, spent_usd)
        self._unsettled.pop(reservation, None)


def _charge(connection: sa.Connection, key_id: str, usd: float) -> None:
    connection.execute(keys.update().where(keys.c.id == key_id).values(spent_usd=keys.c.spent_usd + usd))
