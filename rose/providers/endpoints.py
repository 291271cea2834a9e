"""Where a provider is and which key it gets. Checking them needs no SDK."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from rose.errors import InputError
from rose.providers.completions import Provider
from rose.providers.failures import KEY_MEND, Failure

# `compatible` has a variable of its own, so that a third party never gets the OpenAI key.
_KEY_VARIABLES = {
    "openai": ("OPENAI_API_KEY",),
    "google": ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
    "compatible": ("ROSE_COMPATIBLE_API_KEY",),
}
_URL_MEND = "Give one such as http://localhost:8000/v1."


@dataclass(frozen=True, slots=True)
class Endpoint:
    provider: str
    base_url: str | None
    key: str = field(repr=False)

    def describe(self, failure: Failure) -> str:
        variables = " or ".join(_KEY_VARIABLES[self.provider])
        return failure.describe(self.key).replace(KEY_MEND, f"Set a valid key in {variables}.")

    def connect(self) -> Provider:
        return self.load()(self.key, self.base_url)

    def load(self) -> Callable[[str, str | None], Provider]:
        """Imports the provider's SDK, which takes a second or more."""
        if self.provider == "openai":
            from rose.providers.openai import OpenAIProvider

            return OpenAIProvider
        if self.provider == "google":
            from rose.providers.google import GoogleProvider

            return GoogleProvider
        from rose.providers.compatible import CompatibleProvider

        return CompatibleProvider


def find_endpoint(provider: str, base_url: str | None) -> Endpoint:
    if base_url is not None:
        check_base_url(base_url)
    elif provider == "compatible":
        raise InputError("a compatible model needs its server's URL", source="--base-url", mend=_URL_MEND)
    variables = _KEY_VARIABLES[provider]
    for variable in variables:
        if key := os.environ.get(variable, "").strip():
            if not key.isascii() or not key.isprintable():
                raise InputError("the key holds a character that no key has", source=variable)
            return Endpoint(provider, base_url, key)
    if provider == "compatible":
        return Endpoint(provider, base_url, "")
    raise InputError(f"the {provider} provider needs an API key", mend=f"Set {' or '.join(variables)}.")


def check_base_url(url: str) -> None:
    """Messages leave the URL out, since it may hold a secret."""
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
        (parts.hostname or "").encode("idna")
    except ValueError:
        valid = False
    if not valid or " " in url or not url.isprintable():
        raise InputError("this is not an http or https URL", source="--base-url", mend=_URL_MEND)
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise InputError(
            "the URL may not hold credentials, a query or a fragment",
            source="--base-url",
            mend="Keys belong in the environment.",
        )
