"""Why an attempt failed and what to do about it, in the same terms for every provider."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import Enum, auto
from typing import Any

from rose.errors import RoseError
from rose.phrases import shorten
from rose.providers.headers import HEADERS_VARIABLE, Sent
from rose.providers.reply_parsing import list_at, text_at, value_at

KEY_ADVICE = "Set a valid key."

_LONGEST_PROBLEM = 400
_QUOTA_CODES = {"insufficient_quota", "billing_hard_limit_reached", "billing_not_active"}
_QUOTA_CODES |= {"enforced_spend_limit_reached", "contract_spend_limit_reached"}
_KEY_CODES = {"invalid_api_key", "API_KEY_INVALID", "API_KEY_EXPIRED"}
_PARAMETER_CODES = {"unsupported_parameter", "unsupported_value", "unknown_parameter"}
_BLOCKED_CODES = {"invalid_prompt", "content_filter", "content_policy_violation"}
_OVERFLOW_CODES = {"context_length_exceeded", "exceed_context_size_error"}
# Many servers give these faults no code of their own.
_OVERFLOW_WORDS = re.compile(r"context (length|size|window|limit)|input token count|(prompt|input) is too long", re.I)
_QUOTA_WORDS = re.compile(r"credit balance is too low|too many tokens per day", re.I)
_MODEL_WORDS = re.compile(r"model identifier is invalid|on-demand throughput isn.t supported", re.I)
_FLAGGED_WORDS = re.compile(r"(input|prompt|content) (was |is )?flagged", re.I)


class Remedy(Enum):
    WAIT = auto()  # the server or the network is in trouble: try again later
    ASK_AGAIN = auto()  # the model slipped: try again now
    SKIP = auto()  # the model cannot take this one request
    GIVE_UP = auto()  # rejected for a reason that may or may not hold for other requests
    DENIED = auto()  # like STOP, but like GIVE_UP once the server has answered other requests
    STOP = auto()  # every request would fail in the same way


@dataclass(eq=False)
class AttemptError(RoseError):
    """One attempt gave no usable reply."""

    remedy: Remedy
    problem: str
    advice: str = ""  # what the user can do about it
    wait: float | None = None  # the seconds that the server asked us to wait
    maybe_billed: bool = False  # the model may have done the work although we never saw its reply
    sent: Sent = field(default_factory=Sent)

    def describe(self, key: str = "") -> str:
        """One short line, without the secrets, which some servers echo."""
        problem = self.problem
        values = {key, *self.sent.secrets}
        values |= {value.partition(" ")[2] for value in values}  # the token of "Bearer TOKEN"
        for value in sorted(filter(None, values), key=lambda value: (-len(value), value)):
            # A placeholder such as "x" is also a part of ordinary words.
            pattern = re.escape(value) if len(value) >= 8 else rf"(?<!\w){re.escape(value)}(?!\w)"
            problem = re.sub(pattern, "[key]", problem)
        problem = shorten("".join(filter(str.isprintable, " ".join(problem.split()))), _LONGEST_PROBLEM + 1)
        advice = self.advice
        if self.sent.unmatched and (advice == KEY_ADVICE or self.remedy is Remedy.DENIED):
            advice += f" No URL in {HEADERS_VARIABLE} matches this server."
        return f"{problem.rstrip('.')}. {advice}" if advice else problem


def http_failure(status: int, headers: Mapping[str, str], body: Any) -> AttemptError:
    """Classifies an error response, given its decoded body."""
    error = value_at(body, "error") or value_at(body, 0, "error") or body
    details = list_at(error, "details")
    codes = {text_at(error, "code"), text_at(error, "type"), *(text_at(item, "reason") for item in details)}
    codes.add(text_at(error, "details", "error_code"))
    message = text_at(error, "message") or text_at(error, "Message") or text_at(error, "detail") or text_at(error)
    said = f"HTTP {status}: {message}" if message else f"HTTP {status}"

    if status == 401 or codes & _KEY_CODES:
        # The server's own message quotes a part of the key.
        return AttemptError(Remedy.STOP, f"the API key was rejected (HTTP {status})", KEY_ADVICE)
    if status == 402 or codes & _QUOTA_CODES or _QUOTA_WORDS.search(message) or _is_daily_quota(details):
        advice = "Run again when there is quota; the replies so far are kept."
        return AttemptError(Remedy.STOP, f"the quota is exhausted ({said})", advice)
    flagged = value_at(error, "metadata", "flagged_input") is not None or _FLAGGED_WORDS.search(message)
    if codes & _BLOCKED_CODES or (status == 403 and flagged):
        return AttemptError(Remedy.SKIP, f"the prompt was blocked ({said})")
    if status == 413 or codes & _OVERFLOW_CODES or (status == 400 and _OVERFLOW_WORDS.search(message)):
        return AttemptError(Remedy.SKIP, f"the prompt does not fit the model's context ({said})")
    if status in (404, 405) or "model_not_found" in codes or _MODEL_WORDS.search(message):
        advice = "Check the model's name, and any --base-url, which usually ends in /v1."
        return AttemptError(Remedy.STOP, f"the model was not found ({said})", advice)
    if status == 403:  # which a gateway's firewall also says to one prompt, when it takes its SQL for an attack
        return AttemptError(Remedy.DENIED, f"access was denied ({said})", "Check what the API key may use.")
    if codes & _PARAMETER_CODES:
        return AttemptError(Remedy.STOP, f"a parameter was rejected ({said})", "Change or drop that --param.")
    if status in (408, 409, 429) or status >= 500:
        return AttemptError(Remedy.WAIT, said, wait=requested_wait(headers, details))
    return AttemptError(Remedy.GIVE_UP, f"the request was rejected ({said})")


def connection_failure(error: BaseException) -> AttemptError:
    """Classifies an error of the HTTP client."""
    import httpx2

    sent = not isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError)
    problem = "the connection broke" if sent else "the server cannot be reached"
    advice = "" if sent else "Check --base-url and the network."
    return AttemptError(Remedy.WAIT, f"{problem} ({str(error) or type(error).__name__})", advice, maybe_billed=sent)


def sign_in_failure(cloud: str, cause: object, *, passing: bool = False) -> AttemptError:
    """A cloud's chain of credentials gave none."""
    problem = f"ROSE cannot sign in to {cloud}: {cause}"
    return AttemptError(Remedy.WAIT, problem) if passing else AttemptError(Remedy.STOP, problem, KEY_ADVICE)


