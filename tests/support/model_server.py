"""A scripted model server on loopback that speaks Responses, Chat Completions, Gemini and Claude's Messages.

with ModelServer(lambda call: {"reason": "Fine.", "verdict": "correct"}) as server:
    ...  # pass server.url as the base URL
"""

import json
import threading
from collections.abc import Callable, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import unquote


@dataclass(frozen=True)
class Call:
    api: str  # responses, chat, gemini or messages
    model: str
    stage: str | None  # None when the request names no schema
    instructions: str
    content: str
    body: dict[str, Any]
    headers: dict[str, str]  # names in lower case
    path: str = ""


@dataclass(frozen=True)
class Answer:
    """A completion, sent in the format of whichever API was called."""

    text: str | Mapping[str, Any] = ""
    truncated: bool = False
    refusal: str | None = None
    model: str | None = None  # by default, the model asked for
    tokens: tuple[int, int, int] | None = (100, 0, 20)  # input, cached, output; None reports no usage
    delay: float = 0


@dataclass(frozen=True)
class Fault:
    """An HTTP response sent as it is. With no body, it gets an error object."""

    status: int
    body: Any = None  # JSON, text or bytes
    headers: Mapping[str, str] = field(default_factory=dict)
    delay: float = 0


@dataclass(frozen=True)
class Hangup:
    """Closes the connection without a response."""

    delay: float = 0


Outcome = Mapping[str, Any] | str | Answer | Fault | Hangup


def in_turn(*outcomes: Outcome) -> Callable[[Call], Outcome]:
    """A script that gives each outcome once, and then the last for ever."""
    remaining = iter(outcomes)
    return lambda call: next(remaining, outcomes[-1])


class ModelServer:
    """Runs the script in one thread a connection, so it may block. Its errors are raised on exit."""

    def __init__(self, script: Callable[[Call], Outcome]) -> None:
        self.script = script
        self.calls: list[Call] = []
        self.peak = 0
        self._in_flight = 0
        self._errors: list[Exception] = []
        self._lock = threading.Lock()
        self._closing = threading.Event()

    def __enter__(self) -> "ModelServer":
        self._http = _Server(("127.0.0.1", 0), _Handler)
        self._http.respond = self._respond
        self.url = f"http://127.0.0.1:{self._http.server_port}/v1"
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._closing.set()
        self._http.shutdown()
        self._http.server_close()
        if self._errors:
            raise self._errors[0]

    def _respond(self, path: str, body: dict[str, Any], headers: dict[str, str]) -> Fault | None:
        call = _read_call(path, body, headers)
        if call is None:
            return Fault(404)
        call = replace(call, path=path)
        with self._counting(call):
            try:
                outcome = self.script(call)
            except Exception as error:
                self._errors.append(error)
                return Fault(400)
            if isinstance(outcome, str | Mapping):
                outcome = Answer(outcome)
            self._closing.wait(outcome.delay)
        if isinstance(outcome, Answer):
            return Fault(200, completion_body(call.api, call.model, outcome))
        return outcome if isinstance(outcome, Fault) else None

    @contextmanager
    def _counting(self, call: Call):
        with self._lock:
            self.calls.append(call)
            self._in_flight += 1
            self.peak = max(self.peak, self._in_flight)
        try:
            yield
        finally:
            with self._lock:
                self._in_flight -= 1


class _Server(ThreadingHTTPServer):
    request_queue_size = 1024
    respond: Callable[..., Fault | None]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with suppress(ConnectionError, json.JSONDecodeError):  # the client gave up, perhaps mid-request
            super().handle()

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        response = self.server.respond(self.path, body, headers)
        if response is None:
            self.close_connection = True
            return
        content = response.body
        if content is None:
            content = {"error": {"code": response.status, "message": "scripted fault"}}
        kind = "text/html" if isinstance(content, str | bytes) else "application/json"
        if not isinstance(content, bytes):
            content = (content if isinstance(content, str) else json.dumps(content)).encode()
        self.send_response(response.status)
        extra = {name.lower(): value for name, value in response.headers.items()}
        for name, value in {"content-type": kind, "content-length": str(len(content)), **extra}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *arguments: object) -> None:
        """Keeps test output quiet."""


