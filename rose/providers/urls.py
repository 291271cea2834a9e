"""Refuses a URL that no provider can be called at."""

from urllib.parse import urlsplit

from rose.errors import InputError

URL_ADVICE = "Give one such as http://localhost:8000/v1."


def check_url(url: str, source: str, record: str | None = None) -> None:
    """Messages leave the URL out, since it may hold a secret."""
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
        (parts.hostname or "").encode("idna")
    except ValueError:
        valid = False
    if not valid or " " in url or not url.isprintable():
        raise InputError("this is not an http or https URL", source=source, record=record, mend=URL_ADVICE)
    if "@" in parts.netloc or parts.query or parts.fragment:
        problem = "the URL may not hold credentials, a query or a fragment"
        raise InputError(problem, source=source, record=record, mend="Keys belong in the environment.")
