"""A chat as the text that a model reads: the same on every day, whatever its template allows."""

import re
from datetime import datetime
from typing import Any

from jinja2 import TemplateError

from memfront.core.errors import InputError, first_line

Messages = list[dict[str, str]]

TODAY = datetime(2026, 1, 1)  # for templates that print the date
CLOCK = re.compile(r"""strftime_now\(\s*(["'])(.*?)\1\s*\)""")


def without_system(messages: Messages) -> Messages:
    """The system turn becomes the first paragraph of the turn after it."""
    if len(messages) < 2 or messages[0]["role"] != "system":
        return messages
    system, first, *rest = messages
    return [first | {"content": f"{system['content']}\n\n{first['content']}"}, *rest]


def refuses_system(tokenizer: Any) -> bool:
    try:
        render(tokenizer, [{"role": role, "content": "Hello."} for role in ("system", "user")])
    except TemplateError:
        return True
    return False


def as_text(tokenizer: Any, messages: Messages, thinking: bool = False) -> str:
    """The chat up to where the model's reply begins."""
    try:
        turns = without_system(messages) if refuses_system(tokenizer) else messages
        return render(tokenizer, turns, thinking)
    except TemplateError as error:
        raise InputError(f"the model's template refuses this chat: {first_line(error)}") from None


def render(tokenizer: Any, messages: Messages, thinking: bool = False, reply: bool = True) -> str:
    """Exactly these turns and, with `reply`, the opening of the model's own."""
    if not tokenizer.chat_template:
        return "".join("{role}: {content}\n\n".format(**turn) for turn in messages) + "assistant:"
    dated = CLOCK.sub(lambda call: repr(TODAY.strftime(call[2])), tokenizer.get_chat_template())
    options = {"enable_thinking": thinking, "chat_template": dated, "add_generation_prompt": reply}
    return str(tokenizer.apply_chat_template(messages, tokenize=False, **options))
