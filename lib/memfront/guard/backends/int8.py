"""8-bit linear layers for a frozen model on an x86 processor.

Inputs and weights are rotated alike, which changes no product but spreads a few huge channels over
many. Each token and each row of weights then gets one scale, and oneDNN multiplies the integers.
"""

import math
import platform
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numba
import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from memfront.core import files
from memfront.core.errors import InputError, RunError, first_line

FORMAT_VERSION = 1  # of the stored weights
BLOCK = 64  # channels that are rotated together
PACK_AFTER = 32  # calls; oneDNN's own layout is quicker, but takes this many to repay its making
ZERO = 128  # inputs are unsigned bytes
# The compiler's only liberties. If it may also reorder sums, a loop that has just been compiled
# rounds differently from the same loop loaded from numba's cache, and greedy replies change.
FINITE = {"nnan", "ninf", "nsz"}
UNWRITTEN = "cannot write the rounded weights; free some space, or move MEMFRONT_CACHE"
DAMAGED = "the rounded weights are damaged; delete this file, and it will be made again"


@numba.njit(cache=True, fastmath=FINITE)
def _rotate(row: np.ndarray) -> None:
    """The Walsh-Hadamard transform, in place, of each set of evenly spaced channels."""
    half = len(row)
    for _ in range(int(math.log2(math.gcd(len(row), BLOCK)))):
        half //= 2
        for start in range(0, len(row), 2 * half):
            left, right = row[start : start + half], row[start + half : start + 2 * half]
            for i in range(half):
                left[i], right[i] = left[i] + right[i], left[i] - right[i]


@numba.njit(cache=True, fastmath=FINITE, parallel=True)
def _inputs(x: np.ndarray, rounded: np.ndarray, scales: np.ndarray) -> None:
    for token in numba.prange(len(x)):
        row = x[token].copy()
        _rotate(row)
        bits, top = row.view(np.int32), np.int32(1 << 23)  # magnitudes order as their bits do
        for i in range(len(row)):
            top = max(top, np.int32(bits[i] & 0x7FFFFFFF))
        scales[token] = np.int32(top).view(np.float32) / 127
        factor, out = np.float32(1) / scales[token], rounded[token]
        for i in range(len(row)):
            out[i] = np.int32(row[i] * factor + np.float32(ZERO + 0.5))


@numba.njit(cache=True, fastmath=FINITE, parallel=True)
def _weights(x: np.ndarray, rounded: np.ndarray, scales: np.ndarray) -> None:
    """Without VNNI, two neighbouring products are summed in 16 bits.

    So two neighbouring weights may add up to 128 at most. Keeping to that everywhere makes the sums
    exact, and the same on every processor.
    """
    for output in numba.prange(len(x)):
        row, top = x[output].copy(), np.float32(1e-30)
        _rotate(row)
        for i in range(0, len(row), 2):
            a, b = row[i], row[min(i + 1, len(row) - 1)]
            top = max(top, abs(a), abs(b), abs(a + b))
        scales[output] = top / 127 / math.gcd(len(row), BLOCK)  # neither rotation was normalised
        for i in range(len(row)):
            rounded[output, i] = np.rint(row[i] * (np.float32(127) / top))


@contextmanager
def torch_threads() -> Iterator[None]:
    """Give compiled loops torch's number of threads, which starting numba's would overwrite."""
    wanted, before = torch.get_num_threads(), numba.get_num_threads()
    if torch.get_num_threads() != wanted:
        torch.set_num_threads(wanted)
    numba.set_num_threads(min(wanted, numba.config.NUMBA_NUM_THREADS))
    try:
        yield
    finally:
        numba.set_num_threads(before)


