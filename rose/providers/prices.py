"""What tokens cost, from the table that genai-prices ships or from the user."""

import json
import math
from dataclasses import dataclass

from rose.errors import InputError
from rose.providers import find_provider
from rose.providers.exchange import Model, Request, Tokens
from rose.providers.models import output_limit

_CHARACTERS_PER_TOKEN = 4
_FRAMING_TOKENS = 100  # role markers and the like, which servers add to a prompt


@dataclass(frozen=True, slots=True)
class FlatPrice:
    """US dollars per million tokens, halved in a batch."""

    input: float
    output: float

    def cost(self, tokens: Tokens, *, batch: bool = False) -> float:
        usd = (tokens.input * self.input + tokens.output * self.output) / 1e6
        return usd / 2 if batch else usd


@dataclass(frozen=True, slots=True)
class _ListedPrice:
    """Today's list price, with its cache, batch and long-prompt rates."""

    provider: str | None
    name: str

    def cost(self, tokens: Tokens, *, batch: bool = False) -> float:
        import genai_prices

        cached = min(tokens.cached, tokens.input)
        usage = genai_prices.Usage(
            input_tokens=tokens.input,
            cache_read_tokens=cached,
            cache_write_tokens=min(tokens.cache_written, tokens.input - cached),
            output_tokens=tokens.output,
        )
        context = {"processing": "batch"} if batch else None
        price = genai_prices.calc_price(usage, self.name, provider_id=self.provider, price_context=context)
        return float(price.total_price)


Price = FlatPrice | _ListedPrice  # `cost` is in US dollars


def find_price(model: Model, override: tuple[float, float] | None = None) -> Price | None:
    """The price, or None if it is not known. `override` is US dollars per million input and output tokens."""
    if override is not None:
        if not all(0 <= rate < math.inf for rate in override):
            raise InputError("a price must be a number from 0 up", source="--price")
        return FlatPrice(*override)
    price = _ListedPrice(find_provider(model.provider).price_id, model.name)
    try:
        # The table lists some models without a token price, which must not pass for free.
        return price if price.cost(Tokens(input=1000, output=1000)) > 0 else None
    except LookupError:
        return None


def estimate_tokens(request: Request) -> int:
    """The likely size of the prompt."""
    return estimate_text_tokens(request.instructions + request.content)


def estimate_text_tokens(text: str) -> int:
    return math.ceil(len(text) / _CHARACTERS_PER_TOKEN)


def highest_cost(request: Request, price: Price) -> float:
    """What one call cannot exceed, given that no token is shorter than a byte."""
    prompt = request.instructions + request.content + json.dumps(dict(request.schema))
    size = len(prompt.encode(errors="replace")) + _FRAMING_TOKENS
    output = output_limit(request.model)
    return max(price.cost(Tokens(input=size, output=output, cache_written=written)) for written in (0, size))
