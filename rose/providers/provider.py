"""What a provider's module supplies: a description of the provider, and a client that calls it."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, Protocol

from rose.providers.exchange import MalformedReply, Reply, Request
from rose.providers.failures import AttemptError, Remedy
from rose.providers.headers import GatewayHeaders

if TYPE_CHECKING:
    import httpx2


@dataclass(frozen=True, slots=True)
class Parameter:
    """The values that one ``--param`` takes."""

    expected: str  # completes the sentence "It must be ..."
    accepts: Callable[[Any], bool]
    # Parameters are part of each request's key, so equal settings need one spelling. None leaves the setting out.
    normalise: Callable[[Any], Any] = lambda value: value


WORD = Parameter("a word such as low or high", lambda value: isinstance(value, str) and value.isalpha())
INTEGER = Parameter("a whole number", lambda value: type(value) is int)
NUMBER = Parameter("a number from 0 up", lambda value: type(value) in (int, float) and 0 <= value < 1e6, float)
COMMON_PARAMETERS = {
    "max_output_tokens": Parameter("a whole number above 0", lambda value: type(value) is int and value > 0),
    "temperature": NUMBER,
    "top_p": NUMBER,
    "reasoning_effort": WORD,
    "extra_body": Parameter("a JSON object", lambda value: isinstance(value, dict)),
}


@dataclass(frozen=True, slots=True)
class Completion:
    """A reply that has been paid for, usable or not."""

    reply: Reply
    truncated: bool = False
    refusal: str = ""
    schema_advice: str = "Check that the model, and any gateway at --base-url, supports structured output."

    def accept(self, parse: Callable[[str], object]) -> Reply:
        """Returns the reply if it is usable, and otherwise raises `AttemptError`."""
        if self.refusal:
            raise AttemptError(Remedy.SKIP, f"the model refused: {self.refusal}")
        # Even if it parses: the object in a cut-off reply may be a draft from the thinking.
        if self.truncated:
            raise AttemptError(Remedy.ASK_AGAIN, "the reply was cut short", "Raise --param max_output_tokens=N.")
        if not self.reply.text.strip():
            raise AttemptError(Remedy.ASK_AGAIN, "the reply was empty")
        try:
            parse(self.reply.text)
        except MalformedReply as error:
            raise AttemptError(Remedy.ASK_AGAIN, f"the reply was malformed: {error}", self.schema_advice) from error
        return self.reply


class ProviderClient(Protocol):
    async def complete(self, request: Request) -> Completion:
        """Makes exactly one HTTP request. Raises `AttemptError` if no completion comes of it."""

    async def aclose(self) -> None: ...


@dataclass(frozen=True, slots=True)
class Provider:
    """All that the rest of ROSE knows about a provider."""

    client: Callable[[str, str | None], ProviderClient]  # takes the key, which may be empty, and the base URL
    key_variables: tuple[str, ...]  # environment variables, of which the first that is set is used
    needs_key: bool = True
    sign_in: str = ""  # what to do instead of setting a key, if the client can then find a cloud's own credentials
    needs_base_url: bool = False
    url_variable: str | None = None  # an environment variable that stands in for --base-url
    names: Parameter | None = None  # the models that the client can call, if not all that the provider has
    parameters: Mapping[str, Parameter] = field(default_factory=COMMON_PARAMETERS.copy)
    reserved_fields: tuple[str, ...] = ()  # those that extra_body may not set, because they would void the cost cap
    settings_field: str | None = None  # the object that holds those fields, if they are not at the top of the body
    output_limit: int = 8192  # the default max_output_tokens, which is in each request's key and so never changes
    price_id: str | None = None  # its id in genai-prices; with None, the model's name alone finds the price
    batch_format: Literal["chat", "messages"] | None = "chat"  # None if its batch service takes neither
    chat_limit_field: str = "max_tokens"  # what the output limit is called in Chat Completions
    position: int = 50  # its place where providers are listed


def setting(*variables: str) -> str:
    """The first of these environment variables that is not blank."""
    return next(filter(None, (os.environ.get(name, "").strip() for name in variables)), "")


def http_client() -> "httpx2.AsyncClient":
    """An HTTP client to give to an SDK. It leaves the limits on time and on connections to the retry loop.

    It follows no redirect, which could take a key to another host.
    """
    import httpx2

    hooks = {"request": [GatewayHeaders().add_to]}
    limits = httpx2.Limits(max_connections=None, max_keepalive_connections=None)
    return httpx2.AsyncClient(limits=limits, timeout=httpx2.Timeout(None, connect=15), event_hooks=hooks)
