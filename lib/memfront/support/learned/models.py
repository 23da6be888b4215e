"""Three trainable executors. Each maps programs to P(A, B)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from memfront.support.kernels import OBSERVE

OPS = OBSERVE + 2
TINY = 1e-20


class Dense(nn.Module):
    """A vector that each step multiplies by a free matrix. Nothing about the task is built in."""

    def __init__(self, p: int, m: int, width: int) -> None:
        super().__init__()
        self.p, self.state_size = p, width
        self.start, self.decode = nn.Embedding(p, width), nn.Linear(width, p * p)
        noise = 0.02 * torch.randn(max(p, m) * OPS, width, width)
        self.update = nn.Parameter(torch.eye(width) + noise)  # (argument and op, old, new)

    def forward(self, offsets: Tensor, ops: Tensor, arguments: Tensor) -> Tensor:
        state = self.start(offsets)[:, None]
        for step in (arguments * OPS + ops).T:
            state = state @ self.update.index_select(0, step)
            state = functional.rms_norm(state, [self.state_size])
        return self.decode(state).softmax(-1).view(-1, self.p, self.p)


class Slots(nn.Module):
    """p slots with a learned start. What a step does to them is left to a subclass.

    Built in: a slot treats A and B as independent, the belief is the slots' weighted mixture, and
    the start is a soft matching (Sinkhorn), so that slots are pushed to hold different values.
    """

    def __init__(self, p: int, m: int) -> None:
        super().__init__()
        self.p, self.m = p, m
        self.state_size = p * (2 * p + 1)  # a slot is a weight and a distribution for each register
        self.start_a = nn.Parameter(torch.randn(1, p, p))  # (1, slot, value)
        self.start_b = nn.Parameter(0.1 * torch.randn(p, p, p))  # (d, slot, value)

    def step(self, state: Tensor, op: Tensor, argument: Tensor) -> Tensor:
        """(n, register, slot, value) to the same, scaled by the likelihood of the step."""
        raise NotImplementedError

    def forward(self, offsets: Tensor, ops: Tensor, arguments: Tensor) -> Tensor:
        if self.training:
            # A few rounds cannot part two slots that have settled on one value. Keeping each
            # step's result lets the rounds add up over training.
            for table in (self.start_a, self.start_b):
                table.data = _sinkhorn(table.data)
        a, b = _sinkhorn(self.start_a).exp(), _sinkhorn(self.start_b).exp()[offsets]
        state = torch.stack([a.expand_as(b), b], 1)
        weights = b.new_full(b.shape[:2], 1 / self.p)
        for op, argument in zip(ops.T, arguments.T, strict=True):
            state = self.step(state, op, argument) + TINY
            mass = state.sum(-1, keepdim=True)
            state = state / mass
            weights = weights * mass[:, 0, :, 0] * mass[:, 1, :, 0] + TINY
            weights = weights / weights.sum(-1, keepdim=True)
        return (weights[..., None] * state[:, 0]).mT @ state[:, 1]


def _sinkhorn(logits: Tensor, rounds: int = 5) -> Tensor:
    for _ in range(rounds):
        logits = logits.log_softmax(-2).log_softmax(-1)
    return logits


class RoutedSlots(Slots):
    """The ten updates are given. Which of them each operation means is learned."""

    def __init__(self, p: int, m: int) -> None:
        super().__init__(p, m)
        self.router = nn.Parameter(0.1 * torch.randn(OPS, OPS))

    def step(self, state: Tensor, op: Tensor, argument: Tensor) -> Tensor:
        values = torch.arange(self.p)
        choice = self.router.softmax(-1)[op]  # (n, update)
        # Adding a value is a circular convolution: a product of spectra.
        a, b = torch.fft.rfft(state).unbind(1)
        c = torch.fft.rfft(functional.one_hot(argument % self.p, self.p).to(state))[:, None]
        share = choice.T[..., None, None]
        registers = []
        for own, other, updates in ((a, b, [0, 1, 4, 6]), (b, a, [2, 3, 5, 7])):
            add_c, take_c, add_other, take_other = share[updates]
            stay = 1 - share[updates].sum(0)
            gain = (
                stay + add_c * c + take_c * c.conj() + add_other * other + take_other * other.conj()
            )
            registers.append(own * gain)
        moved = torch.fft.irfft(torch.stack(registers, 1), self.p).clamp_min(0)
        disagrees = values % self.m != argument[:, None]
        return moved * (1 - choice[:, OBSERVE:, None, None] * disagrees[:, None, None])


class TabledSlots(Slots):
    """No arithmetic is given: each update's effect is a free table.

    Built in: which register an operation touches, and whether it reads a constant, reads the other
    register, or only reweights.
    """

    def __init__(self, p: int, m: int) -> None:
        super().__init__(p, m)
        self.shift = nn.Parameter(0.1 * torch.randn(4, p, p, p))  # (op, c, old, new)
        self.mix = nn.Parameter(0.1 * torch.randn(4, p * p, p))  # (op, old A and B, new)
        self.observe = nn.Parameter(torch.zeros(2, m, p))  # (op, residue, value)

    def step(self, state: Tensor, op: Tensor, argument: Tensor) -> Tensor:
        new = state.clone()
        if len(rows := torch.where(op < 4)[0]):
            table = self.shift[op[rows], argument[rows]].softmax(-1)
            new[rows, op[rows] // 2] = state[rows, op[rows] // 2] @ table
        for index, table in enumerate(self.mix.softmax(-1)):
            if len(rows := torch.where(op == 4 + index)[0]):
                a, b = state[rows].unbind(1)
                new[rows, index % 2] = (a[..., None] * b[..., None, :]).flatten(-2) @ table
        if len(rows := torch.where(op >= OBSERVE)[0]):
            register = op[rows] - OBSERVE
            likelihood = self.observe[register, argument[rows]].sigmoid()
            new[rows, register] = state[rows, register] * likelihood[:, None]
        return new


def build(model: str, p: int, m: int, width: int) -> Dense | Slots:
    if model == "dense":
        return Dense(p, m, width)
    return {"routed slots": RoutedSlots, "tabled slots": TabledSlots}[model](p, m)
