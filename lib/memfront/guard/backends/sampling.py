"""What every back end takes and gives: requests, sampling settings and replies."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from memfront.core.errors import InputError, RunError

Chat = tuple[tuple[str, str], ...]  # (role, content)

SYSTEM_PROMPT = "You solve problems exactly."
# Models under 2B parameters ignore a description of the format, but copy an example of it.
EXAMPLES: Chat = (
    ("user", "Question: Ann is older than Bo. Who is younger?"),
    ("assistant", "Ann is older, so Bo is younger.\nAnswer: Bo"),
    ("user", "Question: What is 3 more than twice 4?"),
    ("assistant", "2 * 4 = 8, and 8 + 3 = 11.\nAnswer: 11"),
)


def chat(prompt: str, system: str = SYSTEM_PROMPT, examples: bool = True) -> Chat:
    """A rendered prompt, behind the opening that every strategy shares."""
    opening = [("system", system)] if system else []
    return (*opening, *(EXAMPLES if examples else ()), ("user", prompt))


def messages(turns: Chat) -> list[dict[str, str]]:
    return [{"role": role, "content": content} for role, content in turns]


@dataclass(frozen=True)
class Sampling:
    """How replies are drawn.

    Args:
        temperature: At 0 the likeliest token always wins.
        max_tokens: A reply is cut off at this length.
        thinking: Whether a reasoning model may write its think block.
        seed: With the prompt and the sample's number, it seeds each reply.
    """

    temperature: float = 0.6
    max_tokens: int = 512
    thinking: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        if not (math.isfinite(self.temperature) and self.temperature >= 0):
            raise InputError(f"the temperature must be 0 or more, not {self.temperature}")
        if self.max_tokens < 1:
            raise InputError(f"max_tokens must be at least 1, not {self.max_tokens}")
        object.__setattr__(self, "temperature", float(self.temperature))


class Request(NamedTuple):
    """The reply numbered `sample` to a chat.

    With `stop`, it may end after its answer line.
    """

    chat: Chat
    sample: int = 0
    stop: bool = True

    @property
    def prompt_hash(self) -> str:
        return hashlib.sha256(ascii(self.chat).encode()).hexdigest()[:16]

    def seed(self, sampling: Sampling) -> int:
        """A seed of its own, so that a reply does not depend on what else is generated."""
        named = f"{sampling.seed} {self.prompt_hash} {self.sample}"
        return int.from_bytes(hashlib.sha256(named.encode()).digest()[:4]) >> 1


Job = tuple[Request, Sampling]


class Reply(NamedTuple):
    text: str
    prompt_tokens: int
    tokens: int
    cut_off: bool = False  # by the token limit


class UnansweredError(RunError):
    """Some requests got no reply, each for its reason, although the others did."""

    def __init__(self, failures: dict[Request, str]) -> None:
        self.failures = failures
        super().__init__(f"{len(failures)} requests got no reply: {[*failures.values()][0]}")


class Backend(Protocol):
    """A model, wherever it runs."""

    @property
    def name(self) -> str: ...

    def identity(self) -> dict[str, Any]:
        """What decides the replies, beside the requests and the settings. Never a secret."""

    def generate(
        self, requests: Sequence[Request], sampling: Sampling
    ) -> Iterator[tuple[Request, Reply]]:
        """One reply to each request, in the order in which they finish."""
