"""Who plays each part of a conversation, and the way to each one's model."""

from contextlib import AsyncExitStack
from dataclasses import dataclass, replace

from rose.digests import digest
from rose.errors import InputError
from rose.judging.cascade import Asker
from rose.judging.model_judge import Judge, ModelJudge
from rose.judging.offline import OfflineJudge
from rose.providers import model_forms, provider_names
from rose.providers.exchange import Model
from rose.runs.options import RunOptions
from rose.runs.reply_sources import HoldingAsker, ModelAccess
from rose.runs.run import Run
from rose.runs.runner import Runner


@dataclass(frozen=True)
class Player:
    name: str
    model: Model
    access: ModelAccess
    holding: HoldingAsker

    def asker(self, db_id: str) -> Asker:
        return replace(self.holding, db_id=db_id)


class Cast:
    """The judge, and the models that play the user and perhaps the system. They share the flags of a model."""

    def __init__(self, runner: Runner, options: RunOptions, system: object, user: str | None, *, asks: bool) -> None:
        self._runner, self._options = runner, options
        plain = replace(options, base_url=None, parameters={}, batch_in=None, batch_out=None)
        judge = runner.judge_for(plain)
        names = {"user": user or judge.name} if asks else {}
        if isinstance(system, str) and system.partition("/")[0] in provider_names() and ".py:" not in system:
            names["system"] = system
        if names.get("user") == OfflineJudge.name:
            mend = f"Name one with --user {model_forms()}, or give --no-ask."
            raise InputError("the simulated user needs a model", mend=mend)
        if "system" in names and options.limits.no_values:
            raise InputError("keeps from a model the rows that a system may read", source="--no-values")
        self.judge: Judge = runner.judge_for(options if isinstance(judge, ModelJudge) or not names else plain)
        named = {part: runner.judge_for(replace(options, judge=name, house_rules=())) for part, name in names.items()}
        self._parts = {part: each for part, each in named.items() if isinstance(each, ModelJudge)}
        models = {digest(each.model) for each in (self.judge, *named.values()) if isinstance(each, ModelJudge)}
        if options.batch and len(models) > 1:
            mend = "Give the judge, the user and the system the same one, or call them live."
            raise InputError("a batch file can hold the requests of only one model", mend=mend)

    async def players(self, run: Run, exits: AsyncExitStack) -> dict[str, Player]:
        """Refuses a model that has no key. In a batch all parts share one access, and so one file."""
        shared, players = run.model, {}
        await exits.enter_async_context(run.asker())
        for part, each in self._parts.items():
            is_shared = shared and self._options.batch and not self._options.dry_run
            shared = access = shared if shared and is_shared else self._runner.access(each, self._options)
            asker = await exits.enter_async_context(access.asker(run.usage))
            holding = HoldingAsker(asker, None if self._options.dry_run else run.holder)
            players[part] = Player(each.name, each.model, access, holding)
        return players
