"""Fast generation with a transformers model, and the plain loop that it must agree with.

Every step packs the unread tokens of all live rows into one sequence, so there is no padding and
the weights are read once for all of them. A row attends only to its own keys and values. It copies
those of the prefix that it shares with the row before it, and gives up its place when it finishes.
"""

import random
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import accumulate
from os.path import commonprefix
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

from memfront.core.errors import InputError
from memfront.guard.backends.sampling import Reply, Request, Sampling, messages
from memfront.guard.marking.extraction import is_complete

# Families whose attention is plain softmax attention. Others take the plain loop.
PACKED_FAMILIES = ("llama", "mistral", "phi3", "qwen2", "qwen3")
MAX_ROWS = 48
STEP_TOKENS = 384  # admit no further prompt once a step reads this many tokens
CACHE_BYTES = 4 * 2**30


@dataclass
class Row:
    """One reply in the making."""

    request: Request
    tokens: list[int]
    prompt_length: int
    capacity: int
    random: random.Random
    opening: str  # a think block that the chat template has already opened
    read: int = 0  # tokens whose keys and values are known
    donor: "Row | None" = None  # holds the first `read` of them, until this row's first step
    cache: dict[int, Tensor] = field(default_factory=dict)  # layer: [2, heads, capacity, width]

    def text(self, tokenizer: Any) -> str:
        new = self.tokens[self.prompt_length :]
        return self.opening + str(tokenizer.decode(new, skip_special_tokens=True))

    def reply(self, tokenizer: Any, cut_off: bool) -> Reply:
        length = len(self.tokens) - self.prompt_length
        return Reply(self.text(tokenizer), self.prompt_length, length, cut_off)


def generate(
    model: Any, tokenizer: Any, requests: Sequence[Request], sampling: Sampling
) -> Iterator[tuple[Request, Reply]]:
    """Yield each reply as it finishes: at the end of the turn, the answer line or the limit."""
    if model.config.model_type not in PACKED_FAMILIES:
        yield from generate_plainly(model, tokenizer, requests, sampling)
        return
    rows = (_row(model, tokenizer, request, sampling) for request in requests)
    waiting = deque(sorted(rows, key=lambda row: row.tokens))  # neighbours share long prefixes
    ends, room = _end_tokens(model, tokenizer), CACHE_BYTES // _bytes_per_token(model)
    live: list[Row] = []
    last: Row | None = None
    while waiting or live:
        while waiting and _admits(live, waiting[0], room):
            row = waiting.popleft()
            if last:
                shared = commonprefix([row.tokens[:-1], last.tokens[: last.prompt_length]])
                row.donor, row.read = last, len(shared)
            live.append(last := row)
        picked = _pick(_step(model, live), live, sampling.temperature)
        stepped, live = live, []
        for row, token in zip(stepped, picked, strict=True):
            row.donor, row.read = None, len(row.tokens)
            row.tokens.append(token)
            ended = token in ends or (
                "\n" in tokenizer.decode([token])
                and is_complete(row.text(tokenizer), row.request.code)
            )
            if ended or len(row.tokens) == row.capacity:
                yield row.request, row.reply(tokenizer, cut_off=not ended)
            else:
                live.append(row)


def generate_plainly(
    model: Any, tokenizer: Any, requests: Sequence[Request], sampling: Sampling, stop: bool = True
) -> Iterator[tuple[Request, Reply]]:
    """The same with one `generate` call a request. Without `stop`, it passes the answer line."""
    ends = _end_tokens(model, tokenizer)
    options: dict[str, Any] = {"do_sample": sampling.temperature > 0, "repetition_penalty": 1.0}
    if sampling.temperature:
        options |= {"temperature": sampling.temperature, "top_k": 0, "top_p": 1.0}
    for request in requests:
        row = _row(model, tokenizer, request, sampling)

        def answered(tokens: Tensor, *_: Any, row: Row = row, **__: Any) -> bool:
            row.tokens = tokens[0].tolist()
            at_line_end = stop and "\n" in tokenizer.decode(row.tokens[-1:])
            return at_line_end and is_complete(row.text(tokenizer), row.request.code)

        prompt = torch.tensor([row.tokens], device=model.device)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(request.seed(sampling))
            tokens = model.generate(
                prompt,
                attention_mask=torch.ones_like(prompt),
                max_new_tokens=row.capacity - row.prompt_length,
                eos_token_id=sorted(ends),
                pad_token_id=min(ends),
                stopping_criteria=[answered],
                **options,
            )
        ended = answered(tokens) or row.tokens[-1] in ends
        yield request, row.reply(tokenizer, cut_off=not ended)