def _read_call(path: str, body: dict[str, Any], headers: dict[str, str]) -> Call | None:
    if path.endswith("/responses"):
        stage = body["text"]["format"]["name"]
        return Call("responses", body["model"], stage, body["instructions"], body["input"], body, headers)
    if path.endswith("/chat/completions"):
        stage = body["response_format"].get("json_schema", {}).get("name")
        instructions, content = (message["content"] for message in body["messages"])
        return Call("chat", body["model"], stage, instructions, content, body, headers)
    if path.endswith(":generateContent"):
        model = path.removesuffix(":generateContent").rpartition("/models/")[2]
        stage = body["generationConfig"]["responseJsonSchema"].get("title")
        instructions = body["systemInstruction"]["parts"][0]["text"]
        content = body["contents"][0]["parts"][0]["text"]
        return Call("gemini", model, stage, instructions, content, body, headers)
    if path.endswith(("/v1/messages", "/invoke", ":rawPredict")):  # Anthropic, Bedrock and Vertex AI
        model = body.get("model") or unquote(path.removesuffix("/invoke").removesuffix(":rawPredict").split("/")[-1])
        stage = body["output_config"]["format"]["schema"].get("title")
        return Call("messages", model, stage, body["system"][0]["text"], body["messages"][0]["content"], body, headers)
    return None


def completion_body(api: str, model: str, answer: Answer) -> dict[str, Any]:
    """The body that the API would send. With ``chat`` or ``messages``, it also serves for a batch output file."""
    text = answer.text if isinstance(answer.text, str) else json.dumps(answer.text)
    build = {"responses": _responses_body, "chat": _chat_body, "gemini": _gemini_body, "messages": _messages_body}[api]
    body = build(answer, text, answer.model or model, *(answer.tokens or (0, 0, 0)))
    return {name: value for name, value in body.items() if answer.tokens or not name.startswith("usage")}


def _responses_body(answer: Answer, text: str, model: str, prompt: int, cached: int, output: int):
    part = {"type": "output_text", "text": text, "annotations": []}
    if answer.refusal:
        part = {"type": "refusal", "refusal": answer.refusal}
    return {
        "object": "response",
        "model": model,
        "status": "incomplete" if answer.truncated else "completed",
        "incomplete_details": {"reason": "max_output_tokens"} if answer.truncated else None,
        "error": None,
        "output": [
            {"type": "reasoning", "summary": []},
            {"type": "message", "role": "assistant", "content": [part]},
        ],
        "usage": {
            "input_tokens": prompt,
            "input_tokens_details": {"cached_tokens": cached},
            "output_tokens": output,
        },
    }


def _chat_body(answer: Answer, text: str, model: str, prompt: int, cached: int, output: int):
    message = {"role": "assistant", "content": None if answer.refusal else text, "refusal": answer.refusal}
    return {
        "object": "chat.completion",
        "model": model,
        "choices": [{"index": 0, "message": message, "finish_reason": "length" if answer.truncated else "stop"}],
        "usage": {
            "prompt_tokens": prompt,
            "prompt_tokens_details": {"cached_tokens": cached},
            "completion_tokens": output,
        },
    }


def _messages_body(answer: Answer, text: str, model: str, prompt: int, cached: int, output: int):
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": [{"type": "thinking", "thinking": "Hmm.", "signature": ""}, {"type": "text", "text": text}],
        "stop_reason": "refusal" if answer.refusal else "max_tokens" if answer.truncated else "end_turn",
        "usage": {"input_tokens": prompt - cached, "cache_read_input_tokens": cached, "output_tokens": output},
    }


def _gemini_body(answer: Answer, text: str, model: str, prompt: int, cached: int, output: int):
    content = {"role": "model", "parts": [{"text": "Thinking.", "thought": True}, {"text": text}]}
    candidate = {"content": content, "finishReason": "MAX_TOKENS" if answer.truncated else "STOP"}
    blocked = {"promptFeedback": {"blockReason": "SAFETY"}}
    return {
        **(blocked if answer.refusal else {"candidates": [candidate]}),
        "modelVersion": model,
        "usageMetadata": {
            "promptTokenCount": prompt,
            "cachedContentTokenCount": cached,
            "candidatesTokenCount": output - output // 2,
            "thoughtsTokenCount": output // 2,
        },
    }
