"""The calls made about one question."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass, field
from importlib.resources import files
from typing import ParamSpec, TypeVar

from rose.audit.exploring.replies import EXAMINATION_SCHEMA, READINGS_SCHEMA, Move, Ruling, read_move, read_ruling
from rose.judging.cascade import Asker
from rose.judging.verdict import Step
from rose.providers.requests import Model, Request

P = ParamSpec("P")
T = TypeVar("T")

INSTRUCTIONS = {
    stage: (files("rose.audit") / "exploring" / "prompts" / f"{stage}.txt").read_text("utf-8").strip()
    for stage in ("readings", "examination")
}


@dataclass(frozen=True)
class Interview:
    model: Model
    asker: Asker
    threads: Executor
    steps: list[Step] = field(default_factory=list)

    async def work(self, blocking: Callable[P, T], *arguments: P.args, **options: P.kwargs) -> T:
        return await asyncio.wrap_future(self.threads.submit(blocking, *arguments, **options))

    async def move(self, record: str) -> Move:
        request = Request(self.model, "readings", INSTRUCTIONS["readings"], record, READINGS_SCHEMA)
        move, reply = await self.asker.ask(request, read_move)
        self.steps.append(Step(request.stage, move.action, move.notes, reply.model, request.key))
        return move

    async def ruling(self, record: str) -> Ruling:
        request = Request(self.model, "examination", INSTRUCTIONS["examination"], record, EXAMINATION_SCHEMA)
        ruling, reply = await self.asker.ask(request, read_ruling)
        self.steps.append(Step(request.stage, ruling.kind.value, ruling.reason, reply.model, request.key))
        return ruling
