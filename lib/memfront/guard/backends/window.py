"""Did a server read all of a prompt, and keep it in view until the reply ended?

Ollama does not say when it did not. It drops the oldest turns of a prompt that is too long, cuts
what remains to the window or, from 0.30.11, to half of it, and shifts the prompt out as the reply
grows.
"""

import math
import threading
from collections.abc import Callable
from contextlib import suppress

from memfront.core.errors import RunError
from memfront.guard.backends.connection import Connection, RefusedError
from memfront.guard.backends.sampling import Chat, Reply

SMALLEST = 250  # tokens; no window is taken to be smaller, unless the server says so
TOKENS_A_TURN = 8  # the most that a template adds
Count = Callable[[Chat], int]  # the tokens that the server reports for a prompt


class Window:
    def __init__(self, connection: Connection, model: str) -> None:
        self.connection, self.model = connection, model
        self.size: int | None = None  # once it is known
        self.holds: float = 0  # this many tokens are known to fit
        self.is_ollama = False
        self._lock = threading.Lock()

    def check(self, chat: Chat, reply: Reply, limit: int, count: Count) -> None:
        """Raise if this reply, of at most `limit` tokens, did not see its whole prompt."""
        read, total = reply.prompt_tokens, reply.prompt_tokens + reply.tokens
        earlier = [turn for turn in chat[:-1] if turn[0] != "system"]
        droppable = sum(len(content) // 2 + TOKENS_A_TURN for _, content in earlier)
        words = sum(len(content.split()) for _, content in chat)
        if read < 0.8 * words - 100:  # no tokenizer makes much fewer tokens than there are words
            raise self._error(chat, f"truncated a prompt of {words} words to {read} tokens")
        with self._lock:
            if not self.holds:
                self._ask_for_size()
            if self.size is None and total >= SMALLEST:
                self._measure(max(total, read + droppable, 2 * read) + 1, count)
        if not self.size:
            return
        longest = sum(len(content.encode(errors="replace")) + TOKENS_A_TURN for _, content in chat)
        if (
            read >= self.size
            or (earlier and read + droppable > self.size and count(_lighter(chat)) >= read)
            or (
                longest >= self.size
                and 0.45 < read / self.size < 0.7
                and count(_heavier(chat)) <= read
            )
        ):
            raise self._error(chat, f"truncated a prompt to {read} tokens")
        if total > self.size + 1 or (
            total >= self.size - 1 and reply.cut_off and reply.tokens < limit
        ):
            cause = f"has a window of {self.size} tokens, too small for a prompt of {read}"
            error = self._error(chat, f"{cause} and its reply of {reply.tokens}")
            raise RefusedError(str(error), "")  # one reply ran on, and the others may well fit

    def _ask_for_size(self) -> None:
        """Ollama, llama.cpp and vLLM each tell it in a place of their own."""
        self.holds, get = 1, self.connection.get
        malformed = suppress(TypeError, LookupError, ValueError, OverflowError, StopIteration)
        with malformed:
            loaded = get("/api/ps")["models"]
            self.is_ollama, names = True, (self.model, f"{self.model}:latest")
            self.size = next(int(m["context_length"]) for m in loaded if m["name"] in names)
        with malformed:
            self.size = (
                self.size or int(get("/props")["default_generation_settings"]["n_ctx"]) or None
            )
        with malformed:
            served = [] if self.size else get("/v1/models")["data"]
            self.size = next(int(m["max_model_len"]) for m in served if m["id"] == self.model)

    def _measure(self, needed: int, count: Count) -> None:
        """Send padding, of a token a word. If less is counted, that is the window or half of it."""

        def counted(words: int) -> int:
            return count((("user", "x" + " x" * words),))

        if self.holds >= needed:
            return
        try:
            if (found := counted(words := needed * 5 // 4)) >= words:
                self.holds = found
            else:
                self.size = 2 * found - 4 if counted(found * 3 // 2) > found else found
        except RefusedError:  # a server that refuses a long prompt does not cut one
            self.holds = math.inf

    def _error(self, chat: Chat, cause: str) -> RunError:
        return RunError(
            f"the server {cause}; the prompt starts {chat[-1][1][:50]!r}. Enlarge its context "
            "window (for Ollama, set OLLAMA_CONTEXT_LENGTH or num_ctx)"
        )


def _heavier(chat: Chat) -> Chat:
    """The chat with a few more words. It counts more tokens, unless it is cut."""
    return (*chat[:-1], (chat[-1][0], chat[-1][1] + " x" * 8))


def _lighter(chat: Chat) -> Chat:
    """The chat with its oldest turn all but emptied. It counts fewer tokens, if that was read."""
    oldest = next(index for index, (role, _) in enumerate(chat) if role != "system")
    return (*chat[:oldest], (chat[oldest][0], "."), *chat[oldest + 1 :])
