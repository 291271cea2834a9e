"""What a run asked of models and what that cost."""

from collections import Counter
from dataclasses import dataclass, field, fields

from rose.providers.exchange import Reply, Request, Tokens
from rose.providers.prices import Price, estimate_text_tokens, estimate_tokens


@dataclass(slots=True)
class Usage:
    """Tokens and cost cover what this run paid for, so reused replies add nothing to them."""

    calls: int = 0  # paid replies received live, malformed ones included
    imported: int = 0  # usable replies taken from a batch file
    reused: int = 0  # replies from the store, or shared with an identical request in progress
    unmetered: int = 0  # paid replies that gave no token counts, whose cost is estimated from their length
    input_tokens: int = 0
    cached_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = None  # None when no price is known
    models: dict[str, int] = field(default_factory=dict)  # replies used, by the model that they name

    def __add__(self, other: "Usage") -> "Usage":
        counts = {f.name: getattr(self, f.name) + getattr(other, f.name) for f in fields(self) if f.type is int}
        costs = [cost for cost in (self.cost_usd, other.cost_usd) if cost is not None]
        models = Counter(self.models) + Counter(other.models)
        return Usage(**counts, cost_usd=sum(costs) if costs else None, models=dict(models))

    def charge(self, request: Request, reply: Reply, price: Price | None, *, batch: bool = False) -> None:
        tokens = reply.tokens
        self.input_tokens += tokens.input
        self.cached_tokens += tokens.cached
        self.output_tokens += tokens.output
        if not is_metered(reply):
            self.unmetered += 1
            output = tokens.output or estimate_text_tokens(reply.text)
            tokens = Tokens(input=tokens.input or estimate_tokens(request), output=output)
        if price is not None:
            self.cost_usd = (self.cost_usd or 0.0) + price.cost(tokens, batch=batch)


def is_metered(reply: Reply) -> bool:
    """Whether the reply's token counts can be believed."""
    return reply.tokens.input > 0 and (reply.tokens.output > 0 or not reply.text)
