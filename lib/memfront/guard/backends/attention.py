"""Attention over packed rows, each of which sees only its own keys and values.

`plain` serves any device and dtype. `compiled` serves int8 models, whose products are so quick that
a Python loop over rows would take as long: it is one loop over tokens, and keeps 16-bit keys.
"""

import math
from dataclasses import dataclass
from typing import Any

import numba
import numpy as np
import torch
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from memfront.guard.backends import int8

LANES = 16  # `compiled` needs heads whose width is a multiple of this
AHEAD = 4096  # numbers; keys and values are asked of the memory this far before they are read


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


class _Lanes(numba.types.Type):
    """LANES floats in a register. Left to itself, the compiler uses half of one, and reloads it."""


_lanes, _FLOATS = _Lanes("lanes"), ir.VectorType(ir.FloatType(), LANES)


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _FLOATS)


def _address(context: Any, builder: Any, signature: Any, array: Any, index: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, array).data
    return builder.bitcast(
        builder.gep(data, [index]), ir.VectorType(data.type.pointee, LANES).as_pointer()
    )


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, kind, name)
    return builder.call(function, arguments)


@intrinsic
def _load(_: Any, array: Any, index: Any) -> Any:
    """From float32, or from bfloat16, which is the upper half of one. `index` is a flat one."""

    def load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        found = builder.load(_address(context, builder, signature, *arguments), align=2)
        if array.dtype == numba.float32:
            return found
        wide = ir.VectorType(ir.IntType(32), LANES)
        return builder.bitcast(builder.shl(builder.zext(found, wide), wide([16] * LANES)), _FLOATS)

    return _lanes(array, index), load


@intrinsic
def _store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    def store(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, *arguments[:2]), align=4)

    return numba.void(array, index, lanes), store


@intrinsic
def _prefetch(_: Any, array: Any, index: Any) -> Any:
    def prefetch(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        options = map(ir.IntType(32), (0, 2, 1))  # to read, into the second level, as data
        address = _address(context, builder, signature, *arguments)
        _call(
            builder,
            "llvm.prefetch.p0",
            ir.VoidType(),
            builder.bitcast(address, cgutils.voidptr_t),
            *options,
        )

    return numba.void(array, index), prefetch


@intrinsic
def _spread(_: Any, value: Any) -> Any:
    def spread(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        first = builder.insert_element(_FLOATS(None), arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

    return _lanes(numba.float32), spread


@intrinsic
def _add_product(_: Any, total: Any, a: Any, b: Any) -> Any:
    def add(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return _call(builder, f"llvm.fmuladd.v{LANES}f32", _FLOATS, *arguments[1:], arguments[0])

    return _lanes(total, a, b), add


@intrinsic
def _sum(_: Any, lanes: Any) -> Any:
    def total(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        (sums,) = arguments
        while half := sums.type.count // 2:
            kind = ir.VectorType(ir.IntType(32), half)
            halves = (kind(list(range(start, start + half))) for start in (0, half))
            sums = builder.fadd(*(builder.shuffle_vector(sums, sums, part) for part in halves))
        return builder.extract_element(sums, ir.IntType(32)(0))

    return numba.float32(lanes), total


@numba.njit(cache=True, fastmath=int8.FINITE, parallel=True)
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


@numba.njit(cache=True, inline="always")
def _widen(stored: np.ndarray, first: int, four: np.ndarray) -> None:
    """Four positions as float32, for all of a group's queries. The last may be repeated."""
    length, width = stored.shape
    for i in range(4):
        start = min(first + i, length - 1) * width
        for d in range(0, width, LANES):
            _prefetch(stored, start + d + AHEAD)
            _store(four, i * width + d, _load(stored, start + d))


@numba.njit(cache=True, fastmath=int8.FINITE, inline="always")
def _exp(x: Any) -> Any:
    """For x <= 0, to float32's precision. A loop over the library's own is not vectorised."""
    x = max(x, np.float32(-87))
    twos = np.rint(x * np.float32(1 / math.log(2)))
    rest, series = x - twos * np.float32(math.log(2)), np.float32(1)
    for order in range(6, 0, -1):
        series = np.float32(1) + series * rest * np.float32(1 / order)
    return series * np.int32((np.int32(twos) + 127) << 23).view(np.float32)


@numba.njit(cache=True, fastmath=int8.FINITE, error_model="numpy")
def _head(asked: np.ndarray, keys: np.ndarray, values: np.ndarray, output: np.ndarray) -> None:
    """softmax(asked @ keys.T) @ values, four positions at a time."""
    (group, width), length = asked.shape, len(keys)
    weights = np.zeros((group, length + LANES), np.float32)
    tops = np.full(group, -3e38, np.float32)
    spare = np.empty(4 * width + LANES, np.float32)
    four = spare[LANES - np.int64(spare.ctypes.data) // 4 % LANES :]  # begins a cache line
    for t in range(0, length, 4):
        _widen(keys, t, four)
        for g in range(group):
            s0 = s1 = s2 = s3 = _spread(0)
            for d in range(0, width, LANES):
                query = _load(asked, g * width + d)
                s0 = _add_product(s0, query, _load(four, d))
                s1 = _add_product(s1, query, _load(four, width + d))
                s2 = _add_product(s2, query, _load(four, 2 * width + d))
                s3 = _add_product(s3, query, _load(four, 3 * width + d))
            for i, score in enumerate((_sum(s0), _sum(s1), _sum(s2), _sum(s3))):
                weights[g, t + i], tops[g] = score, max(tops[g], score)
    for g in range(group):
        row, top, totals = weights[g], tops[g], _spread(0)
        for t in range(len(row)):
            row[t] = _exp(row[t] - top) if t < length else 0
        for t in range(0, length, LANES):
            totals = _add_product(totals, _load(row, t), _spread(1))
        share = np.float32(1) / _sum(totals)
        for t in range(length):
            row[t] *= share
    for t in range(0, length, 4):
        _widen(values, t, four)
        for g in range(group):
            w0, w1 = _spread(weights[g, t]), _spread(weights[g, t + 1])
            w2, w3 = _spread(weights[g, t + 2]), _spread(weights[g, t + 3])
            for d in range(0, width, LANES):
                mixed = _add_product(_load(output, g * width + d), w0, _load(four, d))
                mixed = _add_product(mixed, w1, _load(four, width + d))
                mixed = _add_product(mixed, w2, _load(four, 2 * width + d))
                mixed = _add_product(mixed, w3, _load(four, 3 * width + d))
                _store(output, g * width + d, mixed)
