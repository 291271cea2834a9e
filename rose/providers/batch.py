"""Exchanges requests and replies as batch files, with no network. They are in OpenAI's format or Anthropic's."""

import json
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from rose.errors import InputError
from rose.formats.text import read_text, split_lines
from rose.phrases import encodable
from rose.providers import find_provider
from rose.providers.apis.anthropic import messages_body, read_message
from rose.providers.apis.compatible import chat_body, read_chat
from rose.providers.exchange import Model, Reply, Request, Unanswered
from rose.providers.failures import AttemptError, Remedy, http_failure
from rose.providers.prices import Price
from rose.providers.provider import Completion
from rose.providers.reply_parsing import count_at, decode, text_at, value_at
from rose.providers.usage import Usage

# OpenAI's limits for one file. Anthropic's are higher.
MAX_REQUESTS = 50_000
MAX_BYTES = 200_000_000

_REASONS_SHOWN = 5
_ADVICE = "Give the batch's output file: JSON Lines, each with a custom_id and a response, a result or an error."


class BatchSource:
    """Answers from a batch output file, and collects the requests that it cannot answer."""

    def __init__(self, replies: Path | None, price: Price | None) -> None:
        self.price = price
        self._path = replies
        self._unclaimed = {} if replies is None else _read_replies(replies)
        self._waiting: dict[str, Request] = {}
        self._unusable: Counter[str] = Counter()

    @property
    def waiting(self) -> int:
        return len(self._waiting)

    async def answer(self, request: Request, parse: Callable[[str], object], usage: Usage) -> Reply:
        problem = None
        # Files of several rounds may have been joined, so a failure can come before a good reply.
        for line in self._unclaimed.pop(request.key, []):
            try:
                completion = _completion(request, line)
                usage.charge(request, completion.reply, self.price, batch=True)
                reply = completion.accept(parse)
            except AttemptError as failure:
                problem = failure.describe()
            else:
                usage.imported += 1
                return reply
        if problem is not None:
            self._unusable[problem] += 1
        self._waiting[request.key] = request
        raise Unanswered("waiting", "waiting for a batch reply")

    def skip(self, key: str) -> None:
        """A file may be given twice, so a reply that is already stored is not reported as unmatched."""
        self._unclaimed.pop(key, None)
        self._waiting.pop(key, None)

    async def aclose(self) -> None:
        """Nothing is held open."""

    def write(self, path: Path) -> int:
        """Replaces the file with as many waiting requests as one batch may hold, and returns how many."""
        draft = path.parent / f".{path.name}.{os.getpid()}.tmp"
        written = 0
        try:
            with draft.open("wb") as file:
                for line in self._request_lines():
                    file.write(line)
                    written += 1
            draft.replace(path)
        except OSError as error:
            raise InputError(f"cannot be written ({error.strerror})", source=path) from error
        finally:
            with suppress(OSError):
                draft.unlink()
        return written

    def warnings(self) -> list[str]:
        """What was wrong with the replies. Complete only once the run has asked for everything."""
        shown = self._unusable.most_common(_REASONS_SHOWN)
        if others := self._unusable.total() - sum(count for _, count in shown):
            shown.append(("other reasons", others))
        notes = [f"{_replies(count)} could not be used and will be asked again: {why}" for why, count in shown]
        if unmatched := sum(map(len, self._unclaimed.values())):
            notes.append(
                f"{_replies(unmatched)} matched no request of this run. "
                "Use the same input, judge and parameters as when the requests were written."
            )
        return [f"{self._path}: {note}" for note in notes]

    def _request_lines(self) -> Iterator[bytes]:
        size = 0
        for key in sorted(self._waiting)[:MAX_REQUESTS]:
            line = json.dumps({"custom_id": key, **_request_fields(self._waiting[key])}).encode() + b"\n"
            size += len(line)
            if size > MAX_BYTES:
                return
            yield line


def check_batches(model: Model) -> None:
    if find_provider(model.provider).batch_format is None:
        problem = f"ROSE does not write or read the batch files of the {model.provider} provider"
        mend = "Drop --batch-out and --batch-in, or call the model through anthropic/MODEL or google/MODEL."
        raise InputError(problem, mend=mend)


def _request_fields(request: Request) -> dict[str, Any]:
    request = replace(request, instructions=encodable(request.instructions), content=encodable(request.content))
    if find_provider(request.model.provider).batch_format == "messages":
        return {"params": messages_body(request)}
    return {"method": "POST", "url": "/v1/chat/completions", "body": chat_body(request)}


def _read_replies(path: Path) -> dict[str, list[dict[str, Any]]]:
    replies = defaultdict(list)
    for number, raw in enumerate(split_lines(read_text(path, may_be_empty=True)), 1):
        if not raw.strip():
            continue
        line = decode(raw)
        if problem := _line_problem(line):
            raise InputError(problem, source=path, record=f"line {number}", mend=_ADVICE)
        replies[line["custom_id"]].append(line)
    return dict(replies)


def _line_problem(line: Any) -> str | None:
    if not isinstance(line, dict):
        return "this is not a JSON object"
    if not text_at(line, "custom_id"):
        return "there is no custom_id"
    if not line.keys() & {"response", "result", "error"}:
        return "this is a request, not a reply" if line.keys() & {"body", "params"} else "there is no response"
    return None


def _completion(request: Request, line: dict[str, Any]) -> Completion:
    if text_at(line, "result", "type") == "succeeded":
        return read_message(request, value_at(line, "result", "message"))
    if "result" in line:
        said = text_at(line, "result", "error", "error", "message") or text_at(line, "result", "type")
        raise AttemptError(Remedy.WAIT, f"the request failed ({said or 'no reason given'})")
    if line.get("error"):
        said = text_at(line, "error", "message") or text_at(line, "error", "code") or text_at(line, "error")
        raise AttemptError(Remedy.WAIT, f"the request failed ({said or 'no reason given'})")
    body = value_at(line, "response", "body")
    status = count_at(line, "response", "status_code")
    if status >= 300:
        raise http_failure(status, {}, body)
    if not value_at(body, "choices"):
        raise AttemptError(Remedy.WAIT, "the response is not a chat completion")
    return read_chat(request, body)


def _replies(count: int) -> str:
    return "1 reply" if count == 1 else f"{count:,} replies"
