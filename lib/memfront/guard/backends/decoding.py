"""Fast generation with a transformers model, and the plain loop that it must agree with.

Every step packs the unread tokens of all live rows into one sequence, so there is no padding and
the weights are read once for all of them. A new row copies the keys and values of the longest
prefix that it shares with another, and a row gives up its place when it finishes.
"""

import math
import mmap
import random
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import accumulate
from os.path import commonprefix
from typing import Any

import torch
from torch import Tensor
from transformers import AttentionInterface

from memfront.core import chats
from memfront.core.errors import InputError
from memfront.guard.backends import attention, int8
from memfront.guard.backends.sampling import Job, Reply, Request, Sampling, messages
from memfront.guard.marking.extraction import is_complete

# Families whose attention is plain softmax attention. Others take the plain loop.
PACKED_FAMILIES = ("llama", "mistral", "phi3", "qwen2", "qwen3", "smollm3")
MAX_ROWS = 96
STEP_TOKENS = 384  # admit no further prompt once a step reads this many tokens
CACHE_BYTES = 5 * 2**29  # for the keys and values of all live rows
GROWTH = 64  # positions that a row's cache grows by


@dataclass
class Row:
    """One reply in the making."""

    request: Request
    sampling: Sampling
    tokens: list[int]
    prompt_length: int
    random: random.Random
    opening: str  # a think block that the chat template has already opened
    read: int = 0  # tokens whose keys and values are known
    cache: Any = None  # [layers, 2, heads, positions, width]
    donor: Tensor | None = None  # holds the first `read` of them, until this row's first step

    @property
    def limit(self) -> int:
        return self.prompt_length + self.sampling.max_tokens

    @property
    def positions(self) -> int:
        """How many its cache must have for the next step."""
        return min(self.limit, GROWTH * math.ceil(len(self.tokens) / GROWTH))

    def text(self, tokenizer: Any) -> str:
        new = self.tokens[self.prompt_length :]
        return self.opening + str(tokenizer.decode(new, skip_special_tokens=True))

    def answered(self, tokenizer: Any) -> bool:
        at_line_end = self.request.stop and "\n" in tokenizer.decode(self.tokens[-1:])
        return at_line_end and is_complete(self.text(tokenizer))

    def finished(self, tokenizer: Any, cut_off: bool) -> tuple[Job, Reply]:
        length = len(self.tokens) - self.prompt_length
        reply = Reply(self.text(tokenizer), self.prompt_length, length, cut_off)
        return (self.request, self.sampling), reply


def generate(model: Any, tokenizer: Any, jobs: Iterable[Job]) -> Iterator[tuple[Job, Reply]]:
    """Yield each reply as it finishes: at the end of the turn, the answer line or the limit.

    Jobs are begun in their order. Those that begin alike save work if they are neighbours.
    """
    rows = [_row(model, tokenizer, job) for job in jobs]
    longest, ends = _longest_packed(model.config), _end_tokens(model, tokenizer)
    waiting = deque(row for row in rows if row.limit <= longest)
    apart = [(row.request, row.sampling) for row in rows if row.limit > longest]
    room = CACHE_BYTES // _new_cache(model, 1).nbytes if waiting else 0
    live: list[Row] = []
    donors: list[tuple[list[int], Tensor]] = []  # prompts, with their caches
    while waiting or live:
        while len(live) > 1 and sum(row.positions for row in live) > room:
            waiting.appendleft(row := live.pop())  # the youngest reads its tokens again later
            row.read, row.cache = 0, None
        for row in live:
            if row.cache.shape[3] < row.positions:
                known, row.cache = row.cache, _new_cache(model, row.positions)
                row.cache[:, :, :, : row.read] = known[:, :, :, : row.read]
        donors = [(row.tokens[: row.prompt_length], row.cache) for row in live] or donors[-1:]
        while waiting and _admits(live, waiting[0], room):
            live.append(row := waiting.popleft())
            for prompt, cache in donors:
                if (shared := len(commonprefix([row.tokens[:-1], prompt]))) > row.read:
                    row.donor, row.read = cache, shared
            row.cache = _new_cache(model, row.positions)
            donors.append((row.tokens[: row.prompt_length], row.cache))
        stepped, live, donors = live, [], donors[-1:]
        for row, token in zip(stepped, _pick(_step(model, stepped), stepped), strict=True):
            row.donor, row.read = None, len(row.tokens)
            row.tokens.append(token)
            ended = token in ends or row.answered(tokenizer)
            if ended or len(row.tokens) == row.limit:
                row.cache = None
                yield row.finished(tokenizer, cut_off=not ended)
            else:
                live.append(row)
    yield from generate_plainly(model, tokenizer, apart)


