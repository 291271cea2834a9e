"""What a run would cost, found by taking it through the cascade with no call."""

import json
from collections.abc import Callable
from dataclasses import astuple, dataclass
from typing import Any, TypeVar, get_args

from rose.judging.verdict import Stage
from rose.providers.exchange import Reply, ReplyStore, Request, Tokens, Unanswered
from rose.providers.prices import Price, estimate_tokens

T = TypeVar("T")

OUTPUT_TOKENS_A_CALL = 600  # a short reply and some reasoning; models vary widely
_ASSUMED_REASON = "assumed to pass, and to give a reason of about this length; " * 3


@dataclass(frozen=True, slots=True)
class Estimate:
    """The least is if the Prover fails every case that it sees, and the most if it passes them all."""

    least_calls: int = 0
    most_calls: int = 0
    input_tokens: int = 0  # of the most calls
    output_tokens: int = 0
    least_usd: float | None = 0.0
    most_usd: float | None = 0.0

    def __add__(self, other: "Estimate") -> "Estimate":
        pairs = zip(astuple(self), astuple(other), strict=True)
        figures: list[Any] = [None if None in pair else sum(pair) for pair in pairs]
        return Estimate(*figures)


class Estimator:
    """Stands in for the caller. Stored replies are free; every other request is assumed to pass."""

    def __init__(self, store: ReplyStore, price: Price | None, *, batch: bool) -> None:
        self._store, self._price, self._batch = store, price, batch
        self._certain: dict[str, int] = {}
        self._possible: dict[str, int] = {}

    async def ask(self, request: Request, parse: Callable[[str], T]) -> tuple[T, Reply]:
        reply = self._store.get(request.key)
        if reply is None:
            follows_assumption = _ASSUMED_REASON in request.content
            (self._possible if follows_assumption else self._certain)[request.key] = estimate_tokens(request)
            if request.stage not in get_args(Stage):  # no reply can be assumed for an exploration
                raise Unanswered("waiting", "A dry run calls no model.")
            passing = request.schema["properties"]["verdict"]["enum"][0]
            reply = Reply(json.dumps({"reason": _ASSUMED_REASON, "verdict": passing}), request.model.name)
        return parse(reply.text), reply

    def estimate(self, least_rounds: int = 1, most_rounds: int = 1) -> Estimate:
        """Rounds are for work that goes on after its first request, with requests of about that size."""
        least = list(self._certain.values()) * least_rounds
        most = list(self._certain.values()) * most_rounds + list(self._possible.values())
        output = OUTPUT_TOKENS_A_CALL * len(most)
        return Estimate(len(least), len(most), sum(most), output, self._cost(least), self._cost(most))

    def _cost(self, calls: list[int]) -> float | None:
        if self._price is None:
            return None if calls else 0.0
        each = (Tokens(input=tokens, output=OUTPUT_TOKENS_A_CALL) for tokens in calls)
        return sum(self._price.cost(tokens, batch=self._batch) for tokens in each)
