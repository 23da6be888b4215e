"""Examples and queries in a model's own chat template, with the token that ends a turn."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from memfront.core import chats
from memfront.core.errors import InputError, first_line
from memfront.memory.tasks.examples import VERBATIM, Example, Turn, unpadded

# They stand for a turn's text, to find what the template puts around it.
_QUERY, _REPLY = "memfront-query", "memfront-reply"


def render(tokenizer: Any, turns: Sequence[Turn], reply: bool = True) -> str:
    """The turns as the model reads them, up to where its `reply` begins. It is not to think."""
    messages = [{"role": role, "content": content} for role, content in turns]
    try:
        return chats.render(tokenizer, messages, reply=reply)
    except Exception as error:  # a template raises what it likes
        cause = f"the model's chat template refuses these turns ({first_line(error)})"
        raise InputError(f"{cause}; change them, or use --no-chat") from None


def before_reply(tokenizer: Any, turns: Sequence[Turn]) -> str:
    """What the template puts before the text of a finished reply.

    Its opening for a reply yet to come may lack a header, or leave a block of thought open.
    """
    before, found, _ = render(tokenizer, (*turns, ("assistant", _REPLY)), False).rpartition(_REPLY)
    if not found:
        raise InputError("cannot find the reply in the model's chat template; use --no-chat")
    return before


def prompt(tokenizer: Any, turns: Sequence[Turn]) -> str:
    """A space that would end it belongs to the reply's first token."""
    return before_reply(tokenizer, turns).rstrip(" ")


def template(tokenizer: Any, preamble: Sequence[Turn] = ()) -> str:
    """The `prompt` with `{}` for the user's last turn."""
    before, found, after = prompt(tokenizer, (*preamble, ("user", _QUERY))).rpartition(_QUERY)
    if not found or VERBATIM in after:
        raise InputError("cannot find the user's turn in the model's chat template; use --no-chat")
    return before + VERBATIM + after


def end_token(tokenizer: Any, chat: bool) -> str:
    """What closes the assistant's turn, which is not always the token that ends a text."""
    if chat:
        closed = render(tokenizer, (("user", "Hello"), ("assistant", _REPLY)), reply=False)
        tail = closed.rpartition(_REPLY)[2].lstrip()
        if special := [token for token in tokenizer.get_added_vocab() if tail.startswith(token)]:
            return max(special, key=len)
    return tokenizer.eos_token or ""


def taught(tokenizer: Any, example: Example, chat: bool, end: str) -> Example:
    """The text that a fit sees. An example without turns keeps its prompt as written."""
    asked, completion = example.prompt, example.completion
    if chat and example.turns:
        whole = before_reply(tokenizer, example.turns)
        asked = whole.rstrip(" ")
        completion = whole[len(asked) :] + unpadded(completion)
    if not completion.rstrip().endswith(end):
        completion += end
    return replace(example, prompt=asked, completion=completion, choices=())


def with_shots(turns: Sequence[Turn], shots: Sequence[tuple[str, str]]) -> tuple[Turn, ...]:
    """Queries and their answers as earlier rounds of the conversation, after its system turn."""
    system = [turn for turn in turns[:1] if turn[0] == "system"]
    rounds = [turn for q, a in shots for turn in (("user", q), ("assistant", unpadded(a)))]
    return (*system, *rounds, *turns[len(system) :])
