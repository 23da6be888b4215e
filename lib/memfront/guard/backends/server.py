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
from memfront.guard.backends.connection import KEY_VARIABLE, Connection, PassingError, RefusedError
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
# What a server may refuse, and what follows from doing without it.
CONCESSIONS = {
    "n": "the server ignores n or refuses it, so each sample is its own request",
    "reasoning_effort": "the server refuses 'reasoning_effort', so it may think unasked",
    "chat_template_kwargs": "the server refuses 'chat_template_kwargs', so it may think unasked",
    **{name: f"the server refuses {name!r}, so its own applies" for name in WHOLE_DISTRIBUTION},
    "seed": "the server refuses 'seed', so its replies cannot be repeated",
    "temperature": "the server refuses 'temperature', so its own applies",
    "max_tokens": "the server refuses 'max_tokens', so it is sent as 'max_completion_tokens'",
    "system": "the server refuses a system turn, so its text opens the first user turn",
}
TOO_LONG = re.compile(r"context (?:length|size|window)|too (?:long|large)|exceed")
FAILURES_IN_A_ROW = 10  # after which it is the server that is at fault, not the prompts

log = logging.getLogger(__name__)
Batch = list[Request]  # samples of one chat, asked for in one call


class Server:
    """The model `name` at `base_url`. The key comes from `api_key` or MEMFRONT_API_KEY.

    `notes` lists whatever had to be adapted to this server.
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
        self.timeout, self.retries, self.concurrency = timeout, retries, concurrency
        self.honours_n = True
        self.notes: list[str] = []
        self._conceded: set[str] = set()
        self._has_answered = False

    def __repr__(self) -> str:
        return f"Server({self.name!r}, {self.url!r})"

    def identity(self) -> dict[str, Any]:
        return {"backend": "server"}  # a model keeps its samples when its server moves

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
                if not (self._has_answered or re.search(r"HTTP (4[012][023]|500)", str(error))):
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
                            in_a_row += not isinstance(outcome, RefusedError) or alone
                            if in_a_row == FAILURES_IN_A_ROW:
                                raise UnansweredError(failures)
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
        """Post a request. If it is refused, concede what the server names, or else each in turn."""
        conceded, guesses, refusal = set(self._conceded), None, None
        trying: set[str] = set()
        while True:
            fields = self._fields(batch, sampling, conceded | trying)
            try:
                body = self._connection.post(fields, stop)
                break
            except RefusedError as error:
                refusal = refusal or error
                sent = [name for name in CONCESSIONS if name in fields]
                sent += ["system"] * (fields["messages"][0]["role"] == "system")
                said = re.sub(
                    r"roles? must alternate|developer instruction", "system", error.reason
                )
                named = {name for name in sent if re.search(rf"(?<![\w\\]){name}\b", said)}
                if self._has_answered or TOO_LONG.search(said):  # so the prompt is at fault
                    named, sent = named & {"n"}, [name for name in sent if name == "n"]
                    sent = [] if TOO_LONG.search(said) else sent
                if named:
                    conceded |= named
                    continue
                if guesses is None:
                    extras = set(sent) - {"seed", "temperature", "max_tokens", "system"}
                    guesses = [{name} for name in sent] + [extras, set(sent)] * (len(sent) > 1)
                if not guesses:
                    raise refusal from None
                trying = guesses.pop(0)
        self._has_answered = True
        for name in (conceded | trying) - self._conceded:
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
        per_character = written / max(sum(map(len, texts)), 1)  # the count covers all choices
        return [
            Reply(whole(hide(text)), read, round(len(text) * per_character), cut_off)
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
                    "empty; check its reasoning parser. Without --thinking they are read as replies"
                )
                return f"<think>{reasoning}" if sampling.thinking else reasoning
            text = f"<think>{reasoning}</think>\n{text}" if text else f"<think>{reasoning}"
        thought = visible(text) is None or OPEN.sub("", CLOSE.split(text)[0]).strip() != ""
        thought = thought and bool(OPEN.search(text) or CLOSE.search(text))
        if thought and not sampling.thinking:
            self._note(
                "the model thinks although thinking is off, so the server ignores the switch; "
                "give --thinking, which leaves room for it, or turn it off in the server"
            )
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
