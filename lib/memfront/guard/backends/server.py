"""A chat server with OpenAI's interface as a back end: Ollama, llama.cpp, vLLM and their like."""

import logging
import re
import reprlib
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from multiprocessing.pool import ThreadPool
from typing import Any

from memfront.core import chats
from memfront.core.errors import InputError, RunError
from memfront.core.readers import whole
from memfront.guard.backends.connection import (
    KEY_VARIABLE,
    Connection,
    PassingError,
    RefusedError,
    UnreachableError,
)
from memfront.guard.backends.sampling import (
    Chat,
    Reply,
    Request,
    Sampling,
    UnansweredError,
    messages,
)
from memfront.guard.backends.window import Window
from memfront.guard.marking.extraction import CLOSE, OPEN, visible

# A local model samples from the whole distribution. Servers narrow it unless told not to.
WHOLE_DISTRIBUTION = {"top_p": 1.0, "top_k": 0, "min_p": 0.0}
WHOLE_DISTRIBUTION |= {"repeat_penalty": 1.0, "repetition_penalty": 1.0}  # llama.cpp's, and vLLM's
WHOLE_DISTRIBUTION |= {"presence_penalty": 0.0, "frequency_penalty": 0.0}
# What a server may refuse, in the order in which it is given up, and what follows from that.
CONCESSIONS = {
    "n": "the server ignores n or refuses it, so each sample is its own request",
    "reasoning_effort": "the server refuses 'reasoning_effort', so it may think unasked",
    "chat_template_kwargs": "the server refuses 'chat_template_kwargs', so it may think unasked",
    **{name: f"the server refuses {name!r}, so its own applies" for name in WHOLE_DISTRIBUTION},
    "seed": "the server refuses 'seed', so its replies cannot be repeated",
    "max_tokens": "the server refuses 'max_tokens', so it is sent as 'max_completion_tokens'",
    "system": "the server refuses a system turn, so its text opens the first user turn",
    "temperature": "the server refuses 'temperature', so its own applies and no reply is greedy",
}
SYSTEM_TURN = "roles? must alternate|developer instruction"  # other words for refusing one
TOO_LONG = re.compile(r"context (?:length|size|window)|too (?:long|large)|exceed")
# After this many failures in a row it is the server that is at fault, and not the prompts.
FAILURES_AT_FIRST, FAILURES_LATER = 3, 10

log = logging.getLogger(__name__)
Batch = list[Request]  # samples of one chat, asked for in one call


