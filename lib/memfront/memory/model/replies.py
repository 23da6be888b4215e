"""Greedy replies, in units that are cached."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain

from memfront.core import parallel
from memfront.core.models import ModelSpec
from memfront.memory.controller import Controller

PROMPTS_A_UNIT = 24


@dataclass(frozen=True)
class Prompts:
    model: ModelSpec
    controller: Controller | None
    prompts: tuple[str, ...]
    longest: str  # the longest answer expected, which sets the length of a reply
    limit: int  # new tokens at most
    spare: int = 8  # tokens allowed beyond the longest answer
    end: str = ""  # a token to stop at, besides the model's own
    start_token: bool = True  # off for prompts in a chat template


def replies(batches: Sequence[Prompts]) -> list[tuple[str, int]]:
    """Each prompt's reply and its own length in tokens, batch after batch."""
    units = [
        replace(batch, prompts=batch.prompts[start : start + PROMPTS_A_UNIT])
        for batch in batches
        for start in range(0, len(batch.prompts), PROMPTS_A_UNIT)
    ]
    return list(chain(*parallel.map(_reply, units, label="generating")))


def _reply(unit: Prompts) -> list[tuple[str, int]]:
    from memfront.memory.model import gated

    model = gated.load(unit.model)
    length = min(len(model.ids(unit.longest)) + unit.spare, unit.limit)
    written = model.generate(unit.prompts, unit.controller, length, unit.end, unit.start_token)
    return [(text, len(model.ids(p))) for text, p in zip(written, unit.prompts, strict=True)]