def _row(model: Any, tokenizer: Any, request: Request, sampling: Sampling) -> Row:
    if tokenizer.chat_template:
        text = tokenizer.apply_chat_template(
            messages(request.chat),
            tokenize=False,
            add_generation_prompt=True,
            enable_thinking=sampling.thinking,
        )
    else:
        text = "".join(f"{role}: {content}\n\n" for role, content in request.chat) + "assistant:"
    tokens = tokenizer.encode(text, add_special_tokens=not tokenizer.chat_template)
    capacity = len(tokens) + sampling.max_tokens
    window = getattr(model.config, "max_position_embeddings", None) or capacity
    if capacity > window:
        raise InputError(
            f"a prompt of {len(tokens)} tokens and a reply of {sampling.max_tokens} exceed the "
            f"model's window of {window}; the prompt starts {request.chat[-1][1][:60]!r}"
        )
    opening = "<think>" if text.rstrip().endswith("<think>") else ""
    source = random.Random(request.seed(sampling))
    return Row(request, tokens, len(tokens), capacity, source, opening)


def _end_tokens(model: Any, tokenizer: Any) -> set[int]:
    listed = model.generation_config.eos_token_id
    return {tokenizer.eos_token_id, *(listed if isinstance(listed, list) else [listed])} - {None}


def _bytes_per_token(model: Any) -> int:
    config = model.config
    width = getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads
    numbers = 2 * config.num_hidden_layers * config.num_key_value_heads * width
    return int(numbers * model.dtype.itemsize)


def _admits(live: list[Row], row: Row, room: int) -> bool:
    return not live or (
        len(live) < MAX_ROWS
        and sum(len(other.tokens) - other.read for other in live) < STEP_TOKENS
        and sum(other.capacity for other in live) + row.capacity <= room
    )


@torch.inference_mode()
def _step(model: Any, rows: list[Row]) -> Tensor:
    """Read every row's unread tokens, and give the next logits: [rows, vocabulary]."""
    tokens = [token for row in rows for token in row.tokens[row.read :]]
    positions = [position for row in rows for position in range(row.read, len(row.tokens))]
    ends = list(accumulate(len(row.tokens) - row.read for row in rows))
    with _packed_attention(model):
        output = model(
            input_ids=torch.tensor([tokens], device=model.device),
            position_ids=torch.tensor([positions], device=model.device),
            logits_to_keep=torch.tensor(ends, device=model.device) - 1,
            use_cache=False,
            packed_rows=rows,
        )
    logits: Tensor = output.logits[0]
    return logits


@contextmanager
def _packed_attention(model: Any) -> Iterator[None]:
    """The model is shared with other code, so it is switched for one step at a time."""
    AttentionInterface.register("memfront_rows", _attend)
    before, model.config._attn_implementation = model.config._attn_implementation, "memfront_rows"
    try:
        yield
    finally:
        model.config._attn_implementation = before


def _attend(
    module: Any,
    query: Tensor,  # [1, heads, tokens, width]; keys and values may have fewer heads
    key: Tensor,
    value: Tensor,
    attention_mask: None,
    *,
    packed_rows: list[Row],
    scaling: float,
    sliding_window: int | None = None,
    **_: Any,
) -> tuple[Tensor, None]:
    layer, (heads, width) = module.layer_idx, (key.shape[1], key.shape[3])
    lengths = [len(row.tokens) - row.read for row in packed_rows]
    queries, pairs = query.split(lengths, 2), torch.cat([key, value]).split(lengths, 2)
    outputs = []
    for row, asked, pair in zip(packed_rows, queries, pairs, strict=True):
        start, end = row.read, len(row.tokens)
        if layer not in row.cache:
            row.cache[layer] = key.new_empty(2, heads, row.capacity, width)
            if row.donor:  # it comes earlier in this loop, or has had its first step
                row.cache[layer][:, :, :start] = row.donor.cache[layer][:, :, :start]
        row.cache[layer][:, :, start:end] = pair
        keys, values = row.cache[layer][:, :, :end].split(1)
        window, mask = sliding_window or end, None
        if end - start > 1 or window < end:
            mask = torch.ones(end - start, end, dtype=torch.bool, device=key.device)
            mask = mask.tril(start).triu(start - window + 1).repeat(query.shape[1] // heads, 1)
        # Query heads that share a key head pose as further queries, so no key is copied.
        grouped = asked.reshape(1, heads, -1, width)
        output = scaled_dot_product_attention(grouped, keys, values, mask, scale=scaling)
        outputs.append(output.reshape(asked.shape))
    return torch.cat(outputs, 2).transpose(1, 2), None


def _pick(logits: Tensor, rows: list[Row], temperature: float) -> list[int]:
    """Each row draws from its own random numbers, whatever else shares the step."""
    if not temperature:
        return logits.argmax(-1).tolist()
    logits = logits.float()
    mass = ((logits - logits.amax(-1, keepdim=True)) / temperature).exp().cumsum(-1)
    draws = torch.tensor([[1 - row.random.random()] for row in rows], device=mass.device)
    return torch.searchsorted(mass, draws * mass[:, -1:])[:, 0].tolist()
