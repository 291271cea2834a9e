"""Where a provider is and which key it gets. Checking them needs no SDK."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from rose.errors import InputError
from rose.providers import find_provider
from rose.providers.failures import KEY_ADVICE, AttemptError, Remedy
from rose.providers.headers import GatewayHeaders
from rose.providers.provider import Provider, ProviderClient, setting
from rose.providers.urls import URL_ADVICE, check_url

TIMEOUT_VARIABLE = "ROSE_MODEL_TIMEOUT"


@dataclass(frozen=True, slots=True)
class Endpoint:
    provider: Provider
    base_url: str | None
    key: str = field(repr=False)
    timeout_seconds: float | None  # for one attempt, if the user has chosen it

    def describe(self, failure: AttemptError) -> str:
        advice = f"Set a valid key in {' or '.join(self.provider.key_variables)}"
        if self.provider.sign_in and not self.key:
            advice += f", or {self.provider.sign_in}"
        return failure.describe(self.key).replace(KEY_ADVICE, f"{advice}.")

    def connect(self) -> ProviderClient:
        """Blocks, since it imports the SDK and may sign in. Raises `AttemptError` if that fails."""
        return self.provider.client(self.key, self.base_url)

    def load(self) -> None:
        """Imports the SDK ahead of the first call, since that takes a second or more, and tries to sign in."""
        with self.refusing():
            self.connect()

    @contextmanager
    def refusing(self) -> Iterator[None]:
        """Before any work, a lasting failure is the user's mistake. A passing one is left to the retry loop."""
        try:
            yield
        except AttemptError as failure:
            if failure.remedy is Remedy.STOP:
                raise InputError(self.describe(failure)) from None


def find_endpoint(name: str, base_url: str | None) -> Endpoint:
    provider = find_provider(name)
    if base_url is not None:
        check_base_url(base_url)
    elif provider.url_variable and (base_url := setting(provider.url_variable) or None):
        check_url(base_url, provider.url_variable)
    elif provider.needs_base_url:
        mend = f"Give it, or set {provider.url_variable}." if provider.url_variable else URL_ADVICE
        raise InputError(f"the {name} provider needs its server's URL", source="--base-url", mend=mend)
    GatewayHeaders()  # refuses a mistake in them now
    return Endpoint(provider, base_url, _key(name, provider), _timeout())


def check_base_url(url: str) -> None:
    check_url(url, "--base-url")


def _key(name: str, provider: Provider) -> str:
    for variable in provider.key_variables:
        if key := setting(variable):
            if not key.isascii() or not key.isprintable():
                raise InputError("the key holds a character that no key has", source=variable)
            return key
    if provider.needs_key and not provider.sign_in:
        raise InputError(f"the {name} provider needs an API key", mend=f"Set {' or '.join(provider.key_variables)}.")
    return ""


def _timeout() -> float | None:
    if not (given := setting(TIMEOUT_VARIABLE)):
        return None
    with suppress(ValueError):
        if 0 < (seconds := float(given)) < math.inf:
            return seconds
    raise InputError(f"{given!r} is not a number of seconds above 0", source=TIMEOUT_VARIABLE)