class Server:
    """A model on a chat server. `notes` lists whatever had to be adapted to that server.

    Args:
        name: The model, as the server calls it.
        base_url: The server's address, such as "http://localhost:11434/v1".
        api_key: The key, or "" for none. By default it is read from `key_variable`.
        timeout: The seconds that one request may take in all.
        retries: How often a failed request is repeated.
        concurrency: How many requests are sent at once.
        key_variable: The environment variable that holds this server's key.
    """

    def __init__(
        self,
        name: str,
        base_url: str,
        api_key: str | None = None,
        timeout: float = 300,
        retries: int = 3,
        concurrency: int = 4,
        key_variable: str = KEY_VARIABLE,
    ) -> None:
        if not timeout > 0 or retries < 0 or concurrency < 1:
            raise InputError("the time-out and concurrency must be positive, and retries 0 or more")
        self._connection = Connection(base_url, api_key, timeout, retries, key_variable)
        self._window = Window(self._connection, name)
        self.name, self.url = name, self._connection.url
        self.concurrency = concurrency
        self.honours_n = True
        self.notes: list[str] = []
        self._conceded: set[str] = set()
        self._has_answered = False

    def __repr__(self) -> str:
        return f"Server({self.name!r}, {self.url!r})"

    def identity(self) -> dict[str, Any]:
        return {"backend": "server", "server": self._connection.fingerprint}

    def generate(
        self, requests: Sequence[Request], sampling: Sampling
    ) -> Iterator[tuple[Request, Reply]]:
        """A prompt that fails does not stop the rest: an UnansweredError lists it at the end."""
        pending = dict.fromkeys(sorted(requests, key=lambda request: -len(str(request.chat))))
        failures: dict[Request, str] = {}
        stop, alone, in_a_row = threading.Event(), True, 0

        def ask(batch: Batch) -> tuple[Batch, list[Reply] | RunError]:
            try:
                return batch, self._ask(batch, sampling, stop)
            except (RefusedError, PassingError) as error:
                if isinstance(error, UnreachableError) and not self._has_answered:
                    raise
                return batch, error

        with ThreadPool(self.concurrency) as pool:
            try:
                while pending:
                    # The longest prompt goes first and alone, to learn what this server does.
                    # If it fails, the shortest shows whether its length was the cause.
                    batches = self._batches(list(pending))
                    batches = [batches[-1 if failures else 0]] if alone else batches
                    for batch, outcome in pool.imap_unordered(ask, batches):
                        if isinstance(outcome, RunError):
                            failures |= dict.fromkeys(batch, str(outcome))
                            pending = {r: None for r in pending if r not in batch}
                            in_a_row += isinstance(outcome, PassingError)
                            if in_a_row == (FAILURES_AT_FIRST if alone else FAILURES_LATER):
                                raise outcome
                            continue
                        alone, in_a_row = False, 0
                        for request, reply in zip(batch, outcome, strict=False):
                            del pending[request]
                            yield request, reply
            finally:
                stop.set()
        if failures:
            raise UnansweredError(failures)

    def _batches(self, requests: list[Request]) -> list[Batch]:
        batches = defaultdict(list)
        for request in requests:
            batches[request.chat, None if self.honours_n else request.sample].append(request)
        return list(batches.values())

    def _ask(self, batch: Batch, sampling: Sampling, stop: threading.Event) -> list[Reply]:
        """Replies to the first requests of a batch. The others are asked for again, singly."""
        body = self._negotiate(batch, sampling, stop)
        replies = self._read(body, sampling)[: len(batch)]
        if len(replies) < len(batch):
            self.honours_n = False
            self._note(CONCESSIONS["n"])
        if not replies[0].prompt_tokens:
            self._note("the server reports no token counts, so a shortened prompt would not show")
            return replies
        words = sum(len(reply.text.split()) for reply in replies)
        if len(replies) > 1 and ("timings" in body or 0 < sum(r.tokens for r in replies) < words):
            self.honours_n = False  # `timings` is llama.cpp's, whose builds differ in this
            self._note("the server may count only one of n replies, so each is its own request")
            return []

        def count(chat: Chat) -> int:
            brief = Sampling(0, 1, sampling.thinking)
            return _usage(self._negotiate([Request(chat)], brief, stop))[0]

        longest = max(replies, key=lambda reply: reply.tokens)
        self._window.check(batch[0].chat, longest, sampling.max_tokens, count)
        if self._window.is_ollama:
            self._note("Ollama applies the top_k and repeat_penalty of the model's own Modelfile")
        return replies

    def _negotiate(self, batch: Batch, sampling: Sampling, stop: threading.Event) -> Any:
        """Post a request. If it is refused, give up one field that the server names, and retry."""
        conceded = set(self._conceded)
        while True:
            fields = self._fields(batch, sampling, conceded)
            try:
                body = self._connection.post(fields, stop)
                break
            except RefusedError as error:
                said = re.sub(SYSTEM_TURN, "system", error.reason)
                sent = {*fields, fields["messages"][0]["role"]}
                if self._has_answered:  # these fields have been accepted, so the prompt is at fault
                    sent &= {"n"}
                named = [
                    n for n in CONCESSIONS if n in sent and re.search(rf"(?<![\w\\]){n}\b", said)
                ]
                if not named or TOO_LONG.search(said):
                    raise
                conceded.add(named[0])
        self._has_answered = True
        for name in sorted(conceded - self._conceded):
            self._conceded.add(name)
            self._note(CONCESSIONS[name])
        return body

    def _fields(self, batch: Batch, sampling: Sampling, conceded: set[str]) -> dict[str, Any]:
        turns = messages(batch[0].chat)
        fields = {
            "model": self.name,
            "messages": chats.without_system(turns) if "system" in conceded else turns,
            "temperature": sampling.temperature,
            "max_completion_tokens"
            if "max_tokens" in conceded
            else "max_tokens": sampling.max_tokens,
            "seed": batch[0].seed(sampling),
            **WHOLE_DISTRIBUTION,
            **({"n": len(batch)} if len(batch) > 1 else {}),
            # Ollama switches thinking by the first of these, and the others by the second.
            **({} if sampling.thinking else {"reasoning_effort": "none"}),
            "chat_template_kwargs": {"enable_thinking": sampling.thinking},
        }
        return {name: value for name, value in fields.items() if name not in conceded}

    def _read(self, body: Any, sampling: Sampling) -> list[Reply]:
        try:
            (read, written), choices = _usage(body), body["choices"]
            ends = [choice.get("finish_reason") for choice in choices]
            if "content_filter" in ends:
                raise RefusedError(f"{self.url}: its content filter withheld the reply", "")
            cut = [end == "length" for end in ends]
            texts = [
                self._text(c["message"], o, sampling) for c, o in zip(choices, cut, strict=True)
            ]
        except (AttributeError, LookupError, TypeError, ValueError):
            texts = []
        if not texts:
            shown = self._connection.scrub(reprlib.repr(body))
            raise RunError(f"{self.url} did not send a chat completion: {shown}")
        hide = self._connection.hide_key
        # The count covers all choices, and any reasoning that the server keeps to itself.
        per_character = written / sum(len(text) + 1 for text in texts)
        return [
            Reply(whole(hide(text)), read, round((len(text) + 1) * per_character), cut_off)
            for text, cut_off in zip(texts, cut, strict=True)
        ]

    def _text(self, message: dict[str, Any], cut_off: bool, sampling: Sampling) -> str:
        """A message's text, with any reasoning that the server split off in a think block."""
        text = message.get("content") or message.get("refusal") or ""
        text = "".join(p.get("text", "") for p in text) if isinstance(text, list) else "" + text
        reasoning = message.get("reasoning_content") or message.get("reasoning")
        if reasoning and isinstance(reasoning, str):
            if not text.strip() and not cut_off:
                self._note(
                    "the server puts whole replies in 'reasoning_content' and leaves 'content' "
                    "empty; with thinking off they are read as replies"
                )
                return f"<think>{reasoning}" if sampling.thinking else reasoning
            text = f"<think>{reasoning}</think>\n{text}" if text else f"<think>{reasoning}"
        thought = visible(text) is None or OPEN.sub("", CLOSE.split(text)[0]).strip() != ""
        thought = thought and bool(OPEN.search(text) or CLOSE.search(text))
        if (thought or (cut_off and not text)) and not sampling.thinking:
            self._note("the model thinks although thinking is off")
        elif sampling.thinking and not thought and not cut_off:
            self._note(
                "a reply shows no thinking although it is on; the server may ignore the switch"
            )
        return text

    def _note(self, message: str) -> None:
        if message not in self.notes:
            self.notes.append(message)
            log.warning("%s: %s", self.name, message)


def _usage(body: Any) -> tuple[int, int]:
    """The tokens read and written, or 0 for a count that is missing or absurd."""

    def count(holder: Any, name: str) -> int:
        with suppress(TypeError, LookupError, ValueError, OverflowError):
            return number if 0 < (number := int(holder[name])) < 10**9 else 0
        return 0

    usage = body.get("usage") if isinstance(body, dict) else None
    read = count(usage, "prompt_tokens") or count(body, "prompt_eval_count")
    return read, count(usage, "completion_tokens")
