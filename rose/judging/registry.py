"""Registered judges, which never change, and the record of which one is official."""

import re
from collections.abc import Mapping, Sequence, Set
from dataclasses import asdict, dataclass
from datetime import datetime
from itertools import count
from typing import Any, Literal

import sqlalchemy as sa
from sqlalchemy.exc import IntegrityError

from rose.errors import InputError
from rose.judging.cascade import CASCADES, newest_version
from rose.judging.model_judge import Judge, ModelJudge, Prompts
from rose.judging.offline import OfflineJudge
from rose.providers import model_forms
from rose.providers.endpoints import check_base_url
from rose.providers.exchange import Model
from rose.providers.models import parse_model
from rose.providers.prices import find_price
from rose.store.store import Store, utc_now
from rose.store.tables import judges, promotions, validations

AUTHORS_JUDGE = "ROSE-o3-2504"  # the judge in the ROSE paper, of which only recorded verdicts are held
_SNAPSHOT_DATE = re.compile(r"[-@]20(\d\d)-?(0[1-9]|1[0-2])-?\d\d$")


@dataclass(frozen=True, slots=True)
class Promotion:
    action: Literal["promote", "rollback"]
    judge: str
    previous: str
    details: dict[str, Any]  # the gates, and the reason if they were overridden
    created: datetime


class Registry:
    def __init__(self, store: Store) -> None:
        self._store = store

    def resolve(
        self, name: str | None, parameters: Mapping[str, Any] | None = None, house_rules: Sequence[str] = ()
    ) -> Judge:
        """The official judge, `offline`, a registered name or provider/MODEL."""
        name = name or self.official()
        if "/" in name:
            return ModelJudge(name, parse_model(name, parameters or {}), Prompts.bundled().with_rules(house_rules))
        if name == OfflineJudge.name:
            if house_rules:
                mend = "Name a model judge with --judge."
                raise InputError("the offline judge cannot read rules", source="--house-rule", mend=mend)
            return OfflineJudge()
        known = {judge.name: judge for judge in self.registered()}
        if name not in known:
            problem = "is held as recorded verdicts only, and cannot score" if name == AUTHORS_JUDGE else "is no judge"
            choices = ", ".join([OfflineJudge.name, *known, model_forms()])
            raise InputError(f"{name!r} {problem}", mend=f"Choose from {choices}.")
        if parameters or house_rules:
            flag = "--param" if parameters else "--house-rule"
            raise InputError(f"{name} is immutable", source=flag, mend="Add a revision with `rose judges add`.")
        if known[name].cascade not in CASCADES:
            raise InputError(f"{name} was made by a newer ROSE", mend="Upgrade ROSE to use it.")
        return known[name]

    def registered(self) -> list[ModelJudge]:
        with self._store.reading() as connection:
            rows = connection.execute(judges.select().order_by(judges.c.created, judges.c.name)).all()
        return list(map(_judge, rows))

    def add(
        self,
        model: Model,
        prompts: Prompts,
        *,
        cascade: int | None = None,
        month: str | None = None,
        base_url: str | None = None,
        price: tuple[float, float] | None = None,
    ) -> ModelJudge:
        """Registers a judge under the next free name. The same one keeps its name, and takes a new URL or price."""
        if base_url:
            check_base_url(base_url)
        if price:
            find_price(model, price)  # raises for a price that is not valid
        judge = ModelJudge("", model, prompts, cascade or newest_version())
        definition = {"model": asdict(model), "prompts": prompts.texts(), "cascade": judge.cascade}
        fingerprint, stem = judge.fingerprint, _stem(model, month)
        same = judges.c.fingerprint == fingerprint
        with self._store.writing() as connection:
            names = (stem if revision == 1 else f"{stem}-r{revision}" for revision in count(1))
            while (row := connection.execute(judges.select().where(same)).first()) is None:
                if (name := next(names)) != AUTHORS_JUDGE:
                    new = {"name": name, "fingerprint": fingerprint, "definition": definition, "created": utc_now()}
                    self._store.insert_new(connection, judges, [new])
            serving = judges.update().where(same).values(base_url=base_url or row.base_url, price=price or row.price)
            return _judge(connection.execute(serving.returning(judges)).one())

    def history(self) -> list[Promotion]:
        with self._store.reading() as connection:
            rows = connection.execute(promotions.select().order_by(promotions.c.id)).all()
        return [Promotion(row.action, row.judge, row.previous, row.details, row.created) for row in rows]

    def official(self) -> str:
        return _official_judges(self.history())[-1]

    def promote(self, name: str, replacing: str, details: dict[str, Any]) -> Promotion:
        """Records a decision that the gate has made against `replacing`."""
        history = self.history()
        if (official := _official_judges(history)[-1]) != replacing:
            raise InputError(f"{official} became official in the meantime", mend="Try again.")
        return self._append(history, Promotion("promote", name, replacing, details, utc_now()))

    def roll_back(self, details: dict[str, Any]) -> Promotion:
        history = self.history()
        *earlier, official = _official_judges(history)
        if not earlier:
            raise InputError("there is no promotion to roll back")
        return self._append(history, Promotion("rollback", earlier[-1], official, details, utc_now()))

    def _append(self, history: list[Promotion], promotion: Promotion) -> Promotion:
        try:
            with self._store.writing() as connection:
                # The id follows the history that was read, so of two simultaneous changes one fails.
                connection.execute(promotions.insert().values(id=len(history) + 1, **asdict(promotion)))
        except IntegrityError:
            raise InputError("the official judge changed in the meantime", mend="Try again.") from None
        return promotion

    def standing(self, judge: Judge, models: Set[str] = frozenset()) -> tuple[bool, list[str]]:
        """Whether the judge is validated, and a warning if `models`, which answered for it, were not those tested."""
        column = validations.c
        query = sa.select(column.models).where(column.fingerprint == judge.fingerprint, column.complete)
        with self._store.reading() as connection:
            lists = connection.scalars(query).all()
        tested = {model for each in lists for model in each}
        if not tested or models <= tested:
            return bool(lists), []
        # Providers reroute retired names, so a judge can change with no change of ours.
        return True, [
            f"{judge.name} was validated on replies from {', '.join(sorted(tested))}, but the provider answered "
            f"with {', '.join(sorted(models - tested))}. Its validation may no longer hold."
        ]


def _judge(row: Any) -> ModelJudge:
    model, prompts = Model(**row.definition["model"]), Prompts(**row.definition["prompts"])
    return ModelJudge(row.name, model, prompts, row.definition["cascade"], row.base_url, row.price and tuple(row.price))


def _stem(model: Model, month: str | None) -> str:
    """ROSE-<model>-<yymm>, with the snapshot's month if the model's name has one, or else this month."""
    name = model.name.rpartition("/")[2]
    if month and not re.fullmatch(r"[0-9]{2}(0[1-9]|1[0-2])", month):
        raise InputError(f"{month!r} is not a month", source="--month", mend="Write YYMM, such as 2504.")
    if dated := _SNAPSHOT_DATE.search(name):
        name, month = name[: dated.start()], month or dated[1] + dated[2]
    return f"ROSE-{re.sub(r'[^A-Za-z0-9.]+', '-', name).strip('-')[:150]}-{month or utc_now().strftime('%y%m')}"


def _official_judges(history: list[Promotion]) -> list[str]:
    """The judges that were promoted and not rolled back, oldest first. The last one is official."""
    line = [OfflineJudge.name]
    for promotion in history:
        line = [*line, promotion.judge] if promotion.action == "promote" else line[:-1]
    return line