def generate_plainly(
    model: Any, tokenizer: Any, jobs: Iterable[Job]
) -> Iterator[tuple[Job, Reply]]:
    """The same with one `generate` call a job."""
    ends = _end_tokens(model, tokenizer)
    for request, sampling in jobs:
        row = _row(model, tokenizer, (request, sampling))
        options: dict[str, Any] = {"do_sample": sampling.temperature > 0, "repetition_penalty": 1.0}
        options |= {"num_beams": 1, "no_repeat_ngram_size": 0, "min_length": 0}
        if sampling.temperature:  # a model's own settings would narrow its distribution
            options |= {"temperature": sampling.temperature, "top_k": 0, "top_p": 1.0, "min_p": 0.0}
            options |= {"typical_p": 1.0, "epsilon_cutoff": 0.0, "eta_cutoff": 0.0}

        def answered(tokens: Tensor, *_: Any, row: Row = row, **__: Any) -> bool:
            row.tokens = tokens[0].tolist()
            return row.answered(tokenizer)

        prompt = torch.tensor([row.tokens], device=model.device)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(request.seed(sampling))
            tokens = model.generate(
                prompt,
                attention_mask=torch.ones_like(prompt),
                max_new_tokens=sampling.max_tokens,
                eos_token_id=sorted(ends),
                pad_token_id=min(ends),
                stopping_criteria=[answered],
                use_cache=True,
                **options,
            )
        ended = answered(tokens) or row.tokens[-1] in ends
        yield row.finished(tokenizer, cut_off=not ended)


def _row(model: Any, tokenizer: Any, job: Job) -> Row:
    request, sampling = job
    text = chats.as_text(tokenizer, messages(request.chat), sampling.thinking)
    tokens = tokenizer.encode(text, add_special_tokens=not tokenizer.chat_template)
    window = getattr(model.config, "max_position_embeddings", None) or math.inf
    if len(tokens) + sampling.max_tokens > window:
        raise InputError(
            f"a prompt of {len(tokens)} tokens and a reply of {sampling.max_tokens} exceed the "
            f"model's window of {window}; the prompt starts {request.chat[-1][1][:60]!r}"
        )
    opening = "<think>" if text.rstrip().endswith("<think>") else ""
    source = random.Random(request.seed(sampling))
    return Row(request, sampling, tokens, len(tokens), source, opening)


def _longest_packed(config: Any) -> float:
    """Past some length, longrope changes the rotation of every token in a step."""
    if config.model_type not in PACKED_FAMILIES:
        return 0
    rope = config.rope_parameters
    return rope["original_max_position_embeddings"] if rope["rope_type"] == "longrope" else math.inf


def _end_tokens(model: Any, tokenizer: Any) -> set[int]:
    listed = model.generation_config.eos_token_id
    return {tokenizer.eos_token_id, *(listed if isinstance(listed, list) else [listed])} - {None}


def _new_cache(model: Any, positions: int) -> Tensor:
    config = model.config
    width = getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads
    shape = (config.num_hidden_layers, 2, config.num_key_value_heads, positions, width)
    if int8.is_quantised(model):  # pages of its own go back to the system; the heap's would not
        pages = mmap.mmap(-1, 2 * math.prod(shape))
        return torch.frombuffer(pages, dtype=torch.bfloat16).view(shape)
    return torch.empty(shape, dtype=model.dtype, device=model.device)


def _admits(live: list[Row], row: Row, room: int) -> bool:
    """Leave each row room to grow once, so that few must give way."""
    return not live or (
        len(live) < MAX_ROWS
        and sum(len(other.tokens) - other.read for other in live) < STEP_TOKENS
        and sum(min(other.limit, other.positions + GROWTH) for other in [*live, row]) <= room
    )


@torch.no_grad()
def _step(model: Any, rows: list[Row]) -> Tensor:
    """Read every row's unread tokens, and give the next logits: [rows, vocabulary]."""
    spans = [attention.Span(row.cache, row.read, len(row.tokens), row.donor) for row in rows]
    tokens = [token for row in rows for token in row.tokens[row.read :]]
    positions = [position for span in spans for position in range(span.start, span.end)]
    ends = list(accumulate(span.end - span.start for span in spans))
    quick = int8.is_quantised(model) and spans[0].cache.shape[-1] % attention.LANES == 0
    with _attending(model, attention.compiled if quick else attention.plain):
        output = model(
            input_ids=torch.tensor([tokens], device=model.device),
            position_ids=torch.tensor([positions], device=model.device),
            logits_to_keep=torch.tensor(ends, device=model.device) - 1,
            use_cache=False,
            spans=attention.table(spans) if quick else spans,
        )
    logits: Tensor = output.logits[0]
    return logits


@contextmanager
def _attending(model: Any, function: Any) -> Iterator[None]:
    """The model is shared with other code, so it is switched for one step at a time."""
    AttentionInterface.register(name := f"memfront_{function.__name__}", function)
    before, model.config._attn_implementation = model.config._attn_implementation, name
    try:
        yield
    finally:
        model.config._attn_implementation = before


def _pick(logits: Tensor, rows: list[Row]) -> list[int]:
    """Each row draws from its own random numbers, whatever else shares the step."""
    picked = logits.argmax(-1).tolist()
    for index, row in enumerate(rows):
        if temperature := row.sampling.temperature:
            own = logits[index].float()
            mass = ((own - own[picked[index]]) / temperature).exp().cumsum(-1)
            picked[index] = int(torch.searchsorted(mass, (1 - row.random.random()) * mass[-1]))
    return picked