def _round(kernel: Callable[..., None], x: Tensor, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
    rounded, scales = torch.empty(x.shape, dtype=dtype), torch.empty(len(x))
    with torch_threads():
        kernel(x.detach().float().contiguous().numpy(), rounded.numpy(), scales.numpy())
    return rounded, scales


def round_weights(weight: Tensor) -> dict[str, Tensor]:
    parts = [_round(_weights, part, torch.int8) for part in weight.split(2048)]
    rounded, scales = zip(*parts, strict=True)
    return {"weight": torch.cat(rounded).T.contiguous(), "scales": torch.cat(scales)}


class Int8Linear(nn.Module):
    """A token's result does not depend on the tokens beside it."""

    def __init__(self, weight: Tensor, scales: Tensor, bias: Tensor | None = None) -> None:
        super().__init__()
        self.matrix, self.calls = weight.to_mkldnn(), 0  # [inputs, outputs]
        self.scales, self.zeros = scales.clone(), torch.zeros(len(scales), dtype=torch.long)
        self.bias = None if bias is None else bias.detach().float()

    def forward(self, x: Tensor) -> Tensor:
        rounded, scales = _round(_inputs, x.reshape(-1, x.shape[-1]), torch.uint8)
        self.calls += 1
        if self.calls == PACK_AFTER:
            weight = self.matrix.to_dense().T.contiguous()
            self.matrix = torch.ops.onednn.qlinear_prepack(weight, [64, weight.shape[1]])
        operands = (rounded, 1.0, ZERO, self.matrix, self.scales, self.zeros, None)
        y = torch.ops.onednn.qlinear_pointwise(*operands, 1.0, 0, torch.float32, "none", [], "")
        y = y.mul_(scales[:, None]).reshape(*x.shape[:-1], -1)
        return y if self.bias is None else y.add_(self.bias)


def is_supported() -> bool:
    """oneDNN's operators are no public part of torch, so try them on a known product."""
    weight, x = torch.ones(BLOCK, 2 * BLOCK).triu(), torch.ones(1, 2 * BLOCK)
    try:
        layer = Int8Linear(**round_weights(weight))
        return platform.machine().lower() in ("x86_64", "amd64") and all(
            torch.allclose(layer(x), x @ weight.T, rtol=0.05) for _ in range(PACK_AFTER)
        )
    except (AttributeError, RuntimeError):
        return False


def require_support() -> None:
    if not is_supported():
        raise InputError(
            "int8 needs an x86-64 processor and a torch with oneDNN's 8-bit products, and this is "
            f"{platform.machine()} with torch {torch.__version__}; use --dtype auto"
        )


def quantised(load: Callable[[], Any], folder: Path) -> Any:
    """The model that `load` gives, with 8-bit linear layers, which are kept in `folder`.

    `load` maps the checkpoint without reading it. The first start reads it through, and lets go of
    it before it loads the result, so that the two forms are never in memory together.
    """
    require_support()
    model = load()
    names = [name for name, module in model.named_modules() if type(module) is nn.Linear]
    if len(names) < 2:
        raise InputError(f"{model.config.model_type} has no linear layers that int8 can replace")
    paths = {name: folder / f"v{FORMAT_VERSION}.{name}.safetensors" for name in names}
    with files.lock(folder / ".lock"):
        if missing := [name for name in names if not paths[name].exists()]:
            for name in missing:
                with files.atomic(paths[name]) as temporary, _reported(paths[name], UNWRITTEN):
                    save_file(round_weights(model.get_submodule(name).weight), temporary)
            del model
            model = load()
    for name, path in paths.items():
        with _reported(path, DAMAGED):
            layer = Int8Linear(**load_file(path), bias=model.get_submodule(name).bias)
        model.set_submodule(name, layer)
    # The table of embeddings stays mapped, so only the rows in use take up memory.
    embeddings = model.get_input_embeddings()
    table, embeddings.weight = embeddings.weight, None
    model.float()
    embeddings.weight = table
    embeddings.register_forward_hook(lambda _, __, rows: rows.float())
    try:
        model(torch.zeros(1, 2, dtype=torch.long))
    except AttributeError:
        cause = "reads its layers' weights itself, which int8 does not allow; use --dtype auto"
        raise InputError(f"{model.config.model_type} {cause}") from None
    return model


@contextmanager
def _reported(path: Path, cause: str) -> Iterator[None]:
    try:
        yield
    except SafetensorError as error:
        raise RunError(f"{path}: {cause} ({first_line(error)})") from None


def is_quantised(model: Any) -> bool:
    return isinstance(model.get_output_embeddings(), Int8Linear)
