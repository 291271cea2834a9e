"""Exchanges requests and replies as OpenAI batch files, with no network."""

import json
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from rose.errors import InputError
from rose.formats.text import read_text, split_lines
from rose.phrases import encodable
from rose.providers.apis.compatible import chat_body, read_chat
from rose.providers.exchange import Reply, Request, Unanswered
from rose.providers.failures import AttemptError, Remedy, http_failure
from rose.providers.prices import Price
from rose.providers.provider import Completion
from rose.providers.reply_parsing import count_at, decode, text_at, value_at
from rose.providers.usage import Usage

# OpenAI's limits for one file.
MAX_REQUESTS = 50_000
MAX_BYTES = 200_000_000

_REASONS_SHOWN = 5
_ADVICE = "Give the batch's output file: JSON Lines, each with a custom_id and a response or an error."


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
            body = chat_body(self._waiting[key])
            for message in body["messages"]:
                message["content"] = encodable(message["content"])
            entry = {"custom_id": key, "method": "POST", "url": "/v1/chat/completions", "body": body}
            line = json.dumps(entry).encode() + b"\n"
            size += len(line)
            if size > MAX_BYTES:
                return
            yield line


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
    if "response" not in line and "error" not in line:
        return "this is a request, not a reply" if "body" in line else "there is no response"
    return None


def _completion(request: Request, line: dict[str, Any]) -> Completion:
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
