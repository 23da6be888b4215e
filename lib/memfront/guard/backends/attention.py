"""Attention over packed rows, each of which sees only its own keys and values.

`plain` serves any device and dtype. `compiled` serves int8 models, whose products are so quick that
a Python loop over rows would take as long: it is one loop over tokens, and keeps 16-bit keys.
"""

from dataclasses import dataclass
from typing import Any

import numba
import numpy as np
import torch
from numba.extending import intrinsic
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from memfront.core import int8


@dataclass(frozen=True)
class Span:
    """The positions of one row that a step reads. `donor` holds those before them, if set."""

    cache: Tensor  # [layers, 2, heads, positions, width]
    start: int
    end: int
    donor: Tensor | None = None  # of a row that comes earlier in the step, or has had its first


def plain(
    module: Any,
    query: Tensor,  # [1, heads, tokens, width]; keys and values may have fewer heads
    key: Tensor,
    value: Tensor,
    attention_mask: None,
    *,
    spans: list[Span],
    scaling: float,
    sliding_window: int | None = None,
    **_: Any,
) -> tuple[Tensor, None]:
    layer, (heads, width) = module.layer_idx, (key.shape[1], key.shape[3])
    lengths = [span.end - span.start for span in spans]
    queries, pairs = query.split(lengths, 2), torch.cat([key, value]).split(lengths, 2)
    outputs = []
    for span, asked, pair in zip(spans, queries, pairs, strict=True):
        cache, start, end = span.cache[layer], span.start, span.end
        if span.donor is not None:
            cache[:, :, :start] = span.donor[layer, :, :, :start]
        cache[:, :, start:end] = pair
        keys, values = cache[:, :, :end].to(query.dtype).split(1)
        window, mask = sliding_window or end, None
        if end - start > 1 or window < end:
            mask = torch.ones(end - start, end, dtype=torch.bool, device=key.device)
            mask = mask.tril(start).triu(start - window + 1).repeat(query.shape[1] // heads, 1)
        # Query heads that share a key head pose as further queries, so no key is copied.
        grouped = asked.reshape(1, heads, -1, width)
        output = scaled_dot_product_attention(grouped, keys, values, mask, scale=scaling)
        outputs.append(output.reshape(asked.shape))
    return torch.cat(outputs, 2).transpose(1, 2), None


def table(spans: list[Span]) -> np.ndarray:
    """For each token: its position, then the address and length of its cache and of a donor's."""
    return np.array(
        [
            (position, span.cache.data_ptr(), span.cache.shape[3])
            + (
                (span.donor.data_ptr(), span.donor.shape[3])
                if span.donor is not None and position == span.start
                else (0, 0)
            )
            for span in spans
            for position in range(span.start, span.end)
        ]
    )


def compiled(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: None,
    *,
    spans: np.ndarray,  # their `table`; the caches are bfloat16
    scaling: float,
    sliding_window: int | None = None,
    **_: Any,
) -> tuple[Tensor, None]:
    _, heads, tokens, width = key.shape
    asked = (query[0].transpose(0, 1) * scaling).contiguous().view(tokens, heads, -1, width)
    pairs = torch.cat([key, value]).bfloat16().view(torch.int16)
    output = torch.zeros_like(asked)
    with int8.torch_threads():
        _remember(pairs.contiguous().numpy(), spans, module.layer_idx)
        _attend(asked.numpy(), spans, module.layer_idx, sliding_window or 2**31, output.numpy())
    return output.view(1, tokens, -1, width), None


@intrinsic
def _pointer(_: Any, address: Any) -> Any:
    result = numba.types.CPointer(numba.int16)

    def convert(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(result))

    return result(address), convert


@numba.njit(cache=True)
def _layer(address: int, length: int, layer: int, heads: int, width: int) -> np.ndarray:
    return numba.carray(_pointer(address), (layer + 1, 2, heads, length, width))[layer]


@numba.njit(cache=True)
def _remember(pairs: np.ndarray, table: np.ndarray, layer: int) -> None:
    _, heads, tokens, width = pairs.shape
    for token in range(tokens):
        position, address, length, donor, donor_length = table[token]
        cache = _layer(address, length, layer, heads, width)
        for side, head in np.ndindex(2, heads):
            if donor:
                shared = _layer(donor, donor_length, layer, heads, width)[side, head].ravel()
                _copy(shared[: position * width], cache[side, head].ravel())
            _copy(pairs[side, head, token], cache[side, head, position])


@numba.njit(cache=True)
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    for i in range(len(source)):
        target[i] = source[i]


@numba.njit(cache=True, inline="always")
def _widen(bits: Any) -> Any:
    """A bfloat16 is the upper half of a float32."""
    return np.int32(np.int32(bits) << 16).view(np.float32)


@numba.njit(cache=True, fastmath=True, parallel=True)
def _attend(
    asked: np.ndarray, table: np.ndarray, layer: int, window: int, output: np.ndarray
) -> None:
    tokens, heads, _, width = asked.shape
    for task in numba.prange(heads * tokens):  # head by head, so that threads get equal work
        head, token = divmod(np.int64(task), tokens)
        end = table[token, 0] + 1
        cache = _layer(table[token, 1], table[token, 2], layer, heads, width)
        seen = slice(max(0, end - window), end)
        _head(asked[token, head], cache[0, head, seen], cache[1, head, seen], output[token, head])


@numba.njit(cache=True, fastmath=True)
def _head(asked: np.ndarray, keys: np.ndarray, values: np.ndarray, output: np.ndarray) -> None:
    """softmax(asked @ keys.T) @ values, four positions at a time. The last may be repeated."""
    (group, width), last = asked.shape, len(keys) - 1
    weights = np.empty((group, last + 4), np.float32)
    for t in range(0, last + 1, 4):
        t1, t2, t3 = min(t + 1, last), min(t + 2, last), min(t + 3, last)
        for g in range(group):
            s0 = s1 = s2 = s3 = np.float32(0)
            for d in range(width):
                s0 += asked[g, d] * _widen(keys[t, d])
                s1 += asked[g, d] * _widen(keys[t1, d])
                s2 += asked[g, d] * _widen(keys[t2, d])
                s3 += asked[g, d] * _widen(keys[t3, d])
            weights[g, t], weights[g, t + 1], weights[g, t + 2], weights[g, t + 3] = s0, s1, s2, s3
    for g in range(group):
        row, top, total = weights[g], weights[g, : last + 1].max(), np.float32(0)
        for t in range(last + 1):
            row[t] = np.exp(row[t] - top)
            total += row[t]
        for t in range(last + 4):
            row[t] = row[t] / total if t <= last else 0
    for t in range(0, last + 1, 4):
        t1, t2, t3 = min(t + 1, last), min(t + 2, last), min(t + 3, last)
        for g in range(group):
            w0, w1, w2, w3 = weights[g, t], weights[g, t + 1], weights[g, t + 2], weights[g, t + 3]
            for d in range(width):
                output[g, d] += (
                    w0 * _widen(values[t, d])
                    + w1 * _widen(values[t1, d])
                    + w2 * _widen(values[t2, d])
                    + w3 * _widen(values[t3, d])
                )
