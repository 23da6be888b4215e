"""An OpenAI-compatible chat server as a back end: Ollama, vLLM, llama.cpp and their like."""

import logging
import os
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from multiprocessing.pool import ThreadPool
from typing import Any

import httpx

from memfront.core.errors import InputError, RunError, first_line
from memfront.guard.backends.sampling import Reply, Request, Sampling, messages

KEY_VARIABLE = "MEMFRONT_API_KEY"
RETRIED = (408, 429, 500, 502, 503, 504)
FIRST_WAIT, LONGEST_WAIT = 0.5, 30.0  # seconds
SMALLEST_WINDOW = 250  # tokens; a shorter prompt is not worth probing
PADDING = " x" * 16

log = logging.getLogger(__name__)
Batch = list[Request]  # samples of one chat, asked for in one call


class RefusedError(RunError):
    """The server did not accept the fields of a request."""


class Server:
    """The model `name` at `base_url`. The key comes from `api_key` or MEMFRONT_API_KEY."""

    def __init__(
        self,
        name: str,
        base_url: str,
        api_key: str | None = None,
        timeout: float = 300,
        retries: int = 3,
        concurrency: int = 4,
    ) -> None:
        self.name, self.url = name, _endpoint(base_url)
        self._key = (os.environ.get(KEY_VARIABLE, "") if api_key is None else api_key).strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError("the API key holds characters that no header can carry")
        if not timeout > 0 or retries < 0 or concurrency < 1:
            raise InputError("the time-out and concurrency must be positive, and retries 0 or more")
        self.timeout, self.retries, self.concurrency = timeout, retries, concurrency
        self.honours_n = True
        self._refused_fields: set[str] = set()
        self._warned: set[str] = set()

    def __repr__(self) -> str:
        return f"Server({self.name!r}, {self.url!r})"

    def identity(self) -> dict[str, Any]:
        return {"backend": "server"}  # a model keeps its samples when its server moves

    def generate(
        self, requests: Sequence[Request], sampling: Sampling
    ) -> Iterator[tuple[Request, Reply]]:
        pending = dict.fromkeys(sorted(requests, key=lambda request: -len(str(request.chat))))
        headers = {"Authorization": f"Bearer {self._key}"} if self._key else {}
        stop = threading.Event()
        with (
            httpx.Client(headers=headers, timeout=self.timeout) as client,
            ThreadPool(self.concurrency) as pool,
        ):

            def ask(batch: Batch) -> list[tuple[Request, Reply]]:
                replies = self._ask(client, batch, sampling, stop)
                return list(zip(batch, replies, strict=False))

            try:
                # The longest prompt goes first and alone, to learn what this server does.
                for batch in self._batches(list(pending))[:1]:
                    answered = ask(batch)
                    self._probe(client, *answered[0], sampling, stop)
                    yield from answered
                    pending = {r: None for r in pending if r not in batch[: len(answered)]}
                while pending:
                    for answered in pool.imap_unordered(ask, self._batches(list(pending))):
                        for request, reply in answered:
                            del pending[request]
                            yield request, reply
            finally:
                stop.set()

    def _batches(self, requests: list[Request]) -> list[Batch]:
        batches = defaultdict(list)
        for request in requests:
            batches[request.chat, None if self.honours_n else request.sample].append(request)
        return list(batches.values())

    def _ask(
        self, client: httpx.Client, batch: Batch, sampling: Sampling, stop: threading.Event
    ) -> list[Reply]:
        """At least one reply. A field that the server refuses is dropped, with a warning."""
        required = {
            "model": self.name,
            "messages": messages(batch[0].chat),
            "temperature": sampling.temperature,
            "max_tokens": sampling.max_tokens,
            "seed": batch[0].seed(sampling),
        }
        # Servers differ in how thinking is switched: Ollama reads the first, the others the second.
        optional: dict[str, Any] = {"n": len(batch)} if len(batch) > 1 else {}
        optional |= {} if sampling.thinking else {"reasoning_effort": "none"}
        optional |= {"chat_template_kwargs": {"enable_thinking": sampling.thinking}}
        optional = {k: v for k, v in optional.items() if k not in self._refused_fields}
        dropped = []
        while True:
            try:
                body = self._post(client, required | optional, stop)
                break
            except RefusedError as error:
                if not optional:
                    raise
                named = [field for field in optional if len(field) > 1 and field in str(error)]
                dropped.append((named or list(optional))[0])
                del optional[dropped[-1]]
        for field in set(dropped) - {"n"}:
            self._refused_fields.add(field)
            self._warn(f"the server refuses {field!r}, so it may not switch thinking as asked")
        replies = self._read(body)[: len(batch)]
        if len(replies) < len(batch):
            self.honours_n = False
            self._warn("the server ignores n or refuses it, so each sample is its own request")
        # No tokenizer makes much fewer tokens than there are words.
        count = sum(len(content.split()) for _, content in batch[0].chat)
        if not replies[0].prompt_tokens:
            self._warn("the server reports no token counts, so a shortened prompt would not show")
        elif replies[0].prompt_tokens < 0.8 * count - 100:
            raise self._shortened(batch[0], replies[0])
        return replies

    def _probe(
        self,
        client: httpx.Client,
        request: Request,
        reply: Reply,
        sampling: Sampling,
        stop: threading.Event,
    ) -> None:
        """If a longer prompt counts no more tokens, then this one was already cut to fit."""
        if reply.prompt_tokens >= SMALLEST_WINDOW:
            *before, (role, content) = request.chat
            longer = Request((*before, (role, content + PADDING)))
            brief = Sampling(0, 1, sampling.thinking)
            if self._ask(client, [longer], brief, stop)[0].prompt_tokens <= reply.prompt_tokens:
                raise self._shortened(request, reply)

    def _shortened(self, request: Request, reply: Reply) -> RunError:
        return RunError(
            f"the server truncated the prompt that starts {request.chat[-1][1][:50]!r} to "
            f"{reply.prompt_tokens} tokens; enlarge its context window (for Ollama, set "
            "OLLAMA_CONTEXT_LENGTH or num_ctx)"
        )

    def _post(self, client: httpx.Client, fields: dict[str, Any], stop: threading.Event) -> Any:
        wait, failure = 0.0, "stopped"
        for attempt in range(self.retries + 1):
            if stop.wait(min(wait, LONGEST_WAIT)):
                break
            wait = FIRST_WAIT * 2 ** min(attempt, 10)
            try:
                response = client.post(self.url, json=fields)
            except httpx.TimeoutException:
                failure = f"no reply in {self.timeout:g} s"
                continue
            except httpx.HTTPError as error:
                failure = self._scrub(first_line(error))
                continue
            if response.is_success:
                try:
                    return response.json()
                except ValueError:
                    raise RunError(f"{self.url} did not answer with JSON") from None
            failure = f"HTTP {response.status_code}, {self._scrub(response.text)}"
            if response.status_code in (401, 403):
                raise RunError(f"{self.url}: {failure}; put a valid key in {KEY_VARIABLE}")
            if response.status_code not in RETRIED:
                kind = RefusedError if response.status_code in (400, 422) else RunError
                raise kind(f"{self.url}: {failure}")
            asked = response.headers.get("Retry-After", "")
            wait = float(asked) if asked.isdecimal() else wait
        raise RunError(f"{self.url}: {failure} (tried {self.retries + 1} times)")

    def _read(self, body: Any) -> list[Reply]:
        try:
            usage = body.get("usage") or {}
            read = int(usage.get("prompt_tokens") or body.get("prompt_eval_count") or 0)
            written = int(usage.get("completion_tokens") or 0)
            texts = [self._hide_key(_text(choice["message"])) for choice in body["choices"]]
            cut = [choice.get("finish_reason") == "length" for choice in body["choices"]]
        except (AttributeError, LookupError, TypeError, ValueError):
            texts = []
        if not texts:
            raise RunError(f"{self.url} did not send a chat completion: {self._scrub(str(body))}")
        # The count covers all choices together, so share it out by length.
        per_character = written / max(sum(map(len, texts)), 1)
        return [
            Reply(text, read, round(len(text) * per_character), cut_off)
            for text, cut_off in zip(texts, cut, strict=True)
        ]

    def _hide_key(self, text: str) -> str:
        """A dummy key such as "x" or "ollama" is no secret, and may be part of an answer."""
        return text.replace(self._key, "[key]") if len(self._key) > 8 else text

    def _scrub(self, text: str) -> str:
        return " ".join((text.replace(self._key, "[key]") if self._key else text).split())[:300]

    def _warn(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            log.warning("%s: %s", self.name, message)


def _endpoint(base_url: str) -> str:
    try:
        url = httpx.URL(base_url.strip())
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise InputError("the base URL must have the form http://HOST:PORT/v1")
    if url.userinfo or url.query:
        raise InputError(f"the base URL may hold no password or query; use {KEY_VARIABLE}")
    path = url.path.rstrip("/").removesuffix("/chat/completions") or "/v1"
    return str(url.copy_with(path=f"{path}/chat/completions"))


def _text(message: dict[str, Any]) -> str:
    """A message's text, with any reasoning that the server split off put back in a think block."""
    content = message.get("content") or ""
    if isinstance(content, list):
        content = "".join(part.get("text", "") for part in content)
    if reasoning := message.get("reasoning_content") or message.get("reasoning"):
        return f"<think>{reasoning}</think>\n{content}" if content else f"<think>{reasoning}"
    return "" + content
