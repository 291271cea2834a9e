"""What is sent to a model and what comes back, in no provider's terms."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, Protocol

from rose.digests import digest
from rose.errors import RoseError


@dataclass(frozen=True, slots=True)
class Model:
    """A model snapshot and the parameters that it is called with."""

    provider: str  # the name of a module in rose.providers.apis
    name: str
    parameters: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Request:
    model: Model
    stage: str  # names the reply schema, such as "prover"
    instructions: str  # fixed text, sent first so that providers can cache it
    content: str
    schema: Mapping[str, Any]
    repeat: int = 0  # a deliberate repeat is another request

    @cached_property
    def key(self) -> str:
        return digest(self)


@dataclass(frozen=True, slots=True)
class Tokens:
    input: int = 0  # all of them, cached ones included
    cached: int = 0
    output: int = 0  # reasoning included
    cache_written: int = 0  # those of the input that were put in the provider's cache, which may cost extra


@dataclass(frozen=True, slots=True)
class Reply:
    text: str
    model: str  # the model that the reply names, which may not be the one asked for
    tokens: Tokens = Tokens()


class ReplyStore(Protocol):
    """Keeps usable replies by request key. Both methods block, so they are called in a thread."""

    def get(self, key: str) -> Reply | None: ...

    def put(self, request: Request, reply: Reply) -> Reply:
        """Returns the stored reply, which is the earlier one if two processes raced."""


class MalformedReply(RoseError):
    """A reply's text does not hold what the schema asks for."""


class Unanswered(RoseError):
    """No usable reply is available now, so the case stays unscored."""

    def __init__(self, status: Literal["judge-error", "budget-spent", "waiting"], reason: str) -> None:
        super().__init__(reason)
        self.status = status
        self.reason = reason
