"""Examples and queries in a model's own chat template, with the token that ends a turn."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from memfront.core import chats
from memfront.core.errors import InputError, first_line
from memfront.memory.tasks.examples import VERBATIM, Example, Turn

_MARK = "memfront-mark"  # stands for a turn's text, to find what the template puts around it


def render(tokenizer: Any, turns: Sequence[Turn], reply: bool = True) -> str:
    """The turns as the model reads them, up to where its `reply` begins. It is not to think."""
    messages = [{"role": role, "content": content} for role, content in turns]
    try:
        return chats.render(tokenizer, messages, reply=reply)
    except Exception as error:  # a template raises what it likes
        cause = f"the model's chat template refuses these turns ({first_line(error)})"
        raise InputError(f"{cause}; change them, or use --no-chat") from None


def template(tokenizer: Any, preamble: Sequence[Turn] = ()) -> str:
    """The chat with `{}` for the user's last turn, or plain `{}` if the model has no template."""
    if not tokenizer.chat_template:
        return VERBATIM
    before, found, after = render(tokenizer, (*preamble, ("user", _MARK))).rpartition(_MARK)
    if not found or VERBATIM in after:
        raise InputError("cannot find the user's turn in the model's chat template; use --no-chat")
    return before + VERBATIM + after


def end_token(tokenizer: Any, chat: bool) -> str:
    """What closes the assistant's turn, which is not always the token that ends a text."""
    if chat:
        closed = render(tokenizer, (("user", "Hello"), ("assistant", _MARK)), reply=False)
        tail = closed.rpartition(_MARK)[2].lstrip()
        if special := [token for token in tokenizer.get_added_vocab() if tail.startswith(token)]:
            return max(special, key=len)
    return tokenizer.eos_token or ""


def taught(tokenizer: Any, example: Example, chat: bool, end: str) -> Example:
    """The text that a fit sees. An example without turns keeps its prompt as written."""
    prompt, completion = example.prompt, example.completion
    if chat and example.turns:
        prompt, completion = render(tokenizer, example.turns), completion.strip()
    if not completion.rstrip().endswith(end):
        completion += end
    return replace(example, prompt=prompt, completion=completion, choices=())


def with_shots(turns: Sequence[Turn], shots: Sequence[tuple[str, str]]) -> tuple[Turn, ...]:
    """Queries and their answers as earlier rounds of the conversation, after its system turn."""
    system = [turn for turn in turns[:1] if turn[0] == "system"]
    rounds = [turn for q, a in shots for turn in (("user", q), ("assistant", a.strip()))]
    return (*system, *rounds, *turns[len(system) :])
