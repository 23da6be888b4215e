"""Random programs in arrays, drawn from exactly the authors' stream of random numbers."""

import random
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from memfront.support import executor, kernels
from memfront.support.programs import Mix, Observe, Program, Shift, Step
from memfront.support.settings import OP_FAMILIES, QUERIES, Settings

SEED_OFFSET = 10_000  # the authors'


def operation(op: int, constant: int) -> Step:
    """One of the paper's eight arithmetic operations, by its number."""
    if op < 4:
        return Shift(op // 2, -constant if op % 2 else constant)
    return Mix(op % 2, 1 if op < 6 else -1)


@dataclass(frozen=True)
class Batch:
    """Programs of one length. Operations are numbered as in `kernels`."""

    modulus: int
    observe_mod: int
    offsets: NDArray[np.int64]  # (n,)
    ops: NDArray[np.int64]  # (n, length)
    arguments: NDArray[np.int64]  # (n, length)

    def __len__(self) -> int:
        return len(self.offsets)

    def program(self, index: int) -> Program:
        steps = map(self.step, self.ops[index].tolist(), self.arguments[index].tolist())
        return Program(self.modulus, int(self.offsets[index]), tuple(steps))

    def step(self, op: int, argument: int) -> Step:
        if op < kernels.OBSERVE:
            return operation(op, argument)
        return Observe(op - kernels.OBSERVE, self.observe_mod, argument)

    def beliefs(self) -> NDArray[np.float64]:
        """The exact final beliefs as dense grids, (n, p, p): for training at a small p."""
        grids = np.zeros((len(self), self.modulus, self.modulus))
        line = np.arange(self.modulus)
        kernels.spread(grids, self.offsets, self.ops, self.arguments, line, self.observe_mod)
        return grids

    def score(self, memory: executor.Memory, query: str, budgets: tuple[int, ...]) -> NDArray:
        """Every metric of every program at every budget: (n, budgets, kernels.METRICS)."""
        p, lazy = self.modulus, memory.start == "lazy"
        if memory.start == "random" and memory.capacity < p:
            generator = np.random.default_rng(memory.seed)
            starts = np.stack([executor.scatter(p, memory.capacity, generator) for _ in self.ops])
        else:
            starts = executor.stride(p, p if lazy else memory.capacity)[None]
        steps, column = np.unique(np.minimum(budgets, self.ops.shape[1]), return_inverse=True)
        out = np.empty((len(self), len(steps), len(kernels.METRICS)))
        programs = (self.offsets, self.ops, self.arguments, np.arange(p), self.observe_mod)
        kernels.score(out, *programs, QUERIES.index(query), starts, lazy * memory.capacity, steps)
        return out[:, column]


class Stream:
    """Successive batches. The capacity is never drawn on, so all memories can share them."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._source = random.Random(settings.seed + SEED_OFFSET)
        self._words = np.zeros(0, np.uint32)

    def draw(self, length: int) -> Batch:
        s = self.settings
        offsets = np.zeros(s.examples, np.int64)
        ops, arguments = np.zeros((2, s.examples, length), np.int64)
        rules = (s.observe_mod, float(s.observe_prob), np.array(OP_FAMILIES[s.op_family]))
        wanted = 6 * s.examples * (length + 1)  # a guess: rejections make the true need random
        while True:
            while len(self._words) < wanted:
                count = min(wanted - len(self._words), 2**24)
                fresh = np.frombuffer(self._source.randbytes(4 * count), "<u4")
                self._words = np.concatenate([self._words, fresh])
            line = np.arange(s.modulus)
            used = kernels.draw(self._words, offsets, ops, arguments, line, *rules, s.batch_size)
            if used <= len(self._words):
                self._words = self._words[used:]
                return Batch(s.modulus, s.observe_mod, offsets, ops, arguments)
            wanted = 2 * len(self._words)