def missing_extra(name: str, key_variable: str) -> AttemptError:
    advice = f"Set {key_variable}, or run: pip install 'rose-sql[{name}]'"
    return AttemptError(Remedy.STOP, f"the {name} provider has no key, and signing in needs an extra", advice)


def unexpected_body(body: Any) -> AttemptError:
    """A success status without a completion, as from a proxy's login page or a gateway's own error."""
    if error := value_at(body, "error"):
        code = value_at(error, "code")
        return http_failure(code if type(code) is int and code >= 400 else 502, {}, body)
    return AttemptError(Remedy.ASK_AGAIN, "the response is not a model's reply", "Check --base-url.", maybe_billed=True)


def _is_daily_quota(details: list[Any]) -> bool:
    """Google answers 429 both for a minute's limit and for a day's."""
    violations = (violation for item in details for violation in list_at(item, "violations"))
    return any("PerDay" in text_at(violation, "quotaId") for violation in violations)


def requested_wait(headers: Mapping[str, str], details: Sequence[Any] = ()) -> float | None:
    """The seconds that a response asks us to wait, in its headers or in Google's ``RetryInfo`` detail."""
    retry_after = headers.get("retry-after", "")
    waits = (
        _seconds(headers.get("retry-after-ms", ""), per_second=1000),
        _seconds(retry_after),
        _seconds_until(retry_after),
        *(_seconds(text_at(item, "retryDelay").removesuffix("s")) for item in details),
    )
    return next((wait for wait in waits if wait is not None), None)


def _seconds(text: str, per_second: int = 1) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number / per_second if number >= 0 else None


def _seconds_until(date: str) -> float | None:
    from email.utils import parsedate_to_datetime  # too slow an import for `rose --help`

    try:
        moment = parsedate_to_datetime(date)
    except (ValueError, OverflowError):
        return None
    wait = (moment.replace(tzinfo=moment.tzinfo or UTC) - datetime.now(UTC)).total_seconds()
    return wait if wait > 0 else None  # a date in the past means that the clocks differ, so back off
