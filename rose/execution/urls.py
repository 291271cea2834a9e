"""A database's URL: which engine it names, the options in it that are ROSE's own, and its secrets."""

import base64
import math
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import Self
from urllib.parse import quote, quote_plus

import sqlalchemy as sa
from sqlalchemy.exc import ArgumentError

from rose.engines import Dialect, dialects
from rose.errors import InputError

_SWITCH = {"on": True, "true": True, "1": True, "off": False, "false": False, "0": False}
_SCAN_GIB = 10.0  # where queries cost money
_SECRET = r"pass|pwd|token|secret|key|credential|header|authorization"
_PLACE = r"(file|path|dir|url|uri)$"  # the name of where a secret is kept
_LONG = 8  # a shorter secret is hidden only as a whole word


def dialect_of(url: sa.URL) -> Dialect | None:
    return next((dialect for dialect in dialects() if url.get_backend_name() in dialect.schemes), None)


def read_url(text: str, source: str) -> sa.URL:
    """Parses the URL of a supported engine. Messages leave the URL out, since it may hold a password."""
    try:
        url = sa.make_url(text)
    except (ArgumentError, ValueError):
        url = None
    if url is None or not (dialect := dialect_of(url)):
        *examples, last = (dialect.example_url for dialect in dialects() if dialect.schemes)
        mend = f"Give one such as {', '.join(examples)} or {last}. For SQLite, give the folder that holds the file."
        raise InputError("is not the URL of a supported database", source=source, mend=mend)
    # The rest of such a password would be taken for the host, and shown as one.
    if url.password is not None and re.match(r"[^:]*://[^:]*:[^@]*@(?:[^?]*|[^=]*)@", text):
        raise InputError("has an @ in its password", source=source, mend="Write it as %40.")
    OwnOptions.of(url, dialect, source)
    return url


@dataclass(frozen=True)
class OwnOptions:
    """Drivers are not given these among a URL's options."""

    probes: bool
    max_scan_gib: float  # 0 for no cap

    @classmethod
    def of(cls, url: sa.URL, dialect: Dialect, source: str = "") -> Self:
        probes = _SWITCH.get(str(url.query.get("probes", not dialect.metered)).lower())
        if probes is None:
            raise InputError("has an unknown value for probes", source=source, mend="Write probes=on or probes=off.")
        if "max_scan_gib" in url.query and not dialect.caps_scans:
            problem = f"has max_scan_gib, but ROSE cannot limit what {dialect.title} scans"
            raise InputError(problem, source=source, mend="Leave it out, and rely on --timeout.")
        if "max_scan_gib" not in url.query:
            return cls(probes, _SCAN_GIB * dialect.metered)
        try:
            gib = float(str(url.query["max_scan_gib"]))
        except ValueError:
            gib = 0
        if not 0 < gib < math.inf:
            raise InputError("has a max_scan_gib that is not a number above 0", source=source)
        return cls(probes, gib)

    def signed(self, dialect: Dialect) -> list[str]:
        """Those that are not at their defaults, for the signature, since they can change a verdict."""
        probes = [f"probes={'on' if self.probes else 'off'}"] * (self.probes == dialect.metered)
        changed = self.max_scan_gib != _SCAN_GIB * dialect.metered
        return probes + [f"max_scan_gib={self.max_scan_gib:.12g}"] * changed


def driver_options(url: sa.URL) -> dict[str, object]:
    own = {each.name for each in fields(OwnOptions)}
    return {name: value for name, value in url.query.items() if name not in own}


def without_secrets(message: str, url: sa.URL) -> str:
    """A driver's message may quote what it was given, or what it found in the environment."""
    # A message may be cut at a line break, or have the secret as it was sent.
    pieces = {piece.strip() for secret in _secrets(url) for piece in (secret, *secret.splitlines())} - {""}
    forms = {form for piece in pieces for form in (piece, quote(piece, safe=""), quote_plus(piece), repr(piece)[1:-1])}
    for form in sorted(forms, key=lambda form: (-len(form), form)):
        message = re.sub(re.escape(form) if len(form) >= _LONG else rf"(?<!\w){re.escape(form)}(?!\w)", "***", message)
    return message


def _secrets(url: sa.URL) -> Iterator[str]:
    if url.password:
        yield url.password
        yield base64.b64encode(f"{url.username}:{url.password}".encode(errors="replace")).decode()
    for name, values in url.normalized_query.items():
        for value in values:
            if _names_secret(name):
                yield value
            # An option may hold options of its own, as JSON or as name=value.
            for inner, quoted, bare in re.findall(r"""([\w-]+)["']?\s*[=:]\s*(?:"([^"]*)"|([^\s;&,{]+))""", value):
                if _names_secret(inner):
                    yield quoted or bare
    for name, value in os.environ.items():
        if _names_secret(name) and len(value) >= _LONG and name not in ("PWD", "OLDPWD"):  # which are folders
            yield value


def _names_secret(name: str) -> bool:
    return bool(re.search(_SECRET, name, re.IGNORECASE)) and not re.search(_PLACE, name, re.IGNORECASE)
