"""One task, from the user's first request to the end of the conversation."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

from rose.analysis.side import Side
from rose.asking.answers import question_for
from rose.cases import Case, Context
from rose.conversations.cases import cases_of
from rose.conversations.episode import Attempt, Clarification, Episode, Event, Lookup, UserRequest, outcome
from rose.errors import RoseError
from rose.execution.database import Database, DatabaseUnavailable
from rose.interacting.lookups import Lookups
from rose.interacting.protocol import MOST_ACTIONS, MOST_TURNS, Action, Protocol
from rose.interacting.systems import SystemFailure, Turn
from rose.interacting.tasks import Task
from rose.interacting.user import TRIES, SimulatedUser
from rose.phrases import encodable, flat, shorten
from rose.providers.exchange import Unanswered
from rose.runs.result import Result
from rose.runs.run import Run
from rose.sql.query import Query
from rose.sql.replies import portable_sql

Act = Callable[[Turn], Awaitable[list[Action]]]
_FIXED_SUBMISSIONS = 2
_IDLE_TURNS = 3  # in a row, in which nothing could be carried out
_GIVEN = (Action("schema"), Action("knowledge_names"))  # before the fixed protocol's first turn


class _Ended(RoseError):
    def __init__(self, ending: str, unfinished: str | None = None) -> None:
        super().__init__(ending)
        self.unfinished = unfinished


class Conversation:
    def __init__(
        self, task: Task, protocol: Protocol, run: Run, database: Database, user: SimulatedUser | None
    ) -> None:
        self._task, self._protocol, self._run, self._database, self._user = task, protocol, run, database, user
        self._opening = replace(task.opening, mode=protocol.mode, now=task.opening.now or run.plan.now)
        self._lookups = Lookups(task, database, self._tried)
        self._phase, self._budget = 1, protocol.budget(task.open_points)
        self._state = task.opening.setup_sql  # with the accepted write, once there is one
        self._events: list[Event] = []
        self._history: list[dict[str, str]] = []
        self._dialogue: list[tuple[str, str]] = []
        self.judged: list[tuple[Case, Result]] = []  # one for each attempt

    @property
    def _request(self) -> UserRequest:
        return self._opening.requests[self._phase - 1]

    async def hold(self, act: Act) -> Episode:
        """Every step depends only on those before it, so holding it again replays it from the stored replies."""
        unfinished = None
        try:
            await self._take_turns(act)
            ending = f"The system reached the limit of {MOST_TURNS} turns."
        except _Ended as end:
            ending, unfinished = str(end), end.unfinished
        except SystemFailure as failure:
            ending = f"The system failed: {shorten(encodable(flat(str(failure))), 500).removesuffix('.')}."
        except (Unanswered, DatabaseUnavailable) as error:
            ending, unfinished = str(error), error.status
        episode = replace(self._opening, events=(*self._events,), ending=ending, unfinished=unfinished)
        return replace(episode, recorded_reward=outcome(episode, [each.official for each in episode.attempts]).reward)

    async def _take_turns(self, act: Act) -> None:
        if self._protocol.is_fixed:
            await self._carry_out(list(_GIVEN[: 1 + bool(self._task.knowledge.entries)]))
        idle = 0
        for _ in range(MOST_TURNS):
            if not (actions := await act(self._turn())):
                raise _Ended("The system gave up.")
            idle = 0 if await self._carry_out(actions[:MOST_ACTIONS]) else idle + 1
            if idle == _IDLE_TURNS:
                raise _Ended("The system kept to actions that it could not take.")

    def _turn(self) -> Turn:
        """Built from the vague request alone, so that nothing which only the user knows can get in."""
        tried = sum(isinstance(each, Attempt) and each.phase == self._phase for each in self._events)
        more: dict[str, Any] = {
            "mode": self._protocol.mode,
            "dialect": self._database.dialect.name,
            "requests": [each.question for each in self._opening.requests[: self._phase]],
            "history": list(self._history),
            "actions": self._protocol.costs,
            "budget": self._budget,
            "submissions": _FIXED_SUBMISSIONS - tried if self._protocol.is_fixed else None,
        }
        return question_for(self._case(), self._run.plan.now) | more

    def _case(self) -> Case:
        about, request = self._opening, self._request
        return Case(
            question_id=about.id,
            db_id=about.db_id,
            question=request.question,
            evidence=request.hint,
            context=Context((*self._dialogue,), about.documents, self._state),
            writes=request.writes,
            now=about.now,
        )

    def _tried(self, sql: str) -> Side:
        """A write runs on a copy of its own, and a query shows its rows even where the request is for a write."""
        query, case = Query(sql, self._database.dialect), self._case()
        return self._run.side(sql, replace(case, writes=case.writes and bool(query.tokens and query.refusal)))

    async def _carry_out(self, actions: list[Action]) -> bool:
        """Says whether any could be. Those before a submission are done together, which saves a batch its rounds."""
        last = next((at for at, action in enumerate(actions) if action.name == "submit"), len(actions))
        refusals = list(map(self._charge, actions[:last]))
        steps = (self._step(action, refusal) for action, refusal in zip(actions, refusals, strict=False))
        # Every step gets to its request, even if another's has to wait.
        for event in await asyncio.gather(*steps, return_exceptions=True):
            if isinstance(event, BaseException):
                raise event
            self._note(event)
        if last < len(actions):
            await self._submit(actions[last].text)
        return last < len(actions) or None in refusals

    def _charge(self, action: Action) -> str | None:
        """Takes the action's cost, or says why it cannot be taken."""
        costs = self._protocol.costs
        if action.name not in costs:
            return f"Not done. The actions are {', '.join(costs)}."
        if action.name == "ask" and not action.text.strip():
            return "Not done, since the question is empty."
        if costs[action.name] > self._budget:
            return "Not done, since the budget does not cover it. You can still submit."
        self._budget -= costs[action.name]
        return None

    async def _step(self, action: Action, refusal: str | None) -> Clarification | Lookup:
        if refusal or action.name != "ask":
            return Lookup(self._phase, *action, refusal or await self._run.in_thread(self._lookups.observe, action))
        assert self._user
        earlier = [event for event in self._events if isinstance(event, Clarification)]
        return await self._user.answer(self._phase, action.text, earlier)

    def _note(self, event: Clarification | Lookup) -> None:
        self._events.append(event)
        if isinstance(event, Lookup):
            self._tell(event.action, event.text, event.observation)
            return
        self._tell("ask", event.question, event.reply)
        self._say(("assistant", event.question), ("user", event.reply))
        if event.stopped == TRIES:  # the user's lapse must not cost the system
            self._budget += self._protocol.costs["ask"]

    def _tell(self, action: str, text: str, observation: str) -> None:
        self._history.append({"action": action, "text": text, "observation": observation})

    def _say(self, *turns: tuple[str, str]) -> None:
        request = "user", self._request.question
        self._dialogue += [*[request] * (request not in self._dialogue), *turns]

    async def _submit(self, sql: str) -> None:
        """It is allowed even if the budget does not cover it, and is then the last."""
        self._budget -= self._protocol.costs["submit"]
        attempt = Attempt(self._phase, sql)
        case = cases_of(replace(self._opening, events=(*self._events, attempt)), self._task.knowledge)[-1]
        (result,) = await self._run.score([case])
        self.judged.append((case, result))
        self._events.append(replace(attempt, official=None if result.score is None else bool(result.score)))
        if result.score is None:
            raise _Ended(result.reason, result.status)
        if result.score:
            self._accept(sql)
        else:  # a judge's reason may speak of the gold, so only the database's own complaint is passed on
            why = result.reason if result.stage == "syntax" else "That is not what I need."
            self._tell("submit", sql, f"Rejected. {why}")
        if self._turn()["submissions"] == 0:
            raise _Ended("The retry was rejected too.")
        if self._budget <= 0 and not self._protocol.is_fixed:
            raise _Ended("The budget is spent.")

    def _accept(self, sql: str) -> None:
        if self._phase == len(self._opening.requests):
            raise _Ended("Every request was met.")
        standing = portable_sql(sql, writes=self._request.writes) or ""
        self._say(("assistant", standing))
        self._state += (standing,) * self._request.writes
        self._phase += 1
        self._tell("submit", sql, f"Accepted. The user's follow-up: {flat(self._request.question)}")
