"""What a provider's module supplies: a description of the provider, and a client that calls it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

from rose.providers.failures import AttemptError, Remedy
from rose.providers.requests import MalformedReply, Reply, Request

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

    def accept(self, parse: Callable[[str], object]) -> Reply:
        """Returns the reply if it is usable, and otherwise raises `AttemptError`."""
        if self.refusal:
            raise AttemptError(Remedy.SKIP, f"the model refused: {self.refusal}")
        # Even if it parses: the object in a cut-off reply may be a draft from the thinking.
        if self.truncated:
            raise AttemptError(Remedy.ASK_AGAIN, "the reply was cut short", advice="Raise --param max_output_tokens=N.")
        if not self.reply.text.strip():
            raise AttemptError(Remedy.ASK_AGAIN, "the reply was empty")
        try:
            parse(self.reply.text)
        except MalformedReply as error:
            raise AttemptError(Remedy.ASK_AGAIN, f"the reply was malformed: {error}") from error
        return self.reply


class Client(Protocol):
    async def complete(self, request: Request) -> Completion:
        """Makes exactly one HTTP request. Raises `AttemptError` if no completion comes of it."""

    async def aclose(self) -> None: ...


@dataclass(frozen=True, slots=True)
class Provider:
    """All that the rest of ROSE knows about a provider.

    Attributes:
        client: Makes a client from the key, which may be empty, and the base URL.
        key_variables: The environment variables that may hold the key. The first that is set is used.
        sdk: The module that the client imports, so that a server can load it before its first request.
        parameters: The names that ``--param`` accepts.
        reserved_fields: Fields of its API that limit or multiply a reply, which ``extra_body`` may not set.
        settings_field: The object in a request's body that holds those fields, if they are not at the top.
        output_limit: The default of ``max_output_tokens``. It is part of each request's key, so it never changes.
        price_id: Its id in genai-prices. With None, a price is looked up by the model's name alone.
        chat_limit_field: The name of the output limit in a Chat Completions body, as in a batch file.
        position: Its place where providers are listed.
    """

    client: Callable[[str, str | None], Client]
    key_variables: tuple[str, ...]
    sdk: str | None = None
    needs_key: bool = True
    needs_base_url: bool = False
    parameters: Mapping[str, Parameter] = field(default_factory=COMMON_PARAMETERS.copy)
    reserved_fields: tuple[str, ...] = ()
    settings_field: str | None = None
    output_limit: int = 8192
    price_id: str | None = None
    chat_limit_field: str = "max_tokens"
    position: int = 50


def http_client() -> "httpx2.AsyncClient":
    """An HTTP client to give to an SDK. It leaves the limits on time and on connections to the retry loop."""
    import httpx2

    return httpx2.AsyncClient(
        limits=httpx2.Limits(max_connections=None, max_keepalive_connections=None),
        timeout=httpx2.Timeout(None, connect=15),
    )
