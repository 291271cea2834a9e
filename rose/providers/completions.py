"""What every provider gives back, and whether it is of any use."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from rose.providers.failures import Failure, Remedy
from rose.providers.requests import MalformedReply, Reply, Request


@dataclass(frozen=True, slots=True)
class Completion:
    """A reply that has been paid for, usable or not."""

    reply: Reply
    truncated: bool = False
    refusal: str = ""

    def accept(self, parse: Callable[[str], object]) -> Reply:
        """Returns the reply if it is usable, and otherwise raises `Failure`."""
        if self.refusal:
            raise Failure(Remedy.SKIP, f"the model refused: {self.refusal}")
        # Even if it parses: the object in a cut-off reply may be a draft from the thinking.
        if self.truncated:
            raise Failure(Remedy.ASK_AGAIN, "the reply was cut short", mend="Raise --param max_output_tokens=N.")
        if not self.reply.text.strip():
            raise Failure(Remedy.ASK_AGAIN, "the reply was empty")
        try:
            parse(self.reply.text)
        except MalformedReply as error:
            raise Failure(Remedy.ASK_AGAIN, f"the reply was malformed: {error}") from error
        return self.reply


class Provider(Protocol):
    async def complete(self, request: Request) -> Completion:
        """Makes exactly one HTTP request. Raises `Failure` if no completion comes of it."""

    async def aclose(self) -> None: ...
